package client

import (
	"slices"
	"strings"
)

// A keyPrefix is [Options.KeyPrefix]. The exported calls add it, and all the code behind
// them works on whole keys and tags.
type keyPrefix string

func (p keyPrefix) add(key string) string { return string(p) + key }

func (p keyPrefix) remove(key string) string { return strings.TrimPrefix(key, string(p)) }

func mapKeys(keys []string, f func(string) string) []string {
	mapped := slices.Clone(keys)
	for i, key := range keys {
		mapped[i] = f(key)
	}
	return mapped
}

// mapRows returns the rows under the keys that f gives them.
func (p keyPrefix) mapRows(found rows, f func(string) string) rows {
	if p == "" {
		return found
	}
	mapped := make(rows, len(found))
	for key, value := range found {
		mapped[f(key)] = value
	}
	return mapped
}
