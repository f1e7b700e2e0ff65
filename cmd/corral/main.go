// Corral is a cache server that speaks the Redis protocol, and keeps the database
// behind it alive.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"syscall"

	"github.com/alecthomas/kong"
)

type cli struct {
	Version kong.VersionFlag `help:"Print the version." env:"-"`

	Serve serveCmd `cmd:"" default:"withargs" help:"Run a node. This is the default."`
	Demo  demoCmd  `cmd:"" help:"Send a herd and a flood at a throwaway node, and show what reaches the database."`
	Bloom bloomCmd `cmd:"" help:"Work with Bloom filters."`
	Feed  feedCmd  `cmd:"" help:"Follow a PostgreSQL or MySQL database, and invalidate what changes in it."`

	Copy    copyCmd    `cmd:"" help:"Copy every key from Redis, Valkey or Corral to another of them."`
	Cluster clusterCmd `cmd:"" help:"Run, inspect or change a cluster."`
	Backup  backupCmd  `cmd:"" help:"Copy a running node's data into a file."`
	Restore restoreCmd `cmd:"" help:"Make a new cluster's first data directory from a backup."`
}

func main() {
	// A second signal ends the process at once.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)

	parser := newParser(ctx)
	tidyEnvironment(parser.Model, os.Stderr)
	command, err := parser.Parse(os.Args[1:])
	parser.FatalIfErrorf(withoutLogins(err))
	if err := command.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "corral:", err)
		os.Exit(1)
	}
}

// withoutLogins keeps the user and password of a URL out of an error that quotes an argument.
func withoutLogins(err error) error {
	login := regexp.MustCompile(`://.*@`)
	if err == nil || !login.MatchString(err.Error()) {
		return err
	}
	return errors.New(login.ReplaceAllString(err.Error(), "://…@"))
}

func newParser(ctx context.Context) *kong.Kong {
	return kong.Must(new(cli),
		kong.Name("corral"),
		kong.Description("A cache server that speaks the Redis protocol, and keeps the database behind it alive."),
		kong.DefaultEnvars("CORRAL"),
		kong.Vars{"version": "corral " + version},
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
}
