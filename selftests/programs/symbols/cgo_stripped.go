// SPDX-License-Identifier: GPL-2.0-only
//
// From Go 1.26 the function table's header no longer holds the start of the text; the module
// data does. With cgo, C code comes before it in .text. main.Work takes 21 and returns 42.
package main

// int twice(int x) { return 2 * x; }
import "C"

//go:noinline
func Work(n int) int { return int(C.twice(C.int(n))) }

func main() { Work(21) }
