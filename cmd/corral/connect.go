package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/corral-cache/corral/cmd/corral/reload"
)

// connectFlags are those of the subcommands that talk to a server.
type connectFlags struct {
	Addr         string `default:"127.0.0.1:6379" placeholder:"HOST:PORT" help:"The node to call (${default})."`
	User         string `placeholder:"NAME" help:"The user to log in as, if not default."`
	Password     string `xor:"password" placeholder:"P" help:"Its password."`
	PasswordFile string `xor:"password" placeholder:"FILE" help:"Read the password from a file."`
	TLS          bool   `name:"tls" help:"Connect over TLS."`
	TLSCA        string `name:"tls-ca" placeholder:"FILE" help:"Connect over TLS, and trust this PEM certificate."`
	TLSCert      string `name:"tls-cert" placeholder:"FILE" help:"The certificate of a node on this machine. With it, a loopback address is called over TLS, whatever names the certificate has."`
}

// connect returns a client of a node that has answered. It never resends a
// command, since only its caller knows whether that is safe.
func (f *connectFlags) connect(ctx context.Context, db int) (client *redis.Client, err error) {
	options := &redis.Options{Addr: f.Addr, Username: f.User, DB: db, MaxRetries: -1}
	options.Password, err = secretFrom(f.Password, f.PasswordFile)
	if err != nil {
		return nil, err
	}
	options.TLSConfig, err = f.tlsConfig()
	if err != nil {
		return nil, err
	}
	logging.Disable() // go-redis would print the errors that it also returns
	client = redis.NewClient(options)
	err = client.Ping(ctx).Err()
	if err == nil || redis.HasErrorPrefix(err, "NOPERM") { // a user need not have the right to PING
		return client, nil
	}
	client.Close()
	if redis.HasErrorPrefix(err, "NOAUTH") {
		return nil, fmt.Errorf("%s needs a password: give --password or --password-file", f.Addr)
	}
	if options.TLSConfig == nil && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)) {
		return nil, fmt.Errorf("the node at %s closed the connection: if it serves TLS, give --tls or --tls-ca", f.Addr)
	}
	return nil, fmt.Errorf("cannot use the node at %s (--addr): %w", f.Addr, err)
}

func (f *connectFlags) tlsConfig() (*tls.Config, error) {
	host, _, _ := net.SplitHostPort(f.Addr)
	if f.TLSCert != "" && (host == "localhost" || net.ParseIP(host).IsLoopback()) {
		return trustOnly(f.TLSCert)
	}
	if f.TLSCA == "" {
		if f.TLS {
			return new(tls.Config), nil
		}
		return nil, nil
	}
	text, err := os.ReadFile(f.TLSCA)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("--tls-ca %s holds no PEM certificate", f.TLSCA)
	}
	return &tls.Config{RootCAs: roots}, nil
}

// trustOnly accepts the server that has the certificate in a file, and no other. It is for a
// health check, which calls 127.0.0.1, where a certificate seldom has that among its names.
func trustOnly(file string) (*tls.Config, error) {
	text, err := reload.ReadText(file)
	if err != nil {
		return nil, err
	}
	isInFile := func(state tls.ConnectionState) error {
		for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
			if bytes.Equal(block.Bytes, state.PeerCertificates[0].Raw) {
				return nil
			}
		}
		return fmt.Errorf("its certificate is not the one in %s (--tls-cert)", file)
	}
	return &tls.Config{InsecureSkipVerify: true, VerifyConnection: isInFile}, nil //nolint:gosec // isInFile is the stricter check
}
