//go:build external

package clients_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/clients"
	"github.com/corral-cache/corral/tests/harness"
)

func javaQuickStart(app clients.App) clients.App {
	app.Env = harness.QuickJVM
	return app
}

// JVMs are costly, so Lettuce gets the whole suite on Spring Boot 3, and here only the cases
// in which the driver's version matters.
func TestJavaOnSpringBoot4(t *testing.T) {
	t.Parallel()
	apps := clients.Java(t)
	t.Run("Jedis", func(t *testing.T) {
		t.Parallel()
		conform(t, javaQuickStart(apps[1]))
	})
	t.Run("Lettuce", func(t *testing.T) {
		t.Parallel()
		s := springSuite(t, apps[0])
		s.stage(t, suiteCases{"herd": (*trial).herd})
		s.stage(t, springTraps())
		s.stage(t, suiteCases{"secure": (*trial).secure, "outage": (*trial).outage, "killed leader": (*trial).killedLeader})
	})
}

func TestJavaFromACloneOnSpringBoot3(t *testing.T) {
	t.Parallel()
	clone := t.TempDir()
	harness.Run(t, "git", "clone", "--quiet", harness.Root(t), clone)
	maven := clients.NewMaven(t)
	starter := filepath.Join(clone, "client/java")
	maven.Run(t, starter, "install")
	metadata, err := os.ReadFile(filepath.Join(starter, "target/classes/META-INF/spring-configuration-metadata.json"))
	require.NoError(t, err)
	require.Contains(t, string(metadata), `"corral.cache.lock-time"`)

	conform(t, javaQuickStart(maven.BuildApps(t, "-P", "boot3")[0]))
}

func TestJavaPassesCheckstyle(t *testing.T) {
	t.Parallel()
	dir := harness.Workspace(t, "client/java")
	for _, folder := range []string{"tests/clients/apps/java/src/main/java", "tests/interop/java"} {
		require.NoError(t, os.CopyFS(filepath.Join(dir, "src/test/java"), os.DirFS(filepath.Join(harness.Root(t), folder))))
	}
	clients.NewMaven(t).Run(t, dir, "checkstyle:check", "-Dcheckstyle.consoleOutput")
}
