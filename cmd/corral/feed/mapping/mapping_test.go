package mapping

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/rules"
)

const shop = `source: postgres://corral:s3cret@127.0.0.1/My-Shop
again: 2s
tables:
  sales.products:
    keys: ["product:{id}"]
    tags: &tags ["category:{category_id}", "{{all}}"]
    filters: {product-ids: "{id}"}
    stale: true
  brands:
    keys: brand:{name}
    tags: *tags
`

func TestAFileIsReadAsPeopleSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(shop)
	require.NoError(t, err)
	for _, text := range []string{shop, "\ufeff" + shop, utf16, strings.ReplaceAll(shop, "\n", "\r\n"), strings.TrimSpace(shop), "---\n" + shop + "---\n"} {
		f, err := Parse([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, "my_shop", f.Name)
		assert.Equal(t, 2*time.Second, f.Again)
		require.Len(t, f.Tables, 2)
		products, brands := f.Tables[0], f.Tables[1]
		assert.Equal(t, `"sales.products" ["product:{id}"] ["category:{category_id}" "{{all}}"] [{"product-ids" "{id}"}]`, products.Rules())
		assert.Equal(t, "sales", products.Schema)
		assert.True(t, products.Stale)
		assert.Equal(t, []string{"name", "category_id"}, brands.Columns)
	}
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"stale:", "stael:", `line 8: unknown field "stael"; the fields here are filters, keys, stale, tags`},
		{"again:", "repeat:", `line 2: unknown field "repeat"`},
		{"2s", "2", "line 2: again must be a time with its unit"},
		{"2s", "61s", "of at most 60s"},
		{"again: 2s", "name: My Shop", "line 2: the name must be"},
		{"true", "", "line 8: stale must be true or false"},
		{"true", "maybe", "line 8: stale must be true or false"},
		{"brands", "sales.products", `line 9: "sales.products" is already on line 4`},
		{`: "{id}"`, ": {id}", "line 7: a template must be text in quotes"},
		{`: "{id}"`, ": id", `line 7: the filter's item names no column; write it as "{id}"`},
		{`{product-ids: "{id}"}`, "[product-ids]", "line 7: expected entries such as product-ids"},
		{"t:{id}", "t:{id", `line 5: the template "product:{id" is wrong: a { is not closed`},
		{"t:{id}", "t:id}", "a } closes nothing"},
		{"t:{id}", "t:{}", "{} needs a column's name"},
		{"t:{id}", "t:{ id }", "write {id} without spaces"},
		{"t:{id}", strings.Repeat("x", MaxTemplate), "line 5: a template can have at most 512 bytes"},
		{"brand:{name}", "“brand:{name}”", "line 10: “brand:{name}” has curly quotes"},
		{"brand:{name}", "a:{id}, b:{id}", "line 10: write several templates as a list"},
		{"  brands:\n", "  brands:\n  models:\n", `line 9: the table "brands" needs keys`},
		{"    stale", "\tstale", "indented with spaces"},
		{"postgres:", "oracle:", "line 1: the source must start with postgres:// or mysql://"},
		{"/My-Shop", "", "line 1: the source must end in the name of a database"},
		{"s3cret", "s3cret%", "line 1: the source is not a URL"},
		{"s3cret", "1/s3cret", "line 1: the source is not a URL"},
		{"source: postgres", "# postgres", "there is no source"},
		{"tables:", "---\ntables:", "line 3: a second document"},
		{shop, "# nothing", "it is empty"},
		{shop, "source: mysql://h/shop", "there are no tables"},
		{"again: 2s", strings.Repeat("#", MaxSize), "over the limit of 1 MiB"},
	} {
		_, err := Parse([]byte(strings.Replace(shop, c.old, c.new, 1)))
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestTheNumberOfTables(t *testing.T) {
	var text strings.Builder
	text.WriteString("source: mysql://h/shop\ntables:\n")
	for i := range MaxTables {
		fmt.Fprintf(&text, "  t%d: {keys: k}\n", i)
	}
	_, err := Parse([]byte(text.String()))
	require.NoError(t, err)
	_, err = Parse([]byte(text.String() + "  more: {keys: k}"))
	require.ErrorContains(t, err, "at most 1000 tables")
}

// matches judges a key as FEED.CLEAR does.
func matches(t require.TestingT, prefix, pattern, key string) bool {
	var rule guards.Rule
	_, err := rule.SetMatch(pattern, rules.Latest)
	require.NoError(t, err)
	rest, ok := strings.CutPrefix(key, prefix)
	return ok && !rule.Malformed([]byte(rest), rules.Latest, func(int) {})
}

func TestAPatternIsOfTheWholeTemplate(t *testing.T) {
	for _, c := range []struct {
		template   string
		kind       Kind
		key        string
		sure, wide bool
	}{
		{"user:{a}", Integer, "user:-42", true, true},
		{"user:{a}", Integer, "user:42:session", false, false},
		{"user:{a}", Integer, "user:007", false, false},
		{"user:{a}", Text, "user:42:session", false, true},
		{"user/{a}.json", Text, "user/a/b.json", false, true},
		{"user/{a}.json", Text, "user/a-b.json", true, true},
		{"user/{a}.json", Text, "user/a_json", false, false},
		{"{a}", UUID, "6ccd780c-baba-1026-9564-5b8c65602400", true, true},
		{"{a}", UUID, "settings", false, false},
		{"all", Text, "allow", false, false},
	} {
		template, err := parseTemplate(c.template, new([]string))
		require.NoError(t, err)
		p := template.Pattern([]Kind{c.kind})
		assert.Equal(t, c.sure, matches(t, p.Prefix, p.Sure, c.key), c)
		assert.Equal(t, c.wide, matches(t, p.Prefix, p.Wide, c.key), c)
	}
}

func TestAPatternCoversEveryKeyOfItsTemplate(t *testing.T) {
	piece := rapid.SampledFrom([]string{"{n}", "{s}", "{{", "}}", ":", ".", "]", "^", `\`, "-", "é", "a", "\n"})
	rapid.Check(t, func(t *rapid.T) {
		columns := []string{"n", "s"}
		template, err := parseTemplate(strings.Join(rapid.SliceOfN(piece, 1, 8).Draw(t, "template"), ""), &columns)
		require.NoError(t, err)
		number := Value{Text: fmt.Sprint(rapid.Int64().Draw(t, "n"))}
		p := template.Pattern([]Kind{Integer, Text})
		key, _ := template.Spell(Row{number, {Text: rapid.String().Draw(t, "s")}})
		assert.True(t, matches(t, p.Prefix, p.Wide, key))
		key, _ = template.Spell(Row{number, {Text: "plain7"}})
		assert.True(t, matches(t, p.Prefix, p.Sure, key))
	})
}

// A template whose fields stand for themselves spells its own source, but for doubled braces.
func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{"product:{id}", "{a}{b}{a}", "{{{id}}}", "{", "}", "{}", "a{b{c}}", "{ id}", "é{ü}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		var columns []string
		template, err := parseTemplate(source, &columns)
		if err != nil || strings.ContainsAny(source, "\x00\x01") {
			return
		}
		var row Row
		for _, column := range columns {
			row = append(row, Value{Text: "\x00" + column + "\x01"})
		}
		spelled, ok := template.Spell(row)
		require.True(t, ok)
		require.Equal(t, source, strings.NewReplacer("{", "{{", "}", "}}", "\x00", "{", "\x01", "}").Replace(spelled))
		if utf8.ValidString(source) && len(source) <= MaxTemplate {
			kinds := make([]Kind, len(columns))
			for i := range kinds {
				kinds[i] = Kind(i % 3)
			}
			_, err := regexp.Compile(template.Pattern(kinds).Sure)
			require.NoError(t, err)
		}
	})
}

func FuzzFile(f *testing.F) {
	f.Add(shop)
	f.Add("tables: &a {t: *a}\n? [a]\n: b")
	f.Fuzz(func(t *testing.T, text string) {
		if file, err := Parse([]byte(text)); err == nil {
			require.NotEmpty(t, file.Name)
			require.NotEmpty(t, file.Tables)
		}
	})
}
