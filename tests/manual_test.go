package tests

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
)

// anchors returns the names that a Markdown viewer gives to a page's headings.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages, link, tried := harness.Manual(t), regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`), 0
	for name, page := range pages {
		prose := inlineCode.ReplaceAllString(fencedBlock.ReplaceAllString(page, ""), "")
		for _, found := range link.FindAllStringSubmatch(prose, -1) {
			target := name
			if found[1] != "" {
				target = path.Join(path.Dir(name), found[1])
			}
			_, err := os.Stat(filepath.Join(harness.Root(t), target))
			assert.NoError(t, err, name)
			if tried++; found[2] != "" {
				assert.Contains(t, anchors(pages[target]), found[2], "%s links to %s", name, target)
			}
		}
	}
	require.Greater(t, tried, 100)
}

// An example is a command in a block with no language, or one that is given to
// redis-cli. A usage line is not, and has an optional part in capitals.
func TestANodeAcceptsTheManualsExamples(t *testing.T) {
	t.Parallel()
	node, tried := harness.StartNode(t, harness.Options{Memory: true}), 0
	commandsIn := map[string]*regexp.Regexp{
		"":   regexp.MustCompile(`(?m)^([A-Z.]{3,} \S.*)`),
		"sh": regexp.MustCompile(`(?m)^redis-cli (.*)`),
	}
	usage := regexp.MustCompile(` \[[A-Z]{2}`)
	for name, page := range harness.Manual(t) {
		for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
			command := commandsIn[block[1]]
			if command == nil || usage.MatchString(block[2]) {
				continue
			}
			conn := node.Dial()
			for _, found := range command.FindAllStringSubmatch(block[2], -1) {
				_, err := conn.Write([]byte(found[1] + "\r\n"))
				require.NoError(t, err)
				assert.NoError(t, conn.Next().Err(), "%s: %s", name, found[1])
				tried++
			}
		}
	}
	require.Greater(t, tried, 8)
}
