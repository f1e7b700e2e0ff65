package harness

import (
	"os/exec"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
)

// RSS returns the program's resident memory, in bytes.
func (p *Process) RSS() int64 {
	p.t.Helper()
	out, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(p.PID())).Output()
	require.NoError(p.t, err)
	kib, err := strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64)
	require.NoError(p.t, err)
	return kib << 10
}
