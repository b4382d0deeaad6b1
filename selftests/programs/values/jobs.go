// SPDX-License-Identifier: GPL-2.0-only

// Embedded structures, a global and lines in Go; see saw.h.
package main

import (
	"runtime"
	"syscall"
)

type Base struct{ id int32 }

type Job struct {
	name string
	Base
	size int64
}

var limit = 17
var kept *int64

// A test that steps through the program follows only its first thread.
func init() { runtime.LockOSThread() }

func digits(n int64) string {
	if n < 10 {
		return string(rune('0' + n))
	}
	return digits(n/10) + digits(n%10)
}

//go:noinline
func saw(name string, first, second int64) {
	syscall.Write(1, []byte(name+" "+digits(first)+" "+digits(second)+"\n"))
}

// members: u:main.run(a=job->id, b=job->size)
// global: u:main.run(a=limit, b=job->name.len)
//
//go:noinline
func run(job *Job, rounds int64) {
	saw("members", int64(job.id), job.size)
	saw("global", int64(limit), int64(len(job.name)))
	moved := rounds * 2
	kept = &moved
	for n := int64(0); n < rounds; n++ {
		saw("loop", n, moved) // loop: line:@(n, moved)
	}
}

func main() {
	limit++
	run(&Job{"build", Base{4}, 512}, 3)
}
