// SPDX-License-Identifier: GPL-2.0-only

// Eight goroutines each call outer five times, and give way to the others within
// it and within its callee. Every inner is directly under an outer.
package main

import "runtime"

//go:noinline
func inner() {
	runtime.Gosched()
}

//go:noinline
func outer() {
	runtime.Gosched()
	inner()
}

func main() {
	done := make(chan bool)
	for i := 0; i < 8; i++ {
		go func() {
			for j := 0; j < 5; j++ {
				outer()
			}
			done <- true
		}()
	}
	for i := 0; i < 8; i++ {
		<-done
	}
}
