package redis

import (
	"bytes"

	"github.com/corral-cache/corral/cachestore/collection"
	"github.com/corral-cache/corral/commands"
)

func setCommands() []commands.Command {
	type set = *collection.Set
	const grows = commands.Writes | commands.Grows
	const keys, stored = "key [key ...]", "destination key [key ...]"
	return []commands.Command{
		{Name: "sadd", Args: "key member [member ...]", Arity: -3, Keys: commands.OneKey, Members: commands.AllMembers, Flags: grows, Run: sadd, Summary: "Adds members, and returns how many are new."},
		{Name: "srem", Args: "key member [member ...]", Arity: -3, Keys: commands.OneKey, Members: commands.AllMembers, Flags: commands.Writes, Run: removeMembers[set], Summary: "Removes members."},
		{Name: "smove", Args: "source destination member", Arity: 4, Keys: commands.TwoKeys, Flags: commands.Writes, Run: smove, Summary: "Moves a member to another set."},
		{Name: "spop", Args: "key [count]", Arity: -2, Keys: commands.OneKey, Flags: commands.Writes, Run: spop, Summary: "Removes random members and returns them."},
		{Name: "sismember", Args: "key member", Arity: 3, Keys: commands.OneKey, Members: commands.OneMember, Flags: commands.Reads, Run: hasMember[set], Summary: "Tells whether a member is there."},
		{Name: "smismember", Args: "key member [member ...]", Arity: -3, Keys: commands.OneKey, Members: commands.AllMembers, Flags: commands.Reads, Run: smisMember, Summary: "Tells which of several members are there."},
		{Name: "scard", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: commands.Reads, Run: length[set], Summary: "Counts the members."},
		{Name: "smembers", Args: "key", Arity: 2, Keys: commands.OneKey, Flags: commands.Reads, Run: smembers, Summary: "Returns every member."},
		{Name: "srandmember", Args: "key [count]", Arity: -2, Keys: commands.OneKey, Flags: commands.Reads, Run: randomMembers[set]("", nil), Summary: "Returns random members; with a negative count they may repeat."},
		{Name: "sscan", Args: scanUsage, Arity: -3, Keys: commands.OneKey, Flags: commands.Reads, Run: scanMembers[set](nil), Summary: "Returns some members, and a cursor."},
		{Name: "sinter", Args: keys, Arity: -2, Keys: commands.AllKeys, Flags: commands.Reads, Run: combineSets(intersection), Summary: "Returns the members that all the sets have."},
		{Name: "sunion", Args: keys, Arity: -2, Keys: commands.AllKeys, Flags: commands.Reads, Run: sunion, Summary: "Returns the members that any of the sets has."},
		{Name: "sdiff", Args: keys, Arity: -2, Keys: commands.AllKeys, Flags: commands.Reads, Run: combineSets(difference), Summary: "Returns the members that only the first set has."},
		{Name: "sinterstore", Args: stored, Arity: -3, Keys: commands.AllKeys, Flags: grows, Run: combineSets(intersection), Summary: "Stores what SINTER would return."},
		{Name: "sunionstore", Args: stored, Arity: -3, Keys: commands.AllKeys, Flags: grows, Run: sunion, Summary: "Stores what SUNION would return."},
		{Name: "sdiffstore", Args: stored, Arity: -3, Keys: commands.AllKeys, Flags: grows, Run: combineSets(difference), Summary: "Stores what SDIFF would return."},
		{Name: "sintercard", Args: "numkeys key [key ...] [LIMIT limit]", Arity: -3, Keys: commands.Keys{Count: 1}, Flags: commands.Reads, Run: sinterCard, Summary: "Counts the members that all the sets have."},
	}
}

func sadd(c *commands.Call) error {
	added, err := addMembers(c, c.Args[1], c.Args[2:])
	c.Count(added)
	return err
}

func addMembers(c *commands.Call, key []byte, members [][]byte) (added int, err error) {
	s, err := editAs[*collection.Set](c, key)
	if err != nil {
		return 0, err
	}
	had := s.Len()
	for _, member := range members {
		s.Add(member)
	}
	if s.Len() > had {
		edited(c, key, s, had, "sadd")
	}
	return s.Len() - had, nil
}

func smove(c *commands.Call) error {
	from, to, member := c.Args[1], c.Args[2], c.Args[3]
	s, err := editAs[*collection.Set](c, from)
	if err == nil && s.Len() > 0 {
		_, err = readAs[*collection.Set](c, to)
	}
	if err != nil {
		return err
	}
	had, held := s.Len(), s.Has(member)
	if held && !bytes.Equal(from, to) {
		s.Delete(member)
		edited(c, from, s, had, "srem")
		_, err = addMembers(c, to, c.Args[3:])
	}
	c.Flag(held)
	return err
}

func spop(c *commands.Call) error {
	count, err := parsePopCount(c)
	if err != nil {
		return err
	}
	s, err := editAs[*collection.Set](c, c.Args[1])
	if err != nil {
		return err
	}
	had := s.Len()
	switch {
	case len(c.Args) == 3:
		err = popMembers(c, s, min(count, had))
	case had == 0:
		c.Null()
	default:
		member := bytes.Clone(s.Pick(c.DB.Rand))
		c.Bulk(member)
		s.Delete(member)
	}
	if s.Len() < had {
		edited(c, c.Args[1], s, had, "spop")
	}
	return err
}

func popMembers(c *commands.Call, s *collection.Set, n int) error {
	var size replySize
	members := make([][]byte, 0, n)
	for member := range s.Sample(c.DB.Rand, n, false) {
		size.add(member)
		if err := size.check(); err != nil {
			return err
		}
		members = append(members, bytes.Clone(member))
	}
	c.Set(n)
	for _, member := range members {
		c.Bulk(member)
		s.Delete(member)
	}
	return nil
}

func smisMember(c *commands.Call) error {
	s, err := readAs[*collection.Set](c, c.Args[1])
	c.Array(len(c.Args) - 2)
	for _, member := range c.Args[2:] {
		c.Flag(s.Has(member))
	}
	return err
}

func smembers(c *commands.Call) error {
	s, err := readAs[*collection.Set](c, c.Args[1])
	members(c, s)
	return err
}

func members(c *commands.Call, s *collection.Set) {
	c.Set(s.Len())
	for member := range s.All() {
		c.Bulk(member)
	}
}
