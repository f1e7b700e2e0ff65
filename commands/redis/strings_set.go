package redis

import (
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/table"
	"github.com/corral-cache/corral/commands"
)

// setOptions are those of SET and GETEX.
type setOptions struct {
	nx, xx, get      bool
	keepTTL, persist bool
	form             timeForm // zero without an expiry
	deadline         int64
}

func parseSetOptions(o commands.Options, isSet bool) (s setOptions, when []byte, err error) {
	for len(o) > 0 {
		timeless := s.form == timeForm{}
		switch {
		case isSet && !s.xx && o.Take("nx", 0):
			s.nx = true
		case isSet && !s.nx && o.Take("xx", 0):
			s.xx = true
		case isSet && o.Take("get", 0):
			s.get = true
		case isSet && timeless && o.Take("keepttl", 0):
			s.keepTTL = true
		case !isSet && timeless && o.Take("persist", 0):
			s.persist = true
		default:
			form, ok := parseTimeForm(&o)
			if !ok || s.keepTTL || s.persist || !timeless && form != s.form {
				return s, nil, commands.ErrSyntax
			}
			s.form, when = form, o.Next()
		}
	}
	return s, when, nil
}

// setDeadline reads the time that goes with s.form, if there is one.
func (s *setOptions) setDeadline(c *commands.Call, when []byte) error {
	if s.form == (timeForm{}) {
		return nil
	}
	n, err := commands.ParseInt(when)
	if err != nil {
		return err
	}
	if n <= 0 {
		return errExpireTime(c)
	}
	s.deadline, err = s.form.deadline(c, n)
	return err
}

func set(c *commands.Call) error {
	s, when, err := parseSetOptions(c.Args[3:], true)
	if err == nil {
		err = s.setDeadline(c, when)
	}
	if err != nil {
		return err
	}
	stored, err := store(c, c.Args[1], c.Args[2], &s)
	switch {
	case s.get:
	case stored:
		c.OK()
	default:
		c.Null()
	}
	return err
}

// store is SET without its reply, but for the old value under GET.
func store(c *commands.Call, key, value []byte, s *setOptions) (stored bool, err error) {
	it := cachestore.Item{Kind: object.String}
	if s.nx || s.xx || s.get || s.keepTTL {
		lookUp := c.DB.Get
		if s.xx {
			lookUp = c.DB.GetForWrite
		}
		old, held := lookUp(key)
		if s.nx && c.DB.KeptValues().Overdue(&old) {
			old, held = cachestore.Item{}, false
		}
		if s.get {
			if held && old.Kind != object.String {
				return false, commands.ErrWrongType
			}
			c.Value(key, &old)
		}
		if s.nx && held || s.xx && !held {
			return false, nil
		}
		if s.keepTTL {
			it.Deadline = old.Deadline
			if old.Flags&table.Auto != 0 {
				it = old // under rules 1, the application's own ttl is the freshness
			}
		}
		if s.xx || s.keepTTL {
			it.Flags |= old.Flags & table.Exclusive // a lock that is renewed is still a lock
		}
	}
	it.Value = value
	if s.nx {
		it.Flags |= table.Exclusive
	}
	if s.deadline == 0 {
		c.DB.Put(key, &it, cachestore.SetEvent)
		return true, nil
	}
	it.Deadline = s.deadline
	if s.deadline <= c.DB.Now {
		c.DB.Delete(key, cachestore.DelEvent)
		return true, nil
	}
	if it.Flags&table.Exclusive == 0 {
		c.DB.Guards().AgePlain(key, &it)
	}
	c.DB.Put(key, &it, cachestore.SetEvent)
	c.DB.Announce(key, object.None, cachestore.ExpireEvent)
	return true, nil
}

func setNX(c *commands.Call) error {
	stored, err := store(c, c.Args[1], c.Args[2], &setOptions{nx: true})
	c.Flag(stored)
	return err
}

func getSet(c *commands.Call) error {
	_, err := store(c, c.Args[1], c.Args[2], &setOptions{get: true})
	return err
}

func setEx(form timeForm) func(*commands.Call) error {
	return func(c *commands.Call) error {
		s := setOptions{form: form}
		if err := s.setDeadline(c, c.Args[2]); err != nil {
			return err
		}
		_, err := store(c, c.Args[1], c.Args[3], &s)
		c.OK()
		return err
	}
}

func mset(c *commands.Call) error {
	if len(c.Args)%2 == 0 {
		return c.Cmd.ErrArity()
	}
	storePairs(c, 0)
	c.OK()
	return nil
}

func msetNX(c *commands.Call) error {
	if len(c.Args)%2 == 0 {
		return c.Cmd.ErrArity()
	}
	for key := range commands.KeyPairs.In(c.Args) {
		if it, held := c.DB.Get(key); held && !c.DB.KeptValues().Overdue(&it) {
			c.Flag(false)
			return nil
		}
	}
	storePairs(c, table.Exclusive)
	c.Flag(true)
	return nil
}

func storePairs(c *commands.Call, flags table.Flags) {
	for i := 1; i < len(c.Args); i += 2 {
		c.DB.Put(c.Args[i], &cachestore.Item{Kind: object.String, Flags: flags, Value: c.Args[i+1]}, cachestore.SetEvent)
	}
}

func getEx(c *commands.Call) error {
	s, when, err := parseSetOptions(c.Args[2:], false)
	if err != nil {
		return err
	}
	key := c.Args[1]
	it, err := c.Lookup(key, object.String)
	switch {
	case c.MayHold(): // a miss under AUTO is only a read, and must not end the load that it waits for
		if !c.View.Current() {
			return c.Stop(commands.NeedsConfirm)
		}
	case !c.DB.Writable:
		return c.Stop(commands.NeedsLog)
	case when != nil:
		c.DB.WillWrite(key)
	}
	if err == nil && it.Kind != object.None {
		err = s.setDeadline(c, when)
	}
	if err != nil {
		return err
	}
	c.Value(key, &it)
	switch {
	case s.deadline != 0:
		expireAt(c, key, s.deadline)
	case s.persist && it.Deadline != 0:
		c.DB.SetDeadline(key, 0, cachestore.PersistEvent)
	}
	return nil
}
