/* SPDX-License-Identifier: GPL-2.0-only */
/* What the parser does with the two sides of "RULE until RULE", once it has read them. */
#ifndef LIB_RULE_SPAN_H
#define LIB_RULE_SPAN_H

#include "lib/rule/scan.h"

/*
 * Returns a copy of the valid text from @from up to where @s is, with white space that does
 * not depend on how it was typed. It takes up to twice as many bytes of the scanner's room.
 */
const char *span_normalize(struct scanner *s, const char *from);

/* Makes a span of two rules. @second has a normalized text, and the name after "on". */
int span_join(struct rule *first, struct rule *second);

#endif /* LIB_RULE_SPAN_H */
