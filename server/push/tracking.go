package push

import (
	"fmt"
	"slices"
	"strings"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/local"
)

const (
	maxPrefix       = 256
	maxPrefixes     = 1000 // of one connection
	maxNodePrefixes = 100_000
)

// tracking is a connection's side of client-side caching.
type tracking struct {
	*tracker      // nil while it is off
	caching  bool // CLIENT CACHING covers the next command
	read     func(db int, key []byte)
}

type trackingOptions struct {
	broadcast, optIn, optOut, noLoop bool
	redirect                         *Client
	prefixes                         []string
}

// TrackingCommands serve client-side caching. A transaction cannot hold the first two:
// its local commands run after the rest, too late to cover the reads behind them.
var TrackingCommands = []local.Command[*Client]{
	local.Declare("client|tracking", "ON|OFF [REDIRECT id] [PREFIX prefix [PREFIX prefix ...]] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]", -3, commands.NoMulti, clientTracking,
		"Has the node say when a key that the connection has read, or any under a prefix, changes."),
	local.Declare("client|caching", "YES|NO", 3, commands.NoMulti, clientCaching, "Says whether to track the next command or transaction, under OPTIN or OPTOUT."),
	local.Declare("client|getredir", "", 2, 0, getRedirect, "Returns the id that invalidations go to: 0 for this connection, -1 without tracking."),
	local.Declare("client|trackinginfo", "", 2, 0, trackingInfo, "Describes the connection's tracking."),
}

func clientTracking(c *Client, args [][]byte) error {
	o, err := c.parseTracking(args[3:])
	switch {
	case err != nil:
		return err
	case commands.Is(args[2], "off"):
		c.stopTracking()
	case !commands.Is(args[2], "on"):
		return commands.ErrSyntax
	default:
		err = c.startTracking(o)
	}
	c.Out.OK()
	return err
}

func (c *Client) parseTracking(args [][]byte) (o trackingOptions, err error) {
	switches := map[string]*bool{"bcast": &o.broadcast, "optin": &o.optIn, "optout": &o.optOut, "noloop": &o.noLoop}
	for ; len(args) > 0 && err == nil; args = args[1:] {
		switch word := strings.ToLower(string(args[0])); {
		case switches[word] != nil:
			*switches[word] = true
		case len(args) < 2 || word != "prefix" && word != "redirect":
			err = commands.ErrSyntax
		case word == "prefix":
			args, o.prefixes = args[1:], append(o.prefixes, string(args[1]))
		case o.redirect != nil:
			err = commands.Error("ERR A client can only redirect to a single other client")
		default:
			args = args[1:]
			var id int64
			id, err = commands.ParseInt(args[0])
			o.redirect = c.host.PushClient(id)
			if err == nil && o.redirect == nil {
				err = commands.Error("ERR The client ID you want redirect to does not exist")
			}
		}
	}
	return o, err
}

func (c *Client) startTracking(o trackingOptions) error {
	table, was := &c.hub.tracking, o
	was.prefixes = nil
	if c.tracking.tracker != nil {
		was = c.tracking.trackingOptions
	}
	if err := o.check(was); err != nil {
		return err
	}
	if o.broadcast && len(o.prefixes) == 0 {
		o.prefixes = []string{""}
	}
	if !table.fitsPrefixes(len(o.prefixes)) {
		return fmt.Errorf("OVERLOADED the node's limit of %d tracked prefixes is reached", maxNodePrefixes)
	}
	if c.tracking.tracker == nil {
		tr := table.start(c)
		c.tracking = tracking{tracker: tr, read: func(_ int, key []byte) { table.read(tr, key) }}
	}
	table.configure(c.tracking.tracker, o)
	c.setCaching(c.tracking.caching)
	return nil
}

