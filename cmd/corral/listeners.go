package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
)

// listenFlags are Redis's ways to say where clients connect. The first two have no variable:
// Kubernetes sets CORRAL_PORT to a URL, and neither should override a --listen on the command line.
type listenFlags struct {
	Port           *uint16   `env:"-" placeholder:"N" help:"Replaces the port of --listen."`
	Bind           addresses `env:"-" placeholder:"HOST ..." help:"Replaces the host of --listen, with one or more. One that starts with - may be missing."`
	Unixsocket     string    `placeholder:"PATH" help:"Also serve clients on a Unix socket, without TLS."`
	Unixsocketperm fileMode  `default:"700" placeholder:"MODE" help:"The socket's permissions (${default})."`
}

// addresses are hosts as Redis's bind takes them: in one argument with spaces, or in several.
type addresses []string

func (a *addresses) Decode(ctx *kong.DecodeContext) error {
	*a = strings.Fields(ctx.Scan.Pop().String())
	for next := ctx.Scan.Peek(); !next.IsEOL() && isAddress(next.String()); next = ctx.Scan.Peek() {
		*a = append(*a, ctx.Scan.Pop().String())
	}
	if len(*a) == 0 || strings.HasPrefix((*a)[0], "--") {
		return errors.New("give one or more addresses")
	}
	return nil
}

func isAddress(word string) bool { return net.ParseIP(hostOf(word)) != nil }

func hostOf(address string) string {
	host := strings.TrimPrefix(address, "-")
	return cmp.Or(map[string]string{"*": "0.0.0.0", "::*": "::"}[host], host)
}

// A fileMode is written in octal.
type fileMode fs.FileMode

func (m *fileMode) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 8, 9)
	if err != nil {
		return fmt.Errorf("%q is not a mode in octal, such as 770", text)
	}
	*m = fileMode(cmp.Or(n, 0o700)) // to Redis, 0 is the default
	return nil
}

// settleListen works --port and --bind into --listen, and returns the other addresses of --bind.
// The node is known by the first that other machines can reach, and has its other ports there.
func (s *serveCmd) settleListen() (others addresses, err error) {
	if s.Port == nil && s.Bind == nil {
		return nil, nil
	}
	host, port, err := net.SplitHostPort(s.Listen)
	if err != nil {
		return nil, fmt.Errorf("--listen %s is not a HOST:PORT: %w", s.Listen, err)
	}
	if s.Port != nil && *s.Port == 0 {
		return nil, errors.New("--port 0 turns TCP off in Redis, and Corral always has a TCP port; for any free one, give --listen 127.0.0.1:0")
	}
	if s.Port != nil {
		port = strconv.Itoa(int(*s.Port))
	}
	if all := slices.IndexFunc(s.Bind, func(a string) bool { return hostOf(a) == "0.0.0.0" }); all >= 0 {
		host = "0.0.0.0" // which in Go has the addresses of IPv6 too
	} else if s.Bind != nil {
		first := max(slices.IndexFunc(s.Bind, isReachable), 0)
		host = hostOf(s.Bind[first])
		others = slices.Delete(slices.Clone(s.Bind), first, first+1)
	}
	s.Listen = net.JoinHostPort(host, port)
	return others, nil
}

func isReachable(address string) bool {
	return !strings.HasPrefix(address, "-") && address != "localhost" && !net.ParseIP(address).IsLoopback()
}

// listenForClients opens the client port on each address, and then the Unix socket. The
// caller closes them, after an error too.
func (s *serveCmd) listenForClients(security *security, log *slog.Logger) (all []net.Listener, err error) {
	others, err := s.settleListen()
	if err != nil {
		return nil, err
	}
	first, err := security.listen(s.Listen, "--listen")
	if err != nil {
		return nil, err
	}
	all = append(all, first)
	_, port, _ := net.SplitHostPort(first.Addr().String())
	for _, address := range others {
		ln, err := security.listen(net.JoinHostPort(hostOf(address), port), "--bind")
		switch isMissing := errors.Is(err, syscall.EADDRNOTAVAIL) || errors.Is(err, syscall.EAFNOSUPPORT); {
		case err == nil:
			all = append(all, ln)
		case isMissing && strings.HasPrefix(address, "-"):
			log.Info("this machine lacks an optional address", "addr", hostOf(address))
		default:
			return all, err
		}
	}
	if s.Unixsocket == "" {
		return all, nil
	}
	ln, err := s.listenOnSocket()
	if err != nil {
		return all, fmt.Errorf("--unixsocket: %w", err)
	}
	return append(all, ln), nil
}

// listenOnSocket replaces a socket that a killed process has left, but no other file.
func (f *listenFlags) listenOnSocket() (net.Listener, error) {
	if info, err := os.Lstat(f.Unixsocket); err == nil && info.Mode().Type() == fs.ModeSocket {
		conn, err := net.Dial("unix", f.Unixsocket)
		if err == nil {
			conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(f.Unixsocket) // if it stays, listening fails
		}
	}
	// With a chmod afterwards, anyone could connect in between.
	defer syscall.Umask(syscall.Umask(0o777 &^ int(f.Unixsocketperm)))
	return net.Listen("unix", f.Unixsocket)
}

func closeAll(listeners []net.Listener) {
	for _, ln := range listeners {
		ln.Close()
	}
}
