/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The two forms of a rule. parse.c turns the text into a struct rule, which says what
 * was typed. compile.c turns that into a struct program, which the module runs, and
 * which depends on where a site keeps its arguments and on their types.
 * Documentation/rules.md defines the language. Nothing in this folder talks to the module.
 */
#ifndef LIB_RULE_RULE_H
#define LIB_RULE_RULE_H

#include <stdbool.h>
#include <tracectl.h>

#include "symbols/symbols.h"

#define RULE_MAX_ARG		64
#define RULE_MAX_DEPTH		32	/* of brackets and negations in a predicate */
#define RULE_MAX_STEPS		64	/* operators in one value */
#define RULE_MAX_GROUP_FIELDS	(TRACECTL_MAX_FIELDS - 1)	/* the module needs one for itself */
#define RULE_STRING_SIZE	256	/* of a str or bytes whose size is not given */

struct rule_type {
	enum tracectl_type type;
	unsigned int size;	/* 0: no type was given */
	bool swapped;		/* it is in network order */
	bool default_size;	/* of a str or bytes: the rule did not give it */
};

enum rule_expr_kind {
	RULE_ARG,		/* arg@number */
	RULE_RET,
	RULE_NAME,		/* a field or a variable */
	RULE_BUILTIN,		/* the $ variable @name, whose enum tracectl_reg is @number */
	/* The rest apply to @operand. */
	RULE_DOT,		/* .@name */
	RULE_ARROW,		/* ->@name */
	RULE_ELEMENT,		/* [@index], or without one [@number] */
	RULE_OFFSET,		/* plus @number bytes */
	RULE_LOAD,		/* *(...), which leaves an argN untyped */
	RULE_STAR,		/* * without brackets */
	RULE_ADDRESS,		/* & */
	RULE_CAST,		/* to the type @name with @number stars */
};

struct rule_expr {
	enum rule_expr_kind kind;
	unsigned int column;
	const struct rule_expr *operand;
	const struct rule_expr *index;
	const char *name;
	int64_t number;
	bool is_local;		/* see rule_bind_names() */
};

/* A source is a value, and how and when to read it. */
struct rule_source {
	const struct rule_expr *expr;
	const struct rule_expr *length;	/* of str[LEN] or bytes[LEN] */
	struct rule_type type;
	struct rule_type length_type;
	bool at_exit;			/* it is marked @exit */
	unsigned int column;
};

struct rule_field {
	bool prototype;		/* "*": all parameters */
	char name[TRACECTL_FIELD_NAME];
	struct rule_source source;
	unsigned int end_column;
};

enum rule_operand_kind {
	RULE_SOURCE,
	RULE_INTEGER,
	RULE_ERRNO,
	RULE_TIME,		/* @integer nanoseconds */
	RULE_FLOAT,
	RULE_STRING,
};

struct rule_operand {
	enum rule_operand_kind kind;
	unsigned int column;
	bool negative;
	const char *errno_name;
	union {
		struct rule_source source;
		uint64_t integer;	/* two's complement if @negative */
		double real;
		const char *string;
	};
};

struct rule_test {
	struct rule_operand left;	/* always a source */
	struct rule_operand right;
	enum tracectl_test_op op;
	uint8_t if_true;
	uint8_t if_false;
};

/* These are what stat counts by, as in struct tctl_rule_opts. Either may be NULL. */
struct rule_grouping {
	const char *const *by;
	const char *value;
};

/* "A until B" is the rule A, whose @until is B. They are the two sides of a span. */
struct rule {
	struct sym_query probe;		/* kind and names; the rest is zero */
	const char *spelling;		/* the probe as it was typed, up to @text_column */
	const char *text;		/* what follows the probe; normalized in a second side */
	unsigned int column;		/* of @spelling */
	unsigned int name_column;
	unsigned int text_column;
	bool has_fields;
	bool prototype;
	bool needs_values;		/* its sites are to be resolved with SYM_VALUES */
	bool uses_exit;			/* a field or the predicate has ret, $duration or @exit */
	bool begins_span;
	bool ends_span;			/* a rule that does both has no @until */
	struct rule *until;
	uint64_t pair;			/* as in struct tracectl_span */
	char on[TRACECTL_FIELD_NAME];	/* the field that pairs the sides, or "" */
	unsigned int on_column;
	/* The keys and the value are no part of the text, so their columns are 0. */
	struct rule_field *keys;
	struct rule_field *value;	/* or NULL */
	unsigned int nr_keys;
	bool by_stack;
	unsigned int nr_fields;
	unsigned int nr_tests;
	unsigned int nr_exprs;
	struct rule_expr *exprs;	/* of all the sources */
	struct rule_field fields[TRACECTL_MAX_FIELDS];
	struct rule_test tests[TRACECTL_MAX_TESTS];
	/* The second side, the keys, the expressions and the strings follow. */
};

