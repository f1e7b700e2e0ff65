package reload

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// follow returns a source of one file, and the texts that have been applied.
func follow(t *testing.T, path string) (*Source, *[]string) {
	applied, w := new([]string), Watcher{Log: slog.New(slog.DiscardHandler)}
	s, err := w.Add("file", []string{path}, func(texts []string) error {
		*applied = append(*applied, texts[0])
		return nil
	})
	require.NoError(t, err)
	return s, applied
}

func TestAFileIsNotTakenWhileItIsBeingWritten(t *testing.T) {
	path, now := filepath.Join(t.TempDir(), "file"), time.Now()
	require.NoError(t, os.WriteFile(path, []byte("old\n"), 0o600))
	s, applied := follow(t, path)
	for _, step := range []struct {
		text  string
		stays time.Duration
	}{
		{"old\n", time.Minute}, {"", 3 * time.Second}, {"one\n", settleTime}, {"one\n+@all", cutSettleTime},
		{"one\n+@all -flushall\n", time.Minute}, {"no newline", time.Minute},
	} {
		require.NoError(t, os.WriteFile(path, []byte(step.text), 0o600))
		for end := now.Add(step.stays); now.Before(end); now = now.Add(lookEvery) {
			s.look(now)
		}
	}
	require.Equal(t, []string{"old\n", "one\n+@all -flushall\n", "no newline"}, *applied)
}

func TestWhatCameTooEarlyIsTriedAgainAtItsTime(t *testing.T) {
	path, now := filepath.Join(t.TempDir(), "file"), time.Now()
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	s, _ := follow(t, path)
	due := now.Add(time.Minute)
	var tries []time.Time
	s.apply = func([]string) error {
		tries = append(tries, now)
		if now.Before(due) {
			return fmt.Errorf("wrapped: %w", TooEarly{due})
		}
		return nil
	}
	require.NoError(t, os.WriteFile(path, []byte("new"), 0o600))
	for end := due.Add(time.Minute); now.Before(end); now = now.Add(lookEvery) {
		s.look(now)
	}
	require.Len(t, tries, 2)
	require.Equal(t, due, tries[1])
	require.Equal(t, []string{"new"}, s.inForce)
}

func TestAPipeIsReadOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	go func() { _ = os.WriteFile(path, []byte("secret"), 0o600) }()
	s, applied := follow(t, path)
	require.NoError(t, s.Reload()) // a second open would wait for ever
	require.Equal(t, []string{"secret", "secret"}, *applied)
}

func TestMarksAreDroppedAndTheSizeIsBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for _, saved := range []string{"\xef\xbb\xbfab", "\xff\xfea\x00b\x00", "\xfe\xff\x00a\x00b"} {
		require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
		text, err := ReadText(path)
		require.NoError(t, err)
		require.Equal(t, "ab", text)
	}
	require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("x", maxFile+1)), 0o600))
	_, err := ReadText(path)
	require.ErrorContains(t, err, "over the limit")
}
