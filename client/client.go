// Package client reads through Corral in one call. [Client.Fetch] returns a
// key's value, and asks the origin only when it is this caller's turn among
// all the processes that share the server.
//
// Values are strings, which may hold any bytes. A string cannot be changed, so
// one value is handed to any number of callers without a copy. [JSON] and
// [WithCodec] give each caller a decoded value of its own.
package client

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/corral-cache/corral/client/internal/local"
)

var (
	// ErrNotFound says that the origin has no such row. A load returns it, bare
	// or wrapped, and Fetch returns it until the absent marker ends.
	ErrNotFound = errors.New("corral: not found")
	// ErrOriginDown says that the origin was not asked, because it failed a
	// moment ago. The error's text names that failure's type where it is known.
	ErrOriginDown = errors.New("corral: the origin is down")
	// ErrCycle says that a loader has fetched a key that it is loading, or one
	// whose loader is waiting for it.
	ErrCycle = errors.New("corral: a value depends on itself")
	// ErrClosed says that the Client was closed.
	ErrClosed = errors.New("corral: the client is closed")
)

// Options tune a Client. The zero value of each field selects its default.
type Options struct {
	// KeyPrefix goes in front of every key, tag, filter and prefix.
	KeyPrefix string
	// IsOrdinary tells a load's errors that are no fault of the origin, such as a failed
	// validation. They cause no back-off and open no breaker. Default: [sql.ErrNoRows].
	IsOrdinary func(error) bool
	// LocalBytes turns the local cache on, and bounds its size. Default: off.
	LocalBytes int64
	// LoadTimeout bounds every load. Default: 30 s.
	LoadTimeout time.Duration
	// LockTime is how long a key waits for a process that died while loading
	// it. A living process keeps extending its lock. Default: 5 s.
	LockTime time.Duration
	// ReplyTimeout is how long Corral may stay silent before it counts as
	// unreachable. Default: 3 s, which outlasts the 2 s for which a node holds
	// commands during an election.
	ReplyTimeout time.Duration
	// MaxRefreshes bounds the loads that run in the background. Default: 16.
	MaxRefreshes int
	// MaxFallbacks bounds the loads that run while Corral is unreachable.
	// Default: 8.
	MaxFallbacks int
	// Logger hears of trouble that no caller does. Default: [slog.Default].
	Logger *slog.Logger
}

func (o Options) withDefaults() (Options, error) {
	if o.LocalBytes < 0 || o.MaxRefreshes < 0 || o.MaxFallbacks < 0 {
		return o, errors.New("corral: LocalBytes, MaxRefreshes and MaxFallbacks must not be negative")
	}
	o.LoadTimeout = cmp.Or(o.LoadTimeout, 30*time.Second)
	o.LockTime = cmp.Or(o.LockTime, 5*time.Second)
	o.ReplyTimeout = cmp.Or(o.ReplyTimeout, 3*time.Second)
	o.MaxRefreshes = cmp.Or(o.MaxRefreshes, 16)
	o.MaxFallbacks = cmp.Or(o.MaxFallbacks, 8)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	if o.IsOrdinary == nil {
		o.IsOrdinary = func(err error) bool { return errors.Is(err, sql.ErrNoRows) }
	}
	return o, errors.Join(
		checkDuration("LoadTimeout", o.LoadTimeout, time.Millisecond, maxDuration),
		checkDuration("LockTime", o.LockTime, time.Millisecond, time.Hour),
		checkDuration("ReplyTimeout", o.ReplyTimeout, time.Millisecond, maxDuration),
	)
}

// maxDuration is the longest duration that the server takes.
const maxDuration = 10 * 365 * 24 * time.Hour

func checkDuration(name string, d, least, most time.Duration) error {
	if d < least || d > most {
		return fmt.Errorf("corral: %s is %v; it must be from %v to %v", name, d, least, most)
	}
	return nil
}

// A Client reads through one Corral server or cluster. It is safe for
// concurrent use, and a process needs only one.
type Client struct {
	opts      Options
	prefix    keyPrefix
	server    *server
	fallback  *fallback
	local     *local.Cache // nil when off
	flights   flights
	waits     *waitGraph
	refreshes slots

	life    context.Context // ends at Close
	end     context.CancelCauseFunc
	closing sync.RWMutex // orders spawn's Add before Close's Wait
	work    sync.WaitGroup
}

// New returns a Client that sends its commands through rdb, which comes from
// [redis.NewClient] or [redis.NewFailoverClient]. It fails only on bad
// options: the server need not be up yet.
func New(rdb *redis.Client, opts Options) (*Client, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	c := &Client{
		opts:      opts,
		prefix:    keyPrefix(opts.KeyPrefix),
		server:    newServer(rdb, opts),
		fallback:  newFallback(opts.MaxFallbacks),
		flights:   flights{byKey: make(map[flightKey]*flight)},
		waits:     newWaitGraph(),
		refreshes: make(slots, opts.MaxRefreshes),
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	if opts.LocalBytes > 0 {
		c.local = local.New(opts.LocalBytes, opts.Logger)
		c.spawn(func() { c.local.Run(c.life, sideOptions(rdb, opts.ReplyTimeout)) })
	}
	return c, nil
}

// Close cancels the running loads, gives their locks back, and fails waiting
// callers with [ErrClosed]. It leaves the go-redis client open.
func (c *Client) Close() error {
	c.closing.Lock()
	c.end(ErrClosed)
	c.closing.Unlock()
	c.server.close()
	c.work.Wait()
	return nil
}

// spawn runs f as work that Close waits for, unless the Client is closed.
func (c *Client) spawn(f func()) bool {
	c.closing.RLock()
	defer c.closing.RUnlock()
	if c.life.Err() != nil {
		return false
	}
	c.work.Go(f)
	return true
}

// sideOptions describe connections that reach the same server as rdb's, as the
// same user, but outside its pool. A failover client's Dialer finds the leader.
func sideOptions(rdb *redis.Client, timeout time.Duration) redis.Options {
	o := rdb.Options()
	return redis.Options{
		Network:                      o.Network,
		Addr:                         o.Addr,
		Dialer:                       o.Dialer,
		OnConnect:                    o.OnConnect,
		ClientName:                   o.ClientName,
		DB:                           o.DB,
		Username:                     o.Username,
		Password:                     o.Password,
		CredentialsProvider:          o.CredentialsProvider,
		CredentialsProviderContext:   o.CredentialsProviderContext,
		StreamingCredentialsProvider: o.StreamingCredentialsProvider,
		Protocol:                     3,
		DialTimeout:                  timeout,
		ReadTimeout:                  timeout,
		DialerRetries:                1,
		MaxRetries:                   -1,
		PipelinePoolSize:             -1,
		DisableIdentity:              true,
		MaintNotificationsConfig:     &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
}

// slots is a counting semaphore.
type slots chan struct{}

func (s slots) tryTake() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s slots) release() { <-s }
