# frozen_string_literal: true

require 'openssl'
require 'uri'

module Corral
  # Makes clients of the redis gem from the options that Rails's own store takes.
  class Dialer
    ELECTION_PAUSE = 0.05
    SENTINEL_OPTIONS = %i[sentinels name role sentinel_username sentinel_password].freeze
    CANNOT_SERVE = /\A(CLUSTERDOWN|UNCERTAIN|LOADING|IDONTKNOW|ERR max number of clients)/
    NETWORK_ERRORS = [Redis::BaseConnectionError, OpenSSL::SSL::SSLError, IOError, SystemCallError].freeze

    # Tells a server that cannot serve from one that refuses. Version 5 of the gem
    # reports a wrong password as a failure to connect.
    def self.unreachable?(error)
      return CANNOT_SERVE.match?(error.message.b) if error.is_a?(Redis::CommandError)

      NETWORK_ERRORS.any? { |kind| error.is_a?(kind) } && !error.message.match?(/WRONGPASS|NOAUTH/)
    end

    def initialize(timeout, redis: nil, url: nil, **options)
      raise ArgumentError, 'Corral takes one url; list several nodes as sentinels' if Array(url).size > 1

      @timeout = timeout
      @given = redis
      @options = { timeout:, reconnect_attempts: 0, url: Array(url).first, **options }.compact
    end

    def sentinels? = @options.key?(:sentinels)

    def dial(**overrides)
      return copy_given if @given
      return Redis.new(@options.merge(overrides)) unless sentinels?

      dial_leader(overrides)
    end

    private

    def copy_given
      client = @given.is_a?(Proc) ? @given.call : @given
      client = client.with(&:itself) if client.is_a?(ConnectionPool)
      return client.dup if client.is_a?(Redis)

      raise ArgumentError, "Corral needs a plain Redis client, not #{client.class}; for a key prefix, use :namespace"
    end

    # The Sentinels name a dead leader until the next is elected.
    def dial_leader(overrides)
      deadline = Clock.now + @timeout
      loop do
        client = direct_client(**find_leader, **overrides)
        return client if connects?(client, deadline)

        sleep ELECTION_PAUSE
      end
    end

    def connects?(client, deadline)
      client.ping
    rescue StandardError => e
      raise if !Dialer.unreachable?(e) || Clock.now >= deadline

      false
    end

    # Asks all the Sentinels at once. The gem asks one after another, and spends its timeout on one that is frozen.
    def find_leader
      replies = Queue.new
      sentinels = @options.fetch(:sentinels)
      sentinels.each { |sentinel| Thread.new { replies << ask(sentinel) } }
      errors = sentinels.map do
        reply = replies.pop
        return reply if reply.is_a?(Hash)

        reply
      end
      raise errors.find { |error| !Dialer.unreachable?(error) } || errors.first
    end

    # Returns the leader's address, or an error.
    def ask(sentinel)
      access = { username: @options[:sentinel_username], password: @options[:sentinel_password] }.compact
      client = direct_client(**access, **sentinel.to_h.transform_keys(&:to_sym), db: 0)
      host, port = client.call('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', master_name)
      host ? { host:, port: port.to_i } : UnreachableError.new("the Sentinels know no master named #{master_name}")
    rescue StandardError => e
      e
    ensure
      client&.close
    end

    def master_name = @options[:name] || @options[:host] || URI(@options.fetch(:url)).host

    def direct_client(**overrides) = Redis.new(@options.except(*SENTINEL_OPTIONS).merge(overrides))
  end
end
