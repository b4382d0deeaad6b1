# SPDX-License-Identifier: GPL-2.0-only
#
# Programs whose data test_fields.py reads by name. GO=PATH chooses another Go.

O ?= ../../../build/programs/fields
override O := $(abspath $(O))
GO ?= go

# The end of a tail call is not seen, so nothing could be read then.
COMMON = -Wall -Wextra -Werror -D_GNU_SOURCE -fno-optimize-sibling-calls
# A build is named COMPILER-OPTIMIZATION-DWARF.
BUILDS = $(foreach c,gcc clang,$(foreach o,O0 O2,$c-$o-4 $c-$o-5))
CXX_BUILDS = gcc-O0-4 gcc-O2-5 clang-O0-5 clang-O2-4
part = $(word $1,$(subst -, ,$*))
OPTIONS = -$(call part,2) -gdwarf-$(call part,3) $(COMMON)

all: $(addprefix $(O)/,$(BUILDS:%=members-%) $(CXX_BUILDS:%=classes-%) orders-0 orders-2 tickets store)

$(O)/libledger.so: ledger.c ledger.h show.h | $(O)
	gcc -O2 -g $(COMMON) -shared -fPIC -o $@ $<

$(O)/members-%: members.c show.h $(O)/libledger.so
	$(call part,1) $(OPTIONS) -fPIE -pie -o $@ $< -L$(O) -lledger -Wl,-rpath,'$$ORIGIN'

$(O)/classes-%: classes.cc show.h | $(O)
	$(call part,1) $(OPTIONS) -x c++ -fno-rtti -fno-exceptions -o $@ $<

$(O)/orders-%: orders.rs | $(O)
	MAKEFLAGS= rustc -g -D warnings -C opt-level=$* -o $@ $<

$(O)/tickets: tickets.go | $(O)
	GOCACHE=$(O)/../types/.gocache GOFLAGS=-buildvcs=false $(GO) build -o $@ $<

$(O)/store: store.c show.h | $(O)
	gcc -O2 -g $(COMMON) -o $@ $<

$(O):
	mkdir -p $@

.PHONY: all
.DELETE_ON_ERROR:
