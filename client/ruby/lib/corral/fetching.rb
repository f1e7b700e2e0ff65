# frozen_string_literal: true

module Corral
  # The loop of one call: it asks, loads and waits until each key has an outcome.
  class Fetching
    SHORTEST_PAUSE = 0.02
    LONGEST_PAUSE = 0.2

    def initialize(client, request, keys)
      @client = client
      @server = client.server
      @request = request
      @keys = keys
      @outer = Load.current
      @arrived = Clock.now
      @outcomes = {}
      @grants = {}
      @stalled = {} # the status of each key that is RETRY or UNREACHABLE
    end

    # Asks once, unless the caller has, and returns the outcomes that the server had ready. +finish+ must follow.
    def look(answers = nil)
      return @outcomes.tap { take(answers, @arrived) } if answers

      ask(@outer ? @keys.reject { |key| @outer.encloses?(@server, key) } : @keys)
      @outcomes
    end

    # Returns the outcome of each key.
    def finish
      load_granted
      settle_the_rest if @outcomes.size < @keys.size
      @outcomes
    end

    private

    def settle_the_rest
      # Rails lets a block fetch the key that it is loading. Asking for that would wait for the block's own lock.
      @outcomes.merge!(@client.loader.run(@request, open_keys.select { |key| @outer&.encloses?(@server, key) }))
      until open_keys.empty?
        raise TimeoutError, 'the wait for a load took longer than load_timeout' unless time_left.positive?

        share { make_progress }
        ask(open_keys) unless open_keys.empty?
        # What was granted is filled before any wait. Else two batches could each hold what the other needs.
        load_granted
      end
    end

    def open_keys = @keys.reject { |key| @outcomes.key?(key) }

    def time_left = @arrived + @client.settings.longest_wait - Clock.now

    def ask(keys)
      as_of = Clock.now
      take(@server.ask(keys, @outer), as_of)
    end

    def take(answers, as_of)
      @stalled.clear
      answers.each { |answer| take_one(answer, as_of) }
      refusal = answers.find(&:error)
      return unless refusal

      @server.unlock(@grants)
      raise refusal.error
    end

    def take_one(answer, as_of)
      if answer.stored || answer.status == 'ABSENT'
        return discard(answer) unless decode(answer.key, answer, true, as_of)
      elsif !answer.token
        @stalled[answer.key] = answer.status
      end
      @grants.merge!(answer.grant) if answer.token
    end

    # Takes this caller's own copy of what an answer or another caller's outcome holds. Returns nil if it is unusable.
    def decode(key, source, proven, as_of)
      value = @request.decode(key, source.stored) if source.stored
      @outcomes[key] = Outcome.new(value, source.stored, source.tags, proven, as_of)
    rescue StandardError
      nil
    end

    def discard(answer)
      @server.unlock(answer.grant)
      @stalled[answer.key] = 'UNREACHABLE' unless @server.discard(answer.key, answer.stored)
    end

    # Keys that only need a refresh ride along with those that are missing.
    def load_granted
      return if @grants.empty?

      grants = @grants
      @grants = {}
      loader = @client.loader
      refreshing = grants.each_key.all? { |key| @outcomes.key?(key) }
      @outcomes.merge!(refreshing ? loader.refresh(@request, grants) : loader.locked(@request, grants))
    end

    # A caller takes another's outcome only if it came before that was established. It may have just changed the row
    # and deleted the key, while an older answer was on its way. An inner fetch must ask in its own load's name.
    def share
      return yield if @outer || @keys.size > 1 || @stalled.empty?

      key = @keys.first
      other = @client.flights.share(key, time_left) do
        yield
        @outcomes[key]
      end
      decode(key, other, other.proven, other.as_of) if other && other.as_of > @arrived
    end

    # A caller who gets no place in the fallback asks the server again, so the queue drains as soon as that is back.
    def make_progress
      unreachable = @stalled.select { |_, status| status == 'UNREACHABLE' }.keys
      if unreachable.any?
        @outcomes.merge!(@client.fallback.load(@request, unreachable, next_pause))
      elsif @stalled.any?
        wait(@stalled.keys.first)
      end
    end

    def wait(key)
      began = Clock.now
      take([@server.wait(key, @outer)], began)
      load_granted
      sleep((began + next_pause - Clock.now).clamp(0..)) if @stalled.any?
    end

    # Grows, less a random share that spreads a herd out.
    def next_pause
      @pause = (2 * @pause.to_f).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
      @pause * rand(0.75..1)
    end
  end
end
