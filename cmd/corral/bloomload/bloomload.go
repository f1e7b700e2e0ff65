// Package bloomload builds a filter from an export, a file or a pipe, and swaps
// it in only if every id was read.
package bloomload

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/redis/go-redis/v9"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cmd/corral/idfile"
)

const leastCapacity = 1_000_000

// A Job says what to load.
type Job struct {
	Filter string
	// Capacity and ErrorRate follow from the old filter where they are nil.
	Capacity  *int64
	ErrorRate *float64
	// The ids come from Command's output, or else File, or else standard input.
	Command []string
	File    string
	Format  idfile.Options
	// Force lets a file or a pipe replace a filter.
	Force bool
}

// Run does the job and prints a report to out. The client must not resend by
// itself: a COMMIT that arrives twice reports a failure that did not happen.
func (j Job) Run(ctx context.Context, client *redis.Client, out io.Writer) error {
	if err := j.plan(ctx, client); err != nil {
		return err
	}
	b, in, err := j.begin(ctx, client)
	if err != nil {
		return err
	}
	defer in.Close()

	read, err := j.copy(ctx, b, in)
	// Ctrl-C also ends whatever fills a pipe, which looks like a clean end.
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return b.abort(ctx, err)
	}
	if err := b.commit(ctx); err != nil {
		return err
	}
	return j.report(ctx, client, read, out)
}

// plan checks that the old filter may be replaced, and sizes the new one.
func (j *Job) plan(ctx context.Context, client *redis.Client) error {
	rate := bloomstore.DefaultSpec().ErrorRate
	var count int64
	exists, err := client.Exists(ctx, j.Filter).Result()
	if err == nil && exists > 0 {
		count, rate, err = describe(ctx, client, j.Filter)
	}
	if err != nil {
		return err
	}
	if exists > 0 && j.Command == nil && !j.Force {
		return fmt.Errorf("%q exists, and a file or a pipe may be old or cut short; "+
			"put the export command after --, or replace the filter with --force", j.Filter)
	}
	j.Capacity = cmp.Or(j.Capacity, new(min(max(2*count, leastCapacity), bloomstore.MaxCapacity)))
	j.ErrorRate = cmp.Or(j.ErrorRate, &rate)
	return nil
}

func describe(ctx context.Context, client *redis.Client, filter string) (count int64, rate float64, err error) {
	count, err = client.BFCard(ctx, filter).Result()
	if err != nil {
		return 0, 0, fmt.Errorf("%q: %w", filter, err)
	}
	info := redis.NewMapStringInterfaceCmd(ctx, "BF.INFO", filter, "ERROR")
	err = client.Process(ctx, info)
	rate, _ = info.Val()["Error rate"].(float64)
	return count, rate, err
}

// begin starts the build, and opens the source. A file comes first, so that a
// slip in its name cancels nobody's build. An export must come second: a row
// that it is too early for is then added while the build is listening.
func (j Job) begin(ctx context.Context, client *redis.Client) (b build, in source, err error) {
	if j.Command == nil {
		in, err = openFile(j.File)
		if err != nil {
			return b, in, err
		}
	}
	b, err = begin(ctx, client, j.Filter, *j.ErrorRate, *j.Capacity)
	if err != nil || j.Command == nil {
		return b, in, err
	}
	in, err = startExport(j.Command)
	if err != nil {
		err = b.abort(ctx, err)
	}
	return b, in, err
}

// copy reads ids while it sends those before them. On a failure it does not
// wait for the reader, which may be blocked on a pipe.
func (j Job) copy(ctx context.Context, b build, in source) (idfile.Summary, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	bar := in.progress()
	defer bar.erase()

	var read idfile.Summary
	var readErr error
	commands := make(chan []any, pipelineDepth)
	go func() {
		defer close(commands)
		read, readErr = j.read(ctx, io.TeeReader(in, bar), &batcher{build: b, out: commands})
	}()
	if err := b.send(ctx, commands); err != nil {
		return idfile.Summary{}, err
	}
	return read, readErr
}

func (j Job) read(ctx context.Context, in io.Reader, batches *batcher) (idfile.Summary, error) {
	read, err := idfile.Read(in, j.Format, func(id string) error { return batches.add(ctx, id) })
	if err != nil {
		return read, err
	}
	return read, batches.flush(ctx)
}

func (j Job) report(ctx context.Context, client *redis.Client, read idfile.Summary, out io.Writer) error {
	fmt.Fprintf(out, "Loaded %s ids into %q.\n", humanize.Comma(int64(read.IDs)), j.Filter)
	fmt.Fprintf(out, "First ids:  %.80q\n", read.First)
	if read.Header != "" {
		fmt.Fprintf(out, "Header:     %q, on line %d\n", read.Header, read.HeaderLine)
	}
	if read.Extras > 0 {
		fmt.Fprintf(out, "Extras:     %s, such as a header or an id with its padding, in case they are ids\n", humanize.Comma(int64(read.Extras)))
	}
	if read.Skipped > 0 {
		fmt.Fprintf(out, "Skipped:    %s without an id\n", humanize.Comma(int64(read.Skipped)))
	}
	info, err := client.BFInfo(ctx, j.Filter).Result()
	if err != nil {
		return fmt.Errorf("the filter was loaded, but its size could not be read: %w", err)
	}
	fmt.Fprintf(out, "Size:       %s, for %s ids at an error rate of %g\n",
		humanize.Bytes(uint64(info.Size)), humanize.Comma(info.Capacity), *j.ErrorRate)
	return nil
}
