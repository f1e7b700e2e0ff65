# frozen_string_literal: true

require 'active_support'
require 'active_support/cache'
require 'active_support/cache/redis_cache_store'
require 'corral/client'

module ActiveSupport
  module Cache
    # Rails's Redis store, with a +fetch+ and a +fetch_multi+ that cost one query for a whole herd, over all processes.
    #
    #   config.cache_store = :corral_store, { url: 'redis://127.0.0.1:6379', namespace: 'shop' }
    class CorralStore < RedisCacheStore
      require_relative 'corral_store/entries'
      require_relative 'corral_store/request'

      include Entries

      DEFAULT_POOL = { size: 16, timeout: 5 }.freeze

      # What the first look of a fetch finds. Rails's event for the read ends before the rest of the work begins.
      Hit = Struct.new(:value, :stored)
      Unfinished = Struct.new(:rest) { def value = rest.call.value }
      private_constant :Hit, :Unfinished

      def initialize(**options)
        super(**options.extract!(*UNIVERSAL_OPTIONS, :error_handler))
        self.options.merge!(options.extract!(:stale_for, :jitter))
        @settings = Corral::Settings.new(**options.extract!(*Corral::Settings::NAMES))
        @pool_options = pool_options(**options.extract!(:pool, :pool_size, :pool_timeout))
        @dialer = Corral::Dialer.new(@settings.reply_timeout, **options)
        @forking = Mutex.new
        @client = new_client
      end

      # Besides Rails's options it takes +:stale_for+, +:jitter+ and +:tags+.
      def fetch(name, options = nil, &block)
        return super unless block

        options = merged_options(options)
        key = normalize_key(name, options)
        return force(request_for(name, key, options, block))[key].value if options[:force]

        found = instrument_fetch(name, key, options) do |event|
          read_local(name, key, options, event) || look(name, key, options, event, block)
        end
        found.value
      end

      def fetch_multi(*names, &block)
        return super unless block

        options = merged_options(names.extract_options!)
        keys = names.index_with { |name| normalize_key(name, options) }
        request = Request.new(self, keys.invert, options) { |name, _| block.call(name) }
        found = instrument_batch(:read_multi, keys, options) do |event|
          event.update(super_operation: :fetch_multi, hits: [])
          options[:force] ? force(request) : fetch_many(request, request.names, event)
        end
        keys.transform_values { |key| found[key].value }
      end

      # Makes what the running block is loading carry the tags. Outside a block it does nothing.
      def add_tags(*tags) = Corral::Load.current&.add_own(tags.flatten)

      # +delete+ for all that carries one of the tags, and for running loads that turn out to.
      def delete_tags(*tags) = change('TAG.DEL', namespaced(tags))

      # As +delete_tags+, but readers get the old values until one of them has reloaded them.
      def invalidate_tags(*tags) = change('TAG.INVALIDATE', namespaced(tags))

      # As +delete+, but readers get the old value until one of them has reloaded it.
      def invalidate(name, options = nil) = change('INVALIDATE', [normalize_key(name, merged_options(options))])

      # The connections, which have +with+ and +then+ as a ConnectionPool does.
      def redis = client.server.channel

      def inspect = "#<#{self.class} options=#{options.inspect}>"

      private

      def pool_options(pool: {}, pool_size: nil, pool_timeout: nil)
        given = { true => {}, nil => {}, false => { size: 1 } }.fetch(pool, pool)
        DEFAULT_POOL.merge({ size: pool_size, timeout: pool_timeout }.compact, given.slice(:size, :timeout))
      end

      def new_client = Corral::Client.new(@dialer, @settings, **@pool_options)

      def client
        @forking.synchronize { @client = new_client if @client.inherited? } if @client.inherited?
        @client
      end

      def request_for(name, key, options, block)
        Request.new(self, { key => name }, options) { |_, written| generate(name, key, written, &block) }
      end

      # Asks once. Most calls end here, with a fresh value, and are spared the cost of the whole loop.
      def look(name, key, options, event, block)
        answers = client.server.ask([key], nil) unless Corral::Load.current
        hit = answers && fresh_hit(name, answers.first, options)
        return hit if hit

        request = request_for(name, key, options, block)
        fetching = Corral::Fetching.new(client, request, [key])
        event[:hit] = fetching.look(answers).key?(key)
        Unfinished.new(-> { adopt(request, fetching.finish)[key] })
      end

      def fresh_hit(name, answer, options)
        return unless answer.status == 'HIT'

        hit = Hit.new(decode_value(name, answer.stored, options), answer.stored)
        write_local(name, answer.key, hit, options)
        hit
      rescue StandardError
        nil # The loop deals with a value that cannot be decoded.
      end

      def fetch_many(request, names, event)
        local = read_many_local(names, request.options)
        fetching = Corral::Fetching.new(client, request, names.keys - local.keys)
        event[:hits] = local.merge(fetching.look).map { |key, _| event_key(names[key], key) }
        local.merge(adopt(request, fetching.finish))
      end

      def force(request) = adopt(request, client.loader.forced(request, request.names.keys))

      # Hands outcomes to the local cache, and their tags to the block that the caller is inside.
      def adopt(request, outcomes)
        outer = Corral::Load.current
        outcomes.each do |key, outcome|
          outer&.add(outcome.tags.to_a, proven: outcome.proven)
          write_local(request.names[key], key, outcome, request.options)
        end
      end

      def namespaced(tags) = tags.flatten.map { |tag| "#{tag_prefix}#{tag}" }

      def change(command, subjects)
        local_cache&.clear
        redis.with_retry { |connection| connection.call(command, *subjects) } unless subjects.empty?
        nil
      end
    end
  end
end
