# frozen_string_literal: true

require 'concurrent'

module Corral
  # Stands in for the server's budgets and back-off while that is unreachable,
  # so that a dead cache does not kill the database.
  class Fallback
    def initialize(loader, settings)
      @loader = loader
      @settings = settings
      @places = Concurrent::Semaphore.new(settings.max_fallbacks)
      @breaker = Breaker.new
    end

    # Returns the keys' outcomes, or none if no place came free in time.
    def load(request, keys, patience)
      # An inner load uses the place of the one around it. Else pages could fill the fallback, and then wait for it.
      return run(request, keys) if Load.current
      return {} unless @places.try_acquire(1, patience)

      begin
        guarded { run(request, keys) }
      ensure
        @places.release
      end
    end

    private

    def run(request, keys) = @loader.run(request, keys).each_value { |outcome| outcome.proven = false }

    def guarded
      raise OriginDownError, 'loads are failing, and Corral is unreachable' unless @breaker.allow?

      begin
        yield.tap { @breaker.succeeded }
      rescue StandardError => e
        @settings.ordinary?(e) ? @breaker.succeeded : @breaker.failed
        raise
      end
    end
  end
end
