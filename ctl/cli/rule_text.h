/* SPDX-License-Identifier: GPL-2.0-only */
/* What a command must know of its rules before the library has compiled them. */
#ifndef TRACECTL_RULE_TEXT_H
#define TRACECTL_RULE_TEXT_H

#include "cli/request.h"

/* Steps over one byte, or over a whole string in quotes. @at must not be at the end. */
const char *rule_text_next(const char *at);

/* Whether @rule is of the form "RULE until RULE". */
bool rule_is_span(const char *rule);
/* Whether @text, a rule or a key, has a value that is shown as a place in code. */
bool rule_names_code(const char *text);

bool rules_have_span(const struct request *request);
bool rules_group_by_stack(const struct request *request);
/* Whether @test holds for any rule of @request, its roots and triggers included. */
bool rules_any(const struct request *request, bool (*test)(const char *rule));

#endif /* TRACECTL_RULE_TEXT_H */
