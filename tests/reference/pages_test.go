// Package reference keeps the manual's lists of commands equal to the command
// table. It fills what lies between <!-- generated NAME --> and <!-- end -->:
//
//	go test ./tests/reference -update
package reference

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the pages")

// titles are the headings of the families; one that is not here is capitalised.
var titles = map[string]string{
	"load": "Loads", "tag": "Tags", "guard": "Guards", "filter": "Filter gates and rebuilds", "feed": "Feeds", "bf": "Bloom filters", "string": "Strings",
	"bitmap": "Bitmaps", "hash": "Hashes", "set": "Sets", "sorted-set": "Sorted sets", "list": "Lists", "generic": "Keys",
	"pubsub": "Pub/sub", "scripting": "Scripts",
}

type family struct {
	title    string
	commands []*commands.Command
}

// families groups the wanted commands in the table's order. It leaves out parents
// that cannot be called alone, and the HELP of each.
func families(wanted func(*commands.Command) bool) (all []family) {
	for _, cmd := range server.Commands().All {
		if !wanted(cmd) || cmd.Subs != nil && cmd.Arity == -2 || strings.HasSuffix(cmd.Name, "|help") {
			continue
		}
		title := titles[cmd.Family]
		if title == "" {
			title = strings.ToUpper(cmd.Family[:1]) + cmd.Family[1:]
		}
		i := slices.IndexFunc(all, func(f family) bool { return f.title == title })
		if i < 0 {
			i, all = len(all), append(all, family{title: title})
		}
		all[i].commands = append(all[i].commands, cmd)
	}
	return all
}

func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func header(names ...string) string {
	return row(names...) + row(slices.Repeat([]string{"---"}, len(names))...)
}

func list(names []string) string {
	if len(names) == 0 {
		return ""
	}
	slices.Sort(names)
	return "`" + strings.ToUpper(strings.ReplaceAll(strings.Join(names, "`, `"), "|", " ")) + "`"
}

// isOwn reports whether a command is Corral's own, so that Redis's manual does not describe it.
func isOwn(cmd *commands.Command) bool {
	name, _, _ := strings.Cut(cmd.Name, "|")
	return slices.Contains([]string{"load", "tag", "guard", "filter", "feed"}, cmd.Family) ||
		slices.Contains([]string{"delifeq", "diagnose", "topkeys", "backup", "raft"}, name)
}

// refused reports whether a command is declared only to say that it is not supported.
func refused(cmd *commands.Command) bool {
	return strings.HasPrefix(cmd.Summary, "Fails:") || strings.HasPrefix(cmd.Summary, "Fails,")
}

// own gives the usage and the summary of each of Corral's commands.
func own(page *strings.Builder) {
	for _, f := range families(isOwn) {
		fmt.Fprintf(page, "\n### %s\n\n%s", f.title, header("Usage", "What it does"))
		for _, cmd := range f.commands {
			page.WriteString(row("`"+cmd.Usage()+"`", cmd.Summary))
		}
	}
}

// redis only names the commands that Corral shares with Redis.
func redis(page *strings.Builder) {
	shared := func(cmd *commands.Command) bool { return !isOwn(cmd) && !refused(cmd) }
	page.WriteString(header("Family", "Commands that can write", "Others"))
	for _, f := range families(shared) {
		var writes, others []string
		for _, cmd := range f.commands {
			// EVAL_RO and EVALSHA_RO may go through the log, but never change a key.
			if cmd.Is(commands.Writes|commands.MayWrite) && !strings.HasSuffix(cmd.Name, "_ro") {
				writes = append(writes, cmd.Name)
			} else {
				others = append(others, cmd.Name)
			}
		}
		page.WriteString(row(f.title, list(writes), list(others)))
	}
}

func omitted(page *strings.Builder) {
	page.WriteString(header("Left out", "Commands", "Instead"))
	for _, o := range commands.Omissions() {
		page.WriteString(row(o.What, list(o.Names), o.Instead))
	}
	page.WriteString("\nThese are known, and answer with an error of their own:\n\n" + header("Command", "Why"))
	for _, cmd := range server.Commands().All {
		if refused(cmd) {
			page.WriteString(row(list([]string{cmd.Name}), cmd.Summary))
		}
	}
}

func TestPagesAreUpToDate(t *testing.T) {
	for path, parts := range map[string]map[string]func(*strings.Builder){
		"../../docs/commands.md":      {"own": own, "redis": redis},
		"../../docs/compatibility.md": {"omitted": omitted},
	} {
		current, err := os.ReadFile(path)
		require.NoError(t, err)
		page := string(current)
		for name, generate := range parts {
			var part strings.Builder
			generate(&part)
			start := "<!-- generated " + name + " -->\n"
			place := regexp.MustCompile("(?s)" + start + ".*?<!-- end -->")
			require.Regexp(t, place, page)
			page = place.ReplaceAllLiteralString(page, start+part.String()+"\n<!-- end -->")
		}
		if *update {
			require.NoError(t, os.WriteFile(path, []byte(page), 0o644))
		} else if page != string(current) {
			t.Errorf("%s is out of date: run go test ./tests/reference -update", path)
		}
	}
}

func TestOmittedCommandsSayWhy(t *testing.T) {
	table := server.Commands()
	for _, omission := range commands.Omissions() {
		for _, name := range omission.Names {
			var args [][]byte
			for word := range strings.SplitSeq(strings.ToUpper(name), "|") {
				args = append(args, []byte(word))
			}
			_, err := table.Resolve(args)
			require.Error(t, err, name)
			require.Regexp(t, `^ERR unknown (sub)?command '.*Corral does not support `+omission.What, err.Error())
		}
	}
}
