package harness

import (
	"math/rand/v2"
	"net"
	"strconv"
)

// These ports lie above Corral's defaults and below the ephemeral range, so no
// outgoing connection takes one while its node is down.
const (
	firstPort = 27000
	portCount = 5000
)

// FreeAddr returns a loopback address that is the test's own until it ends.
//
// Holding the UDP port of the same number is the reservation: other test
// processes see it, and the kernel gives it up however this one ends.
func FreeAddr(t T) string {
	t.Helper()
	for _, offset := range rand.Perm(portCount) {
		addr := net.JoinHostPort("127.0.0.1", strconv.Itoa(firstPort+offset))
		reservation, err := net.ListenPacket("udp", addr)
		if err != nil {
			continue
		}
		if listener, err := net.Listen("tcp", addr); err == nil {
			listener.Close()
			t.Cleanup(func() { reservation.Close() })
			return addr
		}
		reservation.Close()
	}
	t.Fatalf("no free port from %d to %d", firstPort, firstPort+portCount-1)
	return ""
}

// Port returns the port of an address that came from FreeAddr.
func Port(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}
