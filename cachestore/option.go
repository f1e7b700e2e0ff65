package cachestore

import "github.com/corral-cache/corral/cachestore/object"

// Option returns one of the settings that clients make for the whole cluster, or "".
func (s *Store) Option(name string) string {
	var it Item
	s.dbs[0].tables[optionSpace].Get([]byte(name), &it, false)
	return string(it.Value)
}

// SetOption stores a setting.
func (s *Store) SetOption(name, value []byte) {
	s.dbs[0].tables[optionSpace].Put(name, &Item{Kind: object.String, Value: value})
}

// Emptied returns a new store with nothing but the settings and options of this one.
func (s *Store) Emptied() *Store {
	empty := New()
	empty.Settings = s.Settings
	for _, e := range s.dbs[0].tables[optionSpace].From(0) {
		empty.SetOption(e.Key(), e.Item().Value)
	}
	return empty
}
