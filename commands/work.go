package commands

import "github.com/corral-cache/corral/cachestore/rules"

// A command that can work far more than its arguments and reply show counts that work,
// at the prices of the rules. The count ends a pipeline's turn, a script and a
// transaction. Every node must come to the same one, so it rests only on lengths.

func (c *Call) worked(steps int) { c.db.Work(steps) }

// copied is worked for bytes that were copied or compared.
func (c *Call) copied(n int) { c.worked(n / rules.BytesCopied) }

// allocated is worked for bytes of fresh memory.
func (c *Call) allocated(n int) { c.worked(n / rules.BytesStored) }

// visit is worked for elements that are about to be visited, unless they are too many.
func (c *Call) visit(elements, steps int) error {
	if elements > maxVisits {
		return errorf("ERR the command would visit %d elements, over the limit of %d", elements, maxVisits)
	}
	c.worked(elements * steps)
	return nil
}

// callSteps is what a script pays to pass arguments. It pays for the reply as it reads it.
func callSteps(args [][]byte) int {
	return rules.ArgumentSteps*len(args) + sizeOf(args)/rules.BytesStored
}

// maxVisits bounds the elements that one command combines or looks up.
const maxVisits = 1 << 25
