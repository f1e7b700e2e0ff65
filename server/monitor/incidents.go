package monitor

import "github.com/corral-cache/corral/server/diagnose"

// Incidents are those of one kind, as the assessments have seen them.
type Incidents struct {
	Active bool
	Begun  uint64
}

// Incidents returns them for each kind.
func (m *Monitor) Incidents() [diagnose.Kinds]Incidents {
	m.judging.Lock()
	defer m.judging.Unlock()
	return m.incidents
}

func (m *Monitor) noteVerdict(j *diagnose.Judgement) {
	for kind := range diagnose.Kinds {
		in := &m.incidents[kind]
		if j.Has(kind) && !in.Active {
			in.Begun++
		}
		in.Active = j.Has(kind)
	}
}
