package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
)

// A Share is the memory that cannot be evicted under one prefix. It is an estimate.
type Share struct {
	Name  string
	Bytes int64
}

// IsFilling reports whether what cannot be evicted takes 80% of the memory limit or more.
func IsFilling(unevictable, limit int64) bool { return limit != 0 && unevictable >= limit/5*4 }

// sortUnevictable finds the prefixes that hold most of what cannot be evicted.
func (s *survey) sortUnevictable() {
	const fairPart, shown = 0.03, 8
	var sampled float64
	for _, e := range s.unevictable {
		sampled += e.Weight
	}
	rest := s.Unevictable
	for _, f := range s.familiesOver(fairPart, s.unevictable, false) {
		if f.prefix != "" && len(s.shares) < shown {
			bytes := min(int64(f.share*min(sampled, float64(s.Unevictable))), rest)
			s.largest = append(s.largest, f)
			s.shares = append(s.shares, Share{f.String(), bytes})
			rest -= bytes
		}
	}
	if rest > s.Unevictable/100 {
		s.shares = append(s.shares, Share{"all else", rest})
	}
}

func describeShares(shares []Share) string {
	var parts []string
	for _, share := range shares {
		parts = append(parts, fmt.Sprintf("%s about %s", share.Name, commands.FormatSize(share.Bytes)))
	}
	return strings.Join(parts, "; ")
}

// fillingMemory warns before writes get OOM.
func (s *survey) fillingMemory(j *Judgement) []Advice {
	limit := s.Settings.MaxMemory
	if !IsFilling(s.Unevictable, limit) || j.recent.Refused > 0 {
		return nil
	}
	return []Advice{{
		Title: "the memory is filling with keys that cannot be evicted", Subject: "policy " + s.Settings.Evict.String(),
		Evidence: fmt.Sprintf("they take %.0f%% of the limit of %s, and writes get OOM at 100%%", 100*float64(s.Unevictable)/float64(limit), commands.FormatSize(limit)),
		Steps:    s.cureMemory(),
	}}
}

// cureMemory gives commands only for what loses no key that may be the only copy.
func (s *survey) cureMemory() (steps []Step) {
	if !IsFilling(s.Unevictable, s.Settings.MaxMemory) {
		return []Step{{Text: "There is room again."}}
	}
	for _, f := range s.largest {
		rule := s.ruleFor(f.place)
		markable := shareOf(f.examples, func(e Example) bool { return s.markable[e.ID] }) > 0.5
		if markable && s.holdsOneKind(f.db, &rule) && !slices.ContainsFunc(f.examples, func(e Example) bool { return onlyCopy.MatchString(e.Key) }) {
			rule.Evict = cachestore.EvictFirst
			steps = s.amend(fmt.Sprintf("If every key with a ttl under %s is a cached copy, let those be evicted:", Legible(rule.Prefix)), f.db, rule)
			break
		}
	}
	room := s.machine.Memory()
	for _, m := range s.node.Members {
		room = room.Least(m.Memory)
	}
	if higher := min(2*s.Settings.MaxMemory, room.Most()); higher > s.Settings.MaxMemory {
		steps = append(steps, Step{
			Text:     fmt.Sprintf("Raise the limit to %s, which every node can hold. That loses no key:", commands.FormatSize(higher)),
			Commands: []string{fmt.Sprint("CONFIG SET maxmemory ", higher)},
		})
	}
	return append(steps, Step{Text: "In the long run, give the nodes more memory, or choose what may go. " + s.Settings.Evict.Cure()})
}
