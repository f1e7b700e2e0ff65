package mapping

import (
	"fmt"
	"io"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// maxName leaves room for "corral_" in the 63 bytes of a PostgreSQL slot's name.
const maxName = 56

var notInName = regexp.MustCompile(`[^a-z0-9_]`)

// Read reads the file at path.
func Read(path string) (*File, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	data, err := io.ReadAll(io.LimitReader(in, MaxSize+1))
	if err != nil {
		return nil, err
	}
	file, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// Parse reads a file's content.
func Parse(data []byte) (*File, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("it is over the limit of %d MiB", MaxSize>>20)
	}
	root, err := document(data)
	if err != nil {
		return nil, err
	}
	f := new(File)
	err = fields{"source": f.readSource, "name": f.readName, "again": f.readAgain, "tables": f.readTables}.read(root, "source: postgres://corral@127.0.0.1/shop")
	switch {
	case err != nil:
		return nil, err
	case f.Source == nil:
		return nil, mistake(root, "there is no source; add one such as postgres://corral@127.0.0.1/shop")
	case len(f.Tables) == 0:
		return nil, mistake(root, "there are no tables")
	case f.Name == "":
		name := notInName.ReplaceAllString(strings.ToLower(f.Database()), "_")
		f.Name = name[:min(len(name), maxName)]
	}
	return f, nil
}

// Database returns the name of the source's database.
func (f *File) Database() string { return strings.TrimPrefix(f.Source.Path, "/") }

// readSource quotes nothing in its errors, since the URL may hold a password.
func (f *File) readSource(n *yaml.Node) (err error) {
	f.Source, err = url.Parse(n.Value)
	if err != nil || f.Source.Fragment != "" || strings.Contains(f.Source.Path+f.Source.RawQuery, "@") {
		return mistake(n, "the source is not a URL; percent-encode the punctuation in its password, or put that in $PGPASSWORD or $MYSQL_PWD")
	}
	switch f.Source.Scheme {
	case "postgres", "postgresql":
		f.Source.Scheme = "postgres"
	case "mysql", "mariadb":
		f.Source.Scheme = "mysql"
	default:
		return mistake(n, "the source must start with postgres:// or mysql://")
	}
	if f.Database() == "" {
		return mistake(n, "the source must end in the name of a database, as in %s://corral@127.0.0.1/shop", f.Source.Scheme)
	}
	return nil
}

func (f *File) readName(n *yaml.Node) error {
	f.Name = n.Value
	if f.Name == "" || len(f.Name) > maxName || notInName.MatchString(f.Name) {
		return mistake(n, "the name must be 1 to %d lower-case letters, digits or underscores", maxName)
	}
	return nil
}

func (f *File) readAgain(n *yaml.Node) (err error) {
	f.Again, err = time.ParseDuration(n.Value)
	if err != nil || f.Again < 0 || f.Again > MaxAgain {
		return mistake(n, "again must be a time with its unit, such as 500ms or 2s, of at most %.0fs", MaxAgain.Seconds())
	}
	return nil
}

func (f *File) readTables(n *yaml.Node) error {
	return eachEntry(n, `products: {keys: ["product:{id}"]}`, func(key, value *yaml.Node) error {
		if len(f.Tables) == MaxTables {
			return mistake(key, "a feed can have at most %d tables", MaxTables)
		}
		t := &Table{Name: key.Value}
		f.Tables = append(f.Tables, t)
		if schema, name, qualified := strings.Cut(key.Value, "."); qualified {
			t.Schema, t.Name = schema, name
		}
		err := fields{"keys": t.readList(&t.Keys), "tags": t.readList(&t.Tags), "filters": t.readFilters, "stale": t.readStale}.read(value, `keys: ["product:{id}"]`)
		if err == nil && len(t.Keys)+len(t.Tags)+len(t.Filters) == 0 {
			return mistake(key, "the table %q needs keys, tags or filters, indented under its name", key.Value)
		}
		return err
	})
}

func (t *Table) readList(list *[]Template) func(*yaml.Node) error {
	return func(n *yaml.Node) error {
		for _, item := range items(n) {
			template, err := t.readTemplate(resolve(item))
			if err != nil {
				return err
			}
			*list = append(*list, template)
		}
		return nil
	}
}

func (t *Table) readFilters(n *yaml.Node) error {
	return eachEntry(n, `product-ids: "{id}"`, func(key, value *yaml.Node) error {
		item, err := t.readTemplate(value)
		if err == nil && len(item.fields) == 0 {
			return mistake(value, "the filter's item names no column; write it as \"{%s}\"", item)
		}
		t.Filters = append(t.Filters, Filter{key.Value, item})
		return err
	})
}

func (t *Table) readStale(n *yaml.Node) error {
	if isNull(n) || n.Decode(&t.Stale) != nil {
		return mistake(n, "stale must be true or false")
	}
	return nil
}

// curlyQuotes come from word processors. YAML takes them for part of the text.
var curlyQuotes = []rune("“”‘’„")

func (t *Table) readTemplate(n *yaml.Node) (Template, error) {
	switch {
	case n.Kind != yaml.ScalarNode:
		return Template{}, mistake(n, `a template must be text in quotes, such as "product:{id}"`)
	case len(n.Value) > MaxTemplate:
		return Template{}, mistake(n, "a template can have at most %d bytes", MaxTemplate)
	case n.Style == 0 && strings.ContainsFunc(n.Value, func(r rune) bool { return slices.Contains(curlyQuotes, r) }):
		return Template{}, mistake(n, `%s has curly quotes; use straight ones (")`, n.Value)
	case n.Style == 0 && strings.Contains(n.Value, ", "):
		return Template{}, mistake(n, `write several templates as a list: ["a:{id}", "b:{id}"]`)
	}
	template, err := parseTemplate(n.Value, &t.Columns)
	if err != nil {
		return template, mistake(n, "the template %q is wrong: %v", n.Value, err)
	}
	return template, nil
}
