package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/server/frame"
)

func TestEverySubcommandHasExamplesThatParse(t *testing.T) {
	example := regexp.MustCompile(`(?m)^  (?:.* \| )?corral\b(.*)$`)
	for _, command := range newParser(t.Context()).Model.Leaves(true) {
		found := example.FindAllStringSubmatch(strings.ReplaceAll(command.Detail, "\\\n", ""), -1)
		require.NotEmpty(t, found, command.Name)
		for _, line := range found {
			words, err := frame.Split([]byte(line[1]), nil)
			require.NoError(t, err)
			var args []string
			for _, word := range words {
				args = append(args, string(word))
			}
			parsed, err := newParser(t.Context()).Parse(args)
			require.NoError(t, err, line[0])
			require.Equal(t, command.Name, parsed.Selected().Name)
		}
	}
}
