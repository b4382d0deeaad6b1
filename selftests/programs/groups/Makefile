# SPDX-License-Identifier: GPL-2.0-only
#
# A program whose calls are the same in every run, so that counts can be compared with events.

O ?= ../../../build/programs/groups
override O := $(abspath $(O))

CFLAGS = -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -fno-optimize-sibling-calls

all: $(O)/orders $(O)/orders-fp

$(O)/orders: orders.c | $(O)
	$(CC) $(CFLAGS) -fomit-frame-pointer -static-pie -o $@ $<

# Its own functions can be unwound by their frame pointers alone.
$(O)/orders-fp: orders.c | $(O)
	$(CC) $(CFLAGS) -g0 -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -static-pie -o $@ $<

$(O):
	mkdir -p $@

.PHONY: all
