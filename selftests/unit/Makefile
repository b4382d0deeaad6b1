# SPDX-License-Identifier: GPL-2.0-only
#
# make check [ONLY="NAME..."] [O=DIR]     runs the cmocka tests, from this directory

O ?= ../../build/unit
# Every cmocka test takes a state, and few need one.
TEST_CFLAGS := -Wno-unused-parameter
TEST_LIBS := -lcmocka

include ../sanitized.mk

check: all
	echo 'KTAP version 1'; echo '1..$(words $(ONLY))'; \
	n=0 status=0; \
	for name in $(ONLY); do \
		n=$$((n + 1)) result=ok; \
		CMOCKA_MESSAGE_OUTPUT=TAP $(O)/$$name >$(O)/$$name.log 2>&1 || result='not ok' status=1; \
		echo '  KTAP version 1'; sed 's/^/  /' $(O)/$$name.log; \
		echo "$$result $$n $$name"; \
	done; \
	exit $$status
