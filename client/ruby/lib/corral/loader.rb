# frozen_string_literal: true

require 'concurrent'

module Corral
  # Runs callers' blocks and stores what they return. Whatever becomes of that, the caller keeps its value.
  class Loader
    # A lifetime that answers only the callers who are waiting for the load.
    INSTANT = 0.001

    def initialize(server, settings)
      @server = server
      @settings = settings
      @refreshes = Concurrent::Semaphore.new(settings.max_refreshes)
    end

    # Loads the granted keys, holds their locks meanwhile, and fills them.
    def locked(request, grants)
      outcomes = holding(grants) { run(request, grants.keys, grants) }
      storable, rest = grants.partition { |key, _| outcomes[key].lifetime }.map(&:to_h)
      @server.unlock(rest)
      fill(storable, outcomes)
      outlast_instants(outcomes)
      outcomes
    end

    # Reloads values that the caller already has. Returns those that it has reloaded by then.
    def refresh(request, grants)
      return refresh_in_background(request, grants) if request.background?

      locked(request, grants)
    rescue StandardError => e
      raise if @settings.ordinary?(e)

      refresh_failed(e)
    end

    # Loads and stores without asking, as Rails's +force+ does.
    def forced(request, keys)
      run(request, keys).each do |key, outcome|
        next unless outcome.stored

        reply = @server.overwrite(key, outcome)
        not_stored(reply) if reply.is_a?(Exception)
        outcome.proven &&= !reply.is_a?(Exception)
      end
    end

    # Returns outcomes that are ready to be stored.
    def run(request, keys, grants = {})
      Load.new(@server, request, keys, grants).run.each do |key, outcome|
        outcome.stored, outcome.lifetime = request.encode(key, outcome.value)
      rescue StandardError => e
        not_stored(e)
        outcome.proven = false
        outcome.as_of = Outcome::UNSHARED
      end
    end

    private

    # A block can also leave by +return+ or +throw+, or be interrupted. Only a real failure backs the key off.
    def holding(grants)
      finished = extend_until_finished(grants)
      outcomes = yield
    rescue StandardError => e
      failure = e.class.to_s unless @settings.ordinary?(e)
      raise
    ensure
      finished&.set
      @server.unlock(grants, failure) unless outcomes
    end

    # A block cannot be stopped safely. At the timeout its locks are left to run out, so that another caller may try.
    def extend_until_finished(grants)
      finished = Concurrent::Event.new
      deadline = Clock.now + @settings.load_timeout
      Thread.new do
        @server.extend_locks(grants) until finished.wait(@settings.lock_time / 3) || Clock.now > deadline
      end
      finished
    end

    def fill(grants, outcomes)
      sent = Clock.now
      replies = grants.keys.zip(@server.fill(grants, outcomes)).to_h
      replies.each { |key, reply| record(outcomes[key], reply == 1, sent) }
      give_up(grants, replies.select { |_, reply| reply.is_a?(Exception) })
    end

    def record(outcome, accepted, sent)
      outcome.proven = accepted
      # No write raced the load, so those who came during it may have the value too.
      outcome.as_of = sent if accepted
    end

    # This caller's next fetch must not find what was meant only for the waiters.
    def outlast_instants(outcomes)
      sleep(2 * INSTANT) if outcomes.each_value.any? { |outcome| outcome.lifetime&.ttl == INSTANT }
    end

    def give_up(grants, errors)
      return if errors.empty?

      not_stored(errors.values.first)
      Thread.new { @server.unlock(grants.slice(*errors.keys)) } # The caller has waited long enough.
    end

    # Past the limit the locks go back, and a later caller gets them.
    def refresh_in_background(request, grants)
      if @refreshes.try_acquire
        work = request.with_callers_context(proc { locked(request, grants) })
        Thread.new { run_refresh(work) }
      else
        @server.unlock(grants)
      end
      {}
    end

    def run_refresh(work)
      executor = @settings.executor
      executor ? executor.wrap(&work) : work.call
    rescue StandardError => e
      refresh_failed(e)
    ensure
      @refreshes.release
    end

    def refresh_failed(error)
      @settings.warn("a refresh failed: #{error.class}: #{error.message}")
      {}
    end

    def not_stored(error) = @settings.warn("a loaded value was not stored: #{error.class}: #{error.message}")
  end
end
