// SPDX-License-Identifier: GPL-2.0-only
/*
 * Commits the batch of a command, and tells the user about it: the library's notes,
 * the word that caused an error, and the progress of a batch that takes long.
 */
#include <string.h>
#include <unistd.h>

#include "cli/change.h"

/* Registering or removing a kretprobe waits for a grace period. */
#define KRETPROBE_TIME	(8 * NS_PER_MS)
#define WORTH_A_NOTE	(NS_PER_SECOND / 4)

static const char *word_of(const struct change *change, int op)
{
	return op >= 0 && (size_t)op < change->nr_ops ? change->ops[op].word : NULL;
}

static void print_message(void *context, enum tctl_level level, int op, const char *message)
{
	const struct change *change = context;

	cli_at = word_of(change, op);
	if (!change->quiet)
		cli_library_message(NULL, level, op, message);
}

int change_open(struct change *change)
{
	struct tctl_connect_opts opts = {
		.size = sizeof(opts),
		.message = print_message,
		.context = change,
	};

	*change = (struct change){};
	change->tctl = tctl_connect(&opts);
	if (!change->tctl)
		return cli_library_error(NULL);
	change->batch = cli_need(tctl_batch_new(change->tctl));
	return 0;
}

void change_close(struct change *change)
{
	tctl_batch_free(change->batch);
	tctl_disconnect(change->tctl);
	free(change->ops);
}

int change_add(struct change *change, int op, const struct request *request, const char *word)
{
	if (op < 0)
		return cli_library_error(word);
	change->ops = cli_grow(change->ops, change->nr_ops, sizeof(*change->ops));
	change->ops[change->nr_ops++] = (struct change_op){ .request = request, .word = word };
	return 0;
}

int change_add_scope(struct change *change, int op, const struct request *request,
		     const struct request_scope *scope)
{
	if (change_add(change, op, request, scope->word))
		return EXIT_FAILURE;
	change->ops[op].scope = &scope->opts;
	return 0;
}

/* Counts the kretprobes by a dry run, if the batch may hold enough to keep the user waiting. */
static void estimate_kretprobes(struct change *change)
{
	uint64_t count = 0;
	int err;

	for (size_t i = 0; i < change->nr_ops; i++)
		if (change->ops[i].kernel_exits)
			count += strpbrk(change->ops[i].word, "*?[") ? WORTH_A_NOTE : 1;
	if (count < WORTH_A_NOTE / KRETPROBE_TIME)
		return;

	change->quiet = true;
	err = tctl_batch_commit(change->batch, TCTL_COMMIT_DRY_RUN);
	change->quiet = false;
	count = 0;
	for (size_t i = 0; !err && i < change->nr_ops; i++) {
		const struct tctl_changes *changes;

		changes = change->ops[i].kernel_exits ? tctl_batch_changes(change->batch, i) : NULL;
		if (changes)
			count += changes->enabled;
	}
	change->switch_time = count * KRETPROBE_TIME;
	cli_at = NULL;
	if (change->switch_time >= WORTH_A_NOTE)
		cli_note("on this kernel the exits of %s take about %.1f s to switch on, and as long to switch off; --entry-only avoids that",
			 COUNT(count, "function"), change->switch_time / 1e9);
}

int change_commit(struct change *change, unsigned int flags)
{
	int err;

	if (tctl_module(change->tctl)->flags & TCTL_MODULE_SLOW_EXITS && !flags)
		estimate_kretprobes(change);
	cli_progress_timed("switching probes", change->switch_time);
	err = tctl_batch_commit(change->batch, flags);
	cli_progress_end();
	cli_at = NULL;
	return err ? cli_library_error(word_of(change, tctl_last_error()->op)) : 0;
}

const char *change_describe(const struct tctl_changes *changes)
{
	const struct {
		uint32_t count;
		const char *noun, *verb;
	} parts[] = {
		{ changes->enabled, "probe", "enabled" },
		{ changes->replaced, "probe", "replaced" },
		{ changes->unchanged, "probe", "unchanged" },
		{ changes->skipped, "probe", "skipped" },
		{ changes->disabled, "probe", "disabled" },
		{ changes->attached, "scope", "attached" },
		{ changes->detached, "scope", "detached" },
		{ changes->moved, "process", "handed over" },
	};
	static char text[ARRAY_SIZE(parts) * 40];
	size_t used = 0;

	text[0] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i].count)
			used += snprintf(text + used, sizeof(text) - used, "%s%s %s",
					 used ? ", " : "", COUNT(parts[i].count, parts[i].noun),
					 parts[i].verb);
	return text;
}

void change_confirm(struct change *change)
{
	const struct tctl_changes *changes;

	if (!isatty(STDERR_FILENO))
		return;
	changes = tctl_batch_changes(change->batch, TCTL_ALL_OPS);
	if (changes && *change_describe(changes))
		cli_note("%s", change_describe(changes));
}

int change_run(const struct verb *verb, int argc, char **argv)
{
	struct request request;
	struct change change;
	int status = request_parse(&request, &verb->syntax, argc, argv) ?: change_open(&change);

	if (!status) {
		status = verb->stage(&change, &request) ?: change_commit(&change, 0);
		if (!status)
			change_confirm(&change);
		change_close(&change);
	}
	request_free(&request);
	return status;
}
