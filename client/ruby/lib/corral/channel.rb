# frozen_string_literal: true

require_relative 'attempt'

module Corral
  # The way of all commands that do not wait, Rails's own too: a pool, a second try, and a breaker.
  class Channel
    # The gem writes all of a pipeline before it reads.
    LONGEST_PIPELINE = 1000
    ALWAYS = -> { true }

    def initialize(dialer, settings, **pool_options)
      @dialer = dialer
      @settings = settings
      @pool = Pool.new(**pool_options) { dialer.dial }
      @breaker = Breaker.new
    end

    # Whether a fetch should try the server. It spares callers the timeouts of one that is known to be away.
    def may_be_reachable? = @breaker.allow?

    # Yields a client of the redis gem. A block that has sent a command which is not safe to repeat runs only once.
    def with
      attempt = nil
      with_retry(-> { attempt.nil? || attempt.repeatable? }) { |client| yield(attempt = Attempt.new(client)) }
    end
    alias then with

    # Yields a client of the redis gem, and again after a failure if +allowed+ says so.
    def with_retry(allowed = ALWAYS, &)
      result = try_twice(allowed, &)
      @breaker.succeeded { @settings.warn('the server is reachable again') }
      result
    rescue UnreachableError => e
      @breaker.failed { @settings.warn("the server is unreachable (#{e.message}); loading from the origin") }
      raise
    end

    # Returns the reply to a command, or its error.
    def call(command)
      with_retry { |client| client.call(*command) }
    rescue Redis::BaseError => e
      e
    end

    # Returns the reply to each command, or its error. They must be safe to repeat.
    def call_all(commands)
      return commands.map { |command| call(command) } if commands.size < 2

      commands.each_slice(LONGEST_PIPELINE).flat_map { |some| pipelined(some) }
    rescue UnreachableError => e
      [e] * commands.size
    end

    private

    def pipelined(commands)
      with_retry { |client| client.pipelined { |pipeline| commands.each { |command| pipeline.call(*command) } } }
    rescue UnreachableError
      raise
    rescue Redis::BaseError
      commands.map { |command| call(command) } # For one error, the gem drops all the replies of a pipeline.
    end

    def try_twice(allowed, &)
      began = Clock.now
      @pool.with(&)
    rescue UnreachableError
      raise unless allowed.call
      # After a long silence, only Sentinels can lead a second try to another node.
      raise unless @dialer.sentinels? || Clock.now - began < @settings.reply_timeout / 2

      @pool.with(&)
    end
  end
end
