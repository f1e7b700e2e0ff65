package link

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"strings"
)

// An Address is a server, and how to log in to it.
type Address struct {
	HostPort       string
	User, Password string
	TLS            *tls.Config // nil for none
}

// String leaves the user and the password out.
func (a Address) String() string { return a.HostPort }

// Parse reads a redis:// or rediss:// URL. The password is for one that has none.
// No error quotes the URL, since any part of a malformed one may be a password.
func Parse(text, password string) (Address, error) {
	const form = "give redis://[USER:PASSWORD@]HOST[:PORT], or rediss:// for TLS, and write / ? # % in a password as %2F %3F %23 %25"
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "redis" && u.Scheme != "rediss" || strings.ContainsAny(text, "?#") {
		return Address{}, errors.New(form)
	}
	if u.Path != "" && u.Path != "/" {
		return Address{}, errors.New("every database is copied, so name none: " + form)
	}
	a := Address{HostPort: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "6379")), User: u.User.Username()}
	if u.Scheme == "rediss" {
		a.TLS = new(tls.Config)
	}
	inURL, paired := u.User.Password()
	a.Password = cmp.Or(inURL, password)
	if !paired && password == "" {
		// As for redis-cli, one word before the @ is the password.
		a.User, a.Password = "", a.User
	}
	return a, nil
}
