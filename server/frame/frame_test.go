package frame

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/redcon"
	"pgregory.net/rapid"
)

// parse feeds stream to a parser in pieces of the given size.
func parse(stream []byte, piece int) (commands [][]string, err error) {
	var p Parser
	for start, end := 0, 0; end < len(stream); {
		for end = min(end+piece, len(stream)); ; {
			args, size, err := p.Next(stream[start:end], nil)
			if err != nil {
				return commands, err
			}
			if size == 0 {
				break
			}
			var words []string
			for _, arg := range args {
				words = append(words, string(arg))
			}
			commands, start = append(commands, words), start+size
		}
	}
	return commands, nil
}

func TestCommandsSurviveAnyCutting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.SliceOfN(rapid.String(), 1, 5), 1, 5).Draw(t, "commands")
		var stream []byte
		for _, args := range want {
			stream = redcon.AppendArray(stream, len(args))
			for _, arg := range args {
				stream = redcon.AppendBulkString(stream, arg)
			}
		}
		got, err := parse(stream, rapid.IntRange(1, len(stream)).Draw(t, "piece"))
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

func TestInlineCommands(t *testing.T) {
	got, err := parse([]byte("PING\r\n\r\n  SET  k \"a\\x41\\n b\" 'it\\'s' \"\"\n$5 x\n*0\r\n*-1\r\n"), 3)
	require.NoError(t, err)
	require.Equal(t, [][]string{{"PING"}, nil, {"SET", "k", "aA\n b", "it's", ""}, {"$5", "x"}, nil, nil}, got)

	got, err = parse([]byte("RPUSH versions HTTP/1.1\n\vECHO a\vb \"c\"\fd\n"), 3)
	require.NoError(t, err)
	require.Equal(t, [][]string{{"RPUSH", "versions", "HTTP/1.1"}, {"ECHO", "a\vb", "c", "d"}}, got)
}

func TestBadFramesAreRefusedBeforeTheirBodies(t *testing.T) {
	for stream, cause := range map[string]string{
		"*1\r\n$9223372036854775807\r\n":          "invalid bulk length",
		"*1\r\n$-2\r\n":                           "invalid bulk length",
		fmt.Sprintf("*1\r\n$%d\r\n", MaxArg+1):    "the limit is 32 MiB",
		fmt.Sprintf("*%d\r\n", MaxArgs+1):         "the limit is 1048576 arguments",
		"*01\r\n":                                 "invalid multibulk length",
		"*-0\r\n":                                 "invalid multibulk length",
		"*1\r\n$04\r\nPING\r\n":                   "invalid bulk length",
		"*1\r\n$-0\r\n":                           "invalid bulk length",
		"*1\r\n\xff":                              "got '\xff'",
		"*x\r\n":                                  "invalid multibulk length",
		"*1\r\n:1\r\n":                            "expected '$', got ':'",
		"*1\r\n$1\r\nab\r\n":                      "does not end where its length says",
		"GET \"k\n":                               "unbalanced quotes",
		"GET 'k'x\n":                              "unbalanced quotes",
		strings.Repeat("a", MaxInline):            "too big inline request",
		"GET / HTTP/1.1\r\n":                      "not HTTP",
		"POST /x HTTP/1.1\r\nHost: a\r\nFLUSHALL": "not HTTP",
	} {
		commands, err := parse([]byte(stream), 7)
		require.ErrorContains(t, err, cause)
		require.Empty(t, commands)
	}
}

func TestTheMostArgumentsArriveInPiecesWithoutBeingReadAgain(t *testing.T) {
	stream := []byte(fmt.Sprintf("*%d\r\n", MaxArgs) + strings.Repeat("$1\r\nk\r\n", MaxArgs))
	commands, err := parse(stream, 16) // half a million pieces: a quadratic parser would never finish
	require.NoError(t, err)
	require.Len(t, commands[0], MaxArgs)
}

func FuzzFrames(f *testing.F) {
	for _, seed := range []string{"*2\r\n$3\r\nGET\r\n$1\r\nk\r\n", "SET k \"a\\x41\" 'b'\r\n", "*1\r\n$-2\r\n", "*-1\r\n\r\n"} {
		f.Add([]byte(seed), uint8(1))
	}
	f.Fuzz(func(t *testing.T, stream []byte, piece uint8) {
		whole, wholeErr := parse(stream, len(stream))
		cut, cutErr := parse(stream, int(piece)+1)
		require.Equal(t, whole, cut)
		require.Equal(t, wholeErr, cutErr)
	})
}
