package harness

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
)

// Info returns one field of INFO.
func (c *Conn) Info(field string) string {
	c.t.Helper()
	_, rest, found := strings.Cut(c.Do("INFO", "everything").Text, "\n"+field+":")
	require.True(c.t, found, "INFO has no %s", field)
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// Count returns one whole-number field of INFO.
func (c *Conn) Count(field string) int64 {
	c.t.Helper()
	n, err := strconv.ParseInt(c.Info(field), 10, 64)
	require.NoError(c.t, err)
	return n
}

// WaitInfo waits until a field of INFO has the wanted value.
func (c *Conn) WaitInfo(field string, want any) {
	c.t.Helper()
	Eventually(c.t, fmt.Sprintf("%s to be %v", field, want), func() error {
		if got := c.Info(field); got != fmt.Sprint(want) {
			return fmt.Errorf("it is %s", got)
		}
		return nil
	})
}

// Info is Conn.Info, on a connection of its own.
func (s *Server) Info(field string) string {
	s.t.Helper()
	conn := s.Dial()
	defer conn.Close()
	return conn.Info(field)
}

// Count is Conn.Count, on a connection of its own.
func (s *Server) Count(field string) int64 {
	s.t.Helper()
	conn := s.Dial()
	defer conn.Close()
	return conn.Count(field)
}

// WaitInfo is Conn.WaitInfo, on a connection of its own.
func (s *Server) WaitInfo(field string, want any) {
	s.t.Helper()
	conn := s.Dial()
	defer conn.Close()
	conn.WaitInfo(field, want)
}
