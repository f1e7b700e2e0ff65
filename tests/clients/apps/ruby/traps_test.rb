# frozen_string_literal: true

# What the conformance suite cannot see. CORRAL_URL names an empty server, and REDIS_URL a Redis.

require 'minitest/autorun'
require_relative 'app'

# Each test has Rails's own store beside ours, on the same keys.
class StoreTest < Minitest::Test
  URL = ENV.fetch('CORRAL_URL')

  def cache = Rails.cache

  def own = @own ||= ActiveSupport::Cache.lookup_store(:redis_cache_store, url: URL, namespace: 'shop')

  def store(**options) = ActiveSupport::Cache.lookup_store(:corral_store, url: URL, namespace: 'shop', **options)

  def server = @server ||= Redis.new(url: URL)

  def hit(key, from: cache, **options) = from.fetch(key, options) { flunk "#{key} should have been a hit" }

  def wait_for(status, key)
    Timeout.timeout(30) { sleep 0.005 until server.call('PEEK', "shop:#{key}").first == status }
  end

  def events(&)
    seen = []
    record = ->(name, *, payload) { seen << [name, payload.slice(:key, :hit, :hits, :super_operation)] }
    ActiveSupport::Notifications.subscribed(record, /\Acache_/, &)
    seen
  end
end

# Keys, entries and options mean what they do in Rails's own store.
class EntriesTest < StoreTest
  def test_a_team_can_switch_to_corral_and_back
    values = { ['long', 'k' * 2000] => { a: 1 }, 'ünicode' => 'é' * 5000, { id: 1 } => nil, :no => false }
    [[own, cache], [cache, own]].each do |writer, reader|
      values.each do |key, value|
        writer.fetch(key, expires_in: 1.hour) { value }
        assert_equal [value], [hit(key, from: reader)]
        assert_predicate reader.delete(key), :present?
      end
    end
  end

  def test_another_version_is_a_miss
    cache.fetch('versioned', version: 1) { 'one' }
    assert_equal 'two', cache.fetch('versioned', version: 2) { 'two' }
    assert_equal 'two', hit('versioned', version: 2)
    assert_nil own.read('versioned', version: 1)
  end

  def test_an_entry_that_is_past_the_expiry_inside_it_is_a_miss
    own.write('expired', 'old', expires_in: 0.001, race_condition_ttl: 1)
    sleep 0.002
    assert_equal 'new', cache.fetch('expired') { 'new' }
  end

  def test_a_value_of_a_class_that_is_gone_is_a_miss
    server.set('shop:gone', Marshal.dump(ActiveSupport::Cache::Entry.new(Set.new)).sub('Set', 'Sat'))
    assert_equal 'new', cache.fetch('gone') { 'new' }
  end

  def test_force_replaces_the_value_and_keeps_tags
    cache.fetch('forced') { 'old' }
    assert_equal 'new', cache.fetch('forced', force: true, expires_in: 60, tags: 'forced') { 'new' }
    assert_equal 'new', hit('forced')
    assert_includes 1..60, server.ttl('shop:forced')
    assert_equal ['shop:forced'], server.call('TAG.LIST', 'shop:forced')
    cache.delete_tags('forced')
    refute cache.exist?('forced')
  end

  def test_skip_nil_keeps_nothing
    assert_nil cache.fetch('skipped', skip_nil: true) { nil }
    assert_equal 'inserted', cache.fetch('skipped', skip_nil: true) { 'inserted' }
  end

  def test_raw_values_are_plain_strings
    assert_equal 5, cache.fetch('count', raw: true) { 5 }
    assert_equal 6, cache.increment('count')
    assert_equal '6', hit('count', raw: true)
  end

  def test_a_namespace_may_be_a_proc_and_a_ttl_a_century
    cache.fetch('key', namespace: -> { 'tenant' }, expires_in: 100.years) { 1 }
    assert_equal(-1, server.ttl('tenant:key'))
  end

  def test_fetch_multi_keeps_the_order_and_yields_what_is_missing
    own.write('m2', 'held')
    found = cache.fetch_multi(:m3, 'm2', 'm1', 'm3', expires_in: 60, &:upcase)
    assert_equal [[:m3, 'M3'], %w[m2 held], %w[m1 M1], %w[m3 M3]], found.to_a
    assert_empty cache.fetch_multi(&:upcase)
  end

  def test_a_batch_may_be_longer_than_a_pipeline
    keys = Array.new(2500) { |i| "long#{i}" }
    assert_equal keys, cache.fetch_multi(*keys, &:itself).values
    assert_equal keys, cache.fetch_multi(*keys) { flunk }.values
  end

  def test_a_batch_that_meets_an_error_gives_its_locks_back
    server.hset('shop:hash', 'field', 1)
    assert_match 'WRONGTYPE', assert_raises(Corral::Error) { cache.fetch_multi('beside', 'hash') { flunk } }.message
    assert_equal 'MISS', server.call('PEEK', 'shop:beside').first
  end

  def test_events_are_those_of_rails
    seen = [own, cache].map do |store|
      store.delete_multi(%w[event other])
      events { 2.times { store.fetch('event') { 1 } } } + events { store.fetch_multi('event', 'other') { 1 } }.last(1)
    end
    assert_equal(*seen)
  end
