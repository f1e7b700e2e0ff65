package harness

import (
	"crypto/tls"
	"net"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

// probeTimeout bounds one question to a server that may be down.
const probeTimeout = 3 * time.Second

// A Server is a process that listens on Addr: Corral, or one of its peers.
type Server struct {
	*Process
	Addr     string
	Password string
	TLS      *tls.Config // its clients', if it speaks TLS

	frozen bool
}

// Start launches the server, and waits until it accepts connections.
func (s *Server) Start() {
	s.t.Helper()
	s.frozen = false
	s.Launch()
	s.Await(s.Addr+" to listen", func() error {
		conn, err := net.DialTimeout("tcp", s.Addr, probeTimeout)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// WaitReady waits until the server answers reads, which for a node takes a
// leader.
func (s *Server) WaitReady() {
	s.t.Helper()
	s.Await(s.Addr+" to be ready", func() error {
		_, err := s.Ask("DBSIZE")
		return err
	})
}

// Restart kills the server if it runs, starts it, and waits until it is ready.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	s.Start()
	s.WaitReady()
}

// Freeze stops the server in its tracks, with its sockets open.
func (s *Server) Freeze() {
	s.Signal(syscall.SIGSTOP)
	s.Await("every thread to stop", func() error { return stopped(s.PID()) })
	s.frozen = true
}

// Thaw lets a frozen server go on.
func (s *Server) Thaw() {
	s.Signal(syscall.SIGCONT)
	s.frozen = false
}

// Up reports whether the server is running and not frozen.
func (s *Server) Up() bool { return s.Running() && !s.frozen }

// Dial returns a raw connection that has given the password, if there is one.
func (s *Server) Dial() *Conn {
	s.t.Helper()
	conn := Dial(s.t, s.Addr)
	require.NoError(s.t, s.greet(conn))
	return conn
}

// DialMany is the package's DialMany, for connections like Dial's.
func (s *Server) DialMany(t T, n int) []*Conn {
	t.Helper()
	conns := DialMany(t, n, s.Addr)
	for _, conn := range conns {
		require.NoError(t, s.greet(conn))
	}
	return conns
}

func (s *Server) greet(conn *Conn) error {
	err := conn.secure(s.TLS)
	if err == nil && s.Password != "" {
		_, err = conn.Call("AUTH", s.Password)
	}
	return err
}

// Client returns a go-redis client. It never resends, which would hide faults.
func (s *Server) Client() *redis.Client {
	client := redis.NewClient(&redis.Options{
		Addr: s.Addr, Password: s.Password, TLSConfig: s.TLS, MaxRetries: -1,
		DialTimeout: Patience, ReadTimeout: Patience, PoolTimeout: Patience,
	})
	s.t.Cleanup(func() { client.Close() })
	return client
}

// Connect is Dial for a server that may be down: it soon gives up, and so does
// the connection. The caller closes it.
func (s *Server) Connect() (*Conn, error) { return s.ConnectWithin(probeTimeout) }

// ConnectWithin is Connect with another timeout.
func (s *Server) ConnectWithin(timeout time.Duration) (*Conn, error) {
	conn, err := dial(s.t, s.Addr, timeout)
	if err != nil {
		return nil, err
	}
	if err := s.greet(conn); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Ask sends one command on a connection of its own, and soon gives up. An error
// reply is an error. It suits polling a server that may be down.
func (s *Server) Ask(args ...any) (Reply, error) { return s.askWithin(probeTimeout, args) }

// Call is Ask for a question that is put only once, so it waits for Patience.
func (s *Server) Call(args ...any) (Reply, error) { return s.askWithin(Patience, args) }

func (s *Server) askWithin(timeout time.Duration, args []any) (Reply, error) {
	conn, err := s.ConnectWithin(timeout)
	if err != nil {
		return Reply{}, err
	}
	defer conn.Close()
	return conn.Call(args...)
}
