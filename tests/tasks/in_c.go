// SPDX-License-Identifier: GPL-2.0-or-later

// A goroutine that hangs in a call to C.
package main

// #include <unistd.h>
import "C"

import (
	"fmt"
	"time"
)

func hang() {
	for {
		C.pause()
	}
}

func main() {
	go hang()
	time.Sleep(300 * time.Millisecond)
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
