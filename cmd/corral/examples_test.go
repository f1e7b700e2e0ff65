package main

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// commandLines returns the arguments of each corral command that stands at this indent.
func commandLines(t *testing.T, text, indent string) (all [][]string) {
	example := regexp.MustCompile(`(?m)^` + indent + `(?:.* \| )?corral( [^#\n]*)?(?:#.*)?$`)
	for _, found := range example.FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", ""), -1) {
		all = append(all, harness.Words(t, found[1]))
	}
	return all
}

func TestEverySubcommandHasExamplesThatParse(t *testing.T) {
	for _, command := range newParser(t.Context()).Model.Leaves(true) {
		found := commandLines(t, command.Detail, "  ")
		require.NotEmpty(t, found, command.Name)
		for _, args := range found {
			parsed, err := newParser(t.Context()).Parse(args)
			require.NoError(t, err, args)
			require.Equal(t, command.Name, parsed.Selected().Name)
		}
	}
}

func TestTheManualsCommandLinesParse(t *testing.T) {
	tried := 0
	for name, page := range harness.Manual(t) {
		for _, args := range commandLines(t, page, "") {
			parser := newParser(t.Context())
			parser.Stdout, parser.Exit = io.Discard, func(int) {} // for --help and --version
			_, err := parser.Parse(args)
			require.NoError(t, err, "%s: %s", name, args)
			tried++
		}
	}
	require.Greater(t, tried, 10)
}
