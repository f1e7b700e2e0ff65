package main

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestDemoUnderAnOrdinaryDescriptorLimit(t *testing.T) {
	p := harness.Spawn(t, "sh", "-c", `ulimit -n 1024 && exec "$0" demo`, harness.Binary(t))
	require.Zero(t, p.Wait())

	// figures returns the first two numbers after a label.
	output := strings.ReplaceAll(p.Log(), ",", "")
	figures := func(label string) (loads, requests int) {
		row := regexp.MustCompile(label + ` +(\d+) +(\d+) +[\d.]+ ms +[\d.]+ ms\n`).FindStringSubmatch(output)
		require.NotNil(t, row, label)
		loads, _ = strconv.Atoi(row[1])
		requests, _ = strconv.Atoi(row[2])
		return loads, requests
	}
	const callers = (1024 - 128) / 2

	loads, _ := figures("GET then SET")
	assert.Greater(t, loads, 1)
	loads, requests := figures("the same AUTO guard")
	assert.Equal(t, 1, loads)
	assert.Equal(t, callers+1, requests, "a GET from each, and one SET")
	loads, requests = figures("SETNX mutex polling")
	assert.Equal(t, 1, loads)
	assert.Greater(t, requests, callers+1)
	loads, requests = figures("GETORLOCK")
	assert.Equal(t, 1, loads)
	assert.Equal(t, callers+1, requests)

	loads, _ = figures("no filter")
	assert.Equal(t, 10_000, loads)
	loads, _ = figures("Bloom filter")
	assert.InDelta(t, 90, loads, 30)
}
