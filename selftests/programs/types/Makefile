# SPDX-License-Identifier: GPL-2.0-only
#
# Programs whose arguments and results are easy to get wrong. The guest tests run
# those of "all". The unit tests read those of "variants", and make them themselves.
# GO=PATH chooses another Go.

O ?= ../../../build/programs/types
override O := $(abspath $(O))
GO ?= go

RUN = results dead_argument struct_classes enum_sign generic coroutine layouts
READ = results-O0 results-clang results-lto results-g1 dead_argument-O0 layouts-O0 \
       struct_classes-O2 struct_classes-clang enum_sign-strict coroutine-O0 coroutine-gcc \
       copying copying-clang copying-units4 copying-units5 \
       zlib zdebug zstd bad-zstd dwo dwp4 dwp5 wrong-dwp lost-dwo shared lost-shared

all: $(addprefix $(O)/,$(RUN))
variants: all $(addprefix $(O)/,$(READ))

# $(call build,PROGRAM,SOURCE,COMPILER AND OPTIONS)
define build
$(O)/$1: $2 | $(O)
	$3 -o $$@ $$<
endef

$(eval $(call build,results,results.c,gcc -O2 -g))
$(eval $(call build,results-O0,results.c,gcc -g))
$(eval $(call build,results-clang,results.c,clang -O2 -g))
$(eval $(call build,results-lto,results.c,gcc -O2 -g -flto -flto-partition=none))
$(eval $(call build,results-g1,results.c,gcc -g1))
$(eval $(call build,dead_argument,dead_argument.c,clang -O2 -g))
$(eval $(call build,dead_argument-O0,dead_argument.c,clang -g))
$(eval $(call build,struct_classes,struct_classes.cc,g++ -g))
$(eval $(call build,struct_classes-O2,struct_classes.cc,g++ -O2 -g -fno-ipa-icf))
$(eval $(call build,struct_classes-clang,struct_classes.cc,clang++ -std=c++17 -g -fstandalone-debug))
$(eval $(call build,enum_sign,enum_sign.cc,g++ -g))
$(eval $(call build,enum_sign-strict,enum_sign.cc,g++ -gdwarf-2 -gstrict-dwarf))
$(eval $(call build,coroutine,coroutine.cc,clang++ -std=c++20 -O2 -g))
$(eval $(call build,coroutine-O0,coroutine.cc,clang++ -std=c++20 -g))
$(eval $(call build,coroutine-gcc,coroutine.cc,g++ -std=c++20 -O2 -g))
$(eval $(call build,copying,copying.cc,g++ -g))
$(eval $(call build,copying-clang,copying.cc,clang++ -std=c++17 -g -fstandalone-debug))
$(eval $(call build,copying-units4,copying.cc,g++ -gdwarf-4 -fdebug-types-section))
$(eval $(call build,copying-units5,copying.cc,g++ -gdwarf-5 -fdebug-types-section))
$(eval $(call build,layouts,layouts.rs,MAKEFLAGS= rustc -g -D warnings -O))
$(eval $(call build,layouts-O0,layouts.rs,MAKEFLAGS= rustc -g -D warnings))

$(O)/generic: generic.go | $(O)
	GOCACHE=$(O)/.gocache GOFLAGS=-buildvcs=false $(GO) build -o $@ $<

# objcopy compresses a section only if that makes it smaller, so these start from a larger program.
$(O)/zlib $(O)/zstd: $(O)/%: $(O)/results
	objcopy --compress-debug-sections=$* $< $@
$(O)/zdebug: $(O)/results
	objcopy --compress-debug-sections=zlib-gnu $< $@
# This spoils the magic number of each frame of zstd.
$(O)/bad-zstd: $(O)/zstd
	LC_ALL=C sed 's/\x28\xb5\x2f\xfd/none/g' $< >$@

$(O)/dwo: debug_formats.c | $(O)
	gcc -O2 -g -gsplit-dwarf -c -o $@.o $<
	gcc -o $@ $@.o
$(O)/lost-dwo: debug_formats.c | $(O)
	gcc -O2 -g -gsplit-dwarf -c -o $@.o $<
	gcc -o $@ $@.o
	rm $@.dwo

# Each package has two units, so that the second does not begin where its sections do.
$(O)/dwp4: SPLIT = gcc -gdwarf-4
$(O)/dwp4: PACK = dwp
$(O)/dwp5: SPLIT = clang -gdwarf-5 -Wno-unknown-attributes
$(O)/dwp5: PACK = llvm-dwp
$(O)/dwp4 $(O)/dwp5: debug_formats.c results.c | $(O)
	$(SPLIT) -O2 -gsplit-dwarf -Dmain=unused_main -c -o $@-1.o debug_formats.c
	$(SPLIT) -O2 -gsplit-dwarf -c -o $@-2.o results.c
	gcc -o $@ $@-1.o $@-2.o
	$(PACK) -o $@.dwp $@-1.dwo $@-2.dwo
	rm $@-1.dwo $@-2.dwo
$(O)/wrong-dwp: $(O)/lost-dwo $(O)/dwp5
	cp $< $@
	cp $(O)/dwp5.dwp $@.dwp

# The debug file is reached through a symbolic link, and its link to the file of dwz is relative.
$(O)/shared: $(O)/results
	mkdir -p $@.d/files $@.d/dwz
	objcopy --only-keep-debug $< $@.d/files/shared.debug
	cp $@.d/files/shared.debug $@.d/files/other.debug
	dwz -m $@.d/dwz/common -M ../dwz/common $@.d/files/shared.debug $@.d/files/other.debug
	ln -sf shared.d/files/shared.debug $@.debug
	objcopy --strip-all --add-gnu-debuglink=$@.debug $< $@
$(O)/lost-shared: $(O)/results
	cp $< $@
	cp $< $@.other
	dwz -m $@.common -M gone.debug $@ $@.other
	rm $@.common $@.other

$(O):
	mkdir -p $@

.PHONY: all variants
.DELETE_ON_ERROR:
