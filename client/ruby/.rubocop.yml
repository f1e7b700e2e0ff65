AllCops:
  NewCops: enable
  SuggestExtensions: false
  TargetRubyVersion: 3.1

Metrics/AbcSize:
  Max: 20

Metrics/MethodLength:
  Max: 12

Naming/FileName:
  Exclude:
    - lib/corral-cache.rb # Bundler requires a gem by its name.
