package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

type securityFlags struct {
	Password     string `xor:"password" placeholder:"P" help:"The password that clients must give."`
	PasswordFile string `xor:"password" placeholder:"FILE" help:"Read the password from a file, which keeps it out of the process list."`
	NoPassword   bool   `help:"Listen beyond this machine without a password."`
	TLSCert      string `and:"tls" name:"tls-cert" placeholder:"FILE" help:"Serve clients over TLS, with this PEM certificate."`
	TLSKey       string `and:"tls" name:"tls-key" placeholder:"FILE" help:"The certificate's PEM key."`
}

// listen opens a port for clients. Beyond loopback that needs a password, or the
// flag which says that none is wanted.
func (f *securityFlags) listen(addr, flag, password string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%s %s is not a HOST:PORT: %w", flag, addr, err)
	}
	if !resolved.IP.IsLoopback() && password == "" && !f.NoPassword {
		return nil, fmt.Errorf("%s %s can be reached from other machines: set --password, or --no-password if that is meant", flag, addr)
	}
	ln, err := net.ListenTCP("tcp", resolved)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is already in use: stop what listens there, or choose another port with %s", addr, flag)
	}
	return ln, err
}

func (f *securityFlags) tlsConfig() (*tls.Config, error) {
	if f.TLSCert == "" {
		return nil, nil
	}
	cert, err := tls.LoadX509KeyPair(f.TLSCert, f.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{cert}}, nil
}

// secretFrom returns value, or the one line of file if that is named.
func secretFrom(value, file string) (string, error) {
	if file == "" {
		return value, nil
	}
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(f, 64<<10), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return "", err
	}
	secret := strings.TrimSpace(string(text))
	if secret == "" || strings.ContainsAny(secret, "\r\n") {
		return "", fmt.Errorf("%s must hold one line, which is the secret", file)
	}
	return secret, nil
}
