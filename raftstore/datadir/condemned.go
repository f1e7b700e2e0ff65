package datadir

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// condemnedFile says why a directory must not be used again.
const condemnedFile = "condemned"

// Condemn makes every later Open fail with the given cause. Otherwise a supervisor would
// restart a node whose data is known to be wrong, and that would serve it.
func (d *Dir) Condemn(cause string) error {
	name := filepath.Join(d.path, condemnedFile)
	if err := os.WriteFile(name, []byte(cause+"\n"), 0o600); err != nil {
		return err
	}
	return errors.Join(syncPath(name), syncPath(d.path))
}

func (d *Dir) checkCondemned() error {
	name := filepath.Join(d.path, condemnedFile)
	cause, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot read the data directory: %w", err)
	}
	return fmt.Errorf("the data directory must not be used again, as %s says: %s", name, bytes.TrimSpace(cause))
}
