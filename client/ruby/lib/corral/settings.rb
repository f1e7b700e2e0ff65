# frozen_string_literal: true

module Corral
  # The store's options that are Corral's own. Durations are in seconds.
  class Settings
    NUMBERS = { load_timeout: 30, lock_time: 5, reply_timeout: 3, max_refreshes: 16, max_fallbacks: 8 }.freeze
    NAMES = [*NUMBERS.keys, :ordinary_errors, :executor].freeze
    ORDINARY_ERRORS = %w[
      ActiveRecord::RecordNotFound ActiveRecord::RecordInvalid ActiveModel::ValidationError
      Pundit::NotAuthorizedError CanCan::AccessDenied
    ].freeze

    attr_reader :load_timeout, :lock_time, :reply_timeout, :max_refreshes, :max_fallbacks

    def initialize(ordinary_errors: [], executor: nil, **numbers)
      @load_timeout = positive(numbers, :load_timeout)
      @lock_time = positive(numbers, :lock_time)
      @reply_timeout = positive(numbers, :reply_timeout)
      @max_refreshes = positive(numbers, :max_refreshes).ceil
      @max_fallbacks = positive(numbers, :max_fallbacks).ceil
      @ordinary_errors = ORDINARY_ERRORS + ordinary_errors.map(&:to_s)
      @executor = executor
    end

    # A waiter outlasts the lock of a load that has timed out, and so gets its turn.
    def longest_wait = load_timeout + (2 * lock_time)

    # Whether an exception says nothing of the origin's health.
    def ordinary?(error)
      names = error.class.ancestors.grep(Class).filter_map(&:name)
      names.any? { |name| @ordinary_errors.include?(name) || client_error?(name) }
    end

    # What wraps application code on a thread of our own, so that its database connection is given back.
    def executor
      @executor || (Rails.application&.executor if defined?(Rails.application))
    end

    def warn(message)
      ActiveSupport::Cache::Store.logger&.warn("Corral: #{message}")
    end

    private

    def positive(numbers, name)
      value = numbers[name] || NUMBERS.fetch(name)
      return value.to_f if value.is_a?(Numeric) && value.positive?

      raise ArgumentError, "#{name} must be a positive number, not #{value.inspect}"
    end

    # Whether Rails answers the exception with a 4xx status.
    def client_error?(name)
      defined?(ActionDispatch::ExceptionWrapper) &&
        ActionDispatch::ExceptionWrapper.status_code_for_exception(name).between?(400, 499)
    end
  end
end
