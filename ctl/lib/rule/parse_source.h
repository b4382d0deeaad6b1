/* SPDX-License-Identifier: GPL-2.0-only */
/* The parser of the values that fields and predicates name. */
#ifndef LIB_RULE_PARSE_SOURCE_H
#define LIB_RULE_PARSE_SOURCE_H

#include "lib/rule/scan.h"

static inline bool starts_value(char c)
{
	return starts_word(c) || c == '*' || c == '&' || c == '(' || c == '$';
}

int parse_value(struct scanner *s, const struct rule_expr **expr);
/* Parses what may follow a value: a type, and @exit. */
int parse_suffixes(struct scanner *s, struct rule_source *source);
bool is_cast_next(struct scanner *s);

#endif /* LIB_RULE_PARSE_SOURCE_H */
