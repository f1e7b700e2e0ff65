package idfile

import (
	"encoding/csv"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func read(r io.Reader, options Options) (ids []string, err error) {
	_, err = Read(r, options, func(id string) error {
		ids = append(ids, id)
		return nil
	})
	return ids, err
}

func utf16(order unicode.Endianness, bom unicode.BOMPolicy, text string) string {
	encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
	return encoded
}

func TestExportsLoadLikeACleanList(t *testing.T) {
	for _, tt := range []struct{ name, column, input string }{
		{"psql -At", "", "7\n42\n1001\n"},
		{"CRLF", "", "7\r\n42\r\n1001"},
		{"CR", "", "7\r42\r1001\r"},
		{"blank lines and padding", "", "\n  7 \n\t\n42\t\n\u00a01001\u200b\n\n"},
		{"joined files with marks", "", "\ufeff7\n42\n\ufeff1001\n"},
		{"UTF-16LE", "", utf16(unicode.LittleEndian, unicode.UseBOM, "7\r\n42\r\n1001\r\n")},
		{"UTF-16BE", "", utf16(unicode.BigEndian, unicode.UseBOM, "7\r\n42\r\n1001\r\n")},
		{"quoted", "", "\"7\"\n\"42\" \n\"1001\"\n"},
		{"trailing commas", "", "7,\n42,\n1001\n"},
		{"psql", "", " code \n------\n    7\n   42\n 1001\n(3 rows)\n\nTime: 0.412 ms\n"},
		{"psql in German, with a title", "", "Timing is on.\n artikel \n---------\n 7\n 42\n 1001\n(3 Zeilen)\n"},
		{"psql -A", "", "id\n7\n42\n1001\n(3 rows)\n"},
		{"psql table", "ID", " name | id \n------+-----\n a, b |  7\n c   +| 42\n d    |\n 5\" e | 1001\n(3 rows)\n"},
		{"mysql", "", "product_id\n7\n42\n1001\n"},
		{"mysql columns", "id", "name\tid\n27\" screen\t7\n\t42\nNULL\t1001\n"},
		{"mysql -t", "", "+------+\n| nr   |\n+------+\n|    7 |\n|   42 |\n| 1001 |\n+------+\n3 rows in set (0.00 sec)\n"},
		{"sqlite3 -box", "", "┌──────┐\n│  nr  │\n├──────┤\n│ 7    │\n│ 42   │\n│ 1001 │\n└──────┘\n"},
		{"psql with Unicode lines", "id", " a │ id\n───┼────\n x │ 7\n y │ 42\n z │ 1001\n(3 rows)\n"},
		{"sqlcmd", "", "ProductID\r\n-----------\r\n          7\r\n         42\r\n       1001\r\n\r\n(3 rows affected)\r\n"},
		{"PowerShell >", "", utf16(unicode.LittleEndian, unicode.UseBOM, "\r\n  Id\r\n  --\r\n   7\r\n  42\r\n1001\r\n\r\n")},
		{"Export-Csv", "id", "#TYPE System.Data.DataRow\r\n\"Name\",\"Id\"\r\n\"a\",\"7\"\r\n,\"42\"\r\n\"c\",\"1001\"\r\n"},
		{"Excel", "id", "\ufeffsep=;\r\nProducts, May;;\r\n;;\r\nPrice;ID ;\r\n1,5;7;\r\n2,5;42;\r\n3;1001;\r\n7;Total;\r\n;;\r\n"},
		{"Excel in Windows-1252", "id", "name,id\nCaf\xe9,7\nb,42\nc,1001\n"},
		{"Excel's Unicode text", "id", utf16(unicode.LittleEndian, unicode.UseBOM, "a\tb\tid\r\n\"x, y\"\t\t7\r\n\t\t42\r\nz\t\t1001\r\n")},
		{"quoted separators and lines", "id", "name, id\n\"a,\n\n\"\"b\"\"\n9\", 7\nc, \"42\"\nd, 1001\n"},
		{"a title above one column", "", "Products 2026\nExported by,ops\n\nid\n7\n42\n1001\n"},
		{"joined exports", "id", "id,name\n7,a\nid,name\n42,b\n1001,c\n"},
		{"sorted with its header", "id", "1001,c\n42,b\nid,name\n7,a\n"},
		{"an unknown header", "", "artikel\n7\n42\n1001\n"},
		{"DuckDB", "id", "┌───────┬─────────┐\n│  id   │  name   │\n│ int64 │ varchar │\n├───────┼─────────┤\n│     7 │ a       │\n" +
			"│    42 │ b       │\n│  1001 │ c       │\n├───────┴─────────┤\n│ 3 rows 2 columns │\n└─────────────────┘\n"},
		{"wrappers", "", "ObjectId(7)\nObjectId(\"42\")\nnew Long('1001')\n"},
		{"quotes that mysql did not mean", "id", "id\tname\n7\t\"a\n42\tb\n1001\tc\"\n"},
		{"Markdown", "id", "```\n| id | name |\n| --- | --- |\n| 7 | a |\n| 42 | b |\n| 1001 | c |\n```\n"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			ids, err := read(iotest.OneByteReader(strings.NewReader(tt.input)), Options{Column: tt.column})
			require.NoError(t, err)
			assert.Subset(t, ids, []string{"7", "42", "1001"})
		})
	}
}

