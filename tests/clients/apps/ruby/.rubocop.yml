inherit_from: ../../../../client/ruby/.rubocop.yml

# It takes a cache's fetch for that of a Hash.
Style/RedundantFetchBlock:
  Enabled: false
