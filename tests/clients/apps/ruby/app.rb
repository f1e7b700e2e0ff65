# frozen_string_literal: true

# A Rails application for the conformance suite, which says in each request what to do.

require 'json'
require 'net/http'
require 'rails'
require 'action_dispatch/railtie'
require 'rack/handler/webrick'
require 'corral-cache'

class OriginFailure < StandardError; end

# A cache for each configuration of the suite.
module Stores
  @stores = Concurrent::Map.new

  class << self
    def for(config)
      @stores.compute_if_absent(config[:name]) do
        kind, own = config[:native] ? [:redis_cache_store, { pool_size: 16 }] : [:corral_store, settings(config)]
        ActiveSupport::Cache.lookup_store(kind, **connection(config), **own)
      end
    end

    private

    def connection(config)
      access = config.slice(:username, :password)
      sentinels = config[:sentinels]&.map { |addr| { host: addr.split(':')[0], port: addr.split(':')[1], **access } }
      url = "#{config[:tls_ca] ? 'rediss' : 'redis'}://#{config[:addr] || 'mymaster'}"
      ssl_params = config[:tls_ca] && { ca_file: config[:tls_ca] }
      { url:, sentinels:, ssl_params:, namespace: config[:prefix]&.chomp(':'), **access }.compact
    end

    def settings(config)
      times = { lock_time: :lock_ms, load_timeout: :load_timeout_ms, reply_timeout: :reply_timeout_ms }
      { **times.transform_values { |field| config[field]&.fdiv(1000) }, max_fallbacks: config[:max_fallbacks] }
    end
  end
end

# One request of the suite.
class Call
  def initialize(cache, request)
    @cache = cache
    @request = request
    @keys = request[:keys]
    @options = { expires_in: request[:ttl], stale_for: request[:stale], **request.slice(:jitter, :tags) }.compact
  end

  def answer
    public_send(@request[:op])
  rescue StandardError => e
    kinds = { OriginFailure => 'failure', ActionController::RoutingError => 'ordinary',
              Corral::OriginDownError => 'origin_down' }
    { error: { kind: kinds.fetch(e.class, 'other'), text: e.message } }
  end

  def fetch = { values: { @keys.first => value } }

  # Rails yields one key at a time. As applications do, the first of them reads the rows of all that are missing.
  def fetch_many
    rows = nil
    missing = -> { @keys - @cache.read_multi(*@keys).keys }
    { values: @cache.fetch_multi(*@keys, @options) { |key| (rows ||= query(missing.call))[key] } }
  end

  def delete = @cache.delete(@keys.first).then { {} }

  def delete_tags = @cache.delete_tags(@request[:tags]).then { {} }

  def time
    value
    began = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    @request[:count].times { value }
    { seconds: Process.clock_gettime(Process::CLOCK_MONOTONIC) - began }
  end

  def value = @cache.fetch(@keys.first, @options) { |key| query([key])[key] }

  private

  def query(keys)
    uri = URI("#{@request[:origin]}?keys=#{keys.join(',')}")
    row = JSON.parse(Net::HTTP.start(uri.host, uri.port, nil) { |http| http.get(uri).body }, symbolize_names: true)
    obey(row)
  end

  def obey(row)
    @cache.add_tags(row[:tags]) if row[:tags]
    part = row[:inner] && Call.new(@cache, row[:inner]).value
    raise row[:throw] == 'failure' ? OriginFailure : ActionController::RoutingError, row[:text] if row[:throw]

    row[:values].to_h { |key, value| [key.to_s, value && "#{value}#{part}"] }
  end
end

# It has Rails's whole stack of middleware, with the executor.
class Shop < Rails::Application
  config.eager_load = true
  config.cache_classes = true
  config.hosts.clear
  config.secret_key_base = 'only for tests'
  config.cache_store = :corral_store, { url: ENV.fetch('CORRAL_URL', 'redis://127.0.0.1:1'), namespace: 'shop' }
  config.logger = Logger.new($stderr)
  config.log_level = :warn

  routes.append do
    post '/', to: lambda { |env|
      request = JSON.parse(env['rack.input'].read, symbolize_names: true)
      answer = Call.new(Stores.for(request[:config]), request).answer
      [200, { 'Content-Type' => 'application/json' }, [JSON.generate(answer)]]
    }
  end
end

require 'action_controller/metal/exceptions'
Shop.initialize!

if $PROGRAM_NAME == __FILE__
  options = { Host: '127.0.0.1', Port: ENV.fetch('PORT'), MaxClients: 500, AccessLog: [] }
  no_delay = ->(socket) { socket.setsockopt(:TCP, :NODELAY, true) }
  Rack::Handler::WEBrick.run(Shop, **options, AcceptCallback: no_delay)
end
