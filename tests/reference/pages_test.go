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

// families groups what can be called, in the table's order, without the HELP of each parent.
func families() (all []family) {
	for _, cmd := range server.Commands().All {
		if cmd.Subs != nil && cmd.Arity == -2 || strings.HasSuffix(cmd.Name, "|help") {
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
	return "`" + strings.ToUpper(strings.ReplaceAll(strings.Join(names, "`, `"), "|", " ")) + "`"
}

func kind(cmd *commands.Command) string {
	switch {
	case cmd.Is(commands.Writes):
		return "write"
	case cmd.Is(commands.MayWrite):
		return "may write"
	case cmd.Is(commands.Reads):
		return "read"
	}
	return ""
}

func reference(page *strings.Builder) {
	for _, f := range families() {
		fmt.Fprintf(page, "\n## %s\n\n%s", f.title, header("Usage", "Kind", "What it does"))
		for _, cmd := range f.commands {
			page.WriteString(row("`"+cmd.Usage()+"`", kind(cmd), cmd.Summary))
		}
	}
}

// refused reports whether a command is declared only to say that it is not supported.
func refused(cmd *commands.Command) bool {
	return strings.HasPrefix(cmd.Summary, "Fails:") || strings.HasPrefix(cmd.Summary, "Fails,")
}

func supported(page *strings.Builder) {
	page.WriteString(header("Family", "Commands"))
	for _, f := range families() {
		var names []string
		for _, cmd := range slices.DeleteFunc(f.commands, refused) {
			names = append(names, cmd.Name)
		}
		slices.Sort(names)
		page.WriteString(row(f.title, list(names)))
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
		"../../docs/commands.md":      {"reference": reference},
		"../../docs/compatibility.md": {"supported": supported, "omitted": omitted},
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
