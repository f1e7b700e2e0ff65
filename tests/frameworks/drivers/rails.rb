# frozen_string_literal: true

# Rails's cache store. See driver_test.go for the protocol.

require 'active_support'
require 'active_support/cache'
require 'active_support/core_ext'
require 'socket'

Thread.abort_on_exception = true
test_port, callers = ARGV.map(&:to_i)

# The store would take an error for a miss, and a long hold for an error. Its pool
# opens a connection only when all the others are in use.
opening = Mutex.new
caches = Hash.new do |all, (port, pool)|
  all[[port, pool]] = ActiveSupport::Cache.lookup_store(
    :redis_cache_store,
    url: "redis://127.0.0.1:#{port}", namespace: 'app', pool_size: callers, read_timeout: 60,
    error_handler: ->(exception:, **) { raise exception }
  )
end

threads = Array.new(callers) do
  Thread.new(TCPSocket.new('127.0.0.1', test_port)) do |test|
    query = proc do
      test.write("query\n")
      test.readline(chomp: true)
    end
    test.each_line do |line|
      verb, port, pool, key, ttl = line.split
      cache = opening.synchronize { caches[[port, pool]] }
      value = verb == 'fetch' ? cache.fetch(key, expires_in: ttl.to_i, &query) : cache.delete(key)
      test.write("done #{value}\n")
    end
  end
end
threads.each(&:join)
