package server

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/frame"
)

func configCommands() []local {
	return []local{
		declare("config|get", "pattern [pattern ...]", -3, 0, configGet, "Returns the settings that have a counterpart in Redis."),
		declare("config|set", "name value [name value ...]", -4, 0, configSet, "Changes a setting that can be changed; any other is an error."),
	}
}

// policyName is the nearest of Redis's policies.
func policyName(p cachestore.Policy) string {
	return [...]string{cachestore.EvictCache: "volatile-lfu", cachestore.EvictAny: "allkeys-lfu", cachestore.EvictNone: "noeviction"}[p]
}

func (s *Server) settings() map[string]string {
	var replicated cachestore.Settings
	s.machine.View(func(db *cachestore.Txn) { replicated = db.Store().Settings })
	durable := s.config.Dir != ""
	_, port := splitAddr(s.backend.Status().Self().Addr)
	return map[string]string{
		"appendfsync":        either(durable, "always", "no"),
		"appendonly":         either(durable, "yes", "no"),
		"cluster-enabled":    "no",
		"databases":          strconv.Itoa(cachestore.Databases),
		"dir":                s.config.Dir,
		"maxclients":         strconv.Itoa(s.config.MaxClients),
		"maxmemory":          strconv.FormatInt(replicated.MaxMemory, 10),
		"maxmemory-policy":   policyName(replicated.Evict),
		"port":               strconv.Itoa(port),
		"proto-max-bulk-len": strconv.Itoa(frame.MaxArg),
		"replica-read-only":  "no",
		"save":               "",
		"slave-read-only":    "no",
		"timeout":            "0",
	}
}

func configGet(c *conn, args [][]byte) error {
	settings := c.srv.settings()
	maps.DeleteFunc(settings, func(name, _ string) bool {
		return !slices.ContainsFunc(args[2:], func(pattern []byte) bool { return commands.Match(bytes.ToLower(pattern), []byte(name)) })
	})
	c.out.Map(len(settings))
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		c.out.Text(name)
		c.out.Text(settings[name])
	}
	return nil
}

func configSet(c *conn, args [][]byte) error {
	if len(args)%2 != 0 {
		return commands.ErrSyntax
	}
	settings := c.srv.settings()
	for pair := range slices.Chunk(args[2:], 2) {
		switch value, known := settings[strings.ToLower(string(pair[0]))]; {
		case !known:
			return fmt.Errorf("ERR Unknown option or number of arguments for CONFIG SET - '%.128s'", pair[0])
		case !strings.EqualFold(value, string(pair[1])):
			return fmt.Errorf("ERR CONFIG SET failed (possibly related to argument '%s') - it is fixed while Corral runs; see corral serve --help", pair[0])
		}
	}
	c.out.OK()
	return nil
}