func TestIDsAreKeptAsWritten(t *testing.T) {
	for _, want := range [][]string{
		{"007", "-1", "12e345", "1.5", "192.168.100.200", "total"},
		{"New York", "Zoë", "商品", "a@example.com", `27"`, `CORP\tom`, "{6F9619FF-8B86}", "user:1"},
		{"code", "design", "music"},
		{"alice", "id", "bob"},
		{"a1", "b2", "no", "c3"},
		{"red", "blue", "code"},
		{"only"},
		{"admin", "guest", "api_key", "user1", "user2"},
		{"id", "7", "total", "---", "(3 rows)", "```", ";"},
	} {
		ids, err := read(strings.NewReader(strings.Join(want, "\n")), Options{})
		require.NoError(t, err)
		assert.Equal(t, want, ids)
	}
}

func TestVerbatim(t *testing.T) {
	ids, err := read(strings.NewReader("id\r\nauth0|7\r\n\r\n 1.0\r\n\"a\",b\r\n"), Options{Verbatim: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"id", "auth0|7", " 1.0", `"a",b`}, ids)

	ids, err = read(strings.NewReader("v\n1.0\nauth0|7\n"), Options{Column: "v", Verbatim: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"v", "1.0", "auth0|7"}, ids)
}

func TestRefusals(t *testing.T) {
	for _, tt := range []struct{ column, input, want string }{
		{"", "", "no ids"},
		{"", "\ufeff\r\n \r\n", "no ids"},
		{"", "product_id\n", "no ids"},
		{"id", "id,name\n,a\n", "no ids"},
		{"", "name\n(0 rows)\n", "line 2: the input holds no ids: the query found no rows"},
		{"", "id,name\n7,a\n", `line 1: "id,name" has several columns; name the header of the ids with --column`},
		{"", " id | name\n----+-----\n 7 | a\n", "line 1: \" id | name\" has several columns"},
		{"", "7\n42|b\n", `line 2: "42|b" has several columns`},
		{"", "7\n\"42\",\"b\n", "line 2: "},
		{"", "┌───────┐\n│  id   │\n│ int64 │\n├───────┤\n│     1 │\n│     · │\n│  1000 │\n", `line 6: "│     · │" shows that rows were left out`},
		{"id", "│ id │ a │\n│ 1 │ x │\n│ · │ · │\n", "line 3: \"│ · │ · │\" shows that rows were left out"},
		{"", "│ 1 │\n│ 1000 rows (40 shown) │\n", "rows were left out"},
		{"id", "+---+\n| id|\n+---+\n|  1|\n+---+\nonly showing top 1 row\n", "rows were left out"},
		{"", "ObjectId('65f1')\nType \"it\" for more\n", "rows were left out"},
		{"", "{ _id: ObjectId('65f1') }\n", "a printed object"},
		{"id", "id|name\nauth0|7|ann\n", "has 3 columns, but the header has 2"},
		{"name", "\nId Name\n-- ----\n 7 a\n", "line 3: columns that are lined up with spaces"},
		{"sku", "Products\nid,name\n7,a\n", `line 2: no column is named "sku" in "id,name"`},
		{"id", "id,ID\n7,8\n", `line 1: two columns are named "id"`},
		{"id", "name,id\nNuts, salted,7\n", "line 2: \"Nuts, salted,7\" has 3 columns, but the header has 2"},
		{"id", "id,name\n7,a\n4", `line 3: "4" has 1 columns, but the header has 2`},
		{"id", "id,name\n7,\"a\n42,b\n", "line 2: a quote is not closed"},
		{"id", "id,name\n7,\"a\n42,\"b\n", "has 3 columns, but the header has 2"},
		{"id", "name|id\n\"a|7\nb|c|42\nd\"|1001\n", "line 3: this may be a row, or part of the quoted field of line 2"},
		{"id", "id,name\n\"7\n8\",a\n", `line 2: "7\n8" holds a control character`},
		{"", "7\n1.23457E+11\n", `line 2: "1.23457E+11" looks like a number that a spreadsheet rounded`},
		{"id", "id;a\n1,23457E+11;b\n", "a spreadsheet rounded"},
		{"", "7.0\n", "given decimals"},
		{"", "7\n\"1,001\"\n", "thousands separators"},
		{"", "7\n1\u00a0001\n", "thousands separators"},
		{"", "7\n#REF!\n", "a spreadsheet's error"},
		{"", "'7'\n", "quotes left on"},
		{"", "{\"id\":7}\n", "JSON"},
		{"", "<table border=\"1\">\n<td>7</td>\n", "line 1: \"<table border=\\\"1\\\">\" looks like HTML or XML"},
		{"", "- 7\n- 42\n", "a bulleted list"},
		{"", "║ 7 ║\n", "a drawn table"},
		{"", "   id = 7\n", "a labelled value"},
		{"", "Id : 7\n", "a labelled value"},
		{"", "psql: error: connection refused\n", "a message"},
		{"", "7   Tea\n", "lined up with spaces"},
		{"", "6f9619ff-8b86-...\n", "cut to fit"},
		{"", "CORP\\\\tom\n", "backslash"},
		{"", "tea\ncaf\xe9\n", `line 2: "caf\xe9" is not text in UTF-8`},
		{"", utf16(unicode.LittleEndian, unicode.IgnoreBOM, "7\n42\n"), "line 1: \"7\\x00\" is not text in UTF-8"},
		{"", "7\n" + strings.Repeat("8", maxRow), "line 2: a line is limited to 4 MiB"},
	} {
		_, err := read(strings.NewReader(tt.input), Options{Column: tt.column})
		assert.ErrorContains(t, err, tt.want, "%.50q", tt.input)
	}
}

