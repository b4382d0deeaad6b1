# SPDX-License-Identifier: GPL-2.0-only
#
# The programs that scripts/bench runs, built in $(O).

O ?= ../../build/bench/programs
CFLAGS := -O2 -Wall -Wextra -Werror -D_GNU_SOURCE

include ../../ctl/flags.mk

workloads := workload workload-low workload-pg workload-xray workload-lttng
# The archive hides what is not public.
library := $(LIB_SOURCES:%.c=$(CTL)/build/obj/%.o)
common := $(O)/workload.o $(O)/targets.o

all: $(addprefix $(O)/,$(workloads) workload.symbols stopwatch floor switches merge longtrace)
all: $(O)/named-100 $(O)/named-1000

$(O):
	mkdir -p $@

$(O)/%.o: %.c clock.h targets.h | $(O)
	$(CC) $(CFLAGS) -c -o $@ $<

$(O)/%.o: %.S | $(O)
	$(CC) -c -o $@ $<

$(O)/stopwatch $(O)/floor $(O)/switches: $(O)/%: %.c clock.h | $(O)
	$(CC) $(CFLAGS) -o $@ $<

$(O)/merge $(O)/longtrace: $(O)/%: %.c clock.h $(library) | $(O)
	$(CC) $(CFLAGS) $(CTL_CFLAGS) -o $@ $< $(library) $(CTL_LIBS)

$(O)/workload: $(common) $(O)/compiled.o
	$(CC) -o $@ $^

$(O)/workload-low: $(common) $(O)/compiled.o
	$(CC) -no-pie -o $@ $^

$(O)/workload.symbols: $(O)/workload
	nm $< >$@

$(O)/compiled-pg.o: compiled.c targets.h | $(O)
	$(CC) $(CFLAGS) -pg -c -o $@ $<

$(O)/workload-pg: $(common) $(O)/compiled-pg.o
	$(CC) -o $@ $^

$(O)/workload-xray: compiled.c xray.c $(common)
	clang $(CFLAGS) -fxray-instrument -fxray-instruction-threshold=1 -o $@ $^

$(O)/events.h: | $(O)
	seq -f 'BENCH_EVENT(site_%04g)' 0 299 >$@

$(O)/workload-lttng: tracepoints.c $(common) tracepoints.h $(O)/events.h
	$(CC) $(CFLAGS) -I. -I$(O) -o $@ $< $(common) -llttng-ust -llttng-ust-common -ldl

$(O)/named.o: CFLAGS += -g
$(O)/named-unit.o: named.c | $(O)
	$(CC) $(CFLAGS) -g -DUNIT -c -o $@ $<

$(O)/named-100 $(O)/named-1000: $(O)/named-%: $(O)/named.o $(O)/named-unit.o
	cd $(O) && $(CC) -o $(@F) $$(yes named-unit.o | head -n $*) named.o

.PHONY: all
