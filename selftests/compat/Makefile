# SPDX-License-Identifier: GPL-2.0-only
#
# Clients written against the first release. Never edit them: a change to the
# module or the library that they do not survive breaks users too.

O ?= ../../build/programs/compat
override O := $(abspath $(O))

CFLAGS = -O2 -g -Wall -Wextra -Werror
ROOT = $(O)/root
PKG_CONFIG = PKG_CONFIG_SYSROOT_DIR=$(ROOT) PKG_CONFIG_LIBDIR=$(ROOT)/opt/lib/pkgconfig pkg-config

all: $(O)/raw_reader $(O)/client $(O)/client-static $(O)/opens

$(O)/raw_reader: raw_reader.c raw.h $(wildcard ../../uapi/*.h)
	mkdir -p $(O)
	$(CC) $(CFLAGS) -I../.. -o $@ $<

installed:
	$(MAKE) -s -C ../../ctl install O=build PREFIX=/opt DESTDIR=$(ROOT)

# The example in the library's manual page.
$(O)/opens.c: ../../Documentation/man/libtracectl.3
	mkdir -p $(O)
	sed -n '/^\.EX/,/^\.EE/{/^\.E[XE]/d; s/\\-/-/g; s/\\e/\\/g; p}' $< >$@

$(O)/client: client.c
$(O)/opens: $(O)/opens.c
$(O)/client $(O)/opens: installed
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^) \
		$$($(PKG_CONFIG) --cflags --libs tracectl) -Wl,-rpath,$(ROOT)/opt/lib

$(O)/client-static: client.c installed
	$(CC) $(CFLAGS) -o $@ $< \
		$$($(PKG_CONFIG) --static --cflags --libs tracectl | sed 's/-ltracectl/-l:libtracectl.a/')

.PHONY: all installed
