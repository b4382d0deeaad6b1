# SPDX-License-Identifier: GPL-2.0-only
#
# Programs that make system calls which are hard to trace.

O ?= ../../../build/programs/syscalls
override O := $(abspath $(O))

CFLAGS = -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -pthread

all: $(O)/awkward $(O)/server $(O)/i386

$(O)/%: %.c | $(O)
	$(CC) $(CFLAGS) -static -o $@ $<

$(O)/i386: i386.S | $(O)
	$(CC) -m32 -nostdlib -static -o $@ $<

$(O):
	mkdir -p $@

.PHONY: all
