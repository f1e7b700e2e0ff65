package access

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/server/ration"
)

// unknownUser stands for a name that no user has, since that may be a password in the wrong place.
const unknownUser = "(unknown)"

// A Gate holds the users that are in force, and checks their logins.
type Gate struct {
	// Reload reads the ACL file again, for ACL LOAD. It is nil if there is none.
	Reload func() error
	// Refusals are for ACL LOG.
	Refusals Refusals

	log      *slog.Logger
	users    atomic.Pointer[Users]
	failures atomic.Uint64
	logged   ration.Ration // of the failures

	mu      sync.Mutex
	changed func()
}

// NewGate returns a gate that is open to all, until Set.
func NewGate(log *slog.Logger) *Gate {
	g := &Gate{log: log}
	g.Set(OneUser())
	return g
}

// Users returns those that are in force.
func (g *Gate) Users() *Users { return g.users.Load() }

// Set puts other users in force.
func (g *Gate) Set(users *Users) {
	g.users.Store(users)
	g.mu.Lock()
	changed := g.changed
	g.mu.Unlock()
	if changed != nil {
		changed()
	}
}

// OnChange has each later Set call changed.
func (g *Gate) OnChange(changed func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.changed = changed
}

// A Caller says where a login or a command came from.
type Caller interface {
	Addr() string
	// Describe returns the caller's line in CLIENT LIST, or the like.
	Describe() string
}

// LogIn returns the user who has this name and password, or else records the failure and returns nil.
func (g *Gate) LogIn(name string, password []byte, caller Caller) *User {
	user := g.Users().byName[name]
	if user == nil {
		user = &User{Name: unknownUser} // it takes as long to refuse as any other
	}
	if user.accepts(password) {
		return user
	}
	g.failures.Add(1)
	g.Refusals.Add(Refusal{Reason: "auth", Context: "toplevel", Object: "AUTH", User: user.Name}, caller)
	if unlogged, due := g.logged.Take(time.Now()); due {
		g.log.Warn("a login failed", "user", user.Name, "addr", caller.Addr(), "unlogged", unlogged)
	}
	return nil
}

// Failures counts the logins that have failed since the start.
func (g *Gate) Failures() uint64 { return g.failures.Load() }
