package link

import (
	"bufio"
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		url, outside string
		want         Address
	}{
		{"redis://host", "", Address{HostPort: "host:6379"}},
		{"redis://[::1]:7000/", "pw", Address{HostPort: "[::1]:7000", Password: "pw"}},
		{"redis://ann:p%2Fw@host", "other", Address{HostPort: "host:6379", User: "ann", Password: "p/w"}},
		{"redis://pw@host", "", Address{HostPort: "host:6379", Password: "pw"}},
		{"redis://ann@host", "pw", Address{HostPort: "host:6379", User: "ann", Password: "pw"}},
	} {
		got, err := Parse(c.url, c.outside)
		require.NoError(t, err)
		require.Equal(t, c.want, got)
	}
	for _, url := range []string{"host:6379", "http://host", "redis://", "redis://ann:12/secret@host", "redis://ann:12#secret@host", "redis://:secret%@host"} {
		_, err := Parse(url, "")
		require.Error(t, err, url)
		require.NotContains(t, err.Error(), "secret")
	}
}

func replying(replies []byte) *Conn { return &Conn{in: bufio.NewReader(bytes.NewReader(replies))} }

func TestItemsOverTheLimitAreCountedAndSkipped(t *testing.T) {
	c := replying([]byte("*2\r\n$3\r\nabc\r\n$5\r\nhello\r\n*3\r\n$0\r\n\r\n$-1\r\n$1\r\nx\r\n-OOM full\r\n*1\r\n-ERR inside\r\n"))
	require.Equal(t, Items{Len: 2, Size: 8, Longest: 5, Dropped: true, Raw: []byte{}}, c.Items(c.Array(), 10))
	require.Equal(t, []string{"", "x"}, c.Items(c.Array(), 10).Texts())
	require.Equal(t, "OOM", c.Refused().Code())
	require.NoError(t, c.Err())
	c.Skip()
	require.EqualError(t, c.Err(), "ERR inside")
}

func FuzzReplies(f *testing.F) {
	f.Add([]byte("*2\r\n$3\r\nabc\r\n$-1\r\n:5\r\n*2\r\n+OK\r\n*1\r\n$0\r\n\r\n-ERR no\r\n"))
	f.Add([]byte("*1\r\n$" + strings.Repeat("9", 19) + "\r\n"))
	f.Fuzz(func(t *testing.T, replies []byte) {
		for c := replying(replies); c.Err() == nil; c.Skip() {
			_ = c.Refused()
			if items := c.Items(c.Array(), 100); c.Err() == nil && !items.Dropped {
				require.Len(t, items.Texts(), items.Len)
				require.Len(t, strings.Join(items.Texts(), ""), items.Size)
			}
			c.Int()
		}
	})
}
