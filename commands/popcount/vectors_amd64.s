#include "textflag.h"

// func countBlocks(data *byte, blocks int, lanes *[8]int)
TEXT ·countBlocks(SB), NOSPLIT, $0-24
	MOVQ   data+0(FP), SI
	MOVQ   blocks+8(FP), CX
	MOVQ   lanes+16(FP), DI
	VPXORQ Z0, Z0, Z0

block:
	VPOPCNTQ (SI), Z1
	VPOPCNTQ 64(SI), Z2
	VPOPCNTQ 128(SI), Z3
	VPOPCNTQ 192(SI), Z4
	VPADDQ   Z1, Z2, Z2
	VPADDQ   Z3, Z4, Z4
	VPADDQ   Z2, Z4, Z4
	VPADDQ   Z4, Z0, Z0
	ADDQ     $256, SI
	DECQ     CX
	JNZ      block

	VMOVDQU64 Z0, (DI)
	VZEROUPPER
	RET
