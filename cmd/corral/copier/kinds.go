package copier

import (
	"math"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/corral-cache/corral/cmd/corral/copier/link"
)

// A kind is a type of value, with the commands that read, write and measure it.
type kind struct {
	read, add, length string
	width             int  // the strings of one element
	byCursor          bool // and not by position
}

var (
	stringKind = &kind{read: "GETRANGE", add: "APPEND", length: "STRLEN", width: 1}
	listKind   = &kind{read: "LRANGE", add: "RPUSH", length: "LLEN", width: 1}
	sortedKind = &kind{read: "ZRANGE", add: "ZADD", length: "ZCARD", width: 2}
	setKind    = &kind{read: "SSCAN", add: "SADD", length: "SCARD", width: 1, byCursor: true}
	hashKind   = &kind{read: "HSCAN", add: "HSET", length: "HLEN", width: 2, byCursor: true}
	filterKind = &kind{read: "BF.SCANDUMP", add: "BF.LOADCHUNK", width: 1}

	// kinds has them by what TYPE answers. RedisBloom's filters have the name of Corral's.
	kinds = map[string]*kind{"string": stringKind, "list": listKind, "zset": sortedKind, "set": setKind, "hash": hashKind, "MBbloom--": filterKind}
)

// A page is a part of a value: count of its elements, or of a string's bytes, from a place.
type page struct {
	from  uint64
	count int

	// Reading fills in the rest.
	items link.Items
	next  uint64
	last  bool
}

// ask sends the command that reads a page.
func (k *kind) ask(c *link.Conn, key string, p page) {
	from := strconv.FormatUint(p.from, 10)
	switch {
	case k == filterKind:
		c.Send(k.read, key, from)
	case k.byCursor:
		c.Send(k.read, key, from, "COUNT", strconv.Itoa(p.count))
	case k == sortedKind:
		c.Send(k.read, key, from, p.to(), "WITHSCORES")
	default:
		c.Send(k.read, key, from, p.to())
	}
}

func (p page) to() string { return strconv.FormatUint(p.from+uint64(p.count)-1, 10) }

// receive reads the reply to ask, and keeps at most limit bytes. It reports false if the
// key has meanwhile become something else.
func (k *kind) receive(c *link.Conn, p *page, limit int) bool {
	if hasChangedType(c) {
		return false
	}
	switch {
	case k == filterKind:
		c.Array()
		p.next = uint64(c.Int())
		p.items = c.Items(1, limit)
		p.last = p.next == 0
	case k.byCursor:
		c.Array()
		p.next, _ = strconv.ParseUint(c.Text(), 10, 64)
		p.items = c.Items(c.Array(), limit)
		p.last = p.next == 0
	default:
		n := 1
		if k != stringKind {
			n = c.Array()
		}
		p.items = c.Items(n, limit)
		p.next = p.from + uint64(p.count)
		p.last = k.elements(p.items) < p.count
	}
	return c.Err() == nil
}

// hasChangedType reads the next reply if it is an error. Only one of another cause sticks.
func hasChangedType(c *link.Conn) bool {
	refusal := c.Refused()
	if refusal != "" && refusal.Code() != "WRONGTYPE" && refusal != "ERR not found" {
		c.Fail(refusal)
	}
	return refusal != ""
}

// elements counts items as the kind's length command does.
func (k *kind) elements(items link.Items) int {
	if k == stringKind {
		return items.Size
	}
	return items.Len / k.width
}

// digest adds items to the digest of those before them. The order counts only where it is
// a part of the value, and a score counts as a number, since servers print it differently.
func (k *kind) digest(sum uint64, items link.Items) uint64 {
	switch k {
	case setKind:
		for member := range items.All() {
			sum += xxh3.Hash(member)
		}
	case hashKind:
		for field, value := range items.Pairs() {
			sum += xxh3.HashSeed(value, xxh3.Hash(field))
		}
	case sortedKind:
		for member, text := range items.Pairs() {
			score, _ := strconv.ParseFloat(string(text), 64)
			if score == 0 {
				score = 0 // -0 is stored as 0 by some
			}
			sum += xxh3.HashSeed(member, math.Float64bits(score))
		}
	default:
		for item := range items.All() {
			sum = xxh3.HashSeed(item, sum)
		}
	}
	return sum
}
