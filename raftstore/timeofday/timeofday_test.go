package timeofday

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestDecide(t *testing.T) {
	const day, jitter = 24 * time.Hour, 300 * time.Millisecond
	for name, c := range map[string]struct {
		voters         int
		clocks         []time.Duration // their errors, the leader's first
		logIsOff, want time.Duration
	}{
		"alone":                          {1, []time.Duration{day}, 0, day},
		"near enough":                    {3, []time.Duration{jitter, 0, 0}, 0, jitter},
		"outvoted":                       {3, []time.Duration{day, 0, 0}, 0, 0},
		"a majority overrules the log":   {3, []time.Duration{day, 0, 0}, day, 0},
		"all differ":                     {3, []time.Duration{day, -day, 0}, -time.Minute, 0},
		"one down, the leader ahead":     {3, []time.Duration{day, 0}, -time.Minute, 0},
		"one down, the leader behind":    {3, []time.Duration{-day, 0}, -time.Minute, 0},
		"one down, the follower wrong":   {3, []time.Duration{0, day}, -time.Minute, 0},
		"two of five are not a majority": {5, []time.Duration{day, day, 0}, 0, 0},
	} {
		var p Poll
		p.SetVoters(c.voters)
		asked := time.Now()
		at := asked.Add(time.Second)
		for i, by := range c.clocks[1:] {
			p.Record(fmt.Sprint(i), Reading{Clock: asked.Add(by).UnixMicro()}, asked, asked)
		}
		const offset = 7e12
		own := Reading{Clock: at.Add(c.clocks[0]).UnixMicro(), Log: at.Add(c.logIsOff).UnixMicro() + offset}
		assert.True(t, p.Quorate(), name)
		assert.Equal(t, at.Add(c.want).UnixMicro(), p.Decide(at, own, offset), name)
	}
}
