// Package script runs Lua scripts as Redis does: it has the "redis" library, and
// converts between replies and Lua values. It knows nothing of the keyspace.
package script

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/corral-cache/corral/commands/lanes"
	"github.com/corral-cache/corral/commands/script/lua"
	"github.com/corral-cache/corral/commands/script/stdlib"
)

// maxCompiled bounds the compiled scripts that a node keeps, in bytes of source.
const maxCompiled = 1 << 20

// A Digest is a script's SHA-1, in lower-case hex.
type Digest [2 * sha1.Size]byte

// DigestOf returns the digest of source.
func DigestOf(source []byte) (d Digest) {
	sum := sha1.Sum(source)
	hex.Encode(d[:], sum[:])
	return d
}

// A Script is compiled, and may run on many goroutines at once.
type Script struct {
	// ReadOnly is set by "#!lua flags=no-writes".
	ReadOnly bool
	// Wrote is for the caller's guess at whether the next run will write.
	Wrote atomic.Bool

	digest Digest
	main   lua.Value
	weight int
}

// An Engine compiles and runs scripts. What it keeps is the node's own, and
// affects no result.
type Engine struct {
	env *lua.Env
	// There is one runner for each core, which bounds the memory of all running scripts.
	runners lanes.Lanes[*runner]

	mu       sync.RWMutex
	compiled map[Digest]*Script
	weight   int
}

// NewEngine returns an Engine.
func NewEngine() *Engine {
	globals := stdlib.Globals()
	globals["redis"] = redisLibrary().Freeze()
	e := &Engine{env: lua.NewEnv(globals, "KEYS", "ARGV"), runners: make(lanes.Lanes[*runner], runtime.GOMAXPROCS(0)), compiled: map[Digest]*Script{}}
	for i := range e.runners {
		r := &runner{State: e.env.NewState()}
		r.Host = r
		e.runners[i].Value = r
	}
	return e
}

// Compile returns the script with this source and digest.
func (e *Engine) Compile(digest Digest, source []byte) (*Script, error) {
	e.mu.RLock()
	s := e.compiled[digest]
	e.mu.RUnlock()
	if s != nil {
		return s, nil
	}
	s = &Script{digest: digest, weight: 128 + len(source)}
	code, err := s.readShebang(string(source))
	if err != nil {
		return nil, err
	}
	s.main, err = e.env.Compile(code)
	if err != nil {
		return nil, fmt.Errorf("ERR Error compiling script (new function): %w", err)
	}
	e.keep(s)
	return s, nil
}

func (e *Engine) keep(s *Script) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for digest, other := range e.compiled {
		if e.weight+s.weight <= maxCompiled {
			break
		}
		e.weight -= other.weight
		delete(e.compiled, digest)
	}
	if e.compiled[s.digest] == nil {
		e.compiled[s.digest], e.weight = s, e.weight+s.weight
	}
}

// readShebang turns a first line of "#!lua flags=a,b" into a comment.
func (s *Script) readShebang(source string) (code string, err error) {
	if !strings.HasPrefix(source, "#!") || len(source) > lua.MaxSource {
		return source, nil
	}
	line, _, found := strings.Cut(source, "\n")
	words := strings.Fields(line)
	if !found {
		return "", errors.New("ERR Invalid script shebang")
	} else if words[0] != "#!lua" {
		return "", fmt.Errorf("ERR Unexpected engine in script shebang: %s", words[0])
	}
	for _, word := range words[1:] {
		flags, ok := strings.CutPrefix(word, "flags=")
		if !ok {
			return "", fmt.Errorf("ERR Unknown lua shebang option: %s", word)
		}
		for flag := range strings.SplitSeq(flags, ",") {
			switch flag {
			case "no-writes":
				s.ReadOnly = true
			case "", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys":
			default:
				return "", fmt.Errorf("ERR Unexpected flag in script shebang: %s", flag)
			}
		}
	}
	return "--" + source[2:], nil
}
