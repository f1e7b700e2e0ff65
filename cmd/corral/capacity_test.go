package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheDefaultLimitUsesMostOfALargeMachine(t *testing.T) {
	for total, want := range map[int64]int64{480: 192, 960: 384, 3072: 1792, 24576: 16128} {
		assert.Equal(t, want<<20, capacityOf(total<<20), "%d MiB", total)
	}
}
