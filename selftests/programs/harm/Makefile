# SPDX-License-Identifier: GPL-2.0-only
#
# Programs that do things to their own code which a tracer could turn into harm.

O ?= ../../../build/programs/harm
override O := $(abspath $(O))

CFLAGS = -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -pthread

all: $(O)/text_remap $(O)/restless

$(O)/%: %.c layout.h | $(O)
	$(CC) $(CFLAGS) -o $@ $< $(LINK)

$(O)/restless: LINK = -fno-PIE -no-pie -Wl,--section-start=.moved=0x40000000

$(O):
	mkdir -p $@

.PHONY: all
