package main

import (
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cmd/corral/reload"
)

func TestACommentIsNeverTakenForASecondSecret(t *testing.T) {
	for _, text := range []string{"# prod password\nhunter2\n", "hunter2\r\n\r\n  #hunter1", "# a\n# b\nhunter2"} {
		_, err := secretsIn("", "file", text)
		require.ErrorContains(t, err, "starts with #", text)
		require.NotContains(t, err.Error(), "hunter")
	}
	for text, want := range map[string][]string{"#alone\n": {"#alone"}, "a#\nb #c": {"a#", "b #c"}} {
		secrets, err := secretsIn("", "file", text)
		require.NoError(t, err)
		require.Equal(t, want, secrets)
	}
}

func TestACertificateIsNotReplacedByOneWithWorseDates(t *testing.T) {
	now := time.Now()
	days := func(from, to int) *x509.Certificate {
		return &x509.Certificate{NotBefore: now.AddDate(0, 0, from), NotAfter: now.AddDate(0, 0, to)}
	}
	ended, good, early := days(-9, -1), days(-1, 9), days(1, 9)
	require.Equal(t, reload.TooEarly{Until: early.NotBefore}, checkDates(good, early, now))
	require.NoError(t, checkDates(good, early, early.NotBefore))
	require.ErrorContains(t, checkDates(good, ended, now), "ended on")
	require.ErrorContains(t, checkDates(early, ended, now), "ended on")
	require.NoError(t, checkDates(early, good, now))
	require.NoError(t, checkDates(ended, early, now))
}
