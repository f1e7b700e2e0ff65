// Package commands has what every command is made of: its declaration, the Table that
// finds it, and the Call that its handler is given. The handlers are in the packages
// stampede and redis, and the package machine applies them. A handler sees no socket, no
// clock and no Raft; time and randomness come with the log entry.
package commands
