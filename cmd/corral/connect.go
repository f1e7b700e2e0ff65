package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

// connectFlags are those of the subcommands that talk to a server.
type connectFlags struct {
	Addr         string `default:"127.0.0.1:6379" placeholder:"HOST:PORT" help:"The node to call (${default})."`
	User         string `placeholder:"NAME" help:"The user to log in as, if not default."`
	Password     string `xor:"password" placeholder:"P" help:"Its password."`
	PasswordFile string `xor:"password" placeholder:"FILE" help:"Read the password from a file."`
	TLS          bool   `name:"tls" help:"Connect over TLS."`
	TLSCA        string `name:"tls-ca" placeholder:"FILE" help:"Connect over TLS, and trust this PEM certificate."`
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
	return nil, fmt.Errorf("cannot use the node at %s (--addr): %w", f.Addr, err)
}

func (f *connectFlags) tlsConfig() (*tls.Config, error) {
	if f.TLSCA == "" {
		if f.TLS {
			return new(tls.Config), nil
		}
		return nil, nil
	}
	pem, err := os.ReadFile(f.TLSCA)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("--tls-ca %s holds no PEM certificate", f.TLSCA)
	}
	return &tls.Config{RootCAs: roots}, nil
}
