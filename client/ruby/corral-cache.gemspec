# frozen_string_literal: true

Gem::Specification.new do |spec|
  spec.name = 'corral-cache'
  spec.version = '0.2.0'
  spec.summary = 'A Rails cache store on Corral, whose fetch costs one query for a whole herd'
  spec.authors = ['The Corral authors']
  spec.homepage = 'https://github.com/corral-cache/corral'
  spec.license = 'MIT'
  spec.metadata['rubygems_mfa_required'] = 'true'
  spec.files = Dir.glob(%w[lib/**/*.rb sig/*.rbs LICENSE README.md], base: __dir__)

  spec.required_ruby_version = '>= 3.1'
  # After 8.1, Rails's own store no longer runs on the redis gem.
  spec.add_dependency 'activesupport', '>= 6.1', '< 8.2'
  spec.add_dependency 'concurrent-ruby', '~> 1.1'
  spec.add_dependency 'connection_pool', '>= 2.2.5', '< 4'
  spec.add_dependency 'redis', '>= 4.8', '< 6'
end
