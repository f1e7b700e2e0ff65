# frozen_string_literal: true

require 'set'

module Corral
  # One run of a caller's block, for one key or a batch. It is known to its fiber,
  # which is how a fetch knows that it is inside another.
  class Load
    def self.current = Thread.current[:corral_load]

    def initialize(server, request, keys, grants)
      @server = server
      @request = request
      @keys = keys.to_set
      @grants = grants.to_a
      @outer = Load.current
    end

    # Returns an outcome for each key.
    def run
      Thread.current[:corral_load] = self
      began = Clock.now
      @keys.to_h { |key| [key, load_one(key, began)] }
    ensure
      Thread.current[:corral_load] = @outer
    end

    # Records what the value that is being loaded is made from.
    def add(tags, proven: true)
      @tags.merge(tags)
      @proven &&= proven
    end

    # Records tags as the application names them.
    def add_own(tags) = add(@request.namespaced(tags))

    # Whether this load, or one around it, is loading the key. Another store's keys may be of another cluster.
    def encloses?(server, key)
      (server == @server && @keys.include?(key)) || @outer&.encloses?(server, key)
    end

    # A key and token of the nearest load that has a lock. A batch's keys
    # may be under different guards, so each call draws anew.
    def nearest_grant(server)
      (@grants.sample if server == @server) || @outer&.nearest_grant(server)
    end

    private

    def load_one(key, began)
      @tags = @request.tags.to_set
      @proven = true
      value = @request.load(key)
      Outcome.new(value, nil, @tags, @proven, began)
    ensure
      @outer&.add(@tags, proven: @proven) # The outer block may rescue an error, and make its value from that.
    end
  end
end
