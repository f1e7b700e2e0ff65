package collection

import "math/rand/v2"

// sample yields count random positions below n: any count with repeats, and
// otherwise at most n. Asked for all n without repeats, it yields them in order.
func sample(rng *rand.Rand, n, count int, repeats bool, yield func(pos int) bool) {
	switch {
	case n == 0:
	case repeats:
		for count > 0 && yield(rng.IntN(n)) {
			count--
		}
	case count >= n:
		for pos := 0; pos < n && yield(pos); {
			pos++
		}
	default:
		shuffle(rng, n, count, yield)
	}
}

// shuffle runs the first count steps of a Fisher-Yates shuffle of the numbers
// below n. It records only those that it displaces, so its cost follows count.
func shuffle(rng *rand.Rand, n, count int, yield func(pos int) bool) {
	displaced := make(map[int]int, count)
	at := func(i int) int {
		if pos, ok := displaced[i]; ok {
			return pos
		}
		return i
	}
	for i := range count {
		j := i + rng.IntN(n-i)
		if !yield(at(j)) {
			return
		}
		displaced[j] = at(i)
	}
}
