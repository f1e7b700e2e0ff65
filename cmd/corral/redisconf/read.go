package redisconf

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/corral-cache/corral/cmd/corral/reload"
	"github.com/corral-cache/corral/server/frame"
)

// maxFiles also ends a file that includes itself.
const maxFiles = 100

// A directive is one line: a name in lower case, and its arguments.
type directive struct {
	name string
	args []string
	file string
	line int
}

// errorf never quotes the line, which may hold a password.
func (d directive) errorf(format string, args ...any) error {
	return fmt.Errorf("%s, line %d: %s", d.file, d.line, fmt.Sprintf(format, args...))
}

// A reader collects the directives of a file, and of those that it includes.
type reader struct {
	directives []directive
	files      int
	dir        string // Redis changes its working directory at each dir, as it reads
}

func (r *reader) read(path string) error {
	r.files++
	if r.files > maxFiles {
		return fmt.Errorf("%s is past the limit of %d included files; does one include itself?", path, maxFiles)
	}
	text, err := reload.ReadText(path)
	if err != nil {
		return err
	}
	directives, err := parse(path, text)
	for _, d := range directives {
		if d.name == "dir" && len(d.args) == 1 {
			r.dir = within(r.dir, d.args[0])
			d.args[0] = r.dir
		}
		if d.name != "include" {
			r.directives = append(r.directives, d)
		} else if err := r.include(d); err != nil {
			return err
		}
	}
	return err
}

// within returns the path that a process would open from a working directory.
func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// include takes a path from the dir that stands above it, as Redis does.
func (r *reader) include(d directive) error {
	if len(d.args) != 1 {
		return d.errorf("include takes one path")
	}
	paths := []string{within(r.dir, d.args[0])}
	if strings.ContainsAny(d.args[0], "*?[") {
		var err error
		paths, err = filepath.Glob(paths[0])
		if err != nil {
			return d.errorf("include: %v", err)
		}
	}
	for _, path := range paths {
		if err := r.read(path); err != nil {
			return err
		}
	}
	return nil
}

func parse(file, text string) (directives []directive, err error) {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	for i, line := range lines {
		// Files that were joined have a byte-order mark in the middle.
		line = strings.TrimLeftFunc(line, isBlank)
		if line == "" || line[0] == '#' {
			continue
		}
		d := directive{file: file, line: i + 1}
		words, err := split(line)
		if err != nil {
			return nil, d.errorf("%v", err)
		}
		d.name, d.args = strings.ToLower(words[0]), words[1:]
		directives = append(directives, d)
	}
	return directives, nil
}

func isBlank(r rune) bool {
	return unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf) && r != 0
}

// split refuses an invisible character, which would silently become part of a password or a path.
func split(line string) (words []string, err error) {
	for _, r := range line {
		if r == 0 || r != ' ' && r != '\t' && isBlank(r) {
			return nil, fmt.Errorf("it has the invisible character %U; save the file as UTF-8, with plain spaces", r)
		}
	}
	parts, err := frame.Split([]byte(line), nil)
	if err != nil {
		return nil, errors.New("a quote is not closed, or is not followed by a space")
	}
	for _, part := range parts {
		words = append(words, string(part))
	}
	return words, nil
}
