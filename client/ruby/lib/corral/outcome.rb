# frozen_string_literal: true

module Corral
  # How the fetch of one key ended.
  class Outcome
    # The +as_of+ of an outcome that no other caller may have.
    UNSHARED = -Float::INFINITY

    # What the caller gets, and the tags that a value made from it must carry.
    attr_reader :value, :tags
    # What the server holds, or is to hold; nil for a missing row.
    attr_accessor :stored
    # Set if this caller loaded the value, and it can be stored.
    attr_accessor :lifetime
    # False if the value may be older than its rows, since the server has not accepted it or a part of it.
    attr_accessor :proven
    # The outcome reflects every write that ended before this time, so it can serve callers who came earlier.
    attr_accessor :as_of

    def initialize(value, stored, tags, proven, as_of)
      @value = value
      @stored = stored
      @tags = tags
      @proven = proven
      @as_of = as_of
    end
  end
end
