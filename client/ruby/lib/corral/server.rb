# encoding: binary
# frozen_string_literal: true

# The strings of this file are binary, or the redis gem would copy each before it sends it.
module Corral
  # How long a value is kept, in seconds. A ttl of nil is for ever; the others then come from the guard.
  Lifetime = Struct.new(:ttl, :stale_for, :jitter)

  # Speaks Corral's commands. Grants are tokens by key.
  class Server
    WAITING_CONNECTIONS = 8
    LONGEST_WAIT = 1
    LONGEST_LIFETIME = 3650 * 24 * 60 * 60

    attr_reader :channel

    def initialize(dialer, settings, **pool_options)
      @channel = Channel.new(dialer, settings, **pool_options)
      # Waits have a pool of their own. In the other they would starve the very fills that they wait for.
      @waits = Pool.new(size: WAITING_CONNECTIONS, timeout: 0) do
        dialer.dial(read_timeout: settings.reply_timeout + LONGEST_WAIT)
      end
      @ids = Random.new # An application may give the default one the same seed in every process.
      @lock_time = duration(settings.lock_time).b
    end

    # The keys share one ID, so they take one place in a guard's budget, and a second try gets the same tokens.
    def ask(keys, outer)
      return keys.map { |key| Answer.new(key, UnreachableError.new) } unless channel.may_be_reachable?

      options = options_inside(outer)
      return [Answer.new(keys[0], channel.call(['GETORLOCK', keys[0], *options]))] if keys.size == 1

      keys.zip(channel.call_all(keys.map { |key| ['GETORLOCK', key, *options] })).map { |pair| Answer.new(*pair) }
    end

    # Parks at the server until another caller's load ends. It is only a quicker
    # kind of pause, so when its pool is full or broken it says RETRY.
    def wait(key, outer)
      command = ['GETORLOCK', key, *options_inside(outer), 'WAIT', duration(LONGEST_WAIT)]
      Answer.new(key, @waits.with { |client| client.call(*command) })
    rescue UnreachableError
      Answer.new(key, ['RETRY'])
    rescue Redis::BaseError => e
      Answer.new(key, e)
    end

    # Returns for each grant 1 if the server accepted the outcome, 0 if a write raced the load, or an error.
    # A value with a part that may be old is invalidated first, so that the server keeps it only as stale.
    def fill(grants, outcomes)
      doubted = grants.keys.reject { |key| outcomes[key].proven }
      error = channel.call_all(doubted.map { |key| ['INVALIDATE', key] }).grep(Exception).first
      return [error] * grants.size if error

      channel.call_all(grants.map { |key, token| fill_command(key, token, outcomes[key]) })
    end

    # Stores without a lock. Returns OK or an error.
    def overwrite(key, outcome)
      lifetime = outcome.lifetime.dup
      lifetime.stale_for ||= 0 # The command's own default is for ever.
      write = ['SETLOGICAL', key, outcome.stored, *aging(lifetime), *tagging(outcome)]
      channel.call_all(outcome.proven ? [write] : [write, ['INVALIDATE', key]]).first
    end

    # Deletes a value unless another caller has replaced it. Returns whether the server could be asked.
    def discard(key, stored) = channel.call(['DELIFEQ', key, stored]).is_a?(Integer)

    # A lock that is lost needs no handling: its fill will tell.
    def extend_locks(grants) = channel.call_all(grants.map { |key, token| ['EXTENDLOCK', key, token, @lock_time] })

    # If this fails, the locks end by themselves.
    def unlock(grants, failure = nil)
      outcome = failure ? ['FAILED', failure] : []
      channel.call_all(grants.map { |key, token| ['UNLOCK', key, token, *outcome] })
    end

    private

    def options_inside(outer)
      options = ['LOCK', @lock_time, 'ID', @ids.bytes(10)]
      return options unless outer

      grant = outer.nearest_grant(self)
      [*options, 'FRESH', 'WITHTAGS', *(['INSIDE', *grant] if grant)]
    end

    def fill_command(key, token, outcome)
      return ['FILLABSENT', key, token, duration(outcome.lifetime.ttl), *tagging(outcome)] unless outcome.stored

      ['FILL', key, token, outcome.stored, *aging(outcome.lifetime), *tagging(outcome)]
    end

    def aging(lifetime)
      options = { 'STALE' => lifetime.stale_for, 'JITTER' => lifetime.jitter }.compact
      [duration(lifetime.ttl), *options.flat_map { |keyword, seconds| [keyword, duration(seconds)] }]
    end

    def tagging(outcome) = outcome.tags.flat_map { |tag| ['TAG', tag] }

    def duration(seconds) = seconds.nil? || seconds > LONGEST_LIFETIME ? 'FOREVER' : "#{(seconds * 1000).ceil}ms"
  end
end
