package wire

import (
	"crypto/tls"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestATLSHandshakeHasTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ours, theirs := net.Pipe()
		c := New(new(net.TCPConn), 1, nil, &Options{Quotas: NewQuotas()})
		c.stream = tls.Server(ours, new(tls.Config))
		go func() {
			c.Handshake(t.Context())
			c.Close()
		}()
		_, err := theirs.Read(make([]byte, 1))
		require.ErrorIs(t, err, io.EOF)
		require.Equal(t, 10*time.Second, time.Since(began))
	})
}

func TestTheRoomForUnreadReplies(t *testing.T) {
	quotas := NewQuotas()
	hasRoom := func(own int, all int64) bool {
		quotas.backlogs.used.Store(all)
		return (&socket{quota: &quotas.backlogs, size: own}).hasRoom()
	}
	require.True(t, hasRoom(256<<20-1, 512<<20-1))
	require.False(t, hasRoom(256<<20, 256<<20))
	require.False(t, hasRoom(1<<20, 512<<20))
	require.True(t, hasRoom(1<<10, 512<<20), "a client that reads is served")
}

func TestAClientOverItsBacklogMayReadNothingForFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := newSocket(new(net.TCPConn), new(Quota)), time.Now()
		s.size = 256 << 20
		time.AfterFunc(5*time.Second-1, func() { s.progress <- struct{}{} })
		_, err := s.Write([]byte("reply"))
		require.ErrorIs(t, err, errStalled)
		require.Equal(t, 10*time.Second-1, time.Since(began))
	})
}

func TestSharedBytesCountOnce(t *testing.T) {
	q, value := &Quota{limit: 100}, make([]byte, 80)
	reply := [][]byte{make([]byte, 4), value, make([]byte, 1)}
	for range 4 {
		require.True(t, q.takePieces(reply))
	}
	require.False(t, q.takePieces(reply), "its own bytes count each time")
	q.releasePieces(reply)
	require.False(t, q.takePieces([][]byte{make([]byte, 1), make([]byte, 80)}), "another value counts in full")
	for range 3 {
		q.releasePieces(reply)
	}
	require.Zero(t, q.used.Load())
	require.Empty(t, q.holders)
}
