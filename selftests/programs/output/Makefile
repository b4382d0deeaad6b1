# SPDX-License-Identifier: GPL-2.0-only
#
# Programs whose calls, clocks or stacks are hard to show correctly.

O ?= ../../../build/programs/output
override O := $(abspath $(O))

all: $(addprefix $(O)/,after_throw time_namespace musl_stack goroutines)

$(O)/after_throw: after_throw.cc | $(O)
	g++ -O2 -static -o $@ $<
$(O)/time_namespace: time_namespace.c | $(O)
	gcc -O2 -o $@ $<
$(O)/musl_stack: musl_stack.c | $(O)
	musl-gcc -O2 -static -o $@ $<
$(O)/goroutines: goroutines.go | $(O)
	GOCACHE=$(O)/.gocache GOFLAGS=-buildvcs=false go build -o $@ $<

$(O):
	mkdir -p $@

.PHONY: all
