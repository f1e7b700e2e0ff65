// Package web is the HTTP port: health checks, metrics and the live page. Nothing
// on it changes anything.
package web

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	maxConns    = 256
	maxHeader   = 16 << 10
	readTime    = 5 * time.Second
	writeTime   = 30 * time.Second
	maxIdleTime = 90 * time.Second // above the usual intervals between scrapes
)

// A Site is what the port serves, and to whom.
type Site struct {
	// Ready says why the node should get no traffic, or returns nil.
	Ready func() error
	// Admit judges a request for what a command of the client port would show.
	Admit func(r *http.Request, command string) Verdict
	// Names are the host names under which the node is known.
	Names []string
	// Live returns the live page's data, for JSON.
	Live    func() any
	Metrics http.Handler
	TLS     *tls.Config
	Log     *slog.Logger
}

// Serve answers the listener's clients, until the function that it returns is called.
func (s *Site) Serve(ln net.Listener) (stop func()) {
	var open atomic.Int64
	srv := &http.Server{
		Handler: s.handler(), MaxHeaderBytes: maxHeader,
		ReadTimeout: readTime, WriteTimeout: writeTime, IdleTimeout: maxIdleTime,
		ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug), // a client's faults, such as a failed handshake
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				open.Add(-1)
			} else if state == http.StateNew && open.Add(1) > maxConns {
				_ = conn.Close()
			}
		},
	}
	if s.TLS != nil {
		ln = tls.NewListener(ln, s.TLS)
	}
	go srv.Serve(ln) //nolint:errcheck // it outlasts every error but that of its closing
	return func() { _ = srv.Close() }
}

func (s *Site) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", s.ready)
	mux.Handle("GET /metrics", s.private("info", s.Metrics))
	mux.Handle("GET /live.json", s.private("diagnose", s.liveData()))
	mux.Handle("GET /", s.private("diagnose", pageFiles()))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

// policy lets a page load only from this port, and never turn text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func (s *Site) ready(w http.ResponseWriter, _ *http.Request) {
	if err := s.Ready(); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
