package clients

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// Java installs the starter, and returns a Spring Boot 4 application on Lettuce and one on Jedis.
func Java(t harness.T) []App {
	t.Helper()
	maven := NewMaven(t)
	maven.Run(t, harness.Workspace(t, "client/java"), "install")
	return maven.BuildApps(t)
}

// A Maven runs offline, on a local repository of its own.
type Maven struct{ repository string }

// NewMaven makes a repository of links to what tests/external.sh has fetched.
func NewMaven(t harness.T) Maven {
	t.Helper()
	m := Maven{filepath.Join(t.TempDir(), "repository")}
	harness.Run(t, "cp", "--archive", "--symbolic-link", filepath.Join(harness.ToolsDir(t), "java", "repository"), m.repository)
	return m
}

// Run runs Maven on the project in a folder.
func (m Maven) Run(t harness.T, dir string, args ...string) {
	t.Helper()
	command := []string{"mvn", "--offline", "--batch-mode", "--quiet", "-Dmaven.repo.local=" + m.repository}
	harness.Shell{Dir: dir, Env: harness.QuickJVM}.Run(t, append(command, args...)...)
}

// BuildApps builds the application on the installed starter. Each of the two that it returns
// has only one driver on its class path, as a user's would.
func (m Maven) BuildApps(t harness.T, flags ...string) []App {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(harness.Root(t), "tests/clients/apps/java"))))
	m.Run(t, dir, append(flags, "compile")...)
	jars, err := filepath.Glob(filepath.Join(dir, "target", "dependency", "*.jar"))
	require.NoError(t, err)
	without := func(unwanted string, options ...string) []string {
		classPath := slices.DeleteFunc(slices.Clone(jars), regexp.MustCompile(`/(`+unwanted+`)-[^/]*$`).MatchString)
		classPath = append(classPath, filepath.Join(dir, "target", "classes"))
		return slices.Concat([]string{"java", "-cp", strings.Join(classPath, ":")}, options, []string{"app.Main"})
	}
	return []App{
		{Name: "spring-lettuce", Args: without("jedis", "-Dcorral.cache.background-refresh=true"), Lacks: []Ability{NativeTags}},
		{Name: "spring-jedis", Args: without("lettuce|netty|reactor|reactive"), Lacks: []Ability{NativeTags, Background}},
	}
}
