package main

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/corral-cache/corral/cmd/corral/redisconf"
	"github.com/corral-cache/corral/server"
)

type configFlags struct {
	Config string `placeholder:"FILE" help:"Take what applies from a redis.conf. Flags and variables override it."`

	file       redisconf.Config
	overridden []string
}

// rivals has the other flags that override a flag's value from the file.
var rivals = map[string][]string{
	"port": {"listen"}, "bind": {"listen"}, "password": {"password-file"}, "memory": {"dir", "peers"},
}

// readConfig gives the file's values to the flags that the user has not set.
func (s *serveCmd) readConfig(parsed *kong.Context) error {
	if s.Config == "" {
		return nil
	}
	file, err := redisconf.Load(s.Config)
	if err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	s.file = *file
	s.configUsers = file.Users
	given := givenFlags(parsed)
	isOverridden := func(name string) bool {
		return given[name] || slices.ContainsFunc(rivals[name], func(rival string) bool { return given[rival] })
	}
	// A file that needs no password on its own addresses has not said so of any other.
	if file.Flags["bind"] != "" && isOverridden("bind") {
		delete(file.Flags, "no-password")
	}
	for _, flag := range parsed.Flags() {
		value, inFile := file.Flags[flag.Name]
		if !inFile {
			continue
		}
		if isOverridden(flag.Name) {
			s.overridden = append(s.overridden, flag.Name)
			continue
		}
		if err := flag.Parse(kong.ScanAsType(kong.FlagValueToken, value), flag.Target); err != nil {
			return fmt.Errorf("--config %s, as %w", s.Config, err)
		}
	}
	if file.Users != "" && s.ACLFile != "" {
		return fmt.Errorf("--config %s has user lines, and there is an ACL file too; keep the users in one of them", s.Config)
	}
	return nil
}

// givenFlags has those on the command line or in the environment, and not those with a default.
func givenFlags(parsed *kong.Context) map[string]bool {
	given := map[string]bool{}
	for _, flag := range parsed.Flags() {
		given[flag.Name] = slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" })
	}
	for _, step := range parsed.Path {
		if step.Flag != nil {
			given[step.Flag.Name] = true
		}
	}
	return given
}

func (f *configFlags) logConfig(log *slog.Logger) {
	if f.Config == "" {
		return
	}
	log.Info("read the configuration", "file", f.Config, "ignored", strings.Join(f.file.Ignored, " "), "overridden", strings.Join(f.overridden, " "))
	for _, warning := range f.file.Warnings {
		log.Warn("in the configuration, " + warning)
	}
}

// preset applies the file's settings that are no flags.
func (f *configFlags) preset(srv *server.Server) error {
	for _, name := range slices.Sorted(maps.Keys(f.file.Settings)) {
		if err := srv.Preset(name, f.file.Settings[name]); err != nil {
			return fmt.Errorf("--config %s: %s: %w", f.Config, name, err)
		}
	}
	return nil
}
