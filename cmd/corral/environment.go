package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"
)

// notSettings matches the variables that are meant for something else: those of the shell
// recipe and the tests, and those that Kubernetes and Docker set for a service named corral.
var notSettings = regexp.MustCompile(`^CORRAL_(URL=|TOOLS=|(\w+_)?(SERVICE_(HOST|PORT)|PORT_\d+_|PORT=\w+://))`)

// tidyEnvironment makes an empty variable count as unset, since that is what a template gives
// for a value that was left out. It warns of each that no flag has, without its value.
func tidyEnvironment(app *kong.Application, warnings io.Writer) {
	known := map[string]bool{}
	_ = kong.Visit(app, func(node kong.Visitable, next kong.Next) error { // this visitor never fails
		if flag, isFlag := node.(*kong.Flag); isFlag {
			for _, name := range flag.Envs {
				known[name] = true
			}
		}
		return next(nil)
	})
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		switch {
		case !strings.HasPrefix(strings.ToUpper(name), "CORRAL_"):
		case value == "":
			os.Unsetenv(name)
		case !known[name] && !notSettings.MatchString(variable):
			fmt.Fprintf(warnings, "corral: warning: %s is not one of Corral's variables, and is ignored; --help names them\n", name)
		}
	}
}