end

# Blocks that were written for Rails's own store go on working.
class BlocksTest < StoreTest
  def test_race_condition_ttl_reloads_in_one_caller_and_a_read_does_not_void_that
    cache.fetch('race', expires_in: 0.01, race_condition_ttl: 1.hour) { 'old' }
    wait_for 'STALE', 'race'
    thread = Thread.current
    reloaded = cache.fetch('race', expires_in: 1.hour) do
      [Thread.current == thread, Thread.new { [hit('race'), own.read('race')] }.value]
    end
    assert_equal [true, %w[old old]], reloaded
    assert_equal reloaded, hit('race')
  end

  def test_a_refresh_in_the_background_has_the_executor_and_the_time_zone
    cache.fetch('background') { 'old' }
    cache.invalidate('background')
    look = proc { [Shop.executor.active?, Time.zone.name] }
    assert_equal 'old', Time.use_zone('Tokyo') { cache.fetch('background', stale_for: 60, &look) }
    wait_for 'HIT', 'background'
    assert_equal [true, 'Tokyo'], hit('background')
  end

  def test_a_block_that_throws_gives_its_lock_back
    catch(:halt) { cache.fetch('thrown') { throw :halt } }
    assert_equal 'MISS', server.call('PEEK', 'shop:thrown').first
  end

  def test_an_inner_block_that_raises_passes_its_tags_up
    %w[given added].each do |tag|
      cache.fetch('rescuer') do
        cache.fetch("raiser:#{tag}", tags: 'given') { cache.add_tags('added').then { raise KeyError } }
      rescue KeyError
        'not found'
      end
      assert_equal 'not found', hit('rescuer')
      cache.delete_tags(tag)
      refute cache.exist?('rescuer')
    end
  end

  def test_a_block_may_fetch_its_own_key
    assert_equal 'outer inner', cache.fetch('twice') { "outer #{cache.fetch('twice') { 'inner' }}" }
    assert_equal 'outer inner', hit('twice')
  end

  def test_a_value_that_cannot_be_dumped_still_reaches_its_caller
    value = -> {}
    assert_same value, cache.fetch('proc') { value }
    assert_equal 'MISS', server.call('PEEK', 'shop:proc').first
  end

  def test_a_block_that_hangs_loses_its_lock_but_not_its_value
    slow = store(load_timeout: 0.05, lock_time: 0.05)
    assert_equal 'late', slow.fetch('hung') { wait_for('MISS', 'hung').then { 'late' } }
    assert_equal 'late', hit('hung')
  end
end

