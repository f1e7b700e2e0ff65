package main

import (
	"fmt"
	"log/slog"
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
)

type memoryFlags struct {
	Maxmemory byteSize `placeholder:"SIZE" help:"The limit on stored data, such as 512MiB or 4GB (two fifths of the machine or container)."`
	Evict     string   `enum:"cache,any,none" default:"cache" help:"What may be evicted: cache entries only, any key, or none."`
}

// A byteSize is a number of bytes, written with a unit or without.
type byteSize int64

const minMemory = 1_000_000

func (b *byteSize) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n < minMemory || n > math.MaxInt64/2 {
		return fmt.Errorf("%q is not a size of at least 1MB, such as 512MiB or 4GB", text)
	}
	*b = byteSize(n)
	return nil
}

func (b byteSize) String() string { return humanize.IBytes(uint64(b)) }

func (f *memoryFlags) machineOptions(log *slog.Logger) (commands.Options, error) {
	policies := map[string]cachestore.Policy{"cache": cachestore.EvictCache, "any": cachestore.EvictAny, "none": cachestore.EvictNone}
	options := commands.Options{MaxMemory: int64(f.Maxmemory), Evict: policies[f.Evict], Log: log}
	if options.MaxMemory != 0 {
		return options, nil
	}
	total, err := memlimit.FromSystem()
	if err != nil {
		return options, fmt.Errorf("set --maxmemory, since this machine's memory is unknown: %w", err)
	}
	if container, err := memlimit.FromCgroup(); err == nil {
		total = min(total, container)
	}
	// Under a half, since a follower holds two copies while it installs a snapshot.
	options.MaxMemory = int64(total / 5 * 2)
	return options, nil
}
