// SPDX-License-Identifier: GPL-2.0-or-later

// Equal time in a method, two instances of a generic function, and an inlined function.
package main

import (
	"os"
	"time"
)

const rounds = 500000

var sink int

type counter struct{ total int }

//go:noinline
func (c *counter) part() {
	for i := 0; i < rounds; i++ {
		c.total += i
	}
}

//go:noinline
func sum[T int32 | int64](total *T) {
	for i := T(0); i < rounds; i++ {
		*total += i
	}
}

func inlined() {
	for i := 0; i < rounds; i++ {
		sink += i
	}
}

//go:noinline
func outer() {
	inlined() // line of outer
}

func main() {
	length, _ := time.ParseDuration(os.Args[1] + "s")
	for end := time.Now().Add(length); time.Now().Before(end); {
		new(counter).part()
		sum(new(int32))
		sum(new(int64))
		outer()
	}
}
