/* SPDX-License-Identifier: GPL-2.0-only */
/* Functions and a marker in the test itself, for rules to be compiled for. */
#ifndef RULE_SITES_H
#define RULE_SITES_H

#include <err.h>
#include <string.h>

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

enum color { RED, GREEN = 4, BLUE = -1, LAST_COLOR = GREEN };

struct node {
	int id;
	enum color color;
	const char *name;
	struct node *next;
	unsigned int flag : 1;
	int level : 5;
	char tag[6];
	union {
		short half;
		unsigned int word;
	};
	struct {
		int counter;
	} uses;
	long sizes[4];
	void *opaque;
	struct unseen *unseen;
	float weight;
	struct node *a_member_with_a_long_name;
};

/* This has the name of a parameter of subject(). */
int ratio = 1;
struct node root = { .id = 1 };

enum color visit(struct node *node, enum color wanted, int count, int *status);

__attribute__((noinline, used)) enum color visit(struct node *node, enum color wanted, int count,
						 int *status)
{
	*status = node->id + count + ratio + root.id;
	return wanted;
}

/*
 * Compiles @rule for the marker if it names one, for visit() if it names that, and otherwise
 * for subject(). The result of subject() has a type only under (*).
 */
static inline int compile_here(const struct rule *rule, unsigned int flags, struct program *program)
{
	static const struct sym_site *sites[3][2][2];
	static const char *const names[] = { "mark", "visit", "subject" };
	static struct sym_context *context;
	bool marker = rule->probe.kind == TRACECTL_KIND_MARKER;
	int which = marker ? 0 : rule->probe.name && !strcmp(rule->probe.name, "visit") ? 1 : 2;
	const struct sym_site **site = &sites[which][rule->prototype][rule->needs_values];
	struct sym_query query = {
		.kind = marker ? TRACECTL_KIND_MARKER : TRACECTL_KIND_USER,
		.flags = SYM_ENTRY_ONLY | (which == 1 ? SYM_RESULT : 0) |
			 (rule->prototype ? SYM_PROTOTYPE : 0) | (rule->needs_values ? SYM_VALUES : 0),
		.file = "/proc/self/exe", .provider = marker ? "test" : NULL, .name = names[which],
	};
	struct sym_result result;

	if (!*site) {
		context = context ?: sym_context_new();
		if (sym_resolve(context, &query, &result))
			errx(1, "%s", sym_error(context));
		*site = result.targets[0].sites;
	}
	return rule_compile(context, rule, *site, flags, program);
}

#endif /* RULE_SITES_H */
