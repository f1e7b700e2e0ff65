package popcount

import "golang.org/x/sys/cpu"

const blockSize = 256

func inVectors(b []byte) (n int, rest []byte) {
	blocks := len(b) / blockSize
	if blocks == 0 || !cpu.X86.HasAVX512VPOPCNTDQ {
		return 0, b
	}
	var lanes [8]int
	countBlocks(&b[0], blocks, &lanes)
	for _, lane := range lanes {
		n += lane
	}
	return n, b[blocks*blockSize:]
}

// countBlocks leaves the count of one or more blocks spread over lanes.
//
//go:noescape
func countBlocks(data *byte, blocks int, lanes *[8]int)
