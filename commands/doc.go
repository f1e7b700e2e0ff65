// Package commands is Corral's state machine: the command table, one file for
// each family of commands, and the Machine that applies them. A handler sees no
// socket, no clock and no Raft; time and randomness come with the log entry.
package commands
