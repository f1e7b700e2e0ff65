# frozen_string_literal: true

# Rails's cache store. It hides errors by default, so here they are raised.

require 'active_support'
require 'active_support/cache'
require 'active_support/core_ext'

cache = ActiveSupport::Cache.lookup_store(
  :redis_cache_store,
  url: "redis://127.0.0.1:#{ARGV[0]}/2", namespace: 'app', read_timeout: 60, connect_timeout: 60,
  error_handler: ->(exception:, **) { raise exception }
)
expect = ->(want, got) { raise "got #{got.inspect}, not #{want.inspect}" unless want == got }

expect.call({ id: 1 }, cache.fetch('row', expires_in: 600) { { id: 1 } })
expect.call({ id: 1 }, cache.fetch('row') { raise 'loaded twice' })
expect.call(false, cache.write('row', 'other', unless_exist: true))
cache.write_multi({ 'a' => 1, 'b' => 2 })
expect.call({ 'a' => 1, 'c' => 3 }, cache.fetch_multi('a', 'c') { 3 })
expect.call(5, cache.increment('hits', 5, expires_in: 600))
expect.call(4, cache.decrement('hits'))
cache.delete_matched('[ab]')
expect.call({ 'c' => 3 }, cache.read_multi('a', 'b', 'c'))
cache.clear
expect.call(false, cache.exist?('row'))
puts 'passed'
