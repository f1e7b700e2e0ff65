package redisconf

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func write(t *testing.T, path, text string) string {
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func load(t *testing.T, text string) (*Config, error) {
	return Load(write(t, filepath.Join(t.TempDir(), "redis.conf"), text))
}

const usual = `# It's a comment
bind 10.0.0.1 -::1
port 7000
requirepass "p w#\x41"
maxmemory 1gb
maxmemory 2gb
dir /srv/redis
save 3600 1
notify-keyspace-events Ex
daemonize yes
hz 10
cluster-enabled no
user app on >pw ~* +@all
`

func TestAFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(usual)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"as it is": usual, "UTF-16": utf16, "a byte-order mark": "\ufeff" + usual, "no last newline": strings.TrimSpace(usual),
		"CRLF": strings.ReplaceAll(usual, "\n", "\r\n"), "CR": strings.ReplaceAll(usual, "\n", "\r"),
		"padded": strings.ReplaceAll(usual, "\n", " \t\n\u00a0 "), "tabs and capitals": strings.Replace(usual, "port ", "PORT\t", 1),
	} {
		config, err := load(t, text)
		require.NoError(t, err, name)
		require.Equal(t, &Config{
			Flags:    map[string]string{"bind": "10.0.0.1 -::1", "port": "7000", "password": "p w#A", "maxmemory": "2gb", "dir": "/srv/redis/corral-data"},
			Settings: map[string]string{"notify-keyspace-events": "Ex"},
			Users:    strings.Repeat("\n", 12) + "user app on >pw ~* +@all\n",
			Ignored:  []string{"cluster-enabled", "hz"},
			Warnings: []string{"daemonize is ignored: Corral stays in the foreground"},
		}, config, name)
	}
}

const certificate = "\ntls-cert-file c\ntls-key-file k\n"

func TestDirectivesThatDependOnOthers(t *testing.T) {
	for text, want := range map[string]map[string]string{
		`save ""`:                           {"memory": "true"},
		"save ''\nappendonly yes":           {},
		"save ''\nsave 60 1":                {},
		"protected-mode no":                 {"no-password": "true"},
		"requirepass a\nrequirepass ''":     {},
		"requirepass a\nuser default on >b": {},
		"tls-port 0" + certificate:          {},
		"port 0\ntls-port 6380\ntls-auth-clients no" + certificate: {"port": "6380", "tls-cert": "c", "tls-key": "k"},
	} {
		config, err := load(t, text)
		require.NoError(t, err, text)
		require.Equal(t, want, config.Flags, text)
	}
}

func TestWhatIsUnsafeOrUnclearIsRefusedWithoutItsValue(t *testing.T) {
	for text, want := range map[string]string{
		"hz 1\nrename-command FLUSHALL hunter":        "line 2: rename-command cannot be ignored",
		`rename-command FLUSHALL ""`:                  "cannot be ignored",
		"replicaof 10.0.0.1 6379":                     "corral copy",
		"cluster-enabled yes":                         "Redis Cluster",
		"min-replicas-to-write 1":                     "majority",
		"requirepas hunter":                           "requirepas is not a directive",
		"requirepass=hunter":                          "it is not a directive, a space and a value",
		"requirepass\nhunter":                         "takes one value",
		"requirepass hunter # ours":                   "a comment on a line of its own",
		"bind 127.0.0.1 # ours":                       "a comment goes on a line of its own",
		`requirepass "hunter`:                         "a quote is not closed",
		"requirepass hunter\u00a0":                    "U+00A0",
		"p\x00o\x00r\x00t\x00":                        "save the file as UTF-8",
		"port 0":                                      "always has a TCP port",
		"tls-port 6380" + certificate:                 "tls-auth-clients no",
		"port 1\ntls-port 2" + certificate:            "one client port",
		"requirepass hunter\nuser default on nopass":  "would undo requirepass",
		`user app ">hunter two"`:                      "no spaces",
		"include /there/is/no/such/file/for/the/test": "no such file",
	} {
		_, err := load(t, text)
		require.ErrorContains(t, err, want, text)
		require.NotContains(t, err.Error(), "hunter", text)
	}
}

func TestIncludesAndRedissOwnData(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "a.part", "port 2\nmaxclients 5")
	write(t, "b.part", "port 3")
	write(t, "dump.rdb", "")
	config, err := load(t, "bind ::1\nport 1\ninclude *.part\ninclude *.none\nmaxclients 6")
	require.NoError(t, err)
	require.Equal(t, map[string]string{"bind": "::1", "port": "3", "max-clients": "6"}, config.Flags)
	require.Equal(t, []string{"dump.rdb is not loaded; bring Redis's data in with corral copy"}, config.Warnings)
	_, err = Load(write(t, "loop", "include loop"))
	require.ErrorContains(t, err, "does one include itself")
}

func TestRelativePathsStartAtDir(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.MkdirAll("a/b", 0o700))
	write(t, "part", "aclfile users.acl")
	write(t, "a/part", "unixsocket ../sock")
	config, err := load(t, "include part\ndir a\ninclude part\ndir b\ntls-port 1\ntls-auth-clients no\ntls-cert-file c\ntls-key-file /etc/k")
	require.NoError(t, err)
	require.Equal(t, map[string]string{
		"dir": "a/b/corral-data", "aclfile": "a/b/users.acl", "unixsocket": "a/sock", "port": "1", "tls-cert": "a/b/c", "tls-key": "/etc/k",
	}, config.Flags)
}

// Whatever a file starts with, a dangerous line after it must not get through.
func FuzzParse(f *testing.F) {
	f.Add(usual)
	f.Add("tls-port 1\ruser default nopass\r\nsave ''\n\ufeffrequirepass 'a\\'b'" + certificate)
	f.Fuzz(func(t *testing.T, text string) {
		directives, err := parse("f", text)
		if err != nil {
			return
		}
		_, _ = translate(directives)
		directives, err = parse("f", text+"\nrename-command FLUSHALL x")
		require.NoError(t, err)
		_, err = translate(directives)
		require.Error(t, err)
	})
}
