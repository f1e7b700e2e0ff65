package peer

import (
	"cmp"

	"github.com/corral-cache/corral/cachestore/rules"
)

// The versions of the protocol between peers that this build speaks.
const (
	// OldestProtocol is that of release 0.1.0.
	OldestProtocol = 1
	// Protocol adds Versions to the greeting, and checksums to a follower's check-in.
	Protocol = 2
)

// Versions is the part of a greeting that says what a node knows, and what it demands
// of its peers.
type Versions struct {
	Release string
	// MinProtocol and MaxProtocol are the range that the node speaks. Release 0.1.0
	// calls the first Format, and refuses a peer for which it is not 1.
	MinProtocol int `json:"Format"`
	MaxProtocol int
	// MinRules are those of the node's directory, and so of the entries that it may send.
	// MaxRules are the highest that it can apply.
	MinRules, MaxRules rules.Version
}

// release010 stands in for the fields that release 0.1.0 leaves out of its greeting.
var release010 = Versions{Release: "v0.1.0", MaxProtocol: OldestProtocol, MinRules: rules.V1, MaxRules: rules.V1}

func (n *Network) versions() Versions {
	v := Versions{Release: n.Release, MinProtocol: Protocol, MaxProtocol: Protocol, MinRules: n.Dir.Rules(), MaxRules: rules.Latest}
	if v.MinRules == rules.V1 {
		v.MinProtocol = OldestProtocol
	}
	return v
}

// Compatible returns a Refusal unless this node, as it is now, can work with the one
// that sent the greeting.
func (n *Network) Compatible(other Greeting) error { return compatible(n.Greeting(), other) }

func compatible(a, b Greeting) error { return cmp.Or(a.satisfies(b), b.satisfies(a)) }

func (g Greeting) satisfies(other Greeting) error {
	switch {
	case g.MaxRules < other.MinRules:
		return refuse("node %s is on rules %d, and node %s runs Corral %s, which knows the rules up to %d: upgrade it to %s",
			other.ID, other.MinRules, g.ID, g.Release, g.MaxRules, other.Release)
	case g.MaxProtocol < other.MinProtocol:
		return refuse("node %s needs peer protocol %d, and node %s runs Corral %s, which speaks up to %d: upgrade it to %s",
			other.ID, other.MinProtocol, g.ID, g.Release, g.MaxProtocol, other.Release)
	}
	return nil
}

// VersionsOf returns what a node, which may be this one, last said of its versions.
func (n *Network) VersionsOf(id string) (v Versions, known bool) {
	if id == n.Dir.Node() {
		return n.versions(), true
	}
	return n.heard.get(id)
}
