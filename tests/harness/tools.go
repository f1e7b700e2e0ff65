package harness

import (
	"os"
	"os/user"
	"path/filepath"

	"github.com/stretchr/testify/require"
)

// The folders under ToolsDir that hold a server of Redis's kind.
const (
	Redis7 = "redis7"
	Redis8 = "redis8"
	Valkey = "valkey"
)

// ToolsDir returns the folder into which tests/external.sh installs.
func ToolsDir(t T) string {
	t.Helper()
	if dir := os.Getenv("CORRAL_TOOLS"); dir != "" {
		return dir
	}
	home, err := os.UserHomeDir()
	require.NoError(t, err)
	return filepath.Join(home, ".cache", "corral-tools")
}

// Tool returns the path of a program in one of the folders under ToolsDir, and
// fails the test if it is missing.
func Tool(t T, folder, program string) string {
	t.Helper()
	path := filepath.Join(ToolsDir(t), folder, "bin", program)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v: run tests/external.sh install", err)
	}
	return path
}

// NewRedis prepares Redis7, Redis8 or Valkey without starting it. It saves
// nothing unless the flags say so.
func NewRedis(t T, folder string, flags ...string) *Server {
	t.Helper()
	addr := FreeAddr(t)
	args := []string{
		Tool(t, folder, "redis-server"), "--bind", "127.0.0.1", "--port", Port(addr),
		"--save", "", "--enable-debug-command", "local",
	}
	return &Server{Process: NewProcess(t, append(args, flags...)...), Addr: addr}
}

// StartRedis starts Redis7, Redis8 or Valkey, and waits until it is ready.
func StartRedis(t T, folder string, flags ...string) *Server {
	t.Helper()
	s := NewRedis(t, folder, flags...)
	s.Start()
	s.WaitReady()
	return s
}

// StartMemcached starts memcached. It speaks no RESP, so of the Server's
// connections only Dial's Write and Line apply.
func StartMemcached(t T, flags ...string) *Server {
	t.Helper()
	me, err := user.Current() // as root, memcached must be told whom to run as
	require.NoError(t, err)
	addr := FreeAddr(t)
	args := []string{Tool(t, "memcached", "memcached"), "-l", "127.0.0.1", "-p", Port(addr), "-u", me.Username}
	s := &Server{Process: NewProcess(t, append(args, flags...)...), Addr: addr}
	s.Start()
	return s
}
