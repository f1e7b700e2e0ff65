package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"unicode"
)

const sentinelPortOffset = 20000

type sentinelFlags struct {
	Sentinel          string `placeholder:"HOST:PORT" help:"Where Sentinel clients connect (the client port plus 20000), or off."`
	SentinelAdvertise string `placeholder:"HOST:PORT" help:"The Sentinel address that clients are told, if it differs."`
	SentinelName      string `default:"mymaster" placeholder:"NAME" help:"The master name that Sentinel clients ask for (${default})."`

	SentinelNoPassword bool `help:"Let Sentinel clients find the leader without a password. All that acts still needs one."`
}

// listenAsSentinel opens the Sentinel port, unless it is off, and returns the
// address to tell clients of.
func (s *serveCmd) listenAsSentinel(security *security, log *slog.Logger) (ln net.Listener, advertised string, err error) {
	if s.Sentinel == "off" {
		return nil, "", nil
	}
	if s.SentinelName == "" || strings.ContainsFunc(s.SentinelName, unicode.IsSpace) {
		return nil, "", fmt.Errorf("--sentinel-name %q must be one word", s.SentinelName)
	}
	addr, err := portBeside(s.Sentinel, "--sentinel", s.Listen, sentinelPortOffset)
	if err != nil {
		// A high client port must not keep a node from starting, for a port that few use.
		host, _, _ := net.SplitHostPort(s.Listen)
		addr = net.JoinHostPort(host, "0")
		log.Warn("the client port plus 20000 is not a port, so the system chooses the Sentinel port; set --sentinel to fix it, or to off")
	}
	if s.SentinelAdvertise != "" {
		if err := checkDialable("--sentinel-advertise", s.SentinelAdvertise); err != nil {
			return nil, "", err
		}
	}
	ln, err = security.listen(addr, "--sentinel")
	if err != nil {
		return nil, "", err
	}
	host, port, _ := net.SplitHostPort(ln.Addr().String())
	clientHost, _, _ := net.SplitHostPort(s.Advertise)
	return ln, cmp.Or(s.SentinelAdvertise, net.JoinHostPort(cmp.Or(clientHost, host), port)), nil
}
