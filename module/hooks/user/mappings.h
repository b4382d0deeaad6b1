/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeping the list of an image's mappings; see mappings.c. */
#ifndef TRACECTL_HOOKS_USER_MAPPINGS_H
#define TRACECTL_HOOKS_USER_MAPPINGS_H

#include "model/image.h"

/* These need the image's lock. */
int tl_mappings_survey(struct tl_image *image, const struct mmu_interval_notifier_ops *ops);
void tl_mappings_drop(struct tl_image *image);

/* These do not sleep. */
void tl_mapping_vacate(struct tl_mapping *mapping, unsigned long start, unsigned long end);
void tl_mappings_inherit(struct tl_image *child, struct tl_image *parent);

#endif /* TRACECTL_HOOKS_USER_MAPPINGS_H */
