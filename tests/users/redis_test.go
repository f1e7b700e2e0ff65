//go:build external

package users

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands/acl"
	"github.com/corral-cache/corral/tests/harness"
)

func texts(reply harness.Reply) (all []string) {
	for _, item := range reply.Items {
		all = append(all, item.Text)
	}
	slices.Sort(all)
	return all
}

// denialIn returns a reply that is a denial, and "" for any other.
func denialIn(reply harness.Reply) string {
	if reply.Err() == nil || !strings.Contains(reply.Text, "permissions") {
		return ""
	}
	return reply.Text
}

func TestRightsAreThoseOfRedis(t *testing.T) {
	t.Parallel()
	node, _ := startWith(t, tableUsers()...)
	redis := harness.StartRedis(t, harness.Redis7, "--hz", "500") // so that its pops time out soon
	ours, theirs := node.Dial(), redis.Dial()
	inRedis := texts(theirs.Do("COMMAND", "LIST"))
	shared := slices.DeleteFunc(samples(), func(s sample) bool { return !slices.Contains(inRedis, s.cmd.Name) || s.cmd.Name == "cluster" })
	require.Greater(t, len(shared), 200)
	for line := range strings.Lines(aclText(append(tableUsers(), "keyless +@all &*")...)) {
		theirs.Do(append([]any{"ACL", "SETUSER"}, anys(strings.Fields(line)[1:])...)...) // it refuses those that name Corral's commands
	}

	compared := 0
	compare := func(user string, call []any) {
		a, b := logIn(t, node.Addr, user), logIn(t, redis.Addr, user)
		defer a.Close()
		defer b.Close()
		assert.Equal(t, denialIn(b.Do(call...)), denialIn(a.Do(call...)), "%s: %v", user, call)
		compared++
	}
	for _, s := range shared {
		assert.Equal(t, texts(theirs.Do("COMMAND", "INFO", s.cmd.Name).Items[0].Items[6]),
			texts(ours.Do("COMMAND", "INFO", s.cmd.Name).Items[0].Items[6]), "the categories of %s", s.cmd.Name)
		calls := map[string][][]any{"no-" + s.cmd.Name: {anys(s.words)}}
		for _, place := range s.names {
			calls["owner"] = append(calls["owner"], s.naming(place, "other:"), s.naming(place, "read:"), s.naming(place, "write:"))
		}
		for user, all := range calls {
			for _, call := range all {
				compare(user, call)
				if scriptable(s.cmd) {
					compare(user, inScript(call))
				}
			}
		}
	}
	for _, line := range []string{
		"SET write:k v GET", "SET write:k get", "BITFIELD read:k GET u8 0", "BITFIELD read:k SET u8 0 1", "BITFIELD write:k INCRBY u8 0 1",
		"SORT own:k STORE other:k", "SORT read:k STORE write:k", "SORT own:k STORE own:d STORE other:k", "SORT own:k BY nosort",
		"MSET own:a other:b", "MSET own:a 1 other:b 2", "PSUBSCRIBE own:p*", "SUBSCRIBE own:a other:b", "UNSUBSCRIBE other:b",
	} {
		compare("owner", anys(harness.Words(t, line)))
	}
	t.Logf("%d calls of %d commands", compared, len(shared))
	assert.Equal(t, strings.Fields("flushall flushdb monitor randomkey slowlog|get swapdb"), stricter(t, theirs, shared))
}

// stricter names the commands that Redis allows to a user without keys, and Corral does not.
func stricter(t *testing.T, redis *harness.Conn, shared []sample) (names []string) {
	rights, err := acl.Decode("keyless +@all &*")
	require.NoError(t, err)
	for _, s := range shared {
		denial, _ := rights.Check(s.cmd, s.args())
		if denial != nil && redis.Do(append([]any{"ACL", "DRYRUN", "keyless"}, anys(s.words)...)...).Text == "OK" {
			names = append(names, s.cmd.Name)
		}
	}
	slices.Sort(names)
	return names
}

func TestScriptsErrorsAreCountedAsInRedis(t *testing.T) {
	t.Parallel()
	var counts []string
	for _, server := range []*harness.Server{harness.StartRedis(t, harness.Redis7), harness.StartNode(t, harness.Options{Memory: true}).Server} {
		counts = append(counts, errorsOfScripts(server.Dial()))
	}
	require.Equal(t, counts[0], counts[1])
}

func TestClientListHasTheFieldsOfRedis(t *testing.T) {
	t.Parallel()
	fields := func(server *harness.Server) (names []string) {
		for field := range strings.FieldsSeq(server.Dial().Do("CLIENT", "INFO").Text) {
			name, _, _ := strings.Cut(field, "=")
			names = append(names, name)
		}
		return slices.DeleteFunc(names, func(name string) bool { return name == "watch" }) // it came with 7.4
	}
	require.Equal(t, fields(harness.StartRedis(t, harness.Redis7)), fields(harness.StartNode(t, harness.Options{Memory: true}).Server))
}

func TestPredisFindsTheLeaderWithoutAPassword(t *testing.T) {
	t.Parallel()
	const program = `require 'Predis/Autoloader.php'; Predis\Autoloader::register();
		$options = ['replication' => 'sentinel', 'service' => 'mymaster', 'parameters' => ['password' => $argv[2]]];
		$client = new Predis\Client(["tcp://$argv[1]"], $options);
		$client->incr('runs');
		echo $client->get('runs');`
	options := harness.Options{Memory: true, Password: password}
	_, _, err := harness.Shell{}.Try("php", "-r", program, harness.StartNode(t, options).SentinelAddr, password)
	require.Error(t, err, "Predis 1.1 sends no password to a Sentinel")

	options.Flags = []string{"--sentinel-no-password"}
	require.Equal(t, "1", harness.Run(t, "php", "-r", program, harness.StartNode(t, options).SentinelAddr, password))
}
