package commands

import "github.com/corral-cache/corral/cachestore/rules"

// A command that can work far more than its arguments and reply show counts that work,
// at the prices of the rules. The count ends a pipeline's turn, a script and a
// transaction. Every node must come to the same one, so it rests only on lengths.

// Worked counts steps.
func (c *Call) Worked(steps int) { c.DB.Work(steps) }

// Copied is Worked for bytes that were copied or compared.
func (c *Call) Copied(n int) { c.Worked(n / rules.BytesCopied) }

// Allocated is Worked for bytes of fresh memory.
func (c *Call) Allocated(n int) { c.Worked(n / rules.BytesStored) }

// Visit is Worked for elements that are about to be visited, unless they are too many.
func (c *Call) Visit(elements, steps int) error {
	if elements > maxVisits {
		return Errorf("ERR the command would visit %d elements, over the limit of %d", elements, maxVisits)
	}
	c.Worked(elements * steps)
	return nil
}

// callSteps is what a script pays to pass arguments. It pays for the reply as it reads it.
func callSteps(args [][]byte) int {
	return rules.ArgumentSteps*len(args) + SizeOf(args)/rules.BytesStored
}

// maxVisits bounds the elements that one command combines or looks up.
const maxVisits = 1 << 25
