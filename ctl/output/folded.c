// SPDX-License-Identifier: GPL-2.0-only
/*
 * The folded format: a line "thread;caller;callee weight" for each path of a profile,
 * as flame graph tools read it.
 */
#include "output/profile.h"

struct path {
	const struct path *caller;
	const struct function *function;
};

static void put_path(struct output *out, const struct path *path)
{
	char *p;

	if (path->caller)
		put_path(out, path->caller);
	p = put_string(out->position, path->caller ? ";" : "");
	for (const char *c = path->function->name; *c; c++)
		*p++ = *c == ';' ? ':' : *c;
	if (path->function->kind == FUNCTION_KERNEL)
		p = put_literal(p, "_[k]");
	output_advance(out, p);
}

static void put_paths(struct profile *profile, const struct node *node, const struct path *caller)
{
	for (; node; node = node->next) {
		struct path path = { caller, node->function };

		if (node_weight(profile, node)) {
			put_path(&profile->calls.out, &path);
			output_printf(&profile->calls.out, " %lu\n", node_weight(profile, node));
		}
		put_paths(profile, node->children, &path);
	}
}

static void folded_end(struct output *out)
{
	struct profile *profile = (struct profile *)out;

	profile_end(out);
	put_paths(profile, profile->roots, NULL);
	/* The format has no comments, so a loss or a gap is told by a path that weighs nothing. */
	if (profile->calls.lost)
		output_printf(out, "[LOST %lu events] 0\n", profile->calls.lost);
	for (uint32_t gaps = profile->calls.gaps; gaps; gaps &= gaps - 1)
		output_printf(out, "[GAP %s] 0\n", tctl_gap_cause_name(__builtin_ctz(gaps)));
}

static void folded_begin(struct output *out)
{
	profile_begin(out, false);
}

const struct output_format folded_format = {
	.name = "folded",
	.size = sizeof(struct profile),
	.begin = folded_begin,
	.event = profile_event,
	.restart = calls_end,
	.end = folded_end,
	.release = profile_release,
};
