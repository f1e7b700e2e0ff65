// Package server is Corral on the network: listeners, the connection loop, parked
// waits, and the commands that concern a connection or a node and not the data.
package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/pubsub"
	"github.com/corral-cache/corral/server/monitor"
	"github.com/corral-cache/corral/server/waiting"
)

// A Backend applies writes to the machine, and says when it may be read. Its
// errors are commands.ErrClusterDown and commands.ErrUncertain.
type Backend interface {
	// Write returns once w is applied on this node.
	Write(w machine.Write, arrived time.Time) error
	// Confirm returns once this node holds every write that had been
	// acknowledged by the time a read arrived.
	Confirm(arrived time.Time) error
	// Tick returns once the log's time has moved on.
	Tick(arrived time.Time) error
	Status() commands.Status
	// Changed is closed at the next change of leader, quorum or membership.
	Changed() <-chan struct{}
	// Replicas counts the followers that hold all that is applied here, once
	// there are enough or ctx ends.
	Replicas(ctx context.Context, want int) int
	// Gather returns each reachable member's report, by its id.
	Gather(ctx context.Context) map[string][]byte
}

// Config is how a Server behaves.
type Config struct {
	Version  string
	Password string
	TLS      *tls.Config // for clients; nil for none
	Dir      string      // where the backend keeps its data; empty for nowhere

	MaxClients int
	MaxWaiters int
	// StaleWithoutQuorum is how long, from the last confirmed leader, values with
	// a stale window are still served.
	StaleWithoutQuorum time.Duration

	// Stop asks the program to shut the server down; nil refuses SHUTDOWN.
	Stop func()

	// Monitor is the one whose Report the backend gives to other members. With nil
	// the server makes its own, which they do not see.
	Monitor *monitor.Monitor

	// Census is the one that the backend shares with other members. With nil the
	// server counts only its own subscribers.
	Census *pubsub.Census

	Log *slog.Logger
	// Clock maps real time to the keyspace's, for tests; nil leaves that to the machine.
	Clock func(time.Time) time.Time
}

// A Server answers clients from one machine.
type Server struct {
	config  Config
	log     *slog.Logger
	machine *machine.Machine
	backend Backend
	data    *port
	runID   string
	started time.Time

	waiting  *waiting.Room
	herds    waiting.Herds
	saves    saves
	inputs   allowance // for commands that are arriving or queued
	outputs  allowance // for replies that clients have not read
	outgoing allowance // for those that wait to become outputs

	// belongs is false on a stray node, whose data not even READONLY may see.
	belongs atomic.Bool

	accepted, rejected atomic.Int64
	baseline           atomic.Pointer[baseline]
	monitor            *monitor.Monitor

	// life ends when the server starts to drain.
	life    context.Context
	drain   context.CancelFunc
	running sync.WaitGroup
	mu      sync.Mutex
	conns   map[int64]*conn
}

// New returns a server for a machine that backend drives.
func New(machine *machine.Machine, backend Backend, config Config) *Server {
	s := &Server{
		config: config, log: cmp.Or(config.Log, slog.Default()), machine: machine, backend: backend,
		data: dataPort(), runID: newRunID(), started: time.Now(), conns: map[int64]*conn{},
	}
	s.life, s.drain = context.WithCancel(context.Background())
	s.waiting = waiting.NewRoom(machine, s.clock, config.MaxWaiters)
	s.inputs.limit, s.outputs.limit, s.outgoing.limit = maxInputs, maxBacklogs, maxOutgoing
	s.data.hub.census = cmp.Or(config.Census, s.data.hub.census)
	machine.Observe(observer{s})
	s.running.Go(s.watchCluster)
	s.startMonitor()
	return s
}

func (s *Server) clock(at time.Time) time.Time {
	if s.config.Clock == nil {
		return s.machine.Clock().Time(at)
	}
	return s.config.Clock(at)
}

func newRunID() string {
	var id [20]byte
	_, _ = rand.Read(id[:]) // it cannot fail
	return fmt.Sprintf("%x", id)
}

// Serve answers the clients of a TCP listener, until Shutdown.
func (s *Server) Serve(ln net.Listener) { s.serve(ln, s.data) }

func (s *Server) serve(ln net.Listener, p *port) {
	defer context.AfterFunc(s.life, func() { _ = ln.Close() })()
	for {
		nc, err := ln.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			s.log.Warn("cannot accept a client", "error", err)
			time.Sleep(100 * time.Millisecond) // descriptors may be freed meanwhile
		default:
			s.admit(nc.(*net.TCPConn), p)
		}
	}
}

func (s *Server) admit(nc *net.TCPConn, p *port) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.conns) >= s.config.MaxClients || s.life.Err() != nil {
		if s.life.Err() == nil {
			s.rejected.Add(1)
			_, _ = nc.Write([]byte("-ERR max number of clients reached\r\n"))
		}
		_ = nc.Close()
		return
	}
	c := newConn(s, p, nc, s.accepted.Add(1))
	s.conns[c.id] = c
	s.running.Go(func() {
		c.serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, c.id)
	})
}

func (s *Server) connections() []*conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]*conn, 0, len(s.conns))
	for _, c := range s.conns {
		all = append(all, c)
	}
	return all
}

// Shutdown drains the server: it stops listening, lets each connection finish what
// it has read, and ends the waits. When ctx ends it cuts off the rest.
func (s *Server) Shutdown(ctx context.Context) {
	s.drain()
	conns := s.connections()
	for _, c := range conns {
		c.poke()
	}
	defer context.AfterFunc(ctx, func() {
		for _, c := range conns {
			c.kill()
		}
	})()
	s.running.Wait()
}

// An allowance is bytes that all connections draw on together.
type allowance struct {
	used  atomic.Int64
	limit int64
}

// take never refuses nothing, although another's refused bytes may be counted just then.
func (a *allowance) take(n int) bool {
	if a.used.Add(int64(n)) > a.limit && n > 0 {
		a.give(n)
		return false
	}
	return true
}

func (a *allowance) give(n int) { a.used.Add(-int64(n)) }