# The server applies a command, and its reply is lost.
class LostRepliesTest < StoreTest
  def losing(command)
    errors = [Redis::ConnectionError.new('lost')]
    lossy = Class.new(Redis) do
      define_method(command) do |*args, **options|
        super(*args, **options).tap { raise errors.pop if errors.any? }
      end
    end
    store(redis: -> { lossy.new(url: URL) }, error_handler: ->(method:, **) { (@failed ||= []) << method })
  end

  def test_a_counter_counts_once
    assert_nil losing(:incrby).increment('once')
    assert_nil losing(:ttl).increment('once', 1, expires_in: 60)
    assert_equal '2', server.get('shop:once')
  end

  def test_a_conditional_write_reports_the_failure
    refute losing(:set).write('claimed', 1, unless_exist: true)
    assert_equal [:write_entry], @failed
  end

  def test_what_is_safe_to_repeat_gets_a_second_try
    assert losing(:set).write('repeated', 1, expires_in: 60)
    assert_equal 1, losing(:get).read('repeated')
    losing(:del).delete('repeated')
    losing(:call).delete_tags('repeated')
    assert_nil @failed
  end
end

# The local cache, pools and forks.
class ConnectionsTest < StoreTest
  def test_rails_adds_the_middleware
    assert_includes Shop.middleware.map(&:name), 'ActiveSupport::Cache::Strategy::LocalCache'
  end

  def test_the_local_cache_is_filled_and_gives_copies
    cache.with_local_cache do
      assert_nil cache.read('local')
      cache.fetch('local') { ['kept'] } << 'changed'
      assert_equal [['kept']] * 3, [hit('local'), cache.read('local'), cache.fetch_multi('local') { flunk }['local']]
    end
  end

  def test_the_local_cache_answers_for_a_second
    cache.with_local_cache do
      began = Corral::Clock.now
      cache.fetch('brief') { 'old' }
      own.delete('brief')
      Timeout.timeout(30) { sleep 0.05 until cache.fetch('brief') { 'new' } == 'new' }
      assert_operator Corral::Clock.now - began, :>=, 1
    end
  end

  def test_tags_reach_the_local_cache_and_pass_through_it
    cache.with_local_cache do
      cache.fetch('part', tags: 'row') { 'old' }
      cache.fetch('page') { hit('part') }
      cache.delete_tags('row')
      assert_equal 'new', cache.fetch('page') { 'new' }
    end
  end

  def test_a_pool_of_one_serves_a_herd
    [store(pool_size: 1), store(pool: false, redis: -> { Redis.new(url: URL) })].each do |small|
      loads = Queue.new
      load = proc { sleep(0.05) && (loads << 1).size }
      herd = Array.new(20) { Thread.new { small.fetch(['herd', small.object_id], &load) } }
      assert_equal [1], herd.map(&:value).uniq
    end
  end

  def test_a_fork_has_connections_of_its_own
    cache.fetch('forked') { 'parent' }
    parent = cache.redis.with { |redis| redis.client(:id) }
    child = fork { exit!(hit('forked') == 'parent' && cache.redis.with { |redis| redis.client(:id) } != parent) }
    assert_predicate Process.wait2(child).last, :success?
    assert_equal 'parent', hit('forked')
  end

  def test_without_corral_the_rest_of_the_store_fails_safe
    down = store(url: 'redis://:secret@127.0.0.1:1', error_handler: proc {})
    assert_nil down.read('key')
    refute down.write('key', 1)
    assert_raises(Corral::UnreachableError) { down.delete_tags('tag') }
    refute_includes down.inspect, 'secret'
  end

  def test_mistakes_are_named
    assert_match 'lock_time', assert_raises(ArgumentError) { store(lock_time: 0) }.message
    assert_match 'one url', assert_raises(ArgumentError) { store(url: [URL, URL]) }.message
    on_redis = store(url: ENV.fetch('REDIS_URL'))
    assert_match 'not Corral', assert_raises(Corral::Error) { hit('key', from: on_redis) }.message
  end
end
