package commands

import (
	"fmt"
	"strings"
)

// A line of MONITOR shows this much of each argument, and stops at about this length.
const (
	maxTracedArg  = 4 << 10
	maxTracedLine = 64 << 10
)

// IsSecret reports whether the argument at this place may be a password.
func (cmd *Command) IsSecret(place int) bool {
	return place > 0 && cmd.Is(NoAuth) || place > 2 && cmd.Name == "config|set"
}

// AppendTrace writes a call as MONITOR shows it: on one line, with each argument quoted.
func (cmd *Command) AppendTrace(line []byte, args [][]byte) []byte {
	start := len(line)
	for i, arg := range args {
		switch {
		case len(line)-start > maxTracedLine:
			return fmt.Appendf(line, ` "... (%d more arguments)"`, len(args)-i)
		case cmd.IsSecret(i):
			line = append(line, ` "(redacted)"`...)
		case len(arg) > maxTracedArg:
			line = appendEscaped(append(line, ` "`...), arg[:maxTracedArg])
			line = fmt.Appendf(line, `... (%d more bytes)"`, len(arg)-maxTracedArg)
		default:
			line = append(appendEscaped(append(line, ` "`...), arg), '"')
		}
	}
	return line
}

func appendEscaped(line, text []byte) []byte {
	const special, letters = "\\\"\n\r\t\a\b", `\"nrtab`
	for _, b := range text {
		if i := strings.IndexByte(special, b); i >= 0 {
			line = append(line, '\\', letters[i])
		} else if b < ' ' || b > '~' {
			line = fmt.Appendf(line, `\x%02x`, b)
		} else {
			line = append(line, b)
		}
	}
	return line
}
