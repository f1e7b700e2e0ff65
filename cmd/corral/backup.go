package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/redis/go-redis/v9"
	"golang.org/x/term"

	"github.com/corral-cache/corral/raftstore"
)

type backupCmd struct {
	File          string `arg:"" help:"Where to write it, or - for standard output. An earlier backup there is replaced, once the new one is whole."`
	WithoutQuorum bool   `help:"Take what the node holds even without quorum, when it may lack acknowledged writes."`
	connectFlags
}

func (b *backupCmd) Run(ctx context.Context) error {
	if b.File == "-" {
		return b.print(ctx)
	}
	if err := checkReplaceable(b.File); err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(b.File), filepath.Base(b.File)+".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	if err := b.operate(ctx, func(conn *redis.Conn) error { return b.download(ctx, conn, partial) }); err != nil {
		return err
	}
	if err := raftstore.CheckBackup(partial.Name()); err != nil {
		return fmt.Errorf("the backup that arrived: %w", err)
	}
	size, _ := partial.Seek(0, io.SeekCurrent)
	if err := install(partial, b.File); err != nil {
		return err
	}
	fmt.Printf("wrote %s (%s)\n", b.File, humanize.IBytes(uint64(size)))
	return nil
}

// print leaves it to restore to check the backup.
func (b *backupCmd) print(ctx context.Context) error {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		return errors.New("a backup is not text: send standard output to a file or a pipe")
	}
	return b.operate(ctx, func(conn *redis.Conn) error { return b.download(ctx, conn, os.Stdout) })
}

// checkReplaceable keeps a slip of the name from destroying another file.
func checkReplaceable(file string) error {
	info, err := os.Stat(file)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular() || info.Size() > 0 && raftstore.CheckBackup(file) != nil:
		return fmt.Errorf("%s exists and is not a sound backup, so it is left alone: remove it, or choose another name", file)
	}
	return nil
}

func (b *backupCmd) download(ctx context.Context, conn *redis.Conn, w io.Writer) error {
	begin := []any{"BACKUP", "BEGIN"}
	if b.WithoutQuorum {
		begin = append(begin, "WITHOUTQUORUM")
	}
	err := conn.Do(ctx, begin...).Err()
	if redis.HasErrorPrefix(err, "CLUSTERDOWN") {
		return fmt.Errorf("the node at %s is without quorum, and may lack acknowledged writes: ask another, or give --without-quorum", b.Addr)
	}
	for err == nil {
		var chunk string
		chunk, err = conn.Do(ctx, "BACKUP", "READ").Text()
		if err == nil {
			_, err = io.WriteString(w, chunk)
		}
	}
	if errors.Is(err, redis.Nil) {
		return nil
	}
	return err
}

// install gives a file its name, so that a crash leaves either it or the old one.
func install(f *os.File, name string) error {
	dir, err := os.Open(filepath.Dir(name))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := f.Sync(); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), name); err != nil {
		return err
	}
	return dir.Sync()
}

type restoreCmd struct {
	File string `arg:"" help:"A file that corral backup wrote."`
	Dir  string `required:"" placeholder:"DIR" help:"A new or empty directory, for the first node of a new cluster."`
}

func (r *restoreCmd) Run() error {
	if r.File == "-" {
		return errors.New("restore checks a backup before it loads it, and so cannot read standard input: save it to a file first")
	}
	if entries, _ := os.ReadDir(r.Dir); len(entries) > 1 || len(entries) == 1 && entries[0].Name() != "lost+found" {
		return fmt.Errorf("%s is not empty, and is left alone: restore into a new directory", r.Dir)
	}
	syscall.Umask(0o077)
	if err := raftstore.Restore(r.File, r.Dir); err != nil {
		return err
	}
	fmt.Printf("Restored. Start the node with: corral serve --dir %s\n", r.Dir)
	fmt.Println("Its filters lack what was added since the backup, and let everything pass until corral bloom load rebuilds them.")
	return nil
}