// check says why o cannot follow the options that a connection has.
func (o trackingOptions) check(was trackingOptions) error {
	const switching = "ERR You can't switch %s before disabling tracking for this client, and then re-enabling it with a different mode."
	switch {
	case !o.broadcast && len(o.prefixes) > 0:
		return commands.Error("ERR PREFIX option requires BCAST mode to be enabled")
	case o.broadcast != was.broadcast:
		return commands.Error(fmt.Sprintf(switching, "BCAST mode on/off"))
	case o.broadcast && (o.optIn || o.optOut):
		return commands.Error("ERR OPTIN and OPTOUT are not compatible with BCAST")
	case o.optIn && o.optOut:
		return commands.Error("ERR You can't specify both OPTIN mode and OPTOUT mode")
	case o.optIn && was.optOut || o.optOut && was.optIn:
		return commands.Error(fmt.Sprintf(switching, "OPTIN/OPTOUT mode"))
	case len(o.prefixes)+len(was.prefixes) > maxPrefixes:
		return fmt.Errorf("ERR a connection can track at most %d prefixes", maxPrefixes)
	}
	for i, prefix := range o.prefixes {
		if len(prefix) > maxPrefix {
			return fmt.Errorf("ERR a prefix of %d bytes is over the limit of %d", len(prefix), maxPrefix)
		}
		if err := checkOverlap(prefix, was.prefixes, "an existing"); err != nil {
			return err
		}
		if err := checkOverlap(prefix, o.prefixes[i+1:], "another provided"); err != nil {
			return err
		}
	}
	return nil
}

func checkOverlap(prefix string, others []string, which string) error {
	for _, other := range others {
		if strings.HasPrefix(prefix, other) || strings.HasPrefix(other, prefix) {
			return commands.Error(fmt.Sprintf("ERR Prefix '%s' overlaps with %s prefix '%s'. Prefixes for a single client must not overlap.", prefix, which, other))
		}
	}
	return nil
}

func (c *Client) stopTracking() {
	if c.tracking.tracker != nil {
		c.hub.tracking.stop(c.tracking.tracker)
		c.tracking, c.session.Track = tracking{}, nil
	}
}

// setCaching decides whether the next reads are tracked.
func (c *Client) setCaching(caching bool) {
	t := &c.tracking
	t.caching, c.session.Track = caching, t.read
	if t.broadcast || t.optIn && !caching || t.optOut && caching {
		c.session.Track = nil
	}
}

// SpendCaching ends CLIENT CACHING after the command that it covered, unless that is
// another CLIENT command.
func (c *Client) SpendCaching(cmd *commands.Command) {
	if cmd == nil || !strings.HasPrefix(cmd.Name, "client|") {
		c.setCaching(false)
	}
}

func clientCaching(c *Client, args [][]byte) error {
	switch t, yes := c.tracking.tracker, commands.Is(args[2], "yes"); {
	case t == nil:
		return commands.Error("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case !yes && !commands.Is(args[2], "no"):
		return commands.ErrSyntax
	case yes && !t.optIn:
		return commands.Error("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case !yes && !t.optOut:
		return commands.Error("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	}
	c.setCaching(true)
	c.Out.OK()
	return nil
}

func (t *tracking) redirectID() int64 {
	switch {
	case t.tracker == nil:
		return -1
	case t.redirect == nil:
		return 0
	}
	return t.redirect.ID
}

func getRedirect(c *Client, _ [][]byte) error {
	c.Out.Int(c.tracking.redirectID())
	return nil
}

func trackingInfo(c *Client, _ [][]byte) error {
	flags, prefixes := []string{"off"}, []string(nil)
	if t := &c.tracking; t.tracker != nil {
		prefixes = slices.Sorted(slices.Values(t.prefixes))
		flags = local.Flags("on", local.If(t.broadcast, "bcast"),
			local.If(t.optIn, "optin"), local.If(t.optIn && t.caching, "caching-yes"),
			local.If(t.optOut, "optout"), local.If(t.optOut && t.caching, "caching-no"),
			local.If(t.noLoop, "noloop"), local.If(t.broken.Load(), "broken_redirect"))
	}
	c.Out.Map(3)
	c.Out.Text("flags")
	c.Out.Set(len(flags))
	local.WriteItems(c.Out, flags...)
	c.Out.Text("redirect")
	c.Out.Int(c.tracking.redirectID())
	c.Out.Text("prefixes")
	c.Out.Texts(prefixes...)
	return nil
}
