package commands

// MakeRoom comes before the first change of a command that allocates far more than it carries.
// If keys must be evicted first, it ends the command and its pipeline's turn, and the server
// sends them again. A transaction or a script cannot stop, so eviction follows those,
// and later writes wait for it.
func (c *Call) MakeRoom(size int64) error {
	if c.Atomic || !c.DB.Store().Reserve(size) {
		return nil
	}
	c.EndTurn()
	return c.Stop(Waits)
}

// NeedRoom is MakeRoom for a command that gets OOM if there can be no room.
func (c *Call) NeedRoom(size int) error {
	if err := c.MakeRoom(int64(size)); err != nil {
		return err
	}
	if !c.DB.Fits(size) {
		return ErrOOM
	}
	return nil
}
