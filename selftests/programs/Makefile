# SPDX-License-Identifier: GPL-2.0-only
#
# The programs that the guest tests trace or run. NAME.c becomes $(O)/NAME, and
# NAME_lib.c becomes $(O)/libNAME.so. A directory with a Makefile of its own is
# built into the directory of that name in $(O).

O ?= ../../build/programs
override O := $(abspath $(O))

CFLAGS = -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -pthread -I../..
HEADERS = $(wildcard *.h ../../uapi/*.h)

SUBDIRS = $(patsubst %/Makefile,%,$(wildcard */Makefile))
LIBRARIES = $(patsubst %_lib.c,lib%.so,$(wildcard *_lib.c))
PROGRAMS = $(basename $(filter-out %_lib.c,$(wildcard *.c)))
LINKED = $(addprefix nested-,pie nopie static lld)

all: $(addprefix $(O)/,$(PROGRAMS) $(LIBRARIES) $(LINKED) many-270000) $(SUBDIRS)

$(O)/%: %.c $(HEADERS) | $(O)
	$(CC) $(CFLAGS) -o $@ $< $(LINK)

$(O)/lib%.so: %_lib.c $(HEADERS) | $(O)
	$(CC) $(CFLAGS) -shared -fPIC -o $@ $< $(LINK)

$(O)/nested-%: nested.c $(HEADERS) | $(O)
	$(CC) $(CFLAGS) -o $@ $< $(LINK)

$(O)/many-270000: many.c $(HEADERS) | $(O)
	$(CC) $(CFLAGS) -g0 -DBLOCKS="\"$$(seq -w -s, 0 26)\"" -o $@ $<

# These start often, and the dynamic linker is slow under emulation.
$(O)/workload $(O)/tally: LINK = -static
$(O)/nested-pie: LINK = -fPIE -pie
$(O)/nested-nopie: LINK = -fno-PIE -no-pie
$(O)/nested-static: LINK = -static
$(O)/nested-lld: LINK = -fuse-ld=lld

$(SUBDIRS):
	$(MAKE) -C $@ O=$(O)/$@

# It links with the library that compat installs.
jumps: compat

$(O):
	mkdir -p $@

.PHONY: all $(SUBDIRS)
