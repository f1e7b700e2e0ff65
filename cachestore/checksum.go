package cachestore

// Checksum sums up the changes that have been applied under rules 2 and later.
func (s *Store) Checksum() uint64 { return s.checksum }
