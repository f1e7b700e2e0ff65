package raftstore

import (
	"context"
	"errors"
	"fmt"
	"net/rpc"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore/signal"
	"github.com/corral-cache/corral/raftstore/timeofday"
)

// askTimeEvery is how often a leader reads each voter's clock.
const askTimeEvery = 250 * time.Millisecond

// A timekeeper stamps one leader's entries, by the time of day that the voters agree on.
type timekeeper struct {
	node  *Node
	poll  timeofday.Poll
	heard signal.Broadcast
}

// run reads the other voters' clocks until ctx is done.
func (k *timekeeper) run(ctx context.Context) {
	var asking sync.Map // of the voters that have a goroutine
	var running sync.WaitGroup
	for ; ctx.Err() == nil; signal.Sleep(ctx, askTimeEvery) {
		voters := k.node.voters()
		k.poll.SetVoters(len(voters))
		for _, voter := range voters {
			_, has := asking.LoadOrStore(voter.ID, true)
			if has || voter.ID == k.node.id {
				continue
			}
			running.Go(func() {
				k.ask(ctx, voter.ID)
				asking.Delete(voter.ID)
			})
		}
		k.heard.Fire() // the majority may have become smaller
	}
	running.Wait()
}

// ask reads one node's clock for as long as that is a voter.
func (k *timekeeper) ask(ctx context.Context, voter raft.ServerID) {
	n := k.node
	link := n.network.Link()
	defer link.Close()
	for ; ctx.Err() == nil && n.isVoter(voter); signal.Sleep(ctx, askTimeEvery) {
		var reading timeofday.Reading
		asked := n.options.Now()
		call, cancel := context.WithTimeout(ctx, commands.HoldTime)
		err := link.Call(call, n.target(voter), "Time", true, &reading)
		cancel()
		// Release 0.1.0 answers that it does not know the call.
		if _, answered := errors.AsType[rpc.ServerError](err); answered || err == nil {
			k.poll.Record(string(voter), reading, asked, n.options.Now())
			k.heard.Fire()
		}
	}
}

// begin waits until a majority has been heard, so that not even the first stamp rests on
// this node's clock alone.
func (k *timekeeper) begin(ctx context.Context) error {
	k.node.machine.Clock().Lead()
	return k.heard.Until(ctx, k.poll.Quorate)
}

// stamp returns the stamp of the next entry.
func (k *timekeeper) stamp(version rules.Version) machine.Stamp {
	clock, at := k.node.machine.Clock(), k.node.options.Now()
	return clock.Stamp(at, k.poll.Decide(at, readClock(clock, at), clock.Offset()*1000), version)
}

func readClock(clock *machine.Clock, at time.Time) timeofday.Reading {
	return timeofday.Reading{Clock: machine.TimeOfDay(at), Log: clock.AtLeast(at)}
}

// Time tells the leader what this node's clock shows.
func (s service) Time(_ bool, reading *timeofday.Reading) error {
	*reading = readClock(s.node.machine.Clock(), s.node.options.Now())
	return nil
}

// warnOfSkew says when this node's clock is not the cluster's. It looks twice, since a
// step that all clocks take together needs a moment to be agreed on.
func warnOfSkew(ctx context.Context, skew func() time.Duration, warn func(error)) {
	for wasWrong := false; ctx.Err() == nil; signal.Sleep(ctx, 2*askTimeEvery) {
		by := skew()
		wrong := by.Abs() > machine.MaxSkew
		if wrong && wasWrong {
			warn(fmt.Errorf("this node's clock is off by %v from the cluster's time of day, and is not used: check NTP on every node", by.Round(time.Second)))
		}
		wasWrong = wrong
	}
}

func (n *Node) clockSkew() time.Duration { return n.machine.Clock().Skew(n.options.Now()) }
