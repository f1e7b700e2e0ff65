package main

import (
	"context"
	"fmt"
	"os"

	"github.com/corral-cache/corral/cmd/corral/copier"
	"github.com/corral-cache/corral/cmd/corral/copier/link"
	"github.com/corral-cache/corral/commands"
)

type copyCmd struct {
	Source string `arg:"" help:"The server to read: redis://[USER:PASSWORD@]HOST[:PORT], or rediss:// for TLS."`
	Target string `arg:"" help:"The server to write, in the same form."`

	Follow  bool     `help:"Keep copying what changes. Ctrl-C or SIGTERM then copies the last changes, verifies and exits."`
	Replace bool     `env:"-" help:"Allow a target that holds keys, and delete those that the source lacks. What it could not hold, such as a stream, is spared."`
	Exclude []string `sep:"none" placeholder:"PATTERN" help:"Leave the keys that match alone, on both servers. It may be repeated."`

	From loginFlags `embed:"" prefix:"source-"`
	To   loginFlags `embed:"" prefix:"target-"`
}

// loginFlags add to a URL what is better kept out of it.
type loginFlags struct {
	Password     string `placeholder:"P" help:"The password, if the URL has none."`
	PasswordFile string `placeholder:"FILE" help:"Read the password from a file."`
	TLSCA        string `name:"tls-ca" placeholder:"FILE" help:"Trust this PEM certificate."`
}

func (*copyCmd) Help() string {
	return `Either server may be Corral, Redis or Valkey. It succeeds only if it has found both equal.

Keep passwords out of the process list with CORRAL_SOURCE_PASSWORD and CORRAL_TARGET_PASSWORD.

Examples:

  corral copy redis://10.0.0.9 redis://10.0.0.1
  corral copy rediss://cache.example.com:6380 redis://10.0.0.1 --follow --exclude 'bull:*'`
}

func (c *copyCmd) Run(ctx context.Context) (err error) {
	job := copier.Job{Follow: c.Follow, Replace: c.Replace}
	job.Source, err = c.From.address(c.Source)
	if err != nil {
		return fmt.Errorf("the source: %w", err)
	}
	job.Target, err = c.To.address(c.Target)
	if err != nil {
		return fmt.Errorf("the target: %w", err)
	}
	for _, pattern := range c.Exclude {
		glob, err := commands.CompileGlob([]byte(pattern))
		if err != nil {
			return fmt.Errorf("--exclude: %w", err)
		}
		job.Exclude = append(job.Exclude, glob)
	}
	return job.Run(ctx, os.Stdout)
}

func (f *loginFlags) address(url string) (link.Address, error) {
	password, err := secretFrom(f.Password, f.PasswordFile)
	if err != nil {
		return link.Address{}, err
	}
	address, err := link.Parse(url, password)
	if err == nil && f.TLSCA != "" {
		address.TLS, err = (&connectFlags{TLSCA: f.TLSCA}).tlsConfig()
	}
	return address, err
}
