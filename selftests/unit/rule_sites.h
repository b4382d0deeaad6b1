/* SPDX-License-Identifier: GPL-2.0-only */
/* A function and a marker in the test itself, for rules to be compiled for. */
#ifndef RULE_SITES_H
#define RULE_SITES_H

#include <err.h>

#include "lib/rule/rule.h"

int subject(int fd, const char *path, double ratio, unsigned long size);

/* The marker is test:mark, with an int in memory and a pointer in a register. */
__attribute__((noinline, used)) int subject(int fd, const char *path, double ratio,
					    unsigned long size)
{
	asm volatile("990: nop\n"
		     ".pushsection .note.stapsdt, \"\", @note\n"
		     ".balign 4; .long 8, 992f - 991f, 3; .asciz \"stapsdt\"\n"
		     "991: .quad 990b, 0, 0; .asciz \"test\", \"mark\", \"-4@8(%%rsp) 8@%%rsi\"\n"
		     "992: .balign 4\n"
		     ".popsection" ::);
	return fd + !path + (ratio > 0) + !size;
}

/* Compiles @rule for the marker if it names one, and otherwise for the function. */
static inline int compile_here(const struct rule *rule, unsigned int flags, struct program *program)
{
	static const struct sym_site *sites[2];
	static struct sym_context *context;
	bool marker = rule->probe.kind == TRACECTL_KIND_MARKER;
	struct sym_query query = {
		.kind = marker ? TRACECTL_KIND_MARKER : TRACECTL_KIND_USER,
		.flags = SYM_ENTRY_ONLY | SYM_PROTOTYPE | SYM_VALUES, .file = "/proc/self/exe",
		.provider = marker ? "test" : NULL, .name = marker ? "mark" : "subject",
	};
	struct sym_result result;

	if (!sites[marker]) {
		context = context ?: sym_context_new();
		if (sym_resolve(context, &query, &result))
			errx(1, "%s", sym_error(context));
		sites[marker] = result.targets[0].sites;
	}
	return rule_compile(context, rule, sites[marker], flags, program);
}

#endif /* RULE_SITES_H */
