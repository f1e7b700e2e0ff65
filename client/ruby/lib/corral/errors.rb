# frozen_string_literal: true

require 'redis'

module Corral
  # Corral refused a fetch: a wrong password, say, or a key of another type.
  class Error < StandardError; end

  # Another caller's load failed a moment ago, so the origin was not asked.
  class OriginDownError < Error; end

  # The caller has waited for others' loads for longer than +load_timeout+.
  class TimeoutError < Error; end

  # Corral did not answer. A fetch goes to the origin instead. It is one of the
  # redis gem's errors, so that the rest of Rails's store handles it as usual.
  class UnreachableError < Redis::BaseConnectionError; end
end
