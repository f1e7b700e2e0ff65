package copier

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cmd/corral/copier/link"
)

// A server is the source or the target.
type server struct {
	role    string
	address link.Address
	*link.Conn
	feed *link.Feed // nil without --follow
	db   int        // the one that is selected

	runID    string
	isCorral bool
	// hasTraits is true of a Corral that is new enough to dump filters and traits.
	hasTraits bool
	// hasDeadlines is false before Redis 7, which only tells the time that a key has left.
	hasDeadlines bool
	clockAhead   time.Duration
	databases    map[int]database

	records []record
	scratch link.Items
}

// A database is a line of INFO keyspace.
type database struct {
	keys         int64
	hasFieldTTLs bool
}

// connect opens a new connection, and finds out what the server can do.
func (s *server) connect(follow bool) {
	s.close()
	s.Conn, s.feed, s.db = link.Dial(s.address), nil, 0
	about := s.info("server")
	s.runID = about["run_id"]
	s.isCorral = about["corral_version"] != ""
	if mode := about["redis_mode"] + about["server_mode"]; mode == "cluster" || mode == "sentinel" {
		s.Fail(fmt.Errorf("it runs in %s mode; give the address of a single server, or of the master", mode))
	}
	s.hasDeadlines = s.takes("PEXPIRETIME", stagingKey)
	s.hasTraits = s.isCorral && s.takes("TRAITS.GET", stagingKey)
	if !s.isCorral {
		s.takes("CLIENT", "NO-TOUCH", "ON") // where it can, this keeps the copy from deciding what Redis evicts
	}
	s.Send("TIME")
	s.clockAhead = time.Until(time.UnixMilli(s.readTime()))
	if follow && s.Err() == nil {
		s.feed = s.Track(s.address)
	}
	s.countKeys()
}

func (s *server) close() {
	if s.feed != nil {
		s.feed.Close()
	}
	if s.Conn != nil {
		s.Close()
	}
}

// takes reports whether the server has a command. One that it has, but that this user
// may not send, counts as missing only on Redis, where there is another way.
func (s *server) takes(command ...string) bool {
	s.Send(command...)
	refusal := s.Refused()
	switch {
	case refusal == "":
		s.Skip()
	case isPassing(refusal) || s.isCorral && refusal.Code() != "ERR":
		s.Fail(refusal)
	}
	return refusal == ""
}

func (s *server) readTime() (unixMilli int64) {
	s.Array()
	seconds, _ := strconv.ParseInt(s.Text(), 10, 64)
	micros, _ := strconv.ParseInt(s.Text(), 10, 64)
	return seconds*1000 + micros/1000
}

func (s *server) info(section string) map[string]string {
	s.Send("INFO", section)
	return fields(s.Text(), "\r\n", ":")
}

func fields(text, between, within string) map[string]string {
	all := map[string]string{}
	for field := range strings.SplitSeq(text, between) {
		name, value, _ := strings.Cut(field, within)
		all[name] = value
	}
	return all
}

// countKeys finds out which databases hold keys.
func (s *server) countKeys() {
	if s.isCorral {
		s.Post("DBSIZE") // INFO does not wait for a node to be up to date, and a read does
	}
	keyspace := s.info("keyspace")
	if s.Err() != nil {
		return
	}
	s.databases = map[int]database{}
	for name, line := range keyspace {
		var db int
		if _, err := fmt.Sscanf(name, "db%d", &db); err != nil {
			continue
		}
		counts := fields(line, ",", "=")
		keys, _ := strconv.ParseInt(counts["keys"], 10, 64)
		// Redis and Valkey each have a name for the hashes that have a field with a ttl.
		expiring := counts["subexpiry"] + counts["keys_with_volatile_items"]
		s.databases[db] = database{keys: keys, hasFieldTTLs: strings.Trim(expiring, "0") != ""}
	}
}

func (s *server) keyCount() (total int64) {
	for _, db := range s.databases {
		total += db.keys
	}
	return total
}

func (s *server) use(db int) {
	if db != s.db {
		s.Post("SELECT", strconv.Itoa(db))
		s.db = db
	}
}

// scan yields a database's keys, some at a time. The caller may use the server in between.
func (s *server) scan(db int) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		if s.isCorral && db >= cachestore.Databases {
			return
		}
		for cursor := "0"; ; {
			s.use(db)
			s.Send("SCAN", cursor, "COUNT", strconv.Itoa(maxBatch))
			s.Array()
			cursor = s.Text()
			s.Release()
			keys := s.Items(s.Array(), anySize).Texts()
			if s.Err() != nil || !yield(keys) || cursor == "0" {
				return
			}
		}
	}
}

// holdsAll reports whether all of the keys exist.
func (s *server) holdsAll(db int, keys []string) bool {
	s.use(db)
	s.Send(append([]string{"EXISTS"}, keys...)...)
	return s.Int() == int64(len(keys))
}

// failure returns the connection's error, with the server's name and any cure.
func (s *server) failure() error {
	err := s.Err()
	if err == nil {
		return nil
	}
	var refusal link.Refusal
	errors.As(err, &refusal)
	cure := ""
	switch {
	case refusal.Code() == "NOAUTH":
		cure = fmt.Sprintf("; put the password in CORRAL_%s_PASSWORD", strings.ToUpper(s.role))
	case refusal.Code() == "NOPERM":
		cure = fmt.Sprintf("; its user needs every key, also the copier's own %s, and the commands that docs/moving.md lists", stagingKey)
	case s.runID == "" && s.address.TLS == nil && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)):
		cure = "; if it speaks TLS, give rediss://"
	}
	return fmt.Errorf("the %s, %s: %w%s", s.role, s.address, err, cure)
}

// isPassing reports whether an error may be gone on a new connection, a little later.
func isPassing(err error) bool {
	var refusal link.Refusal
	if errors.As(err, &refusal) {
		return slices.Contains([]string{"LOADING", "CLUSTERDOWN", "UNCERTAIN", "TRYAGAIN", "MASTERDOWN", "BUSY"}, refusal.Code())
	}
	var network net.Error
	return errors.As(err, &network) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
