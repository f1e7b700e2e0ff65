package main

import (
	"net"

	"golang.org/x/net/netutil"
)

const httpPortOffset = 2000

type httpFlags struct {
	HTTP string `name:"http" placeholder:"HOST:PORT" help:"Where the live page, metrics and health checks are served (the client port plus 2000), or off."`
}

// listenForHTTP opens the HTTP port, or returns nil if that is off.
func (s *serveCmd) listenForHTTP(security *security) (net.Listener, error) {
	if s.HTTP == "off" {
		return nil, nil
	}
	addr, err := portBeside(s.HTTP, "--http", s.Listen, httpPortOffset)
	if err != nil {
		return nil, err
	}
	ln, err := security.listen(addr, "--http")
	if err != nil {
		return nil, err
	}
	return netutil.LimitListener(ln, budgetDescriptors().http), nil
}
