package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// A Verdict says whether a request may be answered.
type Verdict uint8

// The verdicts.
const (
	Unknown   Verdict = iota // it has no good password
	Forbidden                // its user lacks the right
	Open                     // it needs no password
	Allowed
)

// private keeps a handler from those who may not send a command.
func (s *Site) private(command string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch verdict := s.Admit(r, command); {
		case verdict == Unknown:
			if r.Header.Get("X-Requested-With") == "" { // the page's own polls must not make the browser ask
				w.Header().Set("WWW-Authenticate", `Basic realm="Corral", charset="UTF-8"`)
			}
			http.Error(w, "give a user's name and password, or Corral's password with any other name", http.StatusUnauthorized)
		case verdict == Forbidden:
			http.Error(w, "this needs a user who may send "+strings.ToUpper(command), http.StatusForbidden)
		case verdict == Open && !s.knownAs(r.Host):
			http.Error(w, "without a password, this port answers only to its IP address, to a name without dots, "+
				"and to the names in --http and --advertise", http.StatusMisdirectedRequest)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// knownAs stops DNS rebinding, in which a web site points its own name at this
// port and then reads it as part of itself. A site can own neither an IP address
// nor a name without a dot.
func (s *Site) knownAs(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	_, err := netip.ParseAddr(host)
	return err == nil || !strings.Contains(host, ".") ||
		slices.ContainsFunc(s.Names, func(name string) bool { return strings.EqualFold(name, host) })
}
