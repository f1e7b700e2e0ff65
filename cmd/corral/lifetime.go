package main

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore"
)

// An openingNode is a node whose recovery may go on while the server answers LOADING.
type openingNode struct {
	*raftstore.Node
	opened chan struct{}
}

// startNode waits for a node to open, but only for as long as a command is held.
// Clients that connect meanwhile wait in the listener's queue. A later failure is fatal.
func startNode(machine *machine.Machine, options raftstore.Options) (backend, error) {
	node := openingNode{raftstore.New(machine, options), make(chan struct{})}
	failed := make(chan error, 1)
	go func() {
		if err := node.Open(); err != nil {
			failed <- err
			return
		}
		if options.PeerListener != nil {
			options.Log.Info("listening for peers", "addr", options.PeerListener.Addr(), "id", node.Status().Self().ID)
		}
		close(node.opened)
	}()
	select {
	case err := <-failed:
		return nil, err
	case <-node.opened:
	case <-time.After(commands.HoldTime):
		go func() { options.Fatal(<-failed) }()
	}
	return node, nil
}

// Close does not wait for a recovery. The process is about to end, and the files
// are safe at any moment.
func (n openingNode) Close() error {
	select {
	case <-n.opened:
		return n.Node.Close()
	default:
		return nil
	}
}

// stopTime leaves room for a handover after a drain that took all of its time.
const stopTime = drainTime + commands.HoldTime

// stopInTime gives up on a stop that slow commands or a replay hold up. That loses
// nothing, since every acknowledged write is on disk already.
func stopInTime(log *slog.Logger, stop func() error) error {
	stopped := make(chan error, 1)
	go func() { stopped <- stop() }()
	select {
	case err := <-stopped:
		return err
	case <-time.After(stopTime):
		log.Warn("exiting while commands are still running")
		return nil
	}
}

// surviveHangUp keeps a server running when its terminal closes or a log rotator
// signals it, and when the program that reads its log goes away. Redis does the same.
func surviveHangUp() { signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE) }

// catchHangUps is surviveHangUp for a node, which reads its files again at each SIGHUP.
func catchHangUps() <-chan os.Signal {
	surviveHangUp()
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	return hangUps
}
