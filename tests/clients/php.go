package clients

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// PHP packs client/php as Composer would for a registry, and installs the archive.
func PHP(t harness.T) []App {
	t.Helper()
	archives := t.TempDir()
	composer(t, filepath.Join(harness.Root(t), "client/php"), "archive", "--format=zip", "--dir", archives)
	return InstallPHP(t, fmt.Sprintf(`{"type": "artifact", "url": %q}`, archives))
}

// InstallPHP installs the package from a Composer repository into a copy of the
// applications. It returns Laravel and Symfony, each on phpredis and then on Predis.
func InstallPHP(t harness.T, repository string) []App {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(harness.Root(t), "tests/clients/apps/php"))))
	for _, folder := range []string{"bootstrap/cache", "opcache"} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, folder), 0o700))
	}
	composer(t, dir, "config", "repositories.corral", repository)
	composer(t, dir, "require", "--no-audit", "--optimize-autoloader", "corral-cache/corral:0.2.0")
	harness.Shell{Dir: dir}.Run(t, "php", "symfony.php")

	var apps []App
	for _, framework := range []string{"laravel", "symfony"} {
		for _, client := range []string{"phpredis", "predis"} {
			apps = append(apps, App{
				Name: framework + "-" + client,
				// The processes share compiled files, as those of PHP-FPM do.
				Args: []string{
					"php", "-d", "opcache.file_cache=" + filepath.Join(dir, "opcache"), "-d", "opcache.file_update_protection=0",
					"-S", "127.0.0.1:{port}", filepath.Join(dir, framework+".php"),
				},
				Env:        []string{"REDIS_CLIENT=" + client},
				OneAtATime: true,
				Lacks:      []Ability{Extend, Background},
			})
		}
	}
	return apps
}

func composer(t harness.T, dir string, args ...string) {
	t.Helper()
	env := []string{"COMPOSER_HOME=" + t.TempDir(), "COMPOSER_DISABLE_NETWORK=1", "COMPOSER_ALLOW_SUPERUSER=1"}
	harness.Shell{Dir: dir, Env: env}.Run(t, append([]string{"composer", "--no-interaction"}, args...)...)
}
