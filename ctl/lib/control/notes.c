// SPDX-License-Identifier: GPL-2.0-only
/*
 * The notes of a batch: fields that are null, options that are ignored, and rules that
 * replace others. A rule may have thousands of sites and a batch thousands of rules, so
 * each note is given once with a count, and only so many are given for one batch.
 */
#include <stdio.h>
#include <string.h>

#include "lib/control/notes.h"
#include "util/kinds.h"

#define MAX_SITE_NOTES		40
#define MAX_REPLACEMENTS	10

void site_notes_add(struct site_notes *notes, const struct program *program, const char *site)
{
	for (unsigned int i = 0; i < program->nr_notes; i++) {
		struct site_note *known = notes->v;

		while (known < notes->v + notes->n && known->note.text != program->notes[i].text)
			known++;
		if (known < notes->v + notes->n)
			known->nr_sites++;
		else if (notes->n < sizeof(notes->v) / sizeof(*notes->v))
			notes->v[notes->n++] = (struct site_note){ program->notes[i], site, 1 };
	}
}

void site_notes_give(struct tctl_batch *batch, int index, const struct site_notes *notes)
{
	for (const struct site_note *at = notes->v; at < notes->v + notes->n; at++) {
		const struct rule_note *note = &at->note;
		char others[64] = "";

		if (batch->nr_site_notes++ >= MAX_SITE_NOTES)
			continue;
		if (at->nr_sites > 1)
			snprintf(others, sizeof(others), " (likewise in %u more)", at->nr_sites - 1);
		if (note->nr_nulls)
			client_message(batch->tctl, TCTL_NOTE, index, "%s %s null in %.200s%s: %s",
				       note->nulls, note->nr_nulls > 1 ? "are" : "is", at->site, others,
				       note->text);
		else
			client_message(batch->tctl, TCTL_NOTE, index, "%.200s%s: %s", at->site, others,
				       note->text);
	}
}

void note_withheld(struct tctl_batch *batch)
{
	if (batch->nr_site_notes > MAX_SITE_NOTES)
		client_message(batch->tctl, TCTL_NOTE, -1,
			       "%u more notes on the fields of later rules are not shown",
			       batch->nr_site_notes - MAX_SITE_NOTES);
}

/* This is what one operation does with an option. */
enum use { NOT_GIVEN, IGNORED, USED };

static enum use use_if(bool given, bool used)
{
	return !given ? NOT_GIVEN : used ? USED : IGNORED;
}

static bool enables_with(const struct op *op, uint32_t flag)
{
	return op->type == TRACECTL_OP_ENABLE && op->rule.flags & flag;
}

static bool all_sides_have(const struct op *op, unsigned int kind_flag)
{
	return kind_has(op->kind, kind_flag) && kind_has(op->closing_kind, kind_flag);
}

static enum use use_of_entry_only(const struct op *op)
{
	return use_if(enables_with(op, TCTL_RULE_ENTRY_ONLY), !all_sides_have(op, KIND_NO_EXIT));
}

static enum use use_of_uretprobe(const struct op *op)
{
	return use_if(enables_with(op, TCTL_RULE_URETPROBE),
		      (op->kind == TRACECTL_KIND_USER || op->closing_kind == TRACECTL_KIND_USER) &&
		      !(op->rule.flags & TCTL_RULE_ENTRY_ONLY));
}

static enum use use_of_no_jumps(const struct op *op)
{
	return use_if(enables_with(op, TCTL_RULE_NO_JUMPS), !all_sides_have(op, KIND_IN_KERNEL));
}

static enum use use_of_sched(const struct op *op)
{
	return use_if(enables_with(op, TCTL_RULE_SCHED),
		      !kind_has(op->kind, KIND_NO_EXIT) && !(op->rule.flags & TCTL_RULE_ENTRY_ONLY));
}

/* This one is noted even beside a rule that uses it, as the markers come unfiltered. */
static enum use use_of_slower_than(const struct op *op)
{
	return use_if(op->type == TRACECTL_OP_ENABLE && op->rule.slower_than && !op->is_span &&
		      kind_has(op->kind, KIND_NO_EXIT), false);
}

static bool counts_by_stack(const struct op *op)
{
	for (char **key = op->by; key && *key; key++)
		if (!strcmp(*key, "$stack"))
			return true;
	return false;
}

static enum use use_of_stack_size(const struct op *op)
{
	return use_if(op->type == TRACECTL_OP_ENABLE && op->rule.stack_size,
		      op->rule.flags & TCTL_RULE_STACK || counts_by_stack(op));
}

