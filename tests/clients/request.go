package clients

import (
	"crypto/rand"
	"strings"
)

// A Config says how an application makes its cache. It keeps one cache for each Name, which it
// makes on first use. A field that is left out has the package's default.
type Config struct {
	Name           string   `json:"name"`
	Addr           string   `json:"addr,omitempty"`
	Sentinels      []string `json:"sentinels,omitempty"` // of the master "mymaster", in place of Addr
	TLSCA          string   `json:"tls_ca,omitempty"`    // a PEM file
	Username       string   `json:"username,omitempty"`
	Password       string   `json:"password,omitempty"`
	Prefix         string   `json:"prefix,omitempty"`
	LockMS         int      `json:"lock_ms,omitempty"`
	LoadTimeoutMS  int      `json:"load_timeout_ms,omitempty"`
	ReplyTimeoutMS int      `json:"reply_timeout_ms,omitempty"`
	MaxFallbacks   int      `json:"max_fallbacks,omitempty"`
	Native         bool     `json:"native,omitempty"` // use the framework's own Redis store
}

// A Request is the body of a POST to an application.
type Request struct {
	Config Config `json:"config,omitzero"`
	// Op is fetch, fetch_many, delete, delete_tags, or time: one fetch, and Count more in a timed loop.
	Op   string   `json:"op,omitempty"`
	Keys []string `json:"keys,omitempty"`
	// Origin is the URL from which the loader gets a Row, with ?keys=a,b.
	Origin string `json:"origin,omitempty"`
	// TTL, Stale and Jitter are in seconds.
	TTL    int            `json:"ttl,omitempty"`
	Stale  int            `json:"stale,omitempty"`
	Jitter int            `json:"jitter,omitempty"`
	Tags   []string       `json:"tags,omitempty"`
	Lock   bool           `json:"lock,omitempty"` // with Native, load under the framework's own lock
	Count  int            `json:"count,omitempty"`
	Extra  map[string]any `json:"extra,omitempty"` // for the tests of one framework
}

// An Answer is an application's reply.
type Answer struct {
	Values  map[string]*string `json:"values"` // nil for a missing row
	Seconds float64            `json:"seconds"`
	Error   Error              `json:"error"`
	Body    []byte             `json:"-"` // all of it, for the tests of one framework
}

// An Error is an exception that an application has caught.
type Error struct {
	// Kind is failure or ordinary for the loader's own exception, origin_down, or other.
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// Missing is the outcome for a row that does not exist.
const Missing = "(missing)"

// Outcome returns the key's value, Missing, or the kind and text of the error.
func (a Answer) Outcome(key string) string {
	switch {
	case a.Error.Kind != "":
		return a.Error.Kind + ": " + a.Error.Text
	case a.Values[key] == nil:
		return Missing
	}
	return *a.Values[key]
}

// NewName returns a key or a tag that nothing else has.
func NewName() string { return strings.ToLower(rand.Text()[:12]) }
