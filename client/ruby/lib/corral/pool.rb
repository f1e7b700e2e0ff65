# frozen_string_literal: true

require 'connection_pool'

module Corral
  # Connections that are all replaced once one of them has found the server unreachable.
  # Otherwise each would spend a timeout of its own on a frozen server.
  class Pool
    # A place in the pool. It connects only once it is taken, since ConnectionPool makes its items under a lock.
    Place = Struct.new(:client, :generation)

    def initialize(size:, timeout:, &dial)
      @places = ConnectionPool.new(size:, timeout:) { Place.new }
      @dial = dial
      @generation = 0
    end

    def with
      @places.with do |place|
        generation = @generation
        yield client_of(place, generation)
      rescue StandardError => e
        raise unless Dialer.unreachable?(e)

        @generation += 1 if generation == @generation
        raise UnreachableError, e.message
      end
    rescue ConnectionPool::TimeoutError
      raise UnreachableError, 'no connection came free in time'
    end

    private

    def client_of(place, generation)
      return place.client if place.generation == generation

      place.client&.close
      place.client = @dial.call
      place.generation = generation
      place.client
    end
  end
end
