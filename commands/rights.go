package commands

import "fmt"

// Rights are what one user may do. The server checks each command that a client sends. A
// handler asks only about what the arguments do not show: a script's commands, and lists of keys.
type Rights interface {
	// Check returns why a call is denied, or nil, and what finding that out cost.
	Check(cmd *Command, args [][]byte) (denial *Denial, steps int)
	// Meets reports whether the user has one right.
	Meets(need Need) (met bool, steps int)
	// Encoded returns the user's name and rules, as the log holds them.
	Encoded() string
}

// AsksRights reports whether the handler's result depends on its caller's Rights, which
// must then go into the log with the command.
func (cmd *Command) AsksRights() bool {
	switch cmd.Name {
	case "keys", "scan", "guard.list", "bf.rebuild|commit": // their replies can name keys that their arguments do not
		return true
	}
	return cmd.RunsScript()
}

// RunsScript reports whether the command is EVAL or one of its kin.
func (cmd *Command) RunsScript() bool { return cmd.Keys.Count != 0 && cmd.Family == "scripting" }

// Shows reports whether the caller may be told of a key, or of all under a prefix.
func (c *Call) Shows(of Object, name []byte) bool {
	if c.Rights == nil {
		return true
	}
	met, steps := c.Rights.Meets(Need{Of: of, Access: ReadAccess, Name: name})
	c.Worked(steps)
	return met
}

// A Denial is the error for a call that its user has no right to.
type Denial struct {
	User string
	Cmd  *Command
	// Unmet is the zero Need if the command itself is denied.
	Unmet Need
}

func (d *Denial) Error() string { return "NOPERM " + d.text() }

// text has Redis's words for all that Redis denies.
func (d *Denial) text() string {
	switch d.Unmet.Of {
	case noObject:
		return fmt.Sprintf("User %s has no permissions to run the '%s' command", d.User, d.Cmd.Name)
	case OfKey:
		return "No permissions to access a key"
	case OfTag:
		return "No permissions to access a tag: its name must match one of the user's key patterns"
	case OfPrefix:
		if len(d.Unmet.Name) == 0 {
			return fmt.Sprintf("No permissions to access every key, which the '%s' command does", d.Cmd.Name)
		}
		return "No permissions to access every key under a prefix"
	default:
		return "No permissions to access a channel"
	}
}

// Object names what was denied: a command, a key, the keys under a prefix, or a channel.
func (d *Denial) Object() string {
	switch d.Unmet.Of {
	case noObject:
		return d.Cmd.Name
	case OfPrefix:
		return fmt.Sprintf("%.255s*", d.Unmet.Name)
	default:
		return fmt.Sprintf("%.256s", d.Unmet.Name)
	}
}

// Reason is the word for a denial of this object in ACL LOG.
func (o Object) Reason() string {
	switch o {
	case noObject:
		return "command"
	case OfChannel, OfSubscription:
		return "channel"
	default:
		return "key"
	}
}
