// SPDX-License-Identifier: GPL-2.0-only

// main.target recurses 50 deep in 4 goroutines, so their stacks grow and move: 200 calls, 200 returns.
package main

import (
	"fmt"
	"os"
)

//go:noinline
func target(n int) int {
	var pad [128]int
	pad[n] = n
	if n == 1 {
		return 1
	}
	return target(n-1) + pad[n]
}

func main() {
	sums := make(chan int)
	for i := 0; i < 4; i++ {
		go func() { sums <- target(50) }()
	}
	for i := 0; i < 4; i++ {
		if <-sums != 1275 {
			os.Exit(1)
		}
	}
	fmt.Println("ok")
}
