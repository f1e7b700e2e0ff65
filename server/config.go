package server

import (
	"bytes"
	"errors"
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
		declare("config|rewrite", "", 2, 0, refusal("ERR The server is running without a config file"), "Fails: Corral is configured by its flags."),
		declare("config|resetstat", "", 2, 0, resetStats, "Has this node's INFO and LATENCY HISTOGRAM count from now on. Prometheus's counters go on growing."),
	}
}

func (s *Server) settings() map[string]string {
	var replicated cachestore.Settings
	var events string
	s.machine.View(func(db *cachestore.Txn) { replicated, events = db.Store().Settings, db.Store().Option(notifyOption) })
	durable := s.config.Dir != ""
	_, port := splitAddr(s.backend.Status().Self().Addr)
	settings := map[string]string{
		"appendfsync":         either(durable, "always", "no"),
		"appendonly":          either(durable, "yes", "no"),
		"cluster-enabled":     "no",
		"databases":           strconv.Itoa(cachestore.Databases),
		"dir":                 s.config.Dir,
		"maxclients":          strconv.Itoa(s.config.MaxClients),
		commands.LimitOption:  strconv.FormatInt(replicated.MaxMemory, 10),
		commands.PolicyOption: s.policyName(replicated.Evict),
		notifyOption:          events,
		"port":                strconv.Itoa(port),
		"proto-max-bulk-len":  strconv.Itoa(frame.MaxArg),
		"replica-read-only":   "no",
		"save":                "",
		"slave-read-only":     "no",
		"timeout":             "0",
	}
	for name, k := range s.knobs() {
		settings[name] = k.String()
	}
	return settings
}

func configGet(c *conn, args [][]byte) error {
	c.batch.confirm() // for the replicated settings; without quorum the node tells what it has
	all, settings := c.srv.settings(), map[string]string{}
	for _, pattern := range args[2:] {
		glob, err := commands.CompileGlob(bytes.ToLower(pattern))
		if err != nil {
			return err
		}
		for name, value := range all {
			if glob.Match([]byte(name)) {
				settings[name] = value
			}
		}
	}
	c.out.Map(len(settings))
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		c.out.Text(name)
		c.out.Text(settings[name])
	}
	return nil
}

// A setter checks a setting's new value, and returns the function that applies it.
type setter func(c *conn, value string) (apply func() error, err error)

func (s *Server) setters() map[string]setter {
	all := map[string]setter{notifyOption: setEvents, commands.LimitOption: setMemoryLimit, commands.PolicyOption: setMemoryPolicy}
	for name, k := range s.knobs() {
		all[name] = k.set
	}
	return all
}

func setEvents(c *conn, value string) (func() error, error) {
	letters, err := normalizeEvents(value)
	return func() error {
		_, err := c.commit(c.session.PackOption(notifyOption, letters))
		return err
	}, err
}

// configSet checks every value before it applies any. A fixed setting may be set to
// the value that it has.
func configSet(c *conn, args [][]byte) error {
	if len(args)%2 != 0 {
		return commands.ErrSyntax
	}
	settings := c.srv.settings()
	var changes []func() error
	for pair := range slices.Chunk(args[2:], 2) {
		name, value := strings.ToLower(string(pair[0])), string(pair[1])
		current, known := settings[name]
		var err error
		switch set := c.srv.setters()[name]; {
		case !known:
			return fmt.Errorf("ERR Unknown option or number of arguments for CONFIG SET - '%.128s'", pair[0])
		case set != nil:
			var apply func() error
			apply, err = set(c, value)
			changes = append(changes, apply)
		case !strings.EqualFold(current, value):
			err = errors.New("it is fixed while Corral runs; see corral serve --help")
		}
		if err != nil {
			return fmt.Errorf("ERR CONFIG SET failed (possibly related to argument '%s') - %w", pair[0], err)
		}
	}
	for _, apply := range changes {
		if err := apply(); err != nil {
			return err
		}
	}
	c.out.OK()
	return nil
}
