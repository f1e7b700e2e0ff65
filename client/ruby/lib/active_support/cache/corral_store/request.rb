# frozen_string_literal: true

require 'active_support/core_ext/time/zones'
require 'active_support/i18n'

module ActiveSupport
  module Cache
    class CorralStore
      # One call of +fetch+ or +fetch_multi+, as Corral's loop sees it.
      class Request
        # The caller's name for each key.
        attr_reader :names
        attr_reader :options

        # The block gets a name, and options that it may change for that name's entry.
        def initialize(store, names, options, &block)
          @store = store
          @names = names
          @options = options
          @block = block
          @tag_prefix = store.tag_prefix # A namespace's proc must run on the caller's thread.
          # The call's own tags go up in any case: it may raise, and a row that a filter rules out has no marker.
          Corral::Load.current&.add(tags)
        end

        def tags = namespaced(Array(options[:tags]))

        def namespaced(tags) = tags.map { |tag| "#{@tag_prefix}#{tag}" }

        def load(key)
          @written ||= {}
          @written[key] = options.dup
          @block.call(names[key], @written[key])
        end

        def decode(key, stored) = @store.decode_value(names[key], stored, options)

        # Returns what is to be stored, and for how long.
        def encode(key, value)
          written = @store.write_options(@written[key])
          return [nil, Corral::Lifetime.new(Corral::Loader::INSTANT)] if value.nil? && written[:skip_nil]

          [@store.encode_value(names[key], key, value, written), lifetime(written)]
        end

        # A block that was written for Rails may read its thread's state, such as
        # the current user. It runs on another thread only if the caller has asked.
        def background? = !options[:stale_for].nil?

        # Returns a proc that does the work, on any thread, in this thread's locale and time zone.
        def with_callers_context(work)
          locale = I18n.locale
          zone = Time.zone
          proc { I18n.with_locale(locale) { Time.use_zone(zone, &work) } }
        end

        private

        def lifetime(written)
          ttl = written[:expires_in]&.to_f
          return Corral::Lifetime.new(Corral::Loader::INSTANT, 0, 0) if ttl && ttl <= Corral::Loader::INSTANT

          Corral::Lifetime.new(ttl, (written[:stale_for] || written[:race_condition_ttl])&.to_f, written[:jitter]&.to_f)
        end
      end
    end
  end
end
