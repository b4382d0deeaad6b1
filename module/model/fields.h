/* SPDX-License-Identifier: GPL-2.0-only */
/* The checking of a rule's fields and labels. Both return what is wrong, or NULL. */
#ifndef TRACECTL_MODEL_FIELDS_H
#define TRACECTL_MODEL_FIELDS_H

#include "model/rule.h"

const char *tl_fields_compile(struct tl_rule *rule);
const char *tl_labels_check(const struct tl_rule *rule, const void *labels, size_t size);
u32 tl_fields_with_inputs(const struct tl_rule *rule, u32 fields);
u32 tl_fields_inputs(const struct tl_rule *rule, u32 fields);

#endif /* TRACECTL_MODEL_FIELDS_H */
