// SPDX-License-Identifier: GPL-2.0-only
/*
 * Words the counts of a sink. The closing line comes last, and says what was recorded,
 * what was lost, and after a semicolon what was left unfinished.
 */
#include "cli/closing.h"

static const char *const remedies[] = {
	[TCTL_LOST_FULL] = "the rings overflowed; try a larger --buffer, a predicate or --sample",
	[TCTL_LOST_MISSED] = "the kernel's hooks missed calls; trace fewer functions, use --entry-only, or raise the module parameter max_kernel_calls",
	[TCTL_LOST_FROZEN] = "events were lost while a trigger had frozen the session; it records again only when 'record --snapshot-on' or 'snapshot --wait' has copied its rings",
	[TCTL_LOST_TREE] = "trees outgrew the room in which they wait for their verdict; trace fewer functions under the root, or choose a root with shorter calls",
	[TCTL_LOST_SPAN] = "too many spans or calls were open at once, or a key could not be read; narrow the rule with a predicate, and check the field after 'on'",
};

static void note_losses(const struct sink *sink)
{
	for (size_t cause = 0; cause < ARRAY_SIZE(remedies); cause++)
		if (sink->lost[cause] && remedies[cause])
			cli_note("%s", remedies[cause]);
	for (uint32_t untold = sink->gaps & ~sink->gaps_told; untold; untold &= untold - 1)
		cli_note_gap(__builtin_ctz(untold), NULL, 0);
	if (sink->lost[TCTL_LOST_NOTICE] && !sink->counts_only)
		cli_note("%s such as fork and exec did not fit in the rings",
			 COUNT(sink->lost[TCTL_LOST_NOTICE], "event"));
}

/* An end that went unseen passes for a leak, and a beginning that went unseen hides one. */
static void note_exactness(const struct sink *sink)
{
	const char *reason = sink->throttled ? "a probe was switched off" :
			     sink->gaps ? "calls may have passed unseen" :
			     sink_lost(sink) ? "events were lost" :
					       "the module could not confirm which calls still run";

	if (!sink->open_inexact && !sink_lost(sink) && !sink->gaps && !sink->throttled)
		return;
	if (sink->open_calls || sink->open_spans)
		cli_note("warning: the result is not exact: %s, so some of what is shown may have ended, and some of what is open may be missing",
			 reason);
	else
		cli_note("warning: the result is not exact: %s, so something may be open all the same",
			 reason);
}

static void put_open(FILE *line, const struct sink *sink)
{
	if (sink->open_calls)
		fputs(COUNT(sink->open_calls, "call"), line);
	if (sink->open_spans)
		fprintf(line, "%s%s", sink->open_calls ? " and " : "",
			COUNT(sink->open_spans, "span"));
	fputs(sink->open_calls || sink->open_spans ? " still open" : "nothing is open", line);
}

static void put_losses(FILE *line, const struct sink *sink)
{
	char gaps[GAP_CAUSES_SIZE];
	bool any = false;

	fprintf(line, ", %" PRIu64 " lost", sink_lost(sink));
	for (size_t cause = 0; cause < ARRAY_SIZE(sink->lost); cause++) {
		if (!sink->lost[cause] || cause == TCTL_LOST_NOTICE)
			continue;
		fprintf(line, "%s%s: %" PRIu64, any ? ", " : " (", tctl_lost_cause_name(cause),
			sink->lost[cause]);
		any = true;
	}
	if (any)
		fputc(')', line);
	if (sink->gaps)
		fprintf(line, ", and an unknown number unseen (gaps: %s)",
			format_gap_causes(gaps, sink->gaps, false));
}

static void put_unfinished(FILE *line, const struct sink *sink)
{
	if (!sink->only_open && (sink->open_calls || sink->open_spans)) {
		fputs("; ", line);
		put_open(line, sink);
	}
	if (sink->undecided_trees)
		fprintf(line, "; %s dropped", COUNT(sink->undecided_trees, "undecided tree"));
	if (sink->superseded_spans)
		fprintf(line, "; %s superseded", COUNT(sink->superseded_spans, "span"));
	if (sink->missed_triggers)
		fprintf(line, "; %s missed while the session was frozen",
			COUNT(sink->missed_triggers, "trigger"));
}

void closing_print(const struct sink *sink)
{
	char *text;
	size_t size;
	FILE *line;

	if (!sink_works(sink))
		return;
	note_losses(sink);
	if (sink->superseded_spans)
		cli_note("spans whose key began another before they had ended are not shown; the second rule may miss some ends, or the field after 'on' may not be unique");
	if (sink->only_open)
		note_exactness(sink);

	line = cli_need(open_memstream(&text, &size));
	if (sink->only_open)
		put_open(line, sink);
	else if (sink->counts_only)
		fprintf(line, "%s counted", COUNT(sink->events, "call"));
	else
		fprintf(line, "%s recorded", COUNT(sink->events, "event"));
	put_losses(line, sink);
	put_unfinished(line, sink);
	fclose(line);
	cli_note("%s", (char *)cli_need(text));
	free(text);
}
