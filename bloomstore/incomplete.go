package bloomstore

// A Reason says why a filter may lack items that exist. Such a filter is
// incomplete, and as a gate lets everything through until it is rebuilt.
type Reason uint8

// Snapshots hold these numbers, so a new reason goes at the end.
const (
	Complete  Reason = iota
	Recreated        // an add made it under the name of a filter that is gone
	Unloaded         // it was made while a guard or a rebuild named it
	Refused          // it had no room for an item
	Restored         // it came from a backup
	Unfed            // a feed took it over, let it go, or lost its position
	reasons
)

// String returns a clause that can follow "is incomplete: ".
func (r Reason) String() string {
	return [reasons]string{
		Complete:  "it is complete",
		Recreated: "an add created it after the filter of that name was removed",
		Unloaded:  "it was created empty while a guard or a rebuild named it",
		Refused:   "an add was refused for lack of room or memory",
		Restored:  "it came from a backup, and lacks what was added since",
		Unfed:     "a feed has yet to build it, or no longer adds to it",
	}[r]
}

// Incomplete returns why the filter may lack items, or Complete.
func (f *Filter) Incomplete() Reason { return f.reason }

// MarkIncomplete opens the gate for good. The first reason is the one kept.
func (f *Filter) MarkIncomplete(reason Reason) {
	if f.reason == Complete {
		f.reason = reason
	}
}
