# frozen_string_literal: true

module Corral
  # Seconds that never go backwards.
  module Clock
    def self.now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  end
end
