/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The two forms of a rule. parse.c turns the text into a struct rule, which says what
 * was typed. compile.c turns that into a struct program, which the module runs, and
 * which depends on where a site keeps its arguments. Documentation/rules.md defines
 * the language. Nothing in this folder talks to the module.
 */
#ifndef LIB_RULE_RULE_H
#define LIB_RULE_RULE_H

#include <stdbool.h>
#include <tracectl.h>

#include "symbols/symbols.h"

#define RULE_MAX_ARG		64
#define RULE_MAX_DEPTH		32	/* of brackets and negations */
#define RULE_STRING_SIZE	256	/* of a str without a length */

struct rule_type {
	enum tracectl_type type;
	unsigned int size;	/* 0: no type was given */
};

/* A value starts from argN, ret or the name of a field, and may be dereferenced. */
struct rule_source {
	const char *name;	/* of a field; only in a predicate */
	unsigned int arg;	/* with no @name, 0 is ret */
	unsigned int loads;
	int32_t offset[TRACECTL_MAX_LOADS];	/* added before each load */
	struct rule_type type;
	unsigned int column;
};

struct rule_field {
	bool prototype;		/* "*": all parameters */
	char name[TRACECTL_FIELD_NAME];
	struct rule_source source;
};

enum rule_operand_kind {
	RULE_SOURCE,
	RULE_INTEGER,
	RULE_ERRNO,
	RULE_FLOAT,
	RULE_STRING,
};

struct rule_operand {
	enum rule_operand_kind kind;
	unsigned int column;
	bool negative;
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

struct rule {
	struct sym_query probe;		/* kind and names; the rest is zero */
	const char *text;		/* what follows the probe */
	unsigned int name_column;
	unsigned int text_column;
	bool has_fields;
	bool prototype;
	unsigned int nr_fields;
	unsigned int nr_tests;
	struct rule_field fields[TRACECTL_MAX_FIELDS];
	struct rule_test tests[TRACECTL_MAX_TESTS];
	char strings[];
};

/* The result points into @text, and the caller frees it. NULL sets the last error. */
struct rule *rule_parse(const char *text);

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
	struct tracectl_field fields[TRACECTL_MAX_FIELDS];
	struct tracectl_test tests[TRACECTL_MAX_TESTS];
	char strings[TRACECTL_MAX_STRINGS];
	/* These are not sent, and program_equal() ignores them. */
	unsigned int nr_notes;
	struct rule_note notes[RULE_MAX_NOTES];
};

/* Whether the type of the result matters to @rule. @flags are TRACECTL_RULE_*, here and below. */
bool rule_needs_result(const struct rule *rule, unsigned int flags);

int rule_compile(const struct rule *rule, const struct sym_site *site, unsigned int flags,
		 struct program *program);
bool program_equal(const struct program *a, const struct program *b);

/* Returns whether the general registers, which are all that a stub can log, are enough. */
bool program_needs_only_registers(const struct program *program);

#endif /* LIB_RULE_RULE_H */
