package main

import (
	"io"
	"net"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/require"
)

// serve returns an address whose connections go to handle, each on its own goroutine.
func (b *bench) serve(handle func(net.Conn)) string {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	b.Cleanup(func() { _ = ln.Close() })
	go func() {
		for {
			conn, err := ln.Accept()
			if err != nil {
				return
			}
			go handle(conn)
		}
	}()
	return ln.Addr().String()
}

// delayed returns an address that leads to another, with half of roundTrip added each way.
func (b *bench) delayed(to string, roundTrip time.Duration) string {
	if roundTrip == 0 {
		return to
	}
	return b.serve(func(near net.Conn) {
		far, err := net.Dial("tcp", to)
		if err != nil {
			_ = near.Close()
			return
		}
		go relay(near, far, roundTrip/2)
		relay(far, near, roundTrip/2)
	})
}

// A piece is what one read brought.
type piece struct {
	data [256 << 10]byte
	size int
	due  time.Time
}

var sparePieces = sync.Pool{New: func() any { return new(piece) }}

// relay delays each piece by itself, so that the delay does not limit the bandwidth.
func relay(from, to net.Conn, delay time.Duration) {
	pieces := make(chan *piece, 1024)
	defer close(pieces)
	go func() {
		defer to.Close()
		alarm := newAlarm()
		defer alarm.close()
		for p := range pieces {
			alarm.sleepUntil(p.due)
			_, _ = to.Write(p.data[:p.size]) // the relay in the other direction sees the end too
			sparePieces.Put(p)
		}
	}()
	for {
		p := sparePieces.Get().(*piece)
		size, err := from.Read(p.data[:])
		if err != nil {
			return
		}
		p.size, p.due = size, time.Now().Add(delay)
		pieces <- p
	}
}

// showProxy prints what the proxy can do by itself, with an echo behind it.
func showProxy(b *bench) {
	const streamed = 200 << 20
	echo := b.serve(func(conn net.Conn) {
		defer conn.Close()
		_, _ = io.Copy(conn, conn)
	})
	conn, err := net.Dial("tcp", b.delayed(echo, zoneRoundTrip))
	require.NoError(b, err)
	defer conn.Close()

	trips, c := make([]time.Duration, 100), checker{conn: conn}
	for i := range trips {
		trips[i] = timed(func() { require.NoError(b, c.exchange([]byte(ok), []string{ok})) })
	}
	data := make([]byte, streamed)
	took := timed(func() {
		go func() { _, _ = conn.Write(data) }() // if it fails, so does the read
		_, err = io.CopyN(io.Discard, conn, streamed)
	})
	require.NoError(b, err)
	b.table("The proxy's round trip", "It carries each way, in a second").row(quantile(trips, 0.5), humanize.Bytes(uint64(perSecondOf(streamed, took))))
}
