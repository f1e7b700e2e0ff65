package rules

// A purge by prefix works in pieces of about these sizes, which bound the time for which it
// holds other clients up. Inside a transaction or a script they also decide its count of steps.
const (
	PurgeStretchKeys  = 1024 // are searched at once
	PurgeStretchBytes = 2 << 20
	PurgeStepKeys     = 1024 // are gathered before they are logged
	PurgeStepBytes    = 1 << 20
)
