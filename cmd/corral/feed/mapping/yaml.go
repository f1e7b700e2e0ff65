package mapping

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// This file walks YAML's nodes, so that each mistake can be given its line.

func mistake(at *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", at.Line, fmt.Sprintf(format, args...))
}

// document returns the root of the only document in data.
func document(data []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var root *yaml.Node
	for {
		var next yaml.Node
		err := decoder.Decode(&next)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("it is empty; it needs source and tables")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("%s (it must be YAML in UTF-8, indented with spaces, without tabs or no-break spaces, and with each template in quotes)", strings.TrimPrefix(err.Error(), "yaml: "))
		case isNull(next.Content[0]):
		case root != nil:
			return nil, mistake(&next, "a second document starts here; give each feed a file of its own")
		default:
			root = next.Content[0]
		}
	}
}

func isNull(n *yaml.Node) bool { return n.Tag == "!!null" }

// resolve follows an alias to its anchor.
func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// eachEntry visits the entries of a map. The example shows what one looks like.
func eachEntry(n *yaml.Node, example string, visit func(key, value *yaml.Node) error) error {
	if n.Kind != yaml.MappingNode && !isNull(n) {
		return mistake(n, "expected entries such as %s", example)
	}
	lines := map[string]int{}
	for entry := range slices.Chunk(n.Content, 2) {
		key := resolve(entry[0])
		if key.Kind != yaml.ScalarNode || key.Value == "" {
			return mistake(key, "expected a name, as in %s", example)
		}
		if first, repeated := lines[key.Value]; repeated {
			return mistake(key, "%q is already on line %d", key.Value, first)
		}
		lines[key.Value] = key.Line
		if err := visit(key, resolve(entry[1])); err != nil {
			return err
		}
	}
	return nil
}

// fields has a reader for each name that a map may hold.
type fields map[string]func(value *yaml.Node) error

func (f fields) read(n *yaml.Node, example string) error {
	return eachEntry(n, example, func(key, value *yaml.Node) error {
		read, known := f[key.Value]
		if !known {
			// A source that lacks its colon would be part of the name, with its password.
			name, _, _ := strings.Cut(key.Value, "://")
			return mistake(key, "unknown field %q; the fields here are %s", name, strings.Join(slices.Sorted(maps.Keys(f)), ", "))
		}
		return read(value)
	})
}

// items returns the elements of a list. A single value counts as a list of one.
func items(n *yaml.Node) []*yaml.Node {
	switch {
	case n.Kind == yaml.SequenceNode:
		return n.Content
	case isNull(n):
		return nil
	}
	return []*yaml.Node{n}
}
