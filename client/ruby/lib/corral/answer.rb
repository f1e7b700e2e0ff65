# frozen_string_literal: true

module Corral
  # What GETORLOCK said of one key. Besides its statuses there are UNREACHABLE,
  # which sends the caller to the origin, and ERROR, which is the caller's to see.
  class Answer
    attr_reader :key, :status, :stored, :token, :tags, :error

    def initialize(key, reply)
      @key = key
      if reply.is_a?(Exception)
        @status = status_of(reply)
        @error = error_of(reply.message.scrub) if @status == 'ERROR'
      else
        @status, @stored, @token, *@tags = reply
      end
    end

    def grant = token ? { key => token } : {}

    private

    def status_of(error)
      return 'UNREACHABLE' if error.is_a?(UnreachableError) || error.message.start_with?('OOM')

      error.message.start_with?('OVERLOADED') ? 'RETRY' : 'ERROR'
    end

    def error_of(message)
      case message
      when /\AORIGINDOWN/ then OriginDownError.new(message)
      when /unknown command|syntax error|needs rules/
        Error.new("the server is not Corral 0.2 or later, on rules 2: #{message}")
      else Error.new(message)
      end
    end
  end
end
