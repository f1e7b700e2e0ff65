package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// private keeps a handler from those who may not read the keyspace.
func (s *Site) private(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		switch {
		case s.Accepts != nil && !s.Accepts([]byte(password)):
			w.Header().Set("WWW-Authenticate", `Basic realm="Corral", charset="UTF-8"`)
			http.Error(w, "give Corral's password, with any user name", http.StatusUnauthorized)
		case s.Accepts == nil && !s.knownAs(r.Host):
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
