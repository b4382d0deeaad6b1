# SPDX-License-Identifier: GPL-2.0-only
# How to compile and link the code in ctl/; the tests use it too.

CTL := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
WERROR ?= -Werror

PACKAGES := libnl-genl-3.0 libdw libelf libbpf libzstd liblzma zlib
CTL_CFLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra $(WERROR) -MMD -MP \
	-I$(CTL) -I$(CTL)/include -I$(CTL)/.. $(shell $(PKG_CONFIG) --cflags $(PACKAGES))
CTL_LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -liberty -lZydis -lm

# The sources in some folders and in all folders below them, relative to ctl/.
sources = $(sort $(patsubst $(CTL)/%,%,$(shell find $(wildcard $(1:%=$(CTL)/%)) -name '*.c')))
LIB_SOURCES := $(call sources,lib symbols util)
CLI_SOURCES := $(call sources,cli output)
