package commands

import (
	"fmt"

	"github.com/corral-cache/corral/cachestore"
)

// An Error is an error reply, code first. Clients match Redis's texts, so those
// are kept to the letter.
type Error string

func (e Error) Error() string { return string(e) }

// Errorf formats an Error.
func Errorf(format string, args ...any) error { return Error(fmt.Sprintf(format, args...)) }

// Errors that many commands share.
const (
	ErrSyntax     = Error("ERR syntax error")
	ErrNotInteger = Error("ERR value is not an integer or out of range")
	ErrBigReply   = Error("ERR the reply is over the limit of 512 MiB")
)

// Errors that the store returns too.
var (
	ErrWrongType = cachestore.ErrWrongType
	ErrOOM       = cachestore.ErrOOM
)
