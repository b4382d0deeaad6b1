// SPDX-License-Identifier: GPL-2.0-only
/*
 * Words the gaps of a trace. A gap has no count, so whoever reads of one needs to be
 * told what is missing, why, and what to do. The formats, the closing line and status
 * all take the words from here.
 */
#include "output/describe.h"

static const struct {
	const char *reason;
	const char *remedy;
} advice[] = {
	[TCTL_GAP_FTRACE] = {
		"kernel.ftrace_enabled is 0",
		"set it to 1 with sysctl",
	},
	[TCTL_GAP_KPROBES] = {
		"kprobes are switched off",
		"write 1 to /sys/kernel/debug/kprobes/enabled",
	},
	[TCTL_GAP_FILE_CHANGED] = {
		"the traced file was rewritten or replaced",
		"disable and enable its rules, or start a new trace",
	},
	[TCTL_GAP_CODE_COPIED] = {
		"the process runs a copy of the traced code, as some do for huge pages",
		"start the program without that remapping",
	},
	[TCTL_GAP_CODE_DISCARDED] = {
		"the process discarded the pages that held the probes, as MADV_DONTNEED does",
		"they are put back at once, so only calls in between are missing",
	},
	[TCTL_GAP_DEBUGGER] = {
		"a debugger is attached, and the probes make way for it",
		"they come back when it detaches",
	},
	[TCTL_GAP_MODULE] = {
		"a kernel module was unloaded, and took its tracepoints with it",
		"enable their rules again once it is loaded",
	},
	[TCTL_GAP_CGROUP] = {
		"a traced cgroup was removed, as a unit's is when it stops or restarts",
		"attach the new one, or trace by --comm or by the unit's slice",
	},
};

char *put_gap(char *p, unsigned int cause, const struct tctl_probe *probe, pid_t pid)
{
	bool kernel = cause == TCTL_GAP_FTRACE || cause == TCTL_GAP_KPROBES;

	p = put_string(p, kernel ? "kernel calls" : cause == TCTL_GAP_MODULE ? "hits" : "calls");
	if (probe && cause == TCTL_GAP_FILE_CHANGED)
		p = put_name(put_literal(p, " in "), probe->file);
	else if (probe)
		p = put_name(put_literal(p, " of "), probe->name);
	if (pid)
		p = put_signed(put_literal(p, " by process "), pid);
	p = put_literal(p, " may pass unseen: ");
	if (cause >= sizeof(advice) / sizeof(*advice))
		return put_literal(p, "only a newer tracectl can say why; upgrade it");
	p = put_literal(put_string(p, advice[cause].reason), "; ");
	return put_string(p, advice[cause].remedy);
}

const char *format_gap(char text[GAP_SIZE], unsigned int cause, const struct tctl_probe *probe,
		       pid_t pid)
{
	*put_gap(text, cause, probe, pid) = '\0';
	return text;
}

const char *format_gap_causes(char text[GAP_CAUSES_SIZE], uint32_t gaps, bool json)
{
	const char *quote = json ? "\"" : "";
	char *p = text;

	for (; gaps; gaps &= gaps - 1) {
		if (p > text)
			p = put_string(p, json ? "," : ", ");
		p = put_string(put_string(p, quote), tctl_gap_cause_name(__builtin_ctz(gaps)));
		p = put_string(p, quote);
	}
	*p = '\0';
	return text;
}

void output_gap_lines(struct output *out, uint32_t gaps)
{
	if (gaps)
		output_printf(out, "\n");
	for (; gaps; gaps &= gaps - 1) {
		char *p = put_gap(put_literal(out->position, "GAP: "), __builtin_ctz(gaps), NULL, 0);

		output_advance(out, put_literal(p, "\n"));
	}
}
