# SPDX-License-Identifier: GPL-2.0-only
#
# A program that begins things, and finishes only some of them.

O ?= ../../../build/programs/unfinished
override O := $(abspath $(O))

all: $(O)/jobs

# It starts often, and the dynamic linker is slow under emulation.
$(O)/%: %.cc ../traced.h | $(O)
	$(CXX) -O2 -g -Wall -Wextra -Werror -fno-optimize-sibling-calls -pthread -static -o $@ $<

$(O):
	mkdir -p $@

.PHONY: all
