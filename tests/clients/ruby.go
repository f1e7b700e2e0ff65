package clients

import (
	"path/filepath"

	"github.com/corral-cache/corral/tests/harness"
)

// Ruby builds the gem, installs it, and returns a Rails application.
func Ruby(t harness.T) []App {
	t.Helper()
	home := t.TempDir()
	gem := filepath.Join(home, "corral-cache.gem")
	env := []string{"GEM_HOME=" + home}
	shell := harness.Shell{Dir: filepath.Join(harness.Root(t), "client/ruby"), Env: env}
	shell.Run(t, "gem", "build", "--output", gem)
	shell.Run(t, "gem", "install", "--local", "--no-document", gem)
	return []App{RailsApp(harness.Workspace(t, "tests/clients/apps/ruby"), env)}
}

// RailsApp returns the application in a folder.
func RailsApp(dir string, env []string) App {
	args := []string{"ruby", filepath.Join(dir, "app.rb")}
	return App{Name: "rails", Args: args, Env: env, Lacks: []Ability{NativeTags, NativeLock}}
}
