# SPDX-License-Identifier: GPL-2.0-only
#
# The program of test_triggers.py.

O ?= ../../../build/programs/triggers

CFLAGS = -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -pthread -I..

$(O)/alarm: alarm.c ../traced.h
	mkdir -p $(O)
	$(CC) $(CFLAGS) -static -o $@ $<
