# frozen_string_literal: true

require 'net/http'
require 'redis'
require 'redis-namespace'
require_relative 'fetch'

port, origin, key, timeout, callers = ARGV
redis = Redis.new(host: '127.0.0.1', port: Integer(port))
redis = Redis::Namespace.new(ENV.fetch('TENANT'), redis:) if ENV.key?('TENANT')
uri = URI(origin)

threads = Array.new(Integer(callers)) do
  Thread.new do
    value = Corral.fetch(redis, key, 600, timeout: Float(timeout)) do |seconds|
      response = Net::HTTP.start(uri.host, uri.port, nil, read_timeout: seconds, max_retries: 0) { _1.get('/') }
      raise response.message if response.code == '500'

      response.body unless response.code == '404'
    end
    value.nil? ? 'absent' : "value #{value.unpack1('H*')}"
  rescue StandardError => e
    "error #{e.message}"
  end
end
puts threads.map(&:value)
