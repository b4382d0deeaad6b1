# SPDX-License-Identifier: GPL-2.0-only
# One program in $(O) for each C file of the including directory, under ASan
# and UBSan, linked with an archive of everything in ctl/ but the tool's main().
# ONLY="NAME..." picks some of them.

include ../../ctl/flags.mk

ONLY ?= $(basename $(wildcard *.c))
PROGRAMS := $(ONLY:%=$(O)/%)
OBJECTS := $(patsubst %.c,$(O)/ctl/%.o,$(LIB_SOURCES) $(filter-out cli/main.c,$(CLI_SOURCES)))
COMPILE = $(CC) $(CTL_CFLAGS) -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all \
	$(TEST_CFLAGS)

ifneq ($(V),1)
MAKEFLAGS += --silent
endif

all: $(PROGRAMS)

$(O)/ctl/%.o: $(CTL)/%.c
	mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(O)/ctl.a: $(OBJECTS)
	rm -f $@
	$(AR) qcs $@ $^

$(PROGRAMS): $(O)/%: %.c $(O)/ctl.a
	$(COMPILE) -o $@ $< $(O)/ctl.a $(TEST_LIBS) $(CTL_LIBS)

clean:
	rm -rf $(O)

.PHONY: all check clean
.DELETE_ON_ERROR:

-include $(OBJECTS:.o=.d) $(PROGRAMS:=.d)
