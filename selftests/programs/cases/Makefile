# SPDX-License-Identifier: GPL-2.0-only
#
# Ordinary programs that tracers get wrong. Each prints "ok", and begins by
# saying what a correct tracer reports for its function "target".

O ?= ../../../build/programs/cases
override O := $(abspath $(O))

FLAGS = -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE
GO = GOCACHE=$(O)/.gocache GOFLAGS=-buildvcs=false go build

SOURCES = $(filter-out %_lib.c,$(wildcard *.c *.cc *.go *.rs))
VARIANTS = grow-stripped ifunc-static ifunc-nopie tailcall-patchable clones-stripped \
	   clones-debuglink clones-minidebug

all: $(addprefix $(O)/,$(basename $(SOURCES)) $(VARIANTS) liblate_dlopen.so libversions.so)

$(O)/%: %.c ../traced.h | $(O)
	gcc $(FLAGS) -o $@ $< $(LINK)
$(O)/%: %.cc ../traced.h | $(O)
	g++ $(FLAGS) -o $@ $<
$(O)/lib%.so: %_lib.c | $(O)
	gcc $(FLAGS) -shared -fPIC -o $@ $< $(LINK)
$(O)/%: %.go | $(O)
	$(GO) -o $@ $<
$(O)/%: %.rs | $(O)
	MAKEFLAGS= rustc -O -D warnings -C strip=debuginfo -o $@ $<

$(O)/xray: xray.c | $(O)
	clang $(FLAGS) -fxray-instrument -fxray-instruction-threshold=1 -o $@ $<
$(O)/grow-stripped: grow.go | $(O)
	$(GO) -buildmode=pie -ldflags='-s -w' -o $@ $<
$(O)/ifunc-static: ifunc.c | $(O)
	gcc $(FLAGS) -static -o $@ $<
$(O)/ifunc-nopie: ifunc.c | $(O)
	gcc $(FLAGS) -fno-PIE -no-pie -o $@ $<
$(O)/tailcall-patchable: tailcall.c ../traced.h | $(O)
	gcc $(FLAGS) -fcf-protection -fpatchable-function-entry=5 -o $@ $<

$(O)/%-stripped: $(O)/%
	strip -o $@ $<
$(O)/%-debuglink: $(O)/%
	objcopy --only-keep-debug $< $@.debug
	objcopy --strip-all --add-gnu-debuglink=$@.debug $< $@
$(O)/%-minidebug: $(O)/%
	objcopy --only-keep-debug $< $@.symbols
	objcopy --strip-debug $@.symbols
	xz -f $@.symbols
	objcopy --strip-all --add-section .gnu_debugdata=$@.symbols.xz $< $@

$(O)/backtrace: LINK = -rdynamic
$(O)/clones: FLAGS += -fipa-cp-clone --param ipa-cp-eval-threshold=1
$(O)/late_dlopen: LINK = -Wl,-rpath,'$$ORIGIN'
$(O)/leader_exit: LINK = -pthread
$(O)/libversions.so: LINK = -Wl,--version-script=versions.map
$(O)/libversions.so: versions.map
$(O)/shapes $(O)/server: FLAGS += -fno-builtin

$(O):
	mkdir -p $@

.PHONY: all
.DELETE_ON_ERROR:
