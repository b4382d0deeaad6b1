# SPDX-License-Identifier: GPL-2.0-only
#
# make check [TIME=SECONDS]    runs each libFuzzer target in turn, for 3 s, and prints KTAP
# make run [TIME=SECONDS]      runs each for 10 minutes; -jN runs N at once, and -k goes on
#                              after a failure
#
# Both take ONLY="NAME..." and O=DIR. A target NAME.c may have a dictionary, NAME.dict, and
# first inputs in seeds/NAME/ or built here. What it learns, its log, and any input that
# breaks it stay in $(O).

O ?= ../../build/fuzz
CC := clang
# libFuzzer and nftw() pass arguments that few of their callbacks need.
TEST_CFLAGS := -fsanitize=fuzzer-no-link -Wno-unused-parameter
TEST_LIBS := -fsanitize=fuzzer

include ../sanitized.mk

# $(call fuzz,NAME,SECONDS) shows the end of the log, and fails if the target did.
fuzz = (mkdir -p $(O)/$(1).corpus; \
	$(O)/$(1) -max_total_time=$(or $(TIME),$(2)) -timeout=20 -artifact_prefix=$(O)/$(1)- \
		$(addprefix -dict=,$(wildcard $(1).dict)) \
		$(O)/$(1).corpus $(wildcard seeds/$(1)) $(filter %/$(1).seeds,$(BUILT_SEEDS)) \
		>$(O)/$(1).log 2>&1 && lines=1 || lines=60; \
	tail -n $$lines $(O)/$(1).log | sed 's/^/\# $(1): /'; [ $$lines = 1 ])

check: all
	echo 'KTAP version 1'; echo '1..$(words $(ONLY))'; n=0 status=0; \
	$(foreach name,$(ONLY),n=$$((n + 1)) result=ok; \
		$(call fuzz,$(name),3) || result='not ok' status=1; echo "$$result $$n fuzz-$(name)";) \
	exit $$status

run: $(ONLY:%=run-%)

$(ONLY:%=run-%): run-%: $(O)/%
	$(call fuzz,$*,600)

BUILT_SEEDS := $(O)/elf.seeds $(O)/package.seeds
SEED_FLAGS := -O2 -shared -fPIC -nostdlib -Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16

$(O)/elf.seeds: subject/subject.c
	mkdir -p $@
	gcc $(SEED_FLAGS) -gdwarf-5 -fpatchable-function-entry=2 -Wl,--default-symver -o $@/gcc $<
	gcc $(SEED_FLAGS) -gdwarf-4 -gz -Wl,--hash-style=sysv -o $@/compressed $<
	clang $(SEED_FLAGS) -gdwarf-5 -Wl,-rpath,'/lib::$$ORIGIN/..:$${ORIGIN}' -o $@/clang $<
	llvm-objcopy --strip-sections $@/gcc $@/bare
	llvm-objcopy --only-keep-debug $@/compressed - | llvm-objcopy --strip-debug - - | xz >$@.xz
	llvm-objcopy --strip-all --add-section .gnu_debugdata=$@.xz $@/compressed $@/minidebug
	touch $@

# The target finds the two programs beside itself.
$(O)/package.seeds: subject/subject.c
	mkdir -p $@
	for version in 4 5; do \
		name=$(O)/package.dwarf$$version; \
		clang -O2 -fPIC -gdwarf-$$version -gsplit-dwarf -c -o $$name.o $< && \
		clang $(SEED_FLAGS) -o $$name $$name.o && \
		llvm-dwp -o $@/$$version $$name.dwo && rm $$name.o $$name.dwo || exit; \
	done
	touch $@

$(O)/elf $(O)/package: %: | %.seeds
$(O)/stage: TEST_LIBS += -lcmocka
$(O)/kernel_lists: TEST_LIBS += -Wl,--wrap=open

.PHONY: run $(ONLY:%=run-%)
