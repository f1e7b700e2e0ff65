package operations

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/corral-cache/corral/tests/harness"
)

const manifests = "docs/examples/kubernetes.yaml"

type probe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

type container struct {
	Command, Args []string
	Env           []struct{ Name, Value string }
	Ports         []struct {
		Name string
		Port string `yaml:"containerPort"`
	}
	Readiness probe `yaml:"readinessProbe"`
	Liveness  probe `yaml:"livenessProbe"`
}

type statefulSet struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     struct {
		Service  string `yaml:"serviceName"`
		Replicas int
		Template struct {
			Spec struct{ Containers []container }
		}
	}
}

func readStatefulSet(t *testing.T) (set statefulSet) {
	file, err := os.Open(filepath.Join(harness.Root(t), manifests))
	require.NoError(t, err)
	defer file.Close()
	for documents := yaml.NewDecoder(file); set.Kind != "StatefulSet"; {
		require.NoError(t, documents.Decode(&set))
	}
	return set
}

// A pod stands in for Kubernetes. It has free addresses on loopback for its ports, and
// folders for its volumes. Nothing else in the manifest's words is changed.
type pod struct {
	*harness.Server
	addrs map[string]string // by the port's name
}

func startPods(t *testing.T, set statefulSet) (pods []pod) {
	spec, secrets := set.Spec.Template.Spec.Containers[0], t.TempDir()
	for _, name := range []string{"secret", "password"} {
		require.NoError(t, os.WriteFile(filepath.Join(secrets, name), []byte(harness.Secret), 0o600))
	}
	name := func(i int) string { return fmt.Sprint(set.Metadata.Name, "-", i) }
	dns := []string{"/secrets", secrets}
	for i := range set.Spec.Replicas {
		pods = append(pods, pod{addrs: map[string]string{}})
		for _, port := range spec.Ports {
			addr, host := harness.FreeAddr(t), name(i)+"."+set.Spec.Service
			pods[i].addrs[port.Name] = addr
			dns = append(dns, host+":"+port.Port, addr, host+".shop.svc:"+port.Port, addr)
		}
	}
	for i := range pods {
		own := []string{"/data", t.TempDir()}
		for _, port := range spec.Ports {
			own = append(own, "0.0.0.0:"+port.Port, pods[i].addrs[port.Name])
		}
		expand, translate := strings.NewReplacer("$(POD)", name(i), "$(NAMESPACE)", "shop"), strings.NewReplacer(slices.Concat(dns, own)...)
		process := harness.NewProcess(t, harness.Binary(t))
		for _, word := range slices.Concat(spec.Command[1:], spec.Args) {
			process.Args = append(process.Args, translate.Replace(expand.Replace(word)))
		}
		for _, variable := range spec.Env {
			process.Env = append(process.Env, variable.Name+"="+translate.Replace(variable.Value))
		}
		process.Launch()
		pods[i].Server = &harness.Server{Process: process, Addr: pods[i].addrs["redis"], Password: harness.Secret}
	}
	return pods
}

func (p pod) awaitProbe(probe probe, want string) {
	p.Await(probe.Get.Path+" to answer "+want, func() error {
		response, err := http.Get("http://" + p.addrs[probe.Get.Port] + probe.Get.Path)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if got := fmt.Sprint(response.StatusCode, " ", string(body)); !strings.HasPrefix(got, want) {
			return fmt.Errorf("it says %s", got)
		}
		return err
	})
}

func TestTheStatefulSetFoundsItselfAndDrainsInSight(t *testing.T) {
	t.Parallel()
	set := readStatefulSet(t)
	spec, pods := set.Spec.Template.Spec.Containers[0], startPods(t, set)
	for _, p := range pods {
		p.awaitProbe(spec.Readiness, "200")
	}
	pods[1].Dial().Expect("OK", "SET", "k", "v")

	pods[0].Signal(syscall.SIGTERM)
	pods[0].awaitProbe(spec.Readiness, "503 draining")
	pods[0].awaitProbe(spec.Liveness, "200")
	pods[0].Dial().Expect("v", "GET", "k")
	for _, p := range pods {
		p.Kill()
		for line := range strings.Lines(p.Log()) {
			require.True(t, json.Valid([]byte(line)), line)
		}
	}
}
