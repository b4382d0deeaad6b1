# SPDX-License-Identifier: GPL-2.0-only
#
# Programs that print what a rule with names must see; saw.h says how. The guest tests run
# those of "all". The unit tests run those of "variants", and make them themselves.

O ?= ../../../build/programs/values
override O := $(abspath $(O))
GO ?= go

# A program is SOURCE-COMPILER-LEVEL-DWARF.
RUN = server-gcc-O2-5 server-clang-O0-4
SERVERS = $(foreach cc,gcc clang,$(foreach level,O0 O2,$(addprefix server-$(cc)-$(level)-,4 5)))
OTHERS = server-lto server-split server-dwp server-dwz server-zlib server-stripped \
	 shapes-g++-O2-5 shapes-clang++-O0-4 orders-O0 orders-O2 jobs

all: $(addprefix $(O)/,$(RUN))
variants: $(addprefix $(O)/,$(SERVERS) $(OTHERS))

word_of = $(word $1,$(subst -, ,$*))
BUILD = $(call word_of,1) -$(call word_of,2) -gdwarf-$(call word_of,3) -o $@

$(O)/server-%: server.c saw.c saw.h | $(O)
	$(BUILD) server.c saw.c
$(O)/shapes-%: shapes.cc saw.c saw.h | $(O)
	$(BUILD) shapes.cc -x c saw.c
$(O)/server-lto: server.c saw.c saw.h | $(O)
	gcc -O2 -g -flto -flto-partition=none -fno-inline-functions -fno-ipa-cp -fno-ipa-sra \
		-o $@ server.c saw.c
$(O)/server-split: server.c saw.c saw.h | $(O)
	gcc -O2 -g -gsplit-dwarf -o $@ server.c saw.c
$(O)/server-dwp: server.c saw.c saw.h | $(O)
	clang -O2 -gsplit-dwarf -gdwarf-5 -c -o $@-1.o saw.c
	clang -O2 -gsplit-dwarf -gdwarf-5 -c -o $@-2.o server.c
	clang -o $@ $@-1.o $@-2.o
	llvm-dwp -o $@.dwp $@-1.dwo $@-2.dwo
	rm $@-1.dwo $@-2.dwo
# Distributions build in this way: with link-time optimization, and with a file that several share.
$(O)/server-dwz: $(O)/server-lto
	cp $< $@
	cp $< $@.other
	dwz -m $@.common -M $@.common $@ $@.other
$(O)/server-zlib: $(O)/server-gcc-O2-5
	objcopy --compress-debug-sections=zlib $< $@
$(O)/server-stripped: $(O)/server-gcc-O2-5
	objcopy --strip-debug $< $@
$(O)/orders-O%: orders.rs | $(O)
	MAKEFLAGS= rustc -g -D warnings -C opt-level=$* -C prefer-dynamic -C rpath -o $@ $<
$(O)/jobs: jobs.go | $(O)
	GOCACHE=$(O)/.gocache GOFLAGS=-buildvcs=false $(GO) build -o $@ $<

$(O):
	mkdir -p $@

.PHONY: all variants
.DELETE_ON_ERROR:
