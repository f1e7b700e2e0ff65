package commands

import (
	"bytes"
	"slices"
	"strings"
)

// Access is what may be done with a key.
type Access uint8

// The kinds of access. AnyAccess is met by either of the others: it is for a command that
// tells only of a key's existence or size.
const (
	AnyAccess Access = iota
	ReadAccess
	WriteAccess
	FullAccess
)

// A Need is one thing that a call needs the right to, besides its command.
type Need struct {
	Of     Object
	Access Access
	Name   []byte
}

// An Object is what a Need names.
type Object uint8

// The objects.
const (
	noObject       Object = iota
	OfKey                 // one key
	OfTag                 // a tag, whose name is judged as a key's
	OfPrefix              // every key that starts so
	OfChannel             // one channel
	OfSubscription        // the pattern of PSUBSCRIBE
	ofKeyPattern          // a pattern of SORT, which comes to OfPrefix if it names keys at all
)

// needs are what a command's calls need, as derived from its Keys, Flags and usage line. Like
// its categories, those of a logged command must stay as they are.
type needs struct {
	firstKey, otherKeys Access
	everyKey            Access // or AnyAccess if it needs no more than the keys that it names
	// widen returns the access that some options add.
	widen func(args [][]byte) Access

	leading     []Need // the arguments that come before the options, without their names
	repeatsLast bool
	options     []option // empty unless some option needs a right
}

// An option is a keyword, and what the words after it name.
type option struct {
	keyword string
	values  []Need
}

// keyAccess has the commands that need less than ReadAccess to read, or FullAccess to write:
// for their first key, and for the others. These are Redis's key flags.
var keyAccess = byName(map[[2]Access]string{
	{AnyAccess, AnyAccess}: `exists hexists hlen hstrlen llen memory|usage object|encoding object|freq object|idletime
		object|refcount scard sismember strlen touch type watch zcard`,
	{ReadAccess, ReadAccess}: "bitfield eval_ro evalsha_ro sort",
	{WriteAccess, WriteAccess}: `append del expire expireat hdel hmset hset hsetnx linsert lpush lpushx lrem lset ltrim mset
		msetnx persist pexpire pexpireat psetex rpush rpushx sadd set setex setnx setrange srem unlink zadd zrem zremrangebylex
		zremrangebyrank zremrangebyscore
		fill fillabsent unlock extendlock setlogical invalidate`,
	{FullAccess, WriteAccess}: "blmove brpoplpush lmove rename renamenx rpoplpush smove",
	{WriteAccess, ReadAccess}: "bitop sdiffstore sinterstore sunionstore zdiffstore zinterstore zrangestore zunionstore",
	{ReadAccess, WriteAccess}: "copy",
})

// keylessAccess has the commands without keys whose reach their declaration does not show. Any
// other that works on the keyspace, and names nothing, is taken to reach every key.
var keylessAccess = byName(map[Access]string{
	AnyAccess:   "dbsize keys scan guard.list script|exists script|flush script|load",
	ReadAccess:  "backup|begin diagnose monitor slowlog|get",
	WriteAccess: "flushall flushdb tag.flush",
})

// valueNeeds says what the words of a usage line stand for.
var valueNeeds = map[string]Need{
	"filter":      {Of: OfKey, Access: ReadAccess},
	"parentkey":   {Of: OfKey, Access: WriteAccess},
	"destination": {Of: OfKey, Access: WriteAccess},
	"tag":         {Of: OfTag, Access: WriteAccess},
	"prefix":      {Of: OfPrefix, Access: WriteAccess},
	"channel":     {Of: OfChannel},
}

func needsOf(cmd *Command) (n needs) {
	usual := FullAccess
	if cmd.Is(Reads) {
		usual = ReadAccess
	}
	n.firstKey, n.otherKeys = usual, usual
	if access, listed := keyAccess[cmd.Name]; listed {
		n.firstKey, n.otherKeys = access[0], access[1]
	}
	switch cmd.Name {
	case "set":
		n.widen = widenAt(3, ReadAccess, "get")
	case "bitfield":
		n.widen = widenAt(2, WriteAccess, "set", "incrby")
	}
	n.readUsage(cmd)
	if access, listed := keylessAccess[cmd.Name]; listed {
		n.everyKey = access
	} else if cmd.Is(Reads|Writes|MayWrite) && cmd.Keys == (Keys{}) && !slices.ContainsFunc(n.leading, namesSomething) {
		n.everyKey = usual
	}
	return n
}

func namesSomething(need Need) bool { return need.Of != noObject }