func TestBrokenInputIsNotTakenForItsEnd(t *testing.T) {
	broken := errors.New("broken")
	_, err := read(io.MultiReader(strings.NewReader("7\n42\n"), iotest.ErrReader(broken)), Options{})
	assert.EqualError(t, err, "after line 2: broken")
}

func TestSummary(t *testing.T) {
	input := "Products\n\nname,SKU\na,7\nb,\nc,42\n"
	summary, err := Read(strings.NewReader(input), Options{Column: "sku"}, func(string) error { return nil })
	require.NoError(t, err)
	assert.Equal(t, Summary{IDs: 2, First: []string{"7", "42"}, Extras: 1, Header: "SKU", HeaderLine: 3, Skipped: 1}, summary)
}

func TestAnyCSVGivesBackItsColumn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.StringMatching(`[0-9][a-z0-9]{0,5}`), 1, 150).Draw(t, "ids")
		noise := rapid.StringOf(rapid.RuneFrom([]rune("a0 \",;|\t\n-`(")))
		var out strings.Builder
		w := csv.NewWriter(&out)
		w.Comma = rapid.RuneFrom([]rune(separators)).Draw(t, "separator")
		w.UseCRLF = rapid.Bool().Draw(t, "crlf")
		rows := [][]string{{"before", "Id", "after"}}
		for _, id := range want {
			rows = append(rows, []string{noise.Draw(t, "before"), id, noise.Draw(t, "after")})
		}
		require.NoError(t, w.WriteAll(rows))

		ids, err := read(strings.NewReader(out.String()), Options{Column: "id"})
		if !strings.ContainsRune(",;", w.Comma) && err != nil {
			require.ErrorContains(t, err, "this may be a row")
			return
		}
		require.NoError(t, err)
		require.Subset(t, ids, want)
	})
}

