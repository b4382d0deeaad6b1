# SPDX-License-Identifier: GPL-2.0-only
#
# make check [TIME=SECONDS] [ONLY="NAME..."] [O=DIR]     runs each libFuzzer target
#
# A target NAME.c may have a dictionary, NAME.dict, and first inputs in
# seeds/NAME/. What it learns, and any input that breaks it, stay in $(O).

O ?= ../../build/fuzz
TIME ?= 3
CC := clang
TEST_CFLAGS := -fsanitize=fuzzer-no-link
TEST_LIBS := -fsanitize=fuzzer

include ../sanitized.mk

check: all
	echo 'KTAP version 1'; echo '1..$(words $(ONLY))'; \
	n=0 status=0; \
	for name in $(ONLY); do \
		n=$$((n + 1)) result=ok lines=1; \
		mkdir -p $(O)/$$name.corpus; \
		$(O)/$$name -max_total_time=$(TIME) -timeout=20 -artifact_prefix=$(O)/$$name- \
			$$([ ! -f $$name.dict ] || echo -dict=$$name.dict) \
			$(O)/$$name.corpus $$([ ! -d seeds/$$name ] || echo seeds/$$name) \
			>$(O)/$$name.log 2>&1 || result='not ok' status=1 lines=60; \
		tail -n $$lines $(O)/$$name.log | sed 's/^/# /'; \
		echo "$$result $$n fuzz-$$name"; \
	done; \
	exit $$status
