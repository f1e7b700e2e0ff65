// Package upgrade checks this tree against release 0.1.0, which it builds from the
// repository's history. Its tests need the build tag external. The rolling upgrade under
// load is in tests/faults.
package upgrade
