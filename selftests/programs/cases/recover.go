// SPDX-License-Identifier: GPL-2.0-only

// Odd calls of main.target panic and recover, and so return from code that only
// the runtime jumps to: 10 calls, 10 returns, of n + 100 or -n.
package main

import (
	"fmt"
	"os"
)

//go:noinline
func target(n int, label string, weight float64) (result int) {
	defer func() {
		if recover() != nil {
			result = -n
		}
	}()
	if n%2 == 1 {
		panic(label)
	}
	return n + int(weight)
}

func main() {
	sum := 0
	for i := 0; i < 10; i++ {
		sum += target(i, "odd", 100)
	}
	if sum != 495 {
		os.Exit(1)
	}
	fmt.Println("ok")
}
