# SPDX-License-Identifier: GPL-2.0-only
#
# The programs of the tests of jumps. hot is ../workload.c with more commands. It
# and storm come as a PIE and at a low address, where a jump has other bytes.

O ?= ../../../build/programs/jumps
override O := $(abspath $(O))

CFLAGS = -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -pthread -I../../..
HEADERS = macros.S $(wildcard *.h ../*.h ../../../uapi/*.h)
LIBRARY = $(abspath $(O)/../compat/root/opt/lib)

HOT = ../workload.c sites.S calls.c faults.c mappings.c restrictions.c scribble.c tasks.c
PROGRAMS = hot-pie hot-low hot-pie.symbols hot-low.symbols storm-pie storm-low storm_check \
	   libplugin.so raw_client deny_mmap Churn.class churn

all: $(addprefix $(O)/,$(PROGRAMS))

$(O)/hot-%: $(HOT) $(HEADERS) | $(O)
	$(CC) $(CFLAGS) -o $@ $(HOT) $(LINK) -Wl,-rpath,'$$ORIGIN'
$(O)/storm-%: storm.c sites.S $(HEADERS) | $(O)
	$(CC) $(CFLAGS) -o $@ storm.c sites.S $(LINK)
$(O)/hot-pie.symbols $(O)/hot-low.symbols: %.symbols: %
	nm -S $< >$@
$(O)/libplugin.so: plugin.S $(HEADERS) | $(O)
	$(CC) -shared -o $@ $<
$(O)/%: %.c $(HEADERS) | $(O)
	$(CC) $(CFLAGS) -o $@ $< $(LINK)
$(O)/%: %.go | $(O)
	GOCACHE=$(O)/../cases/.gocache GOFLAGS=-buildvcs=false go build -o $@ $<
$(O)/%.class: %.java | $(O)
	javac -Werror -XDstringConcat=inline -d $(O) $<

$(O)/%-pie: LINK = -fPIE -pie
$(O)/%-low: LINK = -fno-PIE -no-pie
$(O)/storm_check: LINK = -I../../../ctl/include -L$(LIBRARY) -ltracectl -Wl,-rpath,$(LIBRARY)
$(O)/deny_mmap: LINK = -lbpf

$(O):
	mkdir -p $@

.PHONY: all
.DELETE_ON_ERROR:
