/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A plan: the window that user space has described for a site (see uapi/jump.h).
 *
 * A plan holds no address, and most functions begin and end like many others, so
 * sites with equal windows share one plan. Plans never change. They are made and
 * freed under the batch mutex.
 */
#ifndef TRACECTL_MODEL_PLAN_H
#define TRACECTL_MODEL_PLAN_H

#include <linux/list.h>

#include "uapi/jump.h"

struct tl_plan {
	struct hlist_node node;
	unsigned int refs;
	u8 length;		/* of the original instructions together */
	u8 described[];		/* a struct tracectl_window, and what follows it */
};

int tl_plans_open(void);
void tl_plans_close(void);
struct tl_plan *tl_plan_get(const struct tracectl_window *window);
void tl_plan_put(struct tl_plan *plan);

/* This one needs no lock. */
bool tl_windows_are_valid(const struct tracectl_window *first, size_t size, unsigned int count);

static inline const struct tracectl_window *tl_window_next(const struct tracectl_window *window)
{
	return (const void *)window + window->size;
}

static inline const struct tracectl_window *tl_plan_window(const struct tl_plan *plan)
{
	return (const void *)plan->described;
}

static inline const struct tracectl_step *tl_plan_steps(const struct tl_plan *plan)
{
	return (const void *)(tl_plan_window(plan) + 1);
}

/* Returns the original instructions. */
static inline const u8 *tl_plan_code(const struct tl_plan *plan)
{
	return (const void *)(tl_plan_steps(plan) + tl_plan_window(plan)->nr_steps);
}

#endif /* TRACECTL_MODEL_PLAN_H */