/* The result points into @text, and the caller frees it. NULL sets the last error. */
struct rule *rule_parse(const char *text);
struct rule *rule_parse_grouped(const char *text, struct rule_grouping grouping);

static inline bool rule_is_side(const struct rule *rule)
{
	return rule->begins_span || rule->ends_span;
}

static inline bool rule_is_grouped(const struct rule *rule)
{
	return rule->nr_keys || rule->by_stack || rule->value;
}

/* Tells whether @source has ret, $duration or @exit. */
bool rule_source_uses_exit(const struct rule_source *source);
/* Returns the first key that does so, or else the value if it does, or else NULL. */
const struct rule_field *rule_first_exit_key(const struct rule *rule);
/* Tells whether @rule names a parameter that @site has only at its exit, as read() has buf. */
bool rule_names_output(const struct rule *rule, const struct sym_site *site);
/* Puts the probe and the option before the last error, which @key has caused. */
int rule_blame_key(const struct rule *rule, const struct rule_field *key);

/* Tells whether the RULE_NAME @expr is the name of another field in the list of @rule. */
bool rule_names_field(const struct rule *rule, const struct rule_expr *expr);
/* Swaps the operands of @test, which keeps its meaning. */
void rule_test_mirror(struct rule_test *test);

static inline bool has_kernel_event(const struct rule *rule)
{
	return rule->probe.kind == TRACECTL_KIND_SYSCALL ||
	       rule->probe.kind == TRACECTL_KIND_TRACEPOINT;
}

/* Tells whether the operator @expr goes by the type that a prototype gives to argN or ret. */
static inline bool needs_operand_type(const struct rule_expr *expr)
{
	return expr->kind == RULE_DOT || expr->kind == RULE_ARROW || expr->kind == RULE_ELEMENT ||
	       expr->kind == RULE_STAR;
}

#define RULE_MAX_NOTES		8

/* A note tells the user of something in a rule that does not do at a site what it says. */
struct rule_note {
	const char *text;	/* static, so that its address identifies it */
	unsigned int nr_nulls;	/* unless 0, @text is why the fields in @nulls are null */
	char nulls[96];
};

/* A rule as compiled for a site. The elements beyond the counts are undefined. */
struct program {
	uint32_t ret_type;	/* as TRACECTL_A_RET_TYPE; 0 for the default */
	unsigned int nr_fields;
	unsigned int nr_tests;
	unsigned int strings_size;
	unsigned int labels_size;
	/* These tell which fields are the rule's keys, its value and its @on, if it has them. */
	uint32_t by;
	uint16_t value;
	uint16_t on;
	struct tracectl_field fields[TRACECTL_MAX_FIELDS];
	struct tracectl_test tests[TRACECTL_MAX_TESTS];
	char strings[TRACECTL_MAX_STRINGS];
	char labels[TRACECTL_MAX_LABELS] __attribute__((aligned(8)));
	/* These are not sent, and program_equal() ignores them. */
	unsigned int nr_notes;
	struct rule_note notes[RULE_MAX_NOTES];
};

/* Whether the type of the result matters to @rule. @flags are TRACECTL_RULE_*, here and below. */
bool rule_needs_result(const struct rule *rule, unsigned int flags);

/*
 * A name that is a parameter or a local variable at one site of a rule must not stand for
 * a global at another, which merely lacks it. This marks such names in @rule->exprs.
 */
void rule_bind_names(struct sym_context *ctx, const struct rule *rule,
		     const struct sym_result *sites);

/*
 * @ctx is the context that resolved @site. With STAT, the only fields that are not hidden are
 * the keys, and in a span the value and the field of "on".
 */
int rule_compile(struct sym_context *ctx, const struct rule *rule, const struct sym_site *site,
		 unsigned int flags, struct program *program);
bool program_equal(const struct program *a, const struct program *b);

/* Returns the first comparison of @rule that needs the exit, or NULL. */
const struct rule_test *program_first_exit_test(const struct rule *rule,
						const struct program *program);
/* Returns whether the general registers and the task's ids, which a jump can give, are enough. */
bool program_needs_only_registers(const struct program *program);
/* Returns whether the fields need a module with TRACECTL_FEATURE_VALUES. */
bool program_needs_values(const struct program *program);

#endif /* LIB_RULE_RULE_H */
