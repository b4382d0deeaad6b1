/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A rule as it was typed (parse.c), and as the module takes it for one kind of
 * site (compile.c). Documentation/rules.md defines the language.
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

/* argN, ret or a field's name, then some dereferences. */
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

/* The result points into @text, and is for free(). */
struct rule *rule_parse(const char *text);

/* What lies past the counts is undefined. */
struct program {
	uint32_t ret_type;	/* as TRACECTL_A_RET_TYPE; 0 for the default */
	unsigned int nr_fields;
	unsigned int nr_tests;
	unsigned int strings_size;
	struct tracectl_field fields[TRACECTL_MAX_FIELDS];
	struct tracectl_test tests[TRACECTL_MAX_TESTS];
	char strings[TRACECTL_MAX_STRINGS];
};

/* @flags are TRACECTL_RULE_*. */
int rule_compile(const struct rule *rule, const struct sym_site *site, unsigned int flags,
		 struct program *program);
bool program_equal(const struct program *a, const struct program *b);

#endif /* LIB_RULE_RULE_H */
