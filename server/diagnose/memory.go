package diagnose

import (
	"fmt"

	"github.com/corral-cache/corral/commands"
)

// IsFilling reports whether what cannot be evicted takes 80% of the memory limit or more.
func IsFilling(unevictable, limit int64) bool { return limit != 0 && unevictable >= limit/5*4 }

// fillingMemory warns before writes get OOM.
func (s *survey) fillingMemory() []Advice {
	limit := s.Settings.MaxMemory
	if !IsFilling(s.Unevictable, limit) {
		return nil
	}
	return []Advice{{
		Title: "the memory is filling with keys that cannot be evicted", Subject: "policy " + s.Settings.Evict.String(),
		Evidence: fmt.Sprintf("they take %.0f%% of the limit of %s, and writes get OOM at 100%%", 100*float64(s.Unevictable)/float64(limit), commands.FormatSize(limit)),
		Steps:    []Step{{Text: s.Settings.Evict.Cure()}},
	}}
}
