// SPDX-License-Identifier: GPL-2.0-or-later

// Spends some CPU time, given in seconds, on each of the ways in which Go leaves a goroutine's stack.
package main

/*
extern void calledBack(void);
static __attribute__((noinline)) void in_c(void) { for (volatile int i = 0; i < 100000; i++) ; }
static __attribute__((noinline)) void calls_back(void) { calledBack(); in_c(); }
*/
import "C"

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

//go:noinline
func systemStack() {
	buffer := make([]byte, 1024)
	for i := 0; i < 10; i++ {
		runtime.Stack(buffer, false)
	}
}

//go:noinline
func descend(depth int) byte {
	var room [256]byte
	if depth > 0 {
		room[depth] = descend(depth - 1)
	}
	return room[depth/2]
}

// Each new goroutine has a small stack, which moves as it grows.
func onNewStack(work func()) {
	done := make(chan bool)
	go func() {
		work()
		done <- true
	}()
	<-done
}

//go:noinline
func growth() { descend(200) }

//go:noinline
func plainC() { C.in_c() }

//export calledBack
func calledBack() {
	descend(50)
	plainC()
}

//go:noinline
func callback() { C.calls_back() }

//go:noinline
func clock() {
	for i := 0; i < 100; i++ {
		time.Now()
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	length, err := time.ParseDuration(os.Args[1] + "s")
	if err != nil {
		panic(err)
	}
	for _, work := range []func(){systemStack, growth, plainC, callback, clock} {
		for end := cpuTime() + length; cpuTime() < end; {
			onNewStack(work)
		}
	}
}
