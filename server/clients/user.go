package clients

import (
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/acl"
	"github.com/corral-cache/corral/server/access"
)

// UserName returns the name of the client's user. Only its own goroutine may call it.
func (c *Client) UserName() string {
	if c.user == nil {
		return access.Default
	}
	return c.user.Name
}

func (c *Client) isUser(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.UserName() == name
}

// LogOut makes the client the default user if that needs no password, and else nobody.
func (c *Client) LogOut() { c.become(c.gate.Users().Anonymous()) }

func (c *Client) logIn(name, password []byte) error {
	user := c.gate.LogIn(string(name), password, c)
	if user == nil {
		return commands.Error("WRONGPASS invalid username-password pair or user is disabled.")
	}
	c.become(user)
	return nil
}

// FollowUsers takes up the rights that the client's user has now, and reports whether that
// user is still there and on.
func (c *Client) FollowUsers() (stays bool) {
	users := c.gate.Users()
	if users == c.users || c.user == nil {
		return true
	}
	user := users.Enabled(c.user.Name)
	if user != nil {
		c.users = users
		c.become(user)
	}
	return user != nil
}

func (c *Client) become(user *access.User) {
	before, after := limitsOf(c.user), limitsOf(user)
	c.mu.Lock()
	c.user = user
	c.mu.Unlock()
	c.Authed = user != nil
	if before != after && (before == nil || after == nil || before.Encoded() != after.Encoded()) {
		c.host.SetRights(after)
	}
}

// limitsOf returns nil where there is nothing to check: a client that is nobody is refused sooner.
func limitsOf(user *access.User) *acl.Rights {
	if user == nil || user.Rights.Unlimited() {
		return nil
	}
	return user.Rights
}
