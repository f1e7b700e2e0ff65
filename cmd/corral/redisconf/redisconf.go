// Package redisconf reads a redis.conf. It takes what has a meaning for Corral, lists what
// it ignores, and refuses what would be unsafe to ignore.
package redisconf

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Config is what a file asks for.
type Config struct {
	// Flags are values for corral serve, and Settings for CONFIG SET, by name.
	Flags, Settings map[string]string
	// Users are the user lines, as an ACL file in which each keeps its line's number.
	Users string
	// Ignored names the directives that have no effect, and Warnings are for the operator.
	Ignored, Warnings []string
}

// Load reads a file, and those that it includes. The error has every line that is refused.
func Load(path string) (*Config, error) {
	var r reader
	if err := r.read(path); err != nil {
		return nil, err
	}
	return translate(r.directives)
}

type translation struct {
	Config
	last        map[string]directive // as in Redis, a later line overrides an earlier
	defaultUser *directive
	userLines   int
	errs        []error
}

const maxErrors = 20

func translate(directives []directive) (*Config, error) {
	t := &translation{Config: Config{Flags: map[string]string{}, Settings: map[string]string{}}, last: map[string]directive{}}
	var users strings.Builder
	for _, d := range directives {
		if d.name == "user" {
			t.addUser(&users, d)
		} else {
			t.last[d.name] = d
		}
	}
	t.Users = users.String()
	for _, name := range slices.Sorted(maps.Keys(t.last)) {
		t.take(t.last[name])
	}
	t.takePorts()
	t.takeStorage()
	t.resolvePaths()
	t.checkUsers()
	return &t.Config, errors.Join(t.errs...)
}

func (t *translation) refuse(d directive, format string, args ...any) {
	if len(t.errs) < maxErrors {
		t.errs = append(t.errs, d.errorf(format, args...))
	}
}

// value returns a directive's arguments, or "" if the file lacks it.
func (t *translation) value(name string) string { return strings.Join(t.last[name].args, " ") }

func (t *translation) is(name, value string) bool { return strings.EqualFold(t.value(name), value) }

func (t *translation) take(d directive) {
	value := t.value(d.name)
	danger, isDanger := dangers[d.name]
	warning, isWarning := warnings[d.name]
	isSetting := slices.Contains(settings, d.name)
	switch {
	case flags[d.name] != "" || isSetting || slices.Contains(combined, d.name):
		if len(d.args) != 1 {
			t.refuse(d, "%s takes one value; put quotes around one that has spaces, and a comment on a line of its own", d.name)
		} else if isSetting {
			t.Settings[d.name] = value
		} else if flags[d.name] != "" && value != "" {
			t.Flags[flags[d.name]] = value
		}
	case d.name == "bind" || d.name == "save":
	case isDanger && value != "" && !t.is(d.name, danger.harmless):
		t.refuse(d, "%s cannot be ignored: %s", d.name, danger.reason)
	case isWarning && !slices.Contains(warning.harmless, value):
		t.Warnings = append(t.Warnings, d.name+" is ignored: "+warning.text)
	case isDanger || isWarning || onlyTunes(strings.TrimRight(d.name, "46")): // some end with ipv4 or ipv6
		t.Ignored = append(t.Ignored, d.name)
	case isName(d.name) && len(d.args) > 0:
		t.refuse(d, "%s is not a directive of Redis; correct it, or take it out", d.name)
	default:
		t.refuse(d, "it is not a directive, a space and a value; a comment starts with #")
	}
}

func (t *translation) takePorts() {
	if bind, given := t.last["bind"]; !given {
		t.Warnings = append(t.Warnings, "there is no bind, so Corral listens on 127.0.0.1 where Redis would on every address")
	} else if t.value("bind") == "" || strings.Contains(t.value("bind"), "#") {
		t.refuse(bind, "bind takes one or more addresses, and a comment goes on a line of its own")
	} else {
		t.Flags["bind"] = t.value("bind")
	}
	if t.is("protected-mode", "no") {
		t.Flags["no-password"] = "true"
	}
	switch port := t.value("port"); {
	case cmp.Or(t.value("tls-port"), "0") != "0":
		t.takeTLS()
	case port == "0":
		t.refuse(t.last["port"], "Corral always has a TCP port; give it one, with bind 127.0.0.1 and a password if only the socket is to be used")
	case port != "":
		t.Flags["port"] = port
	}
}

func (t *translation) takeTLS() {
	port := t.last["tls-port"]
	switch {
	case cmp.Or(t.value("port"), "0") != "0":
		t.refuse(port, "Corral has one client port, with TLS or without; set port or tls-port to 0")
	case t.value("tls-cert-file") == "" || t.value("tls-key-file") == "":
		t.refuse(port, "tls-port needs tls-cert-file and tls-key-file")
	case !t.is("tls-auth-clients", "no") && !t.is("tls-auth-clients", "optional"):
		t.refuse(port, "Redis would ask clients for a certificate, and Corral cannot; set tls-auth-clients no, and use a password")
	}
	t.Flags["port"] = t.value("tls-port")
	t.Flags["tls-cert"] = t.value("tls-cert-file")
	t.Flags["tls-key"] = t.value("tls-key-file")
}

// takeStorage keeps Corral's files apart from Redis's, so that there is a way back.
func (t *translation) takeStorage() {
	if _, given := t.last["save"]; given && t.value("save") == "" && !t.is("appendonly", "yes") {
		t.Flags["memory"] = "true"
	}
	dir := t.value("dir")
	if dir != "" {
		t.Flags["dir"] = filepath.Join(dir, "corral-data")
	}
	for _, name := range []string{cmp.Or(t.value("dbfilename"), "dump.rdb"), cmp.Or(t.value("appenddirname"), "appendonlydir")} {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err == nil {
			t.Warnings = append(t.Warnings, path+" is not loaded; bring Redis's data in with corral copy")
		}
	}
}

// resolvePaths starts relative paths at dir, where Redis is by the time it opens them.
func (t *translation) resolvePaths() {
	for _, flag := range []string{"aclfile", "tls-cert", "tls-key", "unixsocket"} {
		if path := t.Flags[flag]; path != "" {
			t.Flags[flag] = within(t.value("dir"), path)
		}
	}
}

func (t *translation) addUser(users *strings.Builder, d directive) {
	if len(d.args) == 0 || strings.ContainsFunc(strings.Join(d.args, ""), isBlank) {
		t.refuse(d, "user takes a name and rules, with no spaces inside them")
		return
	}
	if d.args[0] == "default" {
		t.defaultUser = &d
	}
	for ; t.userLines < d.line-1; t.userLines++ {
		users.WriteByte('\n')
	}
	users.WriteString("user " + strings.Join(d.args, " ") + "\n")
	t.userLines++
}

// checkUsers settles what CONFIG REWRITE leaves: requirepass, and a line for the user
// default, which is the one that counts.
func (t *translation) checkUsers() {
	if t.defaultUser == nil || t.Flags["password"] == "" {
		return
	}
	if slices.Contains(t.defaultUser.args, "nopass") {
		t.refuse(*t.defaultUser, "the user default has nopass, which would undo requirepass; take one of them out")
	}
	delete(t.Flags, "password")
	t.Warnings = append(t.Warnings, "requirepass is ignored, as by Redis: the line for the user default gives its passwords")
}
