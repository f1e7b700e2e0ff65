package commands

// UnlockAfter returns the UNLOCK that has to follow a command that was refused, or nil. A caller
// whose FILL or FILLABSENT is refused will not send another, and readers would wait out its lock.
// The first three arguments are enough.
func UnlockAfter(refused [][]byte) [][]byte {
	if len(refused) < 3 || !Is(refused[0], "fill") && !Is(refused[0], "fillabsent") {
		return nil
	}
	return [][]byte{[]byte("unlock"), refused[1], refused[2]}
}
