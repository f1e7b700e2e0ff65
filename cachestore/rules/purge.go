package rules

// A purge by prefix works in pieces of about these sizes, which bound the time for which it
// holds other clients up. Inside a transaction or a script they also decide its count of steps.
const (
	PurgeStretchKeys  = 1024 // are searched at once
	PurgeStretchBytes = 2 << 20
	PurgeSteps        = 250_000 // of work go into one write, which is some 1,600 small keys
)