// Whatever the ids look like, and however they are exported, the input is refused or every id is loaded.
func TestNoIDIsEverLost(t *testing.T) {
	awkward := []string{
		"admin", "guest", "api_key", "user1", "id", "ID", "sku", "code", "no", "user_id", "Total", "name", "7", "42", "007", "1001", "int64",
		"---", "==", "(3 rows)", "5 rows", "Time: 1 ms", "```", "```sh", " ann", "bob ", "New York", `"quoted"`, `"open`, `shut"`, `27"`,
		"a,b", "7,", ",", ";", "a|b", "a\tb", "f(x)", "sep=;", "#1", "Zoë",
	}
	plain := func(header, row, footer string) func([]string, []string) string {
		return func(ids, notes []string) string {
			var text strings.Builder
			for i, id := range ids {
				text.WriteString(strings.NewReplacer("$id", id, "$note", notes[i]).Replace(row))
			}
			return header + text.String() + footer
		}
	}
	asQuotedList := func(ids, _ []string) string {
		var text strings.Builder
		for _, id := range ids {
			text.WriteString(`"` + strings.ReplaceAll(id, `"`, `""`) + "\"\n")
		}
		return text.String()
	}
	asCSV := func(ids, notes []string) string {
		var text strings.Builder
		w := csv.NewWriter(&text)
		_ = w.Write([]string{"note", "id"})
		for i, id := range ids {
			_ = w.Write([]string{notes[i], id})
		}
		w.Flush()
		return text.String()
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, export := range []struct {
		name, column string
		write        func(ids, notes []string) string
		pads         bool // so an id's own padding is lost before it is read
	}{
		{"a list", "", plain("", "$id\n", ""), false},
		{"a list under a header", "", plain("id\r\n", "$id\r\n", ""), false},
		{"one named column", "id", plain("id\n", "$id\n", ""), false},
		{"mysql", "id", plain("id\tnote\n", "$id\t$note\n", ""), false},
		{"psql -A", "id", plain("note|id\n", "$note|$id\n", "(9 rows)\n"), false},
		{"psql", "", plain(" id\n----\n", " $id\n", "(9 rows)\n"), true},
		{"mysql -t", "", plain("+----+\n| id |\n+----+\n", "| $id |\n", "+----+\n"), true},
		{"a quoted list", "", asQuotedList, false},
		{"CSV", "id", asCSV, false},
	} {
		const rounds = 500
		loaded := 0
		for range rounds {
			var want, notes []string
			for range 1 + random.IntN(6) {
				id := awkward[random.IntN(len(awkward))]
				if export.pads {
					id = strings.TrimSpace(id)
				}
				want, notes = append(want, id), append(notes, awkward[random.IntN(len(awkward))])
			}
			input := export.write(want, notes)
			if ids, err := read(strings.NewReader(input), Options{Column: export.column}); err == nil {
				loaded++
				require.Subset(t, ids, want, "%s: %q", export.name, input)
			}
		}
		assert.Greater(t, loaded, rounds/2, "%s: refusing is no cure for most inputs", export.name)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("Title\n id | a\n--+--\n7|\"b\n\"\n(1 row)", "id")
	f.Add("\"\"\n--\n7,\n", "")
	f.Add(" ,a\n1,2\n", " ")
	f.Fuzz(func(t *testing.T, input, column string) {
		if ids, err := read(strings.NewReader(input), Options{Column: column}); err == nil {
			require.NotEmpty(t, ids)
			require.NotContains(t, ids, "")
		}
	})
}
