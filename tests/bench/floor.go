package main

import (
	"bytes"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// The floor is a server that parses nothing and looks nothing up: for each
// request's worth of bytes it sends a fixed reply. What it costs is the kernel's
// share, which no server on these sockets can go below.

const floorAddr = "BENCH_FLOOR_ADDR"

// floor starts this program again as that server, for requests like this one.
func (b *bench) floor(like request) entry {
	program, err := os.Executable()
	require.NoError(b, err)
	size := strconv.Itoa(len(harness.AppendCommand(nil, like.args...)))
	server := &harness.Server{Process: harness.NewProcess(b, program, size, like.want), Addr: harness.FreeAddr(b)}
	server.Env, server.CPUs = []string{floorAddr + "=" + server.Addr}, b.cores
	server.Start()
	return entry{target: target{Server: server, name: "Kernel's floor"}, work: func(int, *rand.Rand) request { return like }}
}

// Being the floor is decided before main, which would read the arguments as scenarios.
func init() {
	addr := os.Getenv(floorAddr)
	if addr == "" {
		return
	}
	size, _ := strconv.Atoi(os.Args[1])
	ln, err := net.Listen("tcp", addr)
	for err == nil {
		var conn net.Conn
		if conn, err = ln.Accept(); err == nil {
			go answerBlindly(conn, size, os.Args[2])
		}
	}
	log.Fatal(err)
}

func answerBlindly(conn net.Conn, requestSize int, reply string) {
	defer conn.Close()
	const most = 128
	in, replies := make([]byte, most*requestSize), bytes.Repeat([]byte(reply), most+1)
	for unanswered := 0; ; unanswered %= requestSize {
		n, err := conn.Read(in)
		if err != nil {
			return
		}
		unanswered += n
		if _, err := conn.Write(replies[:unanswered/requestSize*len(reply)]); err != nil {
			return
		}
	}
}
