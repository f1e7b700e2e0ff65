package redis

import (
	"encoding/binary"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/script"
)

const errNoScript = commands.Error("NOSCRIPT No matching script. Please use EVAL.")

// A script starts as a read, and runs again inside the log if it comes to a write.
// One that may write is a Fallback only so that READONLY does not let it decide,
// from an old state, that it need not.
func scriptCommands() []commands.Command {
	const rest, readOnly, mayWrite = " numkeys [key [key ...]] [arg [arg ...]]", commands.MayWrite | commands.NoScript, commands.MayWrite | commands.NoScript | commands.Fallback
	keys := commands.Keys{Count: 2}
	return []commands.Command{
		{Name: "eval", Args: "script" + rest, Arity: -3, Keys: keys, Flags: mayWrite, Run: eval(bySource, false), Summary: "Runs a Lua script, as one atomic step."},
		{Name: "evalsha", Args: "sha1" + rest, Arity: -3, Keys: keys, Flags: mayWrite, Run: eval(byDigest, false), Summary: "Runs a script that the cluster has seen before."},
		{Name: "eval_ro", Args: "script" + rest, Arity: -3, Keys: keys, Flags: readOnly, Run: eval(bySource, true), Summary: "Runs a Lua script that may not write."},
		{Name: "evalsha_ro", Args: "sha1" + rest, Arity: -3, Keys: keys, Flags: readOnly, Run: eval(byDigest, true), Summary: "Runs a script that the cluster has seen before, and that may not write."},
		{Name: "script|load", Args: "script", Arity: 3, Flags: commands.MayWrite | commands.NoScript, Run: scriptLoad, Summary: "Keeps a script on every node until SCRIPT FLUSH, and returns its SHA-1."},
		{Name: "script|exists", Args: "sha1 [sha1 ...]", Arity: -3, Flags: commands.Reads | commands.NoScript, Run: scriptExists, Summary: "Tells which of the scripts are kept."},
		{Name: "script|flush", Args: "[ASYNC|SYNC]", Arity: -2, Flags: commands.Writes | commands.NoScript | commands.Audited, Run: scriptFlush, Summary: "Forgets every script."},
		{Name: "script|kill", Arity: 2, Flags: commands.Stateless | commands.NoScript, Run: scriptKill, Summary: "Answers NOTBUSY: a script is stopped by its budget, and never by hand."},
	}
}

func eval(find func(c *commands.Call) (*script.Script, error), readOnly bool) func(*commands.Call) error {
	return func(c *commands.Call) error {
		if c.View.CutOff() {
			return c.Stop(commands.NeedsQuorum)
		}
		c.NoteScript()
		n, err := commands.ParseInt(c.Args[2])
		switch {
		case err != nil:
			return err
		case n < 0:
			return commands.Error("ERR Number of keys can't be negative")
		case n > int64(len(c.Args)-3):
			return commands.Error("ERR Number of keys can't be greater than number of args")
		}
		s, err := find(c)
		if err != nil {
			return err
		}
		return c.RunScript(s, c.Args[3:3+n], c.Args[3+n:], readOnly || s.ReadOnly)
	}
}

func bySource(c *commands.Call) (*script.Script, error) {
	s, _, err := keepScript(c, c.Args[1], false)
	return s, err
}

func byDigest(c *commands.Call) (*script.Script, error) {
	digest := parseDigest(c.Args[1])
	source, _ := c.DB.Scripts().Source(digest[:])
	if source == nil {
		return nil, errNoScript
	}
	return c.Compile(digest, source)
}

// parseDigest returns a digest of no script if arg is not one.
func parseDigest(arg []byte) (digest script.Digest) {
	if len(arg) == len(digest) {
		// Of the hex digits only letters have the bit 0x40, and 0x20 lowers them.
		for i := 0; i < len(digest); i += 8 {
			word := binary.LittleEndian.Uint64(arg[i:])
			binary.LittleEndian.PutUint64(digest[i:], word|word&0x4040404040404040>>1)
		}
	}
	return digest
}

// keepScript compiles source, and puts it in the replicated cache.
func keepScript(c *commands.Call, source []byte, pin bool) (*script.Script, script.Digest, error) {
	digest := script.DigestOf(source)
	held, pinned := c.DB.Scripts().Source(digest[:])
	s, err := c.Compile(digest, source)
	if err == nil && (held == nil || pin && !pinned) {
		if err = c.NeedLog(); err == nil {
			err = c.DB.Scripts().Put(digest[:], source, pin)
		}
	}
	return s, digest, err
}

func scriptLoad(c *commands.Call) error {
	_, digest, err := keepScript(c, c.Args[2], true)
	c.Bulk(digest[:])
	return err
}

func scriptExists(c *commands.Call) error {
	c.Array(len(c.Args) - 2)
	for _, arg := range c.Args[2:] {
		digest := parseDigest(arg)
		source, _ := c.DB.Scripts().Source(digest[:])
		c.Flag(source != nil)
	}
	return nil
}

func scriptFlush(c *commands.Call) error {
	if mode := c.Args[2:]; len(mode) > 1 || len(mode) == 1 && !commands.Is(mode[0], "sync") && !commands.Is(mode[0], "async") {
		return commands.Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	c.DB.Scripts().Flush()
	c.OK()
	return nil
}

func scriptKill(*commands.Call) error {
	return commands.Error("NOTBUSY No scripts in execution right now.")
}
