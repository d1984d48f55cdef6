// SPDX-License-Identifier: GPL-2.0-or-later
// One hot call, to a function that is too large to be inlined unless a profile asks for it.
// The call stands in a function that is itself inlined.
package main

var sink uint64

func mix(x uint64) uint64 {
	for i := 0; i < 4; i++ {
		x ^= x<<13 + x>>3 + x*5
		x ^= x>>7 + x<<5 + x*9
		x ^= x<<17 + x>>9 + x*11
		x ^= x>>11 + x<<3 + x*13
		x ^= x<<19 + x>>5 + x*17
		x ^= x>>23 + x<<7 + x*19
	}
	return x
}

func step(x uint64) uint64 {
	x++
	return mix(x) // hot
}

func main() {
	sink = mix(1) // cold
	for i := 0; i < 5000000; i++ {
		sink = step(sink)
	}
}
