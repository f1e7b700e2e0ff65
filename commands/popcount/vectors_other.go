//go:build !amd64

package popcount

func inVectors(b []byte) (n int, rest []byte) { return 0, b }
