# frozen_string_literal: true

require 'concurrent'

module Corral
  # Lets the threads that want one key share a slow step: a wait at the server, or a load in the fallback.
  class Flights
    def initialize
      @running = Concurrent::Map.new
    end

    # Runs the block and returns nil, unless another thread is running one for the key.
    # Then it returns what that block does, or nil if it raises or takes too long.
    def share(key, patience)
      mine = Concurrent::IVar.new
      other = @running.put_if_absent(key, mine)
      return other.value(patience) if other

      begin
        result = yield
      ensure
        @running.delete(key)
        mine.set(result)
      end
      nil
    end
  end
end
