# frozen_string_literal: true

require 'securerandom'

# Reads through Corral with the redis gem.
module Corral
  # Returns key's value, or nil if it has no row. The block loads it, and is given the seconds that it may take.
  def self.fetch(redis, key, ttl, timeout: 10, &load)
    # redis-namespace adds its prefix only to the commands that it knows.
    return fetch(redis.redis, "#{redis.namespace}:#{key}", ttl, timeout:, &load) if redis.respond_to?(:namespace)

    status, value, token = ask(redis, key, timeout)
    return value unless token # HIT, STALE or ABSENT

    begin
      value = yield 3 # LOAD or REFRESH
    rescue StandardError => e
      redis.call('UNLOCK', key, token, 'FAILED', e.message)
      status == 'REFRESH' ? (return value) : raise
    end
    value.nil? ? redis.call('FILLABSENT', key, token) : redis.call('FILL', key, token, value, ttl)
    value
  end

  # No WAIT: threads share the connection, or a pool that waiters would fill.
  def self.ask(redis, key, timeout)
    deadline = Process.clock_gettime(Process::CLOCK_MONOTONIC) + timeout
    id = SecureRandom.hex
    pause = 0.01
    while (reply = redis.call('GETORLOCK', key, 'LOCK', '3s', 'ID', id)).first == 'RETRY'
      raise "gave up waiting for #{key}" if Process.clock_gettime(Process::CLOCK_MONOTONIC) > deadline

      sleep(pause = [2 * pause, 0.2].min)
    end
    reply
  end
end
