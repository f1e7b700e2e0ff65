// Package embed_test keeps the code on Markdown pages equal to the files that
// other tests run. On any page, a line such as
//
//	<!-- embed examples/corral.service -->
//	<!-- embed examples/loop/fetch.go Fetch reload -->
//
// says that the fenced block below it is that file, or the named functions of
// that Go file. The path is relative to the page. To rewrite the blocks:
//
//	go test ./tests/embed -update
package embed_test

import (
	"errors"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

var update = flag.Bool("update", false, "rewrite the embedded copies")

// embedding matches a directive, then its block's opening fence and content.
var embedding = regexp.MustCompile("(?m)^<!-- embed (.+) -->\n(?:(\n*```.*\n)((?s:.*?))^```$)?")

// expand returns the page with its embedded copies brought up to date.
func expand(files fs.FS, name, page string) (string, error) {
	var errs []error
	page = embedding.ReplaceAllStringFunc(page, func(match string) string {
		parts := embedding.FindStringSubmatch(match)
		words := strings.Fields(parts[1])
		if parts[2] == "" || len(words) == 0 {
			errs = append(errs, fmt.Errorf("embed %s: a path and a fenced block must follow", parts[1]))
			return match
		}
		code, err := excerpt(files, path.Join(path.Dir(name), words[0]), words[1:])
		errs = append(errs, err)
		return "<!-- embed " + parts[1] + " -->\n" + parts[2] + code + "```"
	})
	return page, errors.Join(errs...)
}

// excerpt returns a whole file, or the named functions with their comments.
func excerpt(files fs.FS, name string, functions []string) (string, error) {
	source, err := fs.ReadFile(files, name)
	if err != nil || len(functions) == 0 {
		return string(source), err
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ParseComments)
	if err != nil {
		return "", err
	}
	var parts []string
	for _, function := range functions {
		i := slices.IndexFunc(file.Decls, func(d ast.Decl) bool {
			f, ok := d.(*ast.FuncDecl)
			return ok && f.Name.Name == function
		})
		if i < 0 {
			return "", fmt.Errorf("%s has no function %s", name, function)
		}
		f := file.Decls[i].(*ast.FuncDecl)
		start := f.Pos()
		if f.Doc != nil {
			start = f.Doc.Pos()
		}
		parts = append(parts, string(source[start-file.FileStart:f.End()-file.FileStart])+"\n")
	}
	return strings.Join(parts, "\n"), nil
}

func TestEmbeddedCopiesAreCurrent(t *testing.T) {
	root := harness.Root(t)
	files := os.DirFS(root)
	for name, page := range harness.Manual(t) {
		want, err := expand(files, name, page)
		require.NoError(t, err, name)
		if *update && want != page {
			require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(want), 0o644))
		} else {
			assert.Equal(t, want, page, "%s is out of date: run go test ./tests/embed -update", name)
		}
	}
}

func TestExpand(t *testing.T) {
	files := fstest.MapFS{
		"docs/a.sh": {Data: []byte("echo $1\n")},
		"b.go":      {Data: []byte("package b\n\nfunc f() {}\n\n// g is second.\nfunc g() {\n}\n")},
	}
	got, err := expand(files, "docs/page.md",
		"<!-- embed a.sh -->\n```sh\nold\n```\n\n```\nother\n```\n<!-- embed ../b.go g f -->\n\n```go\n```\n")
	require.NoError(t, err)
	assert.Equal(t, "<!-- embed a.sh -->\n```sh\necho $1\n```\n\n```\nother\n```\n"+
		"<!-- embed ../b.go g f -->\n\n```go\n// g is second.\nfunc g() {\n}\n\nfunc f() {}\n```\n", got)

	for page, cause := range map[string]string{
		"<!-- embed gone.sh -->\n```\n```\n":   "docs/gone.sh",
		"<!-- embed ../b.go h -->\n```\n```\n": "no function h",
		"<!-- embed a.sh -->\nprose\n":         "fenced block",
	} {
		_, err := expand(files, "docs/page.md", page)
		assert.ErrorContains(t, err, cause)
	}
}
