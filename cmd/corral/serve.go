package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/alecthomas/kong"

	"github.com/corral-cache/corral/cmd/corral/reload"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/commands/pubsub"
	"github.com/corral-cache/corral/raftstore"
	"github.com/corral-cache/corral/server"
	"github.com/corral-cache/corral/server/monitor"
)

const drainTime = 5 * time.Second

type serveCmd struct {
	Listen    string `default:"127.0.0.1:6379" placeholder:"HOST:PORT" help:"Where clients connect (${default})."`
	Advertise string `placeholder:"HOST:PORT" help:"The address that clients are told, if it differs."`

	Dir    string `default:"corral-data" placeholder:"DIR" help:"Where the data is kept (${default})."`
	Memory bool   `help:"Keep nothing on disk."`

	listenFlags
	configFlags
	httpFlags
	logFlags
	memoryFlags
	peerFlags
	sentinelFlags
	securityFlags

	MaxClients         int           `default:"65000" placeholder:"N" help:"The limit on connections (${default}, or what the limit on open files allows)."`
	MaxWaiters         int           `default:"50000" placeholder:"N" help:"The limit on connections that wait for a key (${default})."`
	DrainDelay         time.Duration `default:"0s" placeholder:"DURATION" help:"How long a node that is told to stop goes on serving while /readyz says draining (${default})."`
	StaleWithoutQuorum time.Duration `default:"0s" placeholder:"DURATION" help:"How long a node without quorum still serves values that have a stale window, although they may have been deleted (${default})."`
}

func (*serveCmd) Help() string {
	return `A flag is also an environment variable, where one is shown: --maxmemory is CORRAL_MAXMEMORY.

Examples:

  corral
  corral serve --memory --maxmemory 2GiB
  corral serve --config /etc/redis/redis.conf --port 6380
  corral serve --listen 0.0.0.0:6379 --password-file /etc/corral/password
  corral serve --listen 10.0.0.1:6379 --password-file /etc/corral/password \
    --peers 10.0.0.1:16379,10.0.0.2:16379,10.0.0.3:16379 --secret-file /etc/corral/secret`
}

// A backend is a driver of the machine that can be shut down.
type backend interface {
	server.Backend
	Close() error
}

func (s *serveCmd) Run(ctx context.Context, parsed *kong.Context) error {
	if err := s.serve(ctx, parsed); err != nil {
		s.exit(err)
	}
	return nil
}

func (s *serveCmd) serve(ctx context.Context, parsed *kong.Context) error {
	hangUps := catchHangUps()
	if err := s.readConfig(parsed); err != nil {
		return err
	}
	log := s.startLog()
	s.logConfig(log)
	config := s.serverConfig(log)
	security, err := s.secure(&config)
	if err != nil {
		return err
	}
	ctx, config.Stop = context.WithCancel(ctx)
	options, err := s.machineOptions(log)
	if err != nil {
		return err
	}
	listeners, err := s.listenForClients(security, log)
	defer closeAll(listeners)
	if err != nil {
		return err
	}
	ln := listeners[0]
	httpListener, err := s.listenForHTTP(security)
	if err != nil {
		return err
	}
	sentinelListener, sentinelAddr, err := s.listenAsSentinel(security, log)
	if err != nil {
		return err
	}

	state := machine.New(options)
	self := commands.Member{Addr: cmp.Or(s.Advertise, ln.Addr().String()), SentinelAddr: sentinelAddr, Version: version}
	config.Monitor = monitor.New(state, time.Now)
	config.Census = new(pubsub.Census)
	driver, err := s.openBackend(state, self, config, &security.files)
	if err != nil {
		return err
	}
	srv := server.New(state, driver, config)
	if err := s.preset(srv); err != nil {
		return err
	}
	if httpListener != nil {
		defer srv.ServeWeb(httpListener, s.HTTP, s.Listen, s.Advertise)()
	}
	if sentinelListener != nil {
		go srv.ServeSentinel(sentinelListener, s.SentinelName)
		log.Info("answering as Sentinel", "addr", sentinelListener.Addr(), "name", s.SentinelName)
	}
	go srv.Serve(ln)
	for _, other := range listeners[1:] {
		go srv.Serve(other)
		log.Info("also serving clients", "on", other.Addr())
	}
	go security.files.Run(ctx, hangUps)
	go paceCollector(ctx, state)
	log.Info("listening", "addr", ln.Addr(), "version", version, "data", cmp.Or(config.Dir, "in memory only"), "maxmemory", byteSize(options.MaxMemory))

	<-ctx.Done()
	log.Info("draining")
	srv.AnnounceShutdown()
	time.Sleep(s.DrainDelay)
	draining, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	return stopInTime(log, func() error {
		srv.Shutdown(draining)
		return driver.Close()
	})
}

func (s *serveCmd) serverConfig(log *slog.Logger) server.Config {
	config := server.Config{
		Version: version, Log: log, MaxClients: min(s.MaxClients, budgetDescriptors().clients), MaxWaiters: s.MaxWaiters,
		StaleWithoutQuorum: s.StaleWithoutQuorum, OpenSentinel: s.SentinelNoPassword,
	}
	if !s.Memory {
		config.Dir = s.Dir
	}
	return config
}

func (s *serveCmd) openBackend(state *machine.Machine, self commands.Member, config server.Config, files *reload.Watcher) (backend, error) {
	report := config.Monitor.Report
	if !s.Memory {
		return s.openNode(state, raftstore.Options{Dir: s.Dir, Addr: self.Addr, SentinelAddr: self.SentinelAddr, Report: report, Census: config.Census, Log: config.Log, Fatal: s.exit}, s.Listen, files)
	}
	if len(s.Peers) > 0 {
		return nil, errors.New("--memory is for a single node: a member of a cluster needs --dir, since it must remember its votes")
	}
	self.ID = "memory"
	return machine.NewDirect(state, machine.DirectOptions{Self: self, Report: report}), nil
}
