package datadir

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// unusableFile says why a directory must not be used again.
const unusableFile = "condemned"

// MarkUnusable makes every later Open fail with the given cause. Otherwise a supervisor would
// restart a node whose data is known to be wrong, and that would serve it.
func (d *Dir) MarkUnusable(cause string) error {
	name := filepath.Join(d.path, unusableFile)
	if err := os.WriteFile(name, []byte(cause+"\n"), 0o600); err != nil {
		return err
	}
	return errors.Join(syncPath(name), syncPath(d.path))
}

func (d *Dir) checkUsable() error {
	name := filepath.Join(d.path, unusableFile)
	cause, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot read the data directory: %w", err)
	}
	return fmt.Errorf("the data directory must not be used again, as %s says: %s", name, bytes.TrimSpace(cause))
}
