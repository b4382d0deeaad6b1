// SPDX-License-Identifier: GPL-2.0-only
/*
 * Checking windows, and keeping one plan for all that are equal; see plan.h.
 *
 * The check makes sure that a window's parts fit together, so that the module can
 * walk them. Whether a copy does what its original does is the client's word: a
 * wrong one harms the traced program, and not the kernel.
 */
#include <linux/jhash.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "base/context.h"
#include "model/plan.h"

#define PLAN_BITS	13
#define MAX_INSTRUCTION	15
#define STEP_FLAGS	(TRACECTL_STEP_ENDS | TRACECTL_STEP_CALL)

/* The table is allocated while there are sessions. */
static struct hlist_head *plans;
static struct tl_plan *latest;

int tl_plans_open(void)
{
	tl_assert_batch();
	plans = vzalloc(sizeof(*plans) << PLAN_BITS);
	return plans ? 0 : -ENOMEM;
}

void tl_plans_close(void)
{
	tl_assert_batch();
	vfree(plans);
}

static bool step_is_valid(const struct tracectl_step *step, bool last)
{
	return step->length && step->length <= MAX_INSTRUCTION && step->size <= MAX_INSTRUCTION &&
	       !(step->flags & ~STEP_FLAGS) &&
	       (!step->rel32 || step->rel32 + sizeof(s32) <= step->size) &&
	       (!(step->flags & TRACECTL_STEP_CALL) || (last && step->size));
}

/* The caller has made sure that @window->size bytes can be read. */
static bool window_is_valid(const struct tracectl_window *window)
{
	const struct tracectl_step *steps = (const void *)(window + 1);
	unsigned int size = sizeof(*window) + window->nr_steps * sizeof(*steps), length = 0, i;
	bool has_site = false;

	if (!window->nr_steps)
		return window->size == size && window->reason && !window->site;
	if (window->nr_steps > TRACECTL_MAX_STEPS || size > window->size || window->reason)
		return false;

	for (i = 0; i < window->nr_steps; i++) {
		if (!step_is_valid(&steps[i], i + 1 == window->nr_steps))
			return false;
		has_site |= length == window->site;
		length += steps[i].length;
		size += steps[i].length + steps[i].size;
	}
	return has_site && size == window->size && length >= TRACECTL_JUMP_SIZE &&
	       length <= TRACECTL_MAX_WINDOW;
}

/* Tells whether the @size bytes at @first are exactly @count well-formed windows. */
bool tl_windows_are_valid(const struct tracectl_window *first, size_t size, unsigned int count)
{
	const struct tracectl_window *window = first;

	for (; count; count--) {
		if (size < sizeof(*window) || size < window->size || !window_is_valid(window))
			return false;
		size -= window->size;
		window = tl_window_next(window);
	}
	return !size;
}

static bool plan_describes(const struct tl_plan *plan, const struct tracectl_window *window)
{
	return tl_plan_window(plan)->size == window->size &&
	       !memcmp(plan->described, window, window->size);
}

static struct tl_plan *find_or_add_plan(const struct tracectl_window *window)
{
	struct hlist_head *bucket = &plans[jhash(window, window->size, 0) & (BIT(PLAN_BITS) - 1)];
	struct tl_plan *plan;
	unsigned int i;

	hlist_for_each_entry(plan, bucket, node) {
		if (plan_describes(plan, window))
			return plan;
	}

	plan = kzalloc(struct_size(plan, described, window->size), GFP_KERNEL);
	if (!plan)
		return NULL;
	memcpy(plan->described, window, window->size);
	for (i = 0; i < window->nr_steps; i++)
		plan->length += tl_plan_steps(plan)[i].length;
	hlist_add_head(&plan->node, bucket);
	return plan;
}

/* Returns the plan for a valid window that has steps, or NULL for want of memory. */
struct tl_plan *tl_plan_get(const struct tracectl_window *window)
{
	tl_assert_batch();
	if (!latest || !plan_describes(latest, window))
		latest = find_or_add_plan(window);
	if (latest)
		latest->refs++;
	return latest;
}

void tl_plan_put(struct tl_plan *plan)
{
	tl_assert_batch();
	if (!plan || --plan->refs)
		return;
	if (latest == plan)
		latest = NULL;
	hlist_del(&plan->node);
	kfree(plan);
}
