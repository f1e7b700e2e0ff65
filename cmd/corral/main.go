// Corral is a cache server that speaks the Redis protocol, and keeps the database
// behind it alive.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

type cli struct {
	Version kong.VersionFlag `help:"Print the version." env:"-"`

	Serve serveCmd `cmd:"" default:"withargs" help:"Run a node. This is the default."`
	Demo  demoCmd  `cmd:"" help:"Send a herd and a flood at a throwaway node, and show what reaches the database."`
	Bloom bloomCmd `cmd:"" help:"Work with Bloom filters."`

	Cluster clusterCmd `cmd:"" help:"Run, inspect or change a cluster."`
	Backup  backupCmd  `cmd:"" help:"Copy a running node's data into a file."`
	Restore restoreCmd `cmd:"" help:"Make a new cluster's first data directory from a backup."`
}

func main() {
	// A second signal ends the process at once.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)

	parser := newParser(ctx)
	command, err := parser.Parse(os.Args[1:])
	parser.FatalIfErrorf(err)
	if err := command.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "corral:", err)
		os.Exit(1)
	}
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
