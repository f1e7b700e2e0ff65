package commands

import (
	"fmt"

	"github.com/corral-cache/corral/cachestore"
)

// An Error is an error reply, code first. Clients match Redis's texts, so those
// are kept to the letter.
type Error string

func (e Error) Error() string { return string(e) }

func errorf(format string, args ...any) error { return Error(fmt.Sprintf(format, args...)) }

// Errors that many commands share.
const (
	ErrSyntax     = Error("ERR syntax error")
	ErrNotInteger = Error("ERR value is not an integer or out of range")
	errNotFloat   = Error("ERR value is not a valid float")
	errNoKey      = Error("ERR no such key")
	errOverflow   = Error("ERR increment or decrement would overflow")
	errBigReply   = Error("ERR the reply is over the limit of 512 MiB")
)

// ErrNeedsLog is what a read returns when it has found something to change. The
// command is then run again, inside a log entry.
var ErrNeedsLog = cachestore.ErrNeedsLog

var (
	errWrongType = cachestore.ErrWrongType
	errOOM       = cachestore.ErrOOM
)
