package raftstore

import (
	"context"
	"errors"
	"fmt"
	"net/rpc"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/raftstore/cluster"
	"github.com/corral-cache/corral/raftstore/timeofday"
)

// askTimeEvery is how often a leader reads each voter's clock.
const askTimeEvery = 250 * time.Millisecond

// A timekeeper stamps one leader's entries, by the time of day that the voters agree on.
type timekeeper struct {
	view  *cluster.View
	clock *machine.Clock
	now   func() time.Time
	poll  timeofday.Poll
	heard signal.Broadcast
}

// run reads the other voters' clocks until ctx is done.
func (k *timekeeper) run(ctx context.Context) {
	k.view.EachPeer(ctx, func() []raft.Server {
		voters := k.view.Voters()
		k.poll.SetVoters(len(voters))
		k.heard.Fire() // the majority may have become smaller
		return voters
	}, k.ask)
}

func (k *timekeeper) ask(ctx context.Context, voter raft.ServerID) {
	link := k.view.Network.Link()
	defer link.Close()
	for ; ctx.Err() == nil; signal.Sleep(ctx, askTimeEvery) {
		var reading timeofday.Reading
		asked := k.now()
		call, cancel := context.WithTimeout(ctx, commands.HoldTime)
		err := link.Call(call, k.view.Target(voter), "Time", true, &reading)
		cancel()
		// Release 0.1.0 answers that it does not know the call.
		if _, answered := errors.AsType[rpc.ServerError](err); answered || err == nil {
			k.poll.Record(string(voter), reading, asked, k.now())
			k.heard.Fire()
		}
	}
}

// begin waits until a majority has been heard, so that not even the first stamp rests on
// this node's clock alone.
func (k *timekeeper) begin(ctx context.Context) error {
	k.clock.Lead()
	return k.heard.Until(ctx, k.poll.Quorate)
}

// stamp returns the stamp of the next entry.
func (k *timekeeper) stamp(version rules.Version) machine.Stamp {
	at := k.now()
	return k.clock.Stamp(at, k.poll.Decide(at, readClock(k.clock, at), k.clock.Offset()*1000), version)
}

func readClock(clock *machine.Clock, at time.Time) timeofday.Reading {
	return timeofday.Reading{Clock: machine.TimeOfDay(at), Log: clock.AtLeast(at)}
}

// warnOfSkew says when this node's clock is not the cluster's. It looks twice, since a
// step that all clocks take together needs a moment to be agreed on.
func warnOfSkew(ctx context.Context, clock *machine.Clock, now func() time.Time, log *logger) {
	for wasWrong := false; ctx.Err() == nil; signal.Sleep(ctx, 2*askTimeEvery) {
		by := clock.Skew(now())
		wrong := by.Abs() > machine.MaxSkew
		if wrong && wasWrong {
			log.recurring(fmt.Errorf("this node's clock is off by %v from the cluster's time of day, and is not used: check NTP on every node", by.Round(time.Second)))
		}
		wasWrong = wrong
	}
}
