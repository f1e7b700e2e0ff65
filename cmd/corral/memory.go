package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
)

type memoryFlags struct {
	Maxmemory byteSize `placeholder:"SIZE" help:"The limit on stored data, in Redis's units, such as 512mb or 4gb (two thirds of the machine or container, less 256MiB)."`
	Evict     policy   `aliases:"maxmemory-policy" default:"cache" placeholder:"POLICY" help:"What may be evicted: cache (the default: copies from FILL and SETLOGICAL, and keys with a ttl under EVICT FIRST), ttl (then any key with a ttl), any, or none. Also --maxmemory-policy, and Redis's names."`
}

type policy cachestore.Policy

func (p *policy) UnmarshalText(text []byte) error {
	parsed, known := cachestore.ParsePolicy(strings.ToLower(string(text)))
	if !known {
		return fmt.Errorf("%q must be one of cache, ttl, any and none, or a policy of Redis such as allkeys-lru", text)
	}
	*p = policy(parsed)
	return nil
}

// A byteSize is a number of bytes, written with a unit or without. Zero asks for the default.
type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	n, valid := commands.ParseLimit(string(text))
	if !valid {
		return fmt.Errorf("%q is not a size of at least 1MB, such as 512MiB or 4GB", text)
	}
	*b = byteSize(n)
	return nil
}

func (b byteSize) String() string { return commands.FormatSize(int64(b)) }

func (f *memoryFlags) machineOptions(log *slog.Logger) (machine.Options, error) {
	total, err := machineMemory()
	if err != nil && f.Maxmemory == 0 {
		return machine.Options{}, fmt.Errorf("set --maxmemory, since this machine's memory is unknown: %w", err)
	}
	if err == nil && int64(f.Maxmemory) > total {
		log.Warn("--maxmemory is more than this machine or container has, so the node will be killed before it evicts", "maxmemory", f.Maxmemory, "memory", byteSize(total))
	}
	capacity := capacityOf(total)
	return machine.Options{MaxMemory: cmp.Or(int64(f.Maxmemory), capacity), Capacity: capacity, Evict: cachestore.Policy(f.Evict), Log: log}, nil
}

// machineMemory is the memory of this machine or container.
func machineMemory() (int64, error) {
	total, err := memlimit.FromSystem()
	if err != nil {
		return 0, err
	}
	if container, err := memlimit.FromCgroup(); err == nil {
		total = min(total, container)
	}
	return int64(total), nil
}

// capacityOf is how much data that memory can safely hold. It leaves room for the quarter that the process may take over its limit, for its
// clients' buffers, and for the system.
func capacityOf(total int64) int64 { return max(total/3*2-256<<20, total/5*2) }
