package local

import (
	"fmt"
	"strings"
	"testing"
)

func TestKeysOnTheirWayInAreBounded(t *testing.T) {
	play(t, func(s *script) {
		for key := range 1025 {
			s.Watch(fmt.Sprint(key))
		}
		s.send(strings.Repeat(peek("HIT", "v", "nil"), 1024))
		s.expect("1023", "v")
		s.expect("1024", "unknown")
		s.hold("1024", "later")
	})
}
