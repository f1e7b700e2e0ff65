package admin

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
	"github.com/corral-cache/corral/server/local"
	"github.com/corral-cache/corral/server/push"
)

// ConfigCommands read and change the settings.
var ConfigCommands = []local.Command[*Client]{
	local.Declare("config|get", "pattern [pattern ...]", -3, 0, configGet, "Returns the settings that have a counterpart in Redis."),
	local.Declare("config|set", "name value [name value ...]", -4, commands.AuditedWithTarget, configSet, "Changes a setting that can be changed; any other is an error."),
	local.Declare("config|rewrite", "", 2, 0, local.Refusal[*Client]("ERR The server is running without a config file"), "Fails: Corral is configured by its flags."),
	local.Declare("config|resetstat", "", 2, 0, resetStats, "Has this node's INFO and LATENCY HISTOGRAM count from now on. Prometheus's counters go on growing."),
}

func (n *Node) settings() map[string]string {
	var replicated cachestore.Settings
	var events string
	n.Machine.View(func(db *cachestore.Txn) {
		replicated, events = db.Store().Settings, db.Store().Option(push.NotifyOption)
	})
	durable := n.Dir != ""
	_, port := SplitAddr(n.Backend.Status().Self().Addr)
	settings := map[string]string{
		"appendfsync":         local.Either(durable, "always", "no"),
		"appendonly":          local.Either(durable, "yes", "no"),
		"cluster-enabled":     "no",
		"databases":           strconv.Itoa(cachestore.Databases),
		"dir":                 n.Dir,
		"maxclients":          strconv.Itoa(n.MaxClients),
		commands.LimitOption:  strconv.FormatInt(replicated.MaxMemory, 10),
		commands.PolicyOption: n.policyName(replicated.Evict),
		push.NotifyOption:     events,
		"port":                strconv.Itoa(port),
		"proto-max-bulk-len":  strconv.Itoa(frame.MaxArg),
		"replica-read-only":   "no",
		"save":                "",
		"slave-read-only":     "no",
		"timeout":             "0",
	}
	for name, k := range n.tunables() {
		settings[name] = k.String()
	}
	return settings
}

func configGet(c *Client, args [][]byte) error {
	c.host.IsCurrent() // to catch up on the replicated settings; without quorum the node tells what it has
	all, settings := c.node.settings(), map[string]string{}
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
	c.Out.Map(len(settings))
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		c.Out.Text(name)
		c.Out.Text(settings[name])
	}
	return nil
}

// A setter checks a setting's new value, and returns the function that applies it.
type setter func(c *Client, value string) (apply func() error, err error)

func (n *Node) setters() map[string]setter {
	all := map[string]setter{push.NotifyOption: setEvents, commands.LimitOption: setMemoryLimit, commands.PolicyOption: setMemoryPolicy}
	for name, k := range n.tunables() {
		all[name] = k.set
	}
	return all
}

func setEvents(c *Client, value string) (func() error, error) {
	letters, err := push.NormalizeEvents(value)
	return func() error {
		_, err := c.host.Commit(c.session.PackOption(push.NotifyOption, letters))
		return err
	}, err
}

// configSet checks every value before it applies any. A fixed setting may be set to
// the value that it has.
func configSet(c *Client, args [][]byte) error {
	if len(args)%2 != 0 {
		return commands.ErrSyntax
	}
	settings := c.node.settings()
	var changes []func() error
	for pair := range slices.Chunk(args[2:], 2) {
		name, value := strings.ToLower(string(pair[0])), string(pair[1])
		current, known := settings[name]
		var err error
		switch set := c.node.setters()[name]; {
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
	c.Out.OK()
	return nil
}
