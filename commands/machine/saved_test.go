package machine

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

// saved returns a snapshot of the rig.
func (r *rig) saved(t testing.TB) []byte {
	var saved bytes.Buffer
	snapshot := r.Snapshot()
	defer snapshot.Release()
	_, err := snapshot.WriteTo(&saved)
	require.NoError(t, err)
	return saved.Bytes()
}

// restoreFrom gives the rig a snapshot of another.
func (r *rig) restoreFrom(other *rig) {
	require.NoError(r.t, r.Restore(bytes.NewReader(other.saved(r.t))))
}

// restored returns a new rig that has been given a snapshot of this one.
func (r *rig) restored(t *testing.T) *rig {
	next := newRig(t, Options{})
	next.restoreFrom(r)
	return next
}
