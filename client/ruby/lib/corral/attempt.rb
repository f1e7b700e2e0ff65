# frozen_string_literal: true

require 'delegate'

module Corral
  # Stands for a client during one run of a block, and notes whether all that the block sent is safe to send again.
  class Attempt < SimpleDelegator
    REPEATABLE = %i[get mget scan info ttl set mapped_mset del unlink flushdb].freeze
    # With one of these, a second SET would answer for the first.
    SET_CONDITIONS = %i[nx xx get].freeze

    def repeatable? = !@unrepeatable

    def method_missing(name, *args, **options, &) # rubocop:disable Style/MissingRespondToMissing -- Delegator has it.
      @unrepeatable = true if !REPEATABLE.include?(name) || options.slice(*SET_CONDITIONS).values.any?
      super
    end
  end
end