// widenAt adds access if one of the keywords is among the arguments from a place on.
func widenAt(from int, access Access, keywords ...string) func([][]byte) Access {
	return func(args [][]byte) Access {
		for _, arg := range args[from:] {
			if slices.ContainsFunc(keywords, func(keyword string) bool { return Is(arg, keyword) }) {
				return access
			}
		}
		return AnyAccess
	}
}

func (n *needs) readUsage(cmd *Command) {
	usage := ParseUsage(cmd.Args)
	for len(usage) > 0 && hasPlace(usage[0]) {
		need := valueNeeds[usage[0].Name]
		switch {
		case need.Of == OfKey: // Keys has it
			need = Need{}
		case cmd.Name == "psubscribe":
			need = Need{Of: OfSubscription}
		}
		n.leading = append(n.leading, need)
		n.repeatsLast = namesSomething(need) && slices.Contains(usage[0].Flags, "multiple")
		usage = usage[1:]
	}
	options := optionsIn(usage)
	someNeed := slices.ContainsFunc(options, func(o option) bool { return slices.ContainsFunc(o.values, namesSomething) })
	if someNeed && cmd.Run != nil { // the prefixes of CLIENT TRACKING are judged key by key
		n.options = options
	} else if !slices.ContainsFunc(n.leading, namesSomething) {
		n.leading = nil
	}
}

// hasPlace reports whether an argument is known by its place. A list of tags at the end is.
func hasPlace(arg Argument) bool {
	takesValue := func(part Argument) bool { return part.Type != "pure-token" }
	oneWord := arg.Parts == nil || arg.Type == "oneof" && !slices.ContainsFunc(arg.Parts, takesValue)
	return arg.Token == "" && oneWord && (!slices.Contains(arg.Flags, "optional") || arg.Name == "tag")
}

// optionsIn returns all the keywords that take values.
func optionsIn(usage []Argument) (options []option) {
	for _, arg := range usage {
		if arg.Token == "" || arg.Type == "pure-token" {
			options = append(options, optionsIn(arg.Parts)...)
			continue
		}
		values := []Argument{arg}
		if arg.Type == "block" {
			values = arg.Parts
		}
		o := option{keyword: strings.ToLower(arg.Token)}
		for _, value := range values {
			o.values = append(o.values, valueNeed(o.keyword, value))
		}
		options = append(options, o)
	}
	return options
}

func valueNeed(keyword string, value Argument) Need {
	switch {
	case value.Type == "key":
		return Need{Of: OfKey, Access: FullAccess}
	case value.Name == "pattern" && keyword != "match":
		return Need{Of: ofKeyPattern, Access: ReadAccess}
	}
	return valueNeeds[value.Name]
}

// FirstUnmet returns the first thing that a call needs and that meets refuses.
func (cmd *Command) FirstUnmet(args [][]byte, meets func(Need) bool) (unmet Need, found bool) {
	n := &cmd.needs
	if every := (Need{Of: OfPrefix, Access: n.everyKey}); n.everyKey != AnyAccess && !meets(every) {
		return every, true
	}
	need := Need{Of: OfKey, Access: n.firstKey}
	if n.widen != nil {
		need.Access |= n.widen(args)
	}
	for key := range cmd.Keys.In(args) {
		need.Name = key
		if !meets(need) {
			return need, true
		}
		need.Access = n.otherKeys
	}
	if n.leading == nil && n.options == nil {
		return Need{}, false
	}
	return n.firstUnmetIn(args[1+strings.Count(cmd.Name, "|"):], meets)
}

// firstUnmetIn reads the arguments as the usage line has them. It passes over a word that is
// no option's keyword, such as a switch, or one that the handler will refuse.
func (n *needs) firstUnmetIn(args [][]byte, meets func(Need) bool) (unmet Need, found bool) {
	expected := n.leading
	for _, arg := range args {
		if len(expected) == 0 {
			expected = n.valuesAfter(arg)
			continue
		}
		if need := expected[0].naming(arg); namesSomething(need) && !meets(need) {
			return need, true
		}
		if len(expected) > 1 || !n.repeatsLast {
			expected = expected[1:]
		}
	}
	return Need{}, false
}

func (n *needs) valuesAfter(word []byte) []Need {
	for i := range n.options {
		if Is(word, n.options[i].keyword) {
			return n.options[i].values
		}
	}
	return nil
}

// naming gives a need its name. A * in a guard's prefix, or in a pattern of SORT, can stand
// for many keys, so all that start as it does are needed.
func (need Need) naming(arg []byte) Need {
	need.Name = arg
	if need.Of != OfPrefix && need.Of != ofKeyPattern {
		return need
	}
	start, _, starred := bytes.Cut(arg, []byte("*"))
	if need.Of == ofKeyPattern && !starred {
		return Need{}
	}
	return Need{Of: OfPrefix, Access: need.Access, Name: start}
}
