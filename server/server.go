// Package server is Corral on the network: the listeners, the connection loop, and the
// route that each command takes. Its packages hold the rest of a connection's state.
package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/commands/pubsub"
	"github.com/corral-cache/corral/server/access"
	"github.com/corral-cache/corral/server/admin"
	"github.com/corral-cache/corral/server/local"
	"github.com/corral-cache/corral/server/metrics"
	"github.com/corral-cache/corral/server/monitor"
	"github.com/corral-cache/corral/server/push"
	"github.com/corral-cache/corral/server/sentinel"
	"github.com/corral-cache/corral/server/waiting"
	"github.com/corral-cache/corral/server/wire"
)

// A Backend applies writes to the machine, and says when it may be read. Its
// errors are commands.ErrClusterDown and commands.ErrUncertain.
type Backend interface {
	admin.Backend
	// Write returns once w is applied on this node.
	Write(w machine.Write, arrived time.Time) error
	// Confirm returns once this node holds every write that had been
	// acknowledged by the time a read arrived.
	Confirm(arrived time.Time) error
	// Tick returns once the log's time has moved on.
	Tick(arrived time.Time) error
	// Changed is closed at the next change of leader, quorum or membership.
	Changed() <-chan struct{}
}

// Config is how a Server behaves.
type Config struct {
	Version string
	Gate    *access.Gate // nil lets everyone in
	TLS     *tls.Config  // for clients; nil for none
	Dir     string       // where the backend keeps its data; empty for nowhere

	// OpenSentinel lets clients find the leader without logging in.
	OpenSentinel bool
	// Files, if set, tells the metrics of the files that Gate and TLS come from.
	Files func() metrics.Files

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
	gate    *access.Gate
	data    *port
	node    *admin.Node
	quotas  *wire.Quotas
	waiting *waiting.Room
	herds   waiting.Herds

	// isMember is false while the node withholds its data, since that may not be the
	// cluster's. Not even READONLY may then read it.
	isMember atomic.Bool

	// life ends when the server starts to drain.
	life    context.Context
	drain   context.CancelFunc
	running sync.WaitGroup

	mu                 sync.Mutex
	conns              map[int64]*conn
	accepted, rejected int64
}

// New returns a server for a machine that backend drives.
func New(machine *machine.Machine, backend Backend, config Config) *Server {
	s := &Server{
		config: config, log: cmp.Or(config.Log, slog.Default()), machine: machine, backend: backend,
		quotas: wire.NewQuotas(), conns: map[int64]*conn{},
	}
	s.gate = cmp.Or(config.Gate, access.NewGate(s.log))
	s.gate.OnChange(s.wakeAll)
	s.life, s.drain = context.WithCancel(context.Background())
	s.waiting = waiting.NewRoom(machine, s.clock, config.MaxWaiters)
	s.data = s.equip(dataPort(), config.Census)
	s.node = &admin.Node{
		Version: config.Version, Dir: config.Dir, RunID: newRunID(), MaxClients: config.MaxClients, Started: time.Now(),
		Life: s.life, Stop: config.Stop, Clock: s.clock, Connections: s.countConnections,
		Machine: machine, Backend: backend, Monitor: config.Monitor, Hub: s.data.hub, Log: s.log,
		Gate: s.gate, Table: s.data.Table, Files: config.Files,
	}
	if config.Monitor == nil {
		s.node.Monitor = monitor.New(machine, func() time.Time { return s.clock(time.Now()) })
	}
	machine.Observe(observer{s})
	s.running.Go(s.watchCluster)
	s.node.StartMonitor(&s.running)
	return s
}

// equip gives a port its hub, and what it shares with the server's other ports.
func (s *Server) equip(p *port, census *pubsub.Census) *port {
	p.TLS, p.Quotas, p.Log, p.hub = s.config.TLS, s.quotas, s.log, push.NewHub(census, s.log)
	return p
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

// Preset changes a setting as CONFIG SET would, before any client is served.
func (s *Server) Preset(name, value string) error { return s.node.Preset(name, value, s.backend) }

// Serve answers the clients of a TCP or Unix listener, until Shutdown.
func (s *Server) Serve(ln net.Listener) { s.serve(ln, s.data) }

// ServeSentinel answers as a Redis Sentinel that watches the cluster under the given
// name, until Shutdown.
func (s *Server) ServeSentinel(ln net.Listener, name string) {
	sen := &sentinel.Sentinel{Name: name, Addr: ln.Addr().String(), Version: s.config.Version, Backend: s.backend}
	p := s.equip(sentinelPort(sen), nil)
	p.open = s.config.OpenSentinel
	sen.Hub = p.hub
	sen.Announce()
	go sen.Watch(s.life)
	s.serve(ln, p)
}

// ServeWeb starts to answer HTTP on a listener, which the node is known to have
// under these addresses. It outlasts Shutdown, so that probes see the node drain.
func (s *Server) ServeWeb(ln net.Listener, addrs ...string) (stop func()) {
	site := s.node.Site()
	site.TLS = s.config.TLS
	for _, addr := range addrs {
		host, _ := admin.SplitAddr(addr)
		site.Names = append(site.Names, host)
	}
	s.log.Info("serving the live page", "url", local.Either(site.TLS == nil, "http://", "https://")+ln.Addr().String())
	return site.Serve(ln)
}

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
			s.admit(nc.(wire.Stream), p)
		}
	}
}

func (s *Server) admit(nc wire.Stream, p *port) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.conns) >= s.config.MaxClients || s.life.Err() != nil {
		if s.life.Err() == nil {
			s.rejected++
			_, _ = nc.Write([]byte("-ERR max number of clients reached\r\n"))
		}
		_ = nc.Close()
		return
	}
	s.accepted++
	c := newConn(s, p, nc, s.accepted)
	s.conns[c.ID] = c
	s.running.Go(func() {
		c.serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, c.ID)
	})
}

func (s *Server) connections() []*conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.conns))
}

// connection returns the one with this id on a port, or nil.
func (s *Server) connection(p *port, id int64) *conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.conns[id]; c != nil && c.port == p {
		return c
	}
	return nil
}

func (s *Server) countConnections() admin.Connections {
	s.mu.Lock()
	defer s.mu.Unlock()
	return admin.Connections{Open: len(s.conns), Blocked: s.waiting.Len(), Accepted: s.accepted, Rejected: s.rejected}
}

// AnnounceShutdown makes the readiness probe fail, while the server goes on serving.
func (s *Server) AnnounceShutdown() { s.node.Leaving.Store(true) }

// Shutdown drains the server: it stops listening, lets each connection finish what
// it has read, and ends the waits. When ctx ends it cuts off the rest.
func (s *Server) Shutdown(ctx context.Context) {
	s.drain()
	conns := s.connections()
	for _, c := range conns {
		c.Wake()
	}
	defer context.AfterFunc(ctx, func() {
		for _, c := range conns {
			c.Kill()
		}
	})()
	s.running.Wait()
}
