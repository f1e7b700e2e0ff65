package datadir

import (
	"fmt"

	"github.com/corral-cache/corral/cachestore/rules"
)

// The formats of a node's files and of backups that this build reads.
const (
	// OldestFormat is that of release 0.1.0.
	OldestFormat = 1
	// Format adds the rules to the identity file and to snapshots, and has the log in segments.
	Format = 2
)

// FormatFor returns the format in which to store what is under the given rules. Under
// rules 1 a node can still go back to release 0.1.0, so it writes what that one reads.
func FormatFor(version rules.Version) int {
	if version == rules.V1 {
		return OldestFormat
	}
	return Format
}

// A FormatError refuses what was written in a format that this build lacks.
type FormatError struct {
	what   string
	format int
}

func (e *FormatError) Error() string {
	return fmt.Sprintf("%s has format %d, and this version of Corral reads formats %d to %d: use the version that wrote it", e.what, e.format, OldestFormat, Format)
}

// CheckFormat returns a FormatError unless this build reads the format.
func CheckFormat(what string, format int) error {
	if format < OldestFormat || format > Format {
		return &FormatError{what, format}
	}
	return nil
}
