package admin

import (
	"net/http"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/access"
	"github.com/corral-cache/corral/server/web"
)

// httpCaller is the address of a client of the HTTP port.
type httpCaller string

func (c httpCaller) Addr() string { return string(c) }

func (c httpCaller) Describe() string { return "addr=" + string(c) }

// admit lets a request see what a command shows, if its user may send that command.
func (n *Node) admit(r *http.Request, command string) web.Verdict {
	users, caller := n.Gate.Users(), httpCaller(r.RemoteAddr)
	user := users.Anonymous()
	if name, password, given := r.BasicAuth(); given {
		if !users.Has(name) {
			name = access.Default // HTTP has no way to give a password alone
		}
		user = n.Gate.LogIn(name, []byte(password), caller)
	}
	if user == nil {
		return web.Unknown
	}
	denial, _ := user.Rights.Check(n.Table.Find(command), nil)
	switch {
	case denial == nil && user.IsOpen():
		return web.Open
	case denial == nil:
		return web.Allowed
	case user.IsOpen():
		return web.Unknown // so that a browser asks for another user
	}
	n.logDenial(denial, caller)
	return web.Forbidden
}

func (n *Node) logDenial(d *commands.Denial, caller httpCaller) {
	n.Gate.Refusals.Add(access.Refusal{Reason: d.Unmet.Of.Reason(), Context: "http", Object: d.Object(), User: d.User}, caller)
}
