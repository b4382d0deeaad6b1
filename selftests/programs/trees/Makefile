# SPDX-License-Identifier: GPL-2.0-only
#
# A server whose requests end in every way that a call can, for --under.

O ?= ../../../build/programs/trees
override O := $(abspath $(O))

all: $(O)/requests $(O)/requests-static

$(O)/requests: requests.cc ../traced.h | $(O)
	g++ -O2 -g -Wall -Werror -pthread -o $@ $<
$(O)/requests-static: requests.cc ../traced.h | $(O)
	g++ -O2 -g -Wall -Werror -pthread -static -o $@ $<

$(O):
	mkdir -p $@

.PHONY: all
