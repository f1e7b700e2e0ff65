package rules

// What tags count for against the memory limit. A tag's name, its mark and its fence each also
// count as a key with a short string.
const (
	TagStamp    = 8  // once in each value that has tags
	TagRef      = 5  // in a value, for each of its tags
	TagMember   = 16 // in a tag, for each of its keys
	TagFenceAge = 28 // to keep a fence in order of age
)

// MembersSize is what it counts for that a key is listed under its tags, given the length of
// its label. The label itself counts as part of the key's string.
func MembersSize(label int) int64 { return int64((label - TagStamp) / TagRef * TagMember) }

// FenceLimit is the most that the fences of tags may count for: a twentieth of the memory.
func FenceLimit(maxMemory int64) int64 {
	if maxMemory == 0 {
		return 256 << 20
	}
	return maxMemory / 20
}

const (
	// SmallTag is the most keys that a tag can have and still be announced key by key.
	SmallTag = 1000
	// TagSteps is what it costs to add a tag to a key, to take it off, or to fence it.
	TagSteps = 150
	// ReclaimSteps is what a command, or one entry's upkeep, spends on the keys of marked tags.
	ReclaimSteps = 400_000
	// PrunedFences is how many fences one entry's upkeep drops.
	PrunedFences = 4 << 10
)
