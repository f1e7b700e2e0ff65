package operations

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/corral-cache/corral/tests/harness"
)

type service struct {
	Entrypoint, Command, Ports, Volumes []string
	Environment                         map[string]string
	Healthcheck                         struct{ Test []string }
}

// A stack stands in for Docker. It gives each container's ports free addresses on
// loopback and each volume a folder, and changes nothing else in the file's words.
type stack struct {
	t        *testing.T
	services map[string]service
	addrs    map[string]string // by service:port
	volumes  string
}

func readStack(t *testing.T) *stack {
	text, err := os.ReadFile(filepath.Join(harness.Root(t), "docker-compose.yml"))
	require.NoError(t, err)
	var file struct{ Services map[string]yaml.Node }
	require.NoError(t, yaml.Unmarshal(text, &file))
	s := &stack{t: t, services: map[string]service{}, addrs: map[string]string{}, volumes: t.TempDir()}
	for name, node := range file.Services {
		if name != "init" && !strings.HasPrefix(name, "corral") {
			continue
		}
		var svc service
		require.NoError(t, node.Decode(&svc))
		s.services[name] = svc
		if name != "init" {
			for _, port := range []string{"6379", "8379", "16379", "26379"} {
				s.addrs[name+":"+port] = harness.FreeAddr(t)
			}
		}
	}
	return s
}

// published maps the addresses that the host can dial to the containers' ports.
func (s *stack) published() map[string]string {
	all := map[string]string{}
	for name, svc := range s.services {
		for _, mapping := range svc.Ports {
			parts := strings.Split(mapping, ":")
			require.Equal(s.t, "127.0.0.1", parts[0], "%s is published beyond loopback", mapping)
			all[parts[0]+":"+parts[1]] = s.addrs[name+":"+parts[2]]
		}
	}
	return all
}

// translate rewrites a text of one service. Loopback is the host's in what a node
// advertises, and else the container's own.
func (s *stack) translate(name, text string, advertised bool) string {
	words := maps.Clone(s.addrs)
	for port, addr := range s.addrs {
		if number, own := strings.CutPrefix(port, name+":"); own {
			if words["0.0.0.0:"+number] = addr; !advertised {
				words["127.0.0.1:"+number] = addr
			}
		}
	}
	if advertised {
		maps.Copy(words, s.published())
	}
	for _, mount := range s.services[name].Volumes {
		parts := strings.Split(mount, ":")
		words[parts[1]] = filepath.Join(s.volumes, parts[0])
		require.NoError(s.t, os.MkdirAll(words[parts[1]], 0o700))
	}
	pairs := []string{"$$", "$"}
	for from, to := range words {
		pairs = append(pairs, from, to)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// run starts a command as it would run in a service's container.
func (s *stack) run(name string, command ...string) *harness.Process {
	var args []string
	for _, word := range command {
		args = append(args, s.translate(name, word, false))
	}
	if args[0] == "corral" {
		args[0] = harness.Binary(s.t)
	}
	p := harness.NewProcess(s.t, args...)
	for variable, value := range s.services[name].Environment {
		p.Env = append(p.Env, variable+"="+s.translate(name, value, strings.HasSuffix(variable, "_ADVERTISE")))
	}
	p.Launch()
	return p
}

// initialize runs the init step, and returns the password.
func (s *stack) initialize() string {
	init := s.run("init", slices.Concat(s.services["init"].Entrypoint, s.services["init"].Command)...)
	require.Zero(s.t, init.Wait())
	password, err := os.ReadFile(passwordPath(s.t, init.Log()))
	require.NoError(s.t, err)
	require.Len(s.t, password, 48)
	require.NotContains(s.t, init.Log(), string(password))
	return string(password)
}

func passwordPath(t *testing.T, log string) string {
	_, rest, told := strings.Cut(log, "docker compose exec corral1 cat ")
	require.True(t, told, "init does not say how to read the password")
	path, _, _ := strings.Cut(rest, "\n")
	return path
}

func TestComposeFileRunsACluster(t *testing.T) {
	t.Parallel()
	s := readStack(t)
	password := s.initialize()
	require.Equal(t, password, s.initialize(), "a second up keeps the password")

	nodes := map[string]*harness.Server{}
	for _, name := range []string{"corral1", "corral2", "corral3"} {
		process := s.run(name, append([]string{"corral"}, s.services[name].Command...)...)
		nodes[name] = &harness.Server{Process: process, Addr: s.addrs[name+":6379"], Password: password}
	}
	for name, n := range nodes {
		n.Await(name+" to be healthy", func() error {
			if check := s.run(name, s.services[name].Healthcheck.Test[1:]...); check.Wait() != 0 {
				return fmt.Errorf("its check says: %s", check.Log())
			}
			return nil
		})
	}

	// What Sentinel names must be what the host can dial.
	host := s.published()
	conn := harness.Dial(t, host["127.0.0.1:26379"])
	require.ErrorContains(t, conn.Do("PING").Err(), "NOAUTH")
	conn.Expect("OK", "AUTH", password)
	harness.Eventually(t, "Sentinel to name every published address", func() error {
		ask := func(what string) string { return conn.Do("SENTINEL", what, "mymaster").String() }
		said := ask("MASTER") + ask("REPLICAS") + ask("SENTINELS")
		for _, port := range []string{"6379", "6380", "6381", "26380", "26381"} {
			if !strings.Contains(said, "ip 127.0.0.1 port "+harness.Port(host["127.0.0.1:"+port])) {
				return fmt.Errorf("port %s is not among %s", port, said)
			}
		}
		return nil
	})

	nodes["corral1"].Dial().Expect("OK", "SET", "k", "v")
	nodes["corral1"].Kill()
	nodes["corral2"].WaitReady()
	nodes["corral2"].Dial().Expect("v", "GET", "k")
}
