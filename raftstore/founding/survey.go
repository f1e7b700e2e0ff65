package founding

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/raftstore/peer"
)

// An answer is what the node at a peer's address said of itself.
type answer struct {
	addr string
	peer.Greeting
	err error
}

// A survey has an answer for each of some peers.
type survey []answer

func (s *Seeker) survey(ctx context.Context) survey {
	return peer.AskAll(s.peers, func(addr string) answer { return s.probe(ctx, addr) })
}

func (s *Seeker) probe(ctx context.Context, addr string) answer {
	if addr == s.Advertise { // a port mapping may not lead back here
		return answer{addr: addr, Greeting: s.Network.Greeting()}
	}
	greeting, err := s.Network.Probe(ctx, addr)
	if greeting.ID == string(s.ID) && s.Advertise == "" {
		s.Network.SetAddr(addr)
	}
	if _, refused := errors.AsType[*peer.Refusal](err); refused {
		s.Network.Warn(err)
	}
	return answer{addr, greeting, err}
}

func (s survey) where(keep func(answer) bool) survey {
	return slices.DeleteFunc(slices.Clone(s), func(a answer) bool { return !keep(a) })
}

func (s survey) inside(cluster string) survey {
	return s.where(func(a answer) bool { return a.Cluster == cluster })
}

// outside returns the peers that have a cluster, and not this one.
func (s survey) outside(cluster string) survey {
	return s.where(func(a answer) bool { return a.Cluster != "" && a.Cluster != cluster })
}

// empty returns the peers that have answered, and have no cluster.
func (s survey) empty() survey {
	return s.where(func(a answer) bool { return a.err == nil && a.Cluster == "" })
}

func (s survey) unresolved() survey {
	return s.where(func(a answer) bool { return errors.As(a.err, new(*net.DNSError)) })
}

func (s survey) without(id raft.ServerID) survey {
	return s.where(func(a answer) bool { return a.ID != string(id) })
}

// majority returns the peers that share a cluster, if they are more than half.
func (s survey) majority() survey {
	for _, a := range s {
		if members := s.inside(a.Cluster); a.Cluster != "" && len(members) > len(s)/2 {
			return members
		}
	}
	return nil
}

// String lists the addresses.
func (s survey) String() string {
	var addrs []string
	for _, a := range s {
		addrs = append(addrs, a.addr)
	}
	return strings.Join(addrs, " and ")
}
