package main

import (
	"regexp"
	"runtime/debug"
	"strings"
)

// unreleased is the version of a build that no tag names.
const unreleased = "v0.2.0-dev"

// version is set by the release script. Any other build asks Go, which knows the
// tag or the commit that it was built from.
var version string

func init() {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = versionOf(info.Main.Version)
	}
}

// pseudoVersion matches the end of what Go calls a commit without a tag: its time and its hash.
var pseudoVersion = regexp.MustCompile(`\d{14}(-[0-9a-f]{12}.*)$`)

// versionOf names a build, given the version of its module.
func versionOf(module string) string {
	if commit := pseudoVersion.FindStringSubmatch(module); commit != nil {
		return unreleased + commit[1]
	}
	if strings.HasPrefix(module, "v") {
		return module
	}
	return unreleased
}
