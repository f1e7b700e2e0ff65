// Package lua runs Lua 5.1 so that the result, and the point at which a budget
// runs out, are the same on every machine.
//
// gopher-lua parses the source, and this package turns the tree into closures.
// gopher-lua's own virtual machine cannot be used in a replicated log: a single
// instruction may take gigabytes (t[2e7] = 1), nothing can make a table read-only,
// error messages hold addresses, and "a, b = b, a" gives the wrong result.
//
// Whatever takes time is charged to State.Step, and whatever takes memory to
// State.Alloc, before it is done.
package lua
