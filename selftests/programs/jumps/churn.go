// SPDX-License-Identifier: GPL-2.0-only

// Goroutines grow their stacks, are preempted by signals and have their garbage
// collected. The program prints a checksum.
package main

import (
	"fmt"
	"runtime"
	"sync/atomic"
)

//go:noinline
func descend(n int) int {
	var pad [64]int
	pad[n%64] = n
	if n == 0 {
		return 0
	}
	return descend(n-1)*31 + pad[n%64] + len(fmt.Sprint(n))
}

func main() {
	var done atomic.Bool
	sums := make(chan int)

	// Only a signal can stop this loop for the collection.
	go func() {
		for !done.Load() {
		}
	}()
	for i := 0; i < 4; i++ {
		go func(depth int) { sums <- descend(depth) }(100 + i)
	}
	runtime.GC()
	fmt.Println(<-sums + <-sums + <-sums + <-sums)
	done.Store(true)
}
