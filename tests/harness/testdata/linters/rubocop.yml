AllCops:
  NewCops: enable
  SuggestExtensions: false
  TargetRubyVersion: 3.1

# A script is read from top to bottom, in as few pieces as will do.
Metrics/MethodLength:
  Max: 12