static enum use use_of_follow(const struct op *op)
{
	return use_if(op->type == TRACECTL_OP_ATTACH && op->scope.flags & TCTL_SCOPE_FOLLOW,
		      op->scope.kind != TCTL_SCOPE_CGROUP && op->scope.kind != TCTL_SCOPE_ALL);
}

static enum use use_of_timeout(const struct op *op)
{
	return use_if(op->type == TRACECTL_OP_CREATE && op->create.timeout_ms,
		      op->create.on_full == TCTL_FULL_BLOCK || (!op->create.on_full && *op->other));
}

static enum use use_in_disable(const struct op *op)
{
	const struct tctl_rule_opts *rule = &op->rule;

	return use_if(op->type == TRACECTL_OP_DISABLE &&
		      (rule->flags || rule->slower_than || rule->sample || rule->max_rate ||
		       rule->stack_size || rule->by || rule->value), false);
}

static const struct {
	enum use (*use)(const struct op *op);
	const char *note;
} options[] = {
	{ use_of_entry_only, "--entry-only is ignored: a marker has no exit" },
	{ use_of_uretprobe, "--uretprobe is ignored: it is for the exits of user functions" },
	{ use_of_no_jumps, "--no-jumps is ignored: it is for user functions and markers" },
	{ use_of_sched, "--sched is ignored: it splits a duration, and no rule has an exit" },
	{ use_of_slower_than, "--slower-than is ignored for markers, which have no duration" },
	{ use_of_stack_size, "the stack size is ignored without --stack" },
	{ use_of_follow, "--follow is ignored: a cgroup, or the whole system, holds children anyway" },
	{ use_of_timeout, "--block-timeout is ignored without --on-full block" },
	{ use_in_disable, "disable ignores all options but --exclude" },
};

static bool has_same_excludes(const struct op *a, const struct op *b)
{
	if (b->type != TRACECTL_OP_ENABLE || a->nr_excludes != b->nr_excludes)
		return false;
	for (size_t i = 0; i < a->nr_excludes; i++)
		if (strcmp(a->excludes[i], b->excludes[i]))
			return false;
	return true;
}

/* The rules of one command are adjacent, and have the same excludes. */
static void note_unused_excludes(struct tctl_batch *batch)
{
	for (int first = 0, end; first < batch->nr_ops; first = end) {
		const struct op *op = &batch->ops[first];

		end = first + 1;
		if (op->type != TRACECTL_OP_ENABLE || !op->nr_excludes)
			continue;
		while (end < batch->nr_ops && has_same_excludes(op, &batch->ops[end]))
			end++;
		for (size_t i = 0; i < op->nr_excludes; i++) {
			bool used = false;

			for (int j = first; j < end; j++)
				used |= batch->ops[j].excludes_used[i];
			if (!used)
				client_message(batch->tctl, TCTL_NOTE, first,
					       "--exclude '%.200s' leaves nothing out", op->excludes[i]);
		}
	}
}

/* An option holds for all the rules of a command, so it is enough that one of them uses it. */
void note_ignored_options(struct tctl_batch *batch)
{
	for (size_t i = 0; i < sizeof(options) / sizeof(*options); i++) {
		enum use use = NOT_GIVEN;
		int first = -1;

		for (int j = 0; use != USED && j < batch->nr_ops; j++) {
			use = options[i].use(&batch->ops[j]);
			if (use == IGNORED && first < 0)
				first = j;
		}
		if (use != USED && first >= 0)
			client_message(batch->tctl, TCTL_NOTE, first, "%s", options[i].note);
	}
	note_unused_excludes(batch);
}

static const char *noun_of(enum tracectl_kind kind)
{
	if (kind == TRACECTL_KIND_KERNEL || kind == TRACECTL_KIND_USER)
		return "function";
	return kind == TRACECTL_KIND_SYSCALL ? "system call" : probe_kinds[kind].name;
}

void note_replacements(struct tctl_batch *batch, bool dry_run)
{
	const char *verb = dry_run ? "would replace" : "replaces";
	unsigned int count = 0;

	for (int i = 0; i < batch->nr_ops; i++) {
		const struct op *op = &batch->ops[i];
		uint32_t replaced = op->changes.replaced;

		if (op->type != TRACECTL_OP_ENABLE || !replaced || count++ >= MAX_REPLACEMENTS)
			continue;
		client_message(batch->tctl, TCTL_NOTE, i,
			       "%.200s %s the earlier rule of %u %s%s; a session has one rule for each",
			       op->text, verb, replaced, op->is_span ? "probe" : noun_of(op->kind),
			       replaced > 1 ? "s" : "");
	}
	if (count > MAX_REPLACEMENTS)
		client_message(batch->tctl, TCTL_NOTE, -1, "and so %s %u more of the rules",
			       dry_run ? "would" : "do", count - MAX_REPLACEMENTS);
}
