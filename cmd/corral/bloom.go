package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/corral-cache/corral/cmd/corral/bloomload"
	"github.com/corral-cache/corral/cmd/corral/idfile"
)

type bloomCmd struct {
	Load bloomLoadCmd `cmd:"" help:"Build or rebuild a filter from an export, a file or a pipe."`
}

type bloomLoadCmd struct {
	Filter string   `arg:"" help:"The filter's key."`
	Source []string `arg:"" optional:"" help:"A FILE, or -- and a COMMAND that prints the ids. Standard input if there is neither."`

	Capacity  *int64   `placeholder:"N" help:"How many ids fit before the filter grows (twice the old filter's count, and at least a million)."`
	ErrorRate *float64 `placeholder:"R" help:"The share of unknown ids that may pass (the old filter's, or 0.01)."`
	DB        int      `name:"db" placeholder:"N" help:"The database (0)."`
	Column    string   `placeholder:"NAME" help:"The header of the ids, if the input is a table."`
	Verbatim  bool     `help:"Take ids of any shape; without --column, take each line exactly as it stands."`
	Force     bool     `help:"Let a file or a pipe replace a filter."`

	connectFlags
}

func (*bloomLoadCmd) Help() string {
	return `The old filter serves until the last id is in, and stays if anything fails.

Examples:

  corral bloom load products -- psql -Atc 'select id from products'
  corral bloom load products --column id products.csv
  seq 1000000 | corral bloom load products --force`
}

func (b *bloomLoadCmd) Run(ctx context.Context, parsed *kong.Context) error {
	job := bloomload.Job{
		Filter: b.Filter, Capacity: b.Capacity, ErrorRate: b.ErrorRate, Force: b.Force,
		Format: idfile.Options{Column: b.Column, Verbatim: b.Verbatim},
	}
	// kong drops the --, which is all that tells a command from a file.
	switch dashes := slices.Index(parsed.Args, "--"); {
	case dashes >= 0 && len(b.Source) > 0 && slices.Equal(parsed.Args[dashes+1:], b.Source):
		job.Command = b.Source
	case dashes >= 0 || len(b.Source) > 1:
		return errors.New("after the filter's name, give either one FILE, or -- and a COMMAND")
	case len(b.Source) == 1:
		job.File = b.Source[0]
	}
	client, err := b.connect(ctx, b.DB)
	if err != nil {
		return err
	}
	defer client.Close()
	return job.Run(ctx, client, os.Stdout)
}
