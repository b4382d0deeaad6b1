# SPDX-License-Identifier: GPL-2.0-only
#
# Programs whose functions or exits are hard to find. NAME-HOW is NAME built in one way. "all"
# is what the guest tests run; selftests/unit/programs.c asks for the others itself.
#
# TRACECTL_NEW_GO is the path of a go command of release 1.26 or later. Without it, one guest
# test is skipped.

O ?= ../../../build/programs/symbols
override O := $(abspath $(O))

FLAGS = -O2 -Wall -Wextra -Werror
GO_ENV = GOCACHE=$(O)/.gocache GOFLAGS=-buildvcs=false CGO_ENABLED=1 CC=gcc
BOLT = /usr/lib/llvm-16/bin/llvm-bolt

GUEST = $(addprefix jump_tables-,sections thunk inline bolt) atomics marker_operands \
	float_math proc_path_gone untyped_symbol debug_formats-bare \
	$(if $(TRACECTL_NEW_GO),cgo_stripped-new)

all: $(addprefix $(O)/,$(GUEST))

$(O)/%: %.c | $(O)
	gcc $(FLAGS) -o $@ $< -lm
$(O)/%-fixed: %.c | $(O)
	gcc $(FLAGS) -fno-pie -no-pie -o $@ $<
$(O)/%-large: %.c | $(O)
	gcc $(FLAGS) -mcmodel=large -fno-pie -no-pie -o $@ $<
$(O)/%-largepie: %.c | $(O)
	gcc $(FLAGS) -mcmodel=large -o $@ $<
$(O)/%-clang: %.c | $(O)
	clang $(FLAGS) -o $@ $<
$(O)/%-sections: %.c | $(O)
	clang $(FLAGS) -fbasic-block-sections=all -fuse-ld=lld -o $@ $<
$(O)/%-thunk: %.c | $(O)
	gcc $(FLAGS) -mindirect-branch=thunk -o $@ $<
$(O)/%-inline: %.c | $(O)
	gcc $(FLAGS) -mindirect-branch=thunk-inline -o $@ $<
$(O)/%-returns: %.c | $(O)
	gcc $(FLAGS) -mindirect-branch=thunk -mfunction-return=thunk -o $@ $<
$(O)/%-bolt: %.c | $(O)
	gcc $(FLAGS) -Wl,-q -o $@.in $<
	$(BOLT) $@.in -o $@ >$@.log 2>&1 || { cat $@.log >&2; exit 1; }
$(O)/%-bare: %.c | $(O)
	gcc $(FLAGS) -rdynamic -o $@ $<
	llvm-objcopy --strip-sections $@
$(O)/%-stripped: $(O)/%
	strip -o $@ $<

$(O)/coroutine-gcc: coroutine.cc | $(O)
	g++ $(FLAGS) -std=c++20 -o $@ $<
$(O)/coroutine-clang: coroutine.cc | $(O)
	clang++ $(FLAGS) -std=c++20 -o $@ $<
$(O)/v0_names: v0_names.rs | $(O)
	MAKEFLAGS= rustc -C symbol-mangling-version=v0 -C strip=debuginfo -o $@ $<
$(O)/generic: generic.go | $(O)
	$(GO_ENV) go build -o $@ $<
$(O)/cgo_stripped: cgo_stripped.go | $(O)
	$(GO_ENV) go build -ldflags='-s -w' -o $@ $<
$(O)/cgo_stripped-new: cgo_stripped.go | $(O)
	$(GO_ENV) GOROOT= $(TRACECTL_NEW_GO) build -ldflags='-s -w' -o $@ $<

$(O):
	mkdir -p $@

.PHONY: all
.SECONDARY:
.DELETE_ON_ERROR:
