# frozen_string_literal: true

require_relative 'errors'
require_relative 'answer'
require_relative 'breaker'
require_relative 'channel'
require_relative 'clock'
require_relative 'dialer'
require_relative 'fallback'
require_relative 'fetching'
require_relative 'flights'
require_relative 'load'
require_relative 'loader'
require_relative 'outcome'
require_relative 'pool'
require_relative 'server'
require_relative 'settings'

module Corral
  # What the fetches of one store share in one process. None of it survives a fork.
  class Client
    attr_reader :settings, :server, :loader, :fallback, :flights

    def initialize(dialer, settings, **pool_options)
      @pid = Process.pid
      @settings = settings
      @server = Server.new(dialer, settings, **pool_options)
      @loader = Loader.new(@server, settings)
      @fallback = Fallback.new(@loader, settings)
      @flights = Flights.new
    end

    def inherited? = @pid != Process.pid
  end
end
