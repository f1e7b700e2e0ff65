package commands

import "github.com/corral-cache/corral/commands/script/lua"

// A command that can work far more than its arguments and reply show counts that
// work, in steps of about 4 ns. The count ends a pipeline's turn, a script and a
// transaction. Every node must come to the same one, so it rests only on lengths.

// What the handling of one element costs.
const (
	passSteps  = 3   // to go past it in a list
	visitSteps = 40  // to look it up or add it
	rankSteps  = 150 // to do that and put it in order
)

const (
	floatSteps = 600    // adding two decimals
	flushSteps = 50_000 // replacing a database's tables

	// maxCommandSteps is the most that a script pays for one command. So it can run
	// a few however large their keys are, as a client can, and yet not loop over them.
	maxCommandSteps = lua.MaxSteps / 4
)

func (c *Call) worked(steps int) { c.db.Work(steps) }

// copied is worked for bytes that were copied or compared.
func (c *Call) copied(n int) { c.worked(n / 16) }

// allocated is worked for bytes of fresh memory.
func (c *Call) allocated(n int) { c.copied(2 * n) }

// visit is worked for elements that are about to be visited, unless they are too many.
func (c *Call) visit(elements, steps int) error {
	if elements > maxVisits {
		return errorf("ERR the command would visit %d elements, over the limit of %d", elements, maxVisits)
	}
	c.worked(elements * steps)
	return nil
}

// callSteps is what a script pays to pass arguments. It pays for the reply as it reads it.
func callSteps(args [][]byte) int { return 30*len(args) + sizeOf(args)/8 }
