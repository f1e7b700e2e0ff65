# frozen_string_literal: true

module ActiveSupport
  module Cache
    class CorralStore
      # Rails's entries, its local cache and its events. All that differs between versions of Rails is here.
      module Entries
        # From 7.0 the coder compresses, and the local cache holds what is stored rather than entries.
        CODER_COMPRESSES = ActiveSupport::VERSION::MAJOR >= 7
        EVENTS_NAME_KEYS = ActiveSupport.version >= Gem::Version.new('7.2')
        FETCH_EVENTS = %w[cache_read.active_support cache_fetch_hit.active_support].freeze
        LOCAL_CACHE_TIME = 1

        # No expiry goes inside the entry. Rails deletes an entry that is past it, which
        # would void a refresh, and only the server knows what its guards add to a ttl.
        def encode_value(name, key, value, options) # :nodoc:
          instrument(:write, event_key(name, key), options) do
            entry = Entry.new(value, **options.except(:expires_in), version: normalize_version(name, options))
            CODER_COMPRESSES ? serialize_entry(entry, **options) : serialize_entry(entry, raw: options[:raw])
          end
        end

        # Raises unless Rails would take it for a hit.
        def decode_value(name, stored, options) # :nodoc:
          entry = deserialize_entry(stored, raw: options[:raw])
          raise Corral::Error, 'the entry is expired, or of another version' unless current?(entry, name, options)

          entry.value
        end

        # Tags are in the store's namespace, since a user may be allowed only the names under it.
        def tag_prefix = namespace_key(+'', options) # :nodoc:

        # Turns an +expires_at+ that a block has set into +expires_in+.
        def write_options(options) = merged_options(options) # :nodoc:

        # Entries that have no expiry inside would last as long as the local cache,
        # which in a job may be hours. So it is emptied each second.
        def local_cache # :nodoc:
          cache = super
          return cache if cache.nil? || cache.instance_variable_get(:@corral_deadline).to_f > Corral::Clock.now

          cache.clear
          cache.instance_variable_set(:@corral_deadline, Corral::Clock.now + LOCAL_CACHE_TIME)
          cache
        end

        private

        def current?(entry, name, options)
          return false if entry.nil? || entry.expired?

          entry.version.nil? || !entry.mismatched?(normalize_version(name, options))
        end

        def generate(name, key, options)
          instrument(:generate, event_key(name, key), options) do
            defined?(WriteOptions) ? yield(name, WriteOptions.new(options)) : yield(name)
          end
        end

        # A part of another value skips the local cache: it must be current, and bring its tags.
        def read_local(name, key, options, event)
          return if Corral::Load.current || !local_cache&.read_entry(key)

          entry = read_entry(key, **options, event:)
          entry.tap(&:value) if current?(entry, name, options)
        rescue StandardError
          nil # A plain read has left it there, and it cannot be decoded.
        end

        def read_many_local(names, options)
          names.to_h { |key, name| [key, read_local(name, key, options, nil)] }.compact
        end

        def write_local(name, key, outcome, options)
          return unless (cache = local_cache)
          return cache.delete_entry(key) unless outcome.stored
          return cache.write_entry(key, outcome.stored) if CODER_COMPRESSES

          value = options[:raw] ? outcome.stored : outcome.value
          cache.write_entry(key, Entry.new(value, compress: false, version: normalize_version(name, options)))
        rescue TypeError
          cache.delete_entry(key) # Only the store's own coder can copy this value.
        end

        def event_key(name, key) = EVENTS_NAME_KEYS ? key : name

        # The block clears the event's +:hit+ if it finds nothing. Events are built only for a listener.
        def instrument_fetch(name, key, options)
          return yield({}) unless observed?

          event = nil
          found = instrument(:read, event_key(name, key), options) do |payload|
            event = payload.update(super_operation: :fetch, hit: true)
            yield event
          end
          instrument(:fetch_hit, name, options) { nil } if event[:hit]
          found
        end

        def observed? = logger&.debug? || FETCH_EVENTS.any? { |event| Notifications.notifier.listening?(event) }

        def instrument_batch(operation, keys, options, &)
          subjects = keys.map { |name, key| event_key(name, key) }
          send(respond_to?(:instrument_multi, true) ? :instrument_multi : :instrument, operation, subjects, options, &)
        end
      end
    end
  end
end
