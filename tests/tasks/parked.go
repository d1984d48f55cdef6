// SPDX-License-Identifier: GPL-2.0-or-later

// Usage: parked handlers|kinds|crowd|queue SECONDS [COUNT]
//
// Goroutines that wait in known ways. It prints "ready", and at the end the nanoseconds that they
// spent in each function that it timed.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const step = 15 * time.Millisecond

var (
	ending                   atomic.Bool
	running                  sync.WaitGroup
	ledger                   sync.Mutex
	locking, holding, asking atomic.Int64
	resting, napping         atomic.Int64
)

func timed(total *atomic.Int64, part func()) {
	start := time.Now()
	part()
	total.Add(int64(time.Since(start)))
}

//go:noinline
func lockLedger() { ledger.Lock() }

//go:noinline
func holdLedger() { time.Sleep(step); ledger.Unlock() }

//go:noinline
func askBackend() { <-time.After(step) }

// Five of these queue for the lock three fifths of the time.
func serve(context.Context) {
	for !ending.Load() {
		timed(&locking, lockLedger)
		timed(&holding, holdLedger)
		timed(&asking, askBackend)
	}
	running.Done()
}

//go:noinline
func awaitWork(jobs chan int) { <-jobs }

// Three have one route and two another. The pool's workers are made by the same line as they are.
func handlers(poolSize int) {
	jobs := make(chan int)
	for i := 0; i < poolSize+5; i++ {
		number := i - poolSize
		if number >= 0 {
			running.Add(1)
		}
		go func() { // creator of handlers
			if number < 0 {
				awaitWork(jobs)
			}
			route := []string{"/cart", "/search"}[number%2]
			pprof.Do(context.Background(), pprof.Labels("route", route, "tier", "gold"), serve)
		}()
	}
}

//go:noinline
func onMutex() { ledger.Lock() }

//go:noinline
func onReadLock(lock *sync.RWMutex) { lock.RLock() }

//go:noinline
func onSend() { make(chan int) <- 1 }

//go:noinline
func onSelect(one, other chan int) {
	select {
	case <-one:
	case <-other:
	}
}

//go:noinline
func onTimer() { time.Sleep(time.Hour) }

//go:noinline
func onPipe(pipe *os.File) { pipe.Read(make([]byte, 1)) }

//go:noinline
func onGroup(group *sync.WaitGroup) { group.Wait() }

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		onTimer()
		return 0
	}
	return descend(depth-1) + 1
}

var pipeEnd *os.File

// Each waits for good. The one that sends has more labels than a bucket of a map holds.
func kinds() {
	var shared sync.RWMutex
	var group sync.WaitGroup
	var pairs []string

	ledger.Lock()
	shared.Lock()
	group.Add(1)
	pipe, end, _ := os.Pipe()
	pipeEnd = end
	for i := 0; i < 14; i++ {
		pairs = append(pairs, fmt.Sprintf("key%02d", i), "two\nlines")
	}
	go onMutex()
	go onReadLock(&shared)
	go pprof.Do(context.Background(), pprof.Labels(pairs...), func(context.Context) { onSend() })
	go onSelect(make(chan int), make(chan int))
	go onPipe(pipe)
	go onGroup(&group)
	go descend(300)
}

//go:noinline
func rest() { time.Sleep(900 * time.Millisecond) }

//go:noinline
func nap() { time.Sleep(300 * time.Millisecond) }

func crowd(count int) {
	running.Add(count)
	for i := 0; i < count; i++ {
		phase := time.Duration(i%120) * 10 * time.Millisecond
		go func() {
			time.Sleep(phase)
			for !ending.Load() {
				timed(&resting, rest)
				timed(&napping, nap)
			}
			running.Done()
		}()
	}
}

//go:noinline
func spin() {
	for !ending.Load() {
	}
}

// On one CPU, all but one wait for it.
func queue(count int) {
	runtime.GOMAXPROCS(1)
	for i := 0; i < count; i++ {
		go spin()
	}
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[2], 64)
	count, _ := strconv.Atoi(os.Args[len(os.Args)-1])
	if len(os.Args) == 3 {
		count = 0
	}
	map[string]func(int){
		"handlers": handlers, "kinds": func(int) { kinds() }, "crowd": crowd, "queue": queue,
	}[os.Args[1]](count)
	time.Sleep(step)
	fmt.Println("ready", os.Getpid())
	time.Sleep(time.Duration(seconds * float64(time.Second)))
	ending.Store(true)
	running.Wait()
	fmt.Println("lockLedger", locking.Load())
	fmt.Println("holdLedger", holding.Load())
	fmt.Println("askBackend", asking.Load())
	fmt.Println("rest", resting.Load())
	fmt.Println("nap", napping.Load())
}
