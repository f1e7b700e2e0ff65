# frozen_string_literal: true

module Corral
  # Opens after five failures in a row, and then lets one probe through each second.
  class Breaker
    FAILURES_TO_OPEN = 5
    PROBE_INTERVAL = 1

    def initialize
      @mutex = Mutex.new
      @failures = 0
      @next_probe = 0.0
    end

    def allow?
      return true unless open?

      @mutex.synchronize do
        due = Clock.now >= @next_probe
        @next_probe = Clock.now + PROBE_INTERVAL if due
        due
      end
    end

    # Yields if this closes the breaker.
    def succeeded
      return if @failures.zero?

      closed = @mutex.synchronize { open?.tap { @failures = 0 } }
      yield if closed && block_given?
    end

    # Yields if this opens the breaker.
    def failed
      return unless @mutex.synchronize { (@failures += 1) == FAILURES_TO_OPEN }

      @next_probe = Clock.now + PROBE_INTERVAL
      yield if block_given?
    end

    private

    def open? = @failures >= FAILURES_TO_OPEN
  end
end
