// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl status shows sessions with their scopes, probes, hits and losses, as text
 * or as JSON. It only makes queries, and sessions may change while it does.
 */
#include <errno.h>
#include <string.h>

#include "cli/request.h"
#include "util/kinds.h"

const char help_status[] =
"Usage: tracectl status [NAME] [OPTION...]\n"
"\n"
"Shows each session, or the one named: its scope, its probes with their hits, and\n"
"its losses and gaps. Probes are grouped by rule, the busiest first.\n"
"\n"
"Options:\n"
"  -v, --verbose              list every probe and process, not the first few,\n"
"                             with the hits that came by jump and why a user\n"
"                             probe stays a trap\n"
"      --format FORMAT        text (default), or json, which is always complete\n"
"\n"
"Examples:\n"
"  tracectl status\n"
"  tracectl status web --format json | jq .lost\n";

/* So many lines are shown of a longer list. */
#define FIRST_FEW 10

struct probe_line {
	char *rule;		/* all that the probes of a group share */
	char *name;
	uint64_t hits;
	uint64_t missed;
	uint64_t jumps;
	char *trap;		/* why it stays a trap, or NULL */
	bool may_jump;		/* it is a user probe, and the module has jumps */
	bool throttled;
};

struct view {
	struct tctl *tctl;
	bool verbose;
	size_t nr_sessions;
	size_t nr_items;	/* of the list being printed */
	struct probe_line *lines;
};

static const char *const scope_names[] = {
	[TCTL_SCOPE_PROCESS] = "process",
	[TCTL_SCOPE_THREAD] = "thread",
	[TCTL_SCOPE_CGROUP] = "cgroup",
	[TCTL_SCOPE_ALL] = "all",
	[TCTL_SCOPE_COMM] = "comm",
};

/* The text shows a flag as the option that sets it, or else as a remark. */
static const struct {
	uint32_t flag;
	const char *key, *option, *remark;
} rule_flags[] = {
	{ TCTL_RULE_ENTRY_ONLY,		"entry_only",	"--entry-only",	NULL },
	{ TCTL_RULE_URETPROBE,		"uretprobe",	"--uretprobe",	NULL },
	{ TCTL_RULE_NO_JUMPS,		"no_jumps",	"--no-jumps",	NULL },
	{ TCTL_RULE_STACK,		"stack",	"--stack",	NULL },
	{ TCTL_RULE_SCHED,		"sched",	"--sched",	NULL },
	{ TCTL_RULE_STAT,		"stat",		"--stat",	NULL },
	{ TCTL_RULE_ROOT,		"root",		NULL,		"the root of --under" },
	{ TCTL_RULE_TRIGGER,		"trigger",	NULL,		"triggers a snapshot" },
	{ TCTL_RULE_BEGINS_SPAN,	"begins_span",	NULL,		"begins a span" },
	{ TCTL_RULE_ENDS_SPAN,		"ends_span",	NULL,		"ends a span" },
	{ TCTL_RULE_UNDER,		"under",	NULL,		"only under a root" },
	{ TCTL_RULE_GROUPED,		"grouped",	NULL,		"counted in groups" },
};

static const char *scope_name(const struct tctl_scope *scope)
{
	return scope->kind < ARRAY_SIZE(scope_names) ? scope_names[scope->kind] : "unknown";
}

static const char *policy_name(const struct tctl_session *session)
{
	if (session->on_full < TCTL_FULL_DROP || session->on_full > TCTL_FULL_BLOCK)
		return "unknown";
	return on_full_names[session->on_full - TCTL_FULL_DROP];
}

/* A session may end while it is being shown. */
static int unless_gone(int err)
{
	return err == -ENOENT ? 0 : err;
}

static const char *json_bool(bool value)
{
	return value ? "true" : "false";
}

static void json_string(const char *key, const char *value)
{
	printf("\"%s\":", key);
	fputs_json(value, stdout);
	putchar(',');
}

static int json_scope(void *context, const struct tctl_scope *scope)
{
	struct view *view = context;

	fputs(view->nr_items++ ? ",{" : "{", stdout);
	json_string("type", scope_name(scope));
	if (scope->path)
		json_string(scope->kind == TCTL_SCOPE_COMM ? "comm" : "path", scope->path);
	else if (scope->kind != TCTL_SCOPE_ALL)
		printf("\"%s\":%d,", scope->kind == TCTL_SCOPE_THREAD ? "tid" : "pid", scope->pid);
	if (scope->flags & TCTL_SCOPE_CHILDREN)
		fputs("\"children\":true,", stdout);
	printf("\"follow\":%s}", json_bool(scope->flags & TCTL_SCOPE_FOLLOW));
	return 0;
}

static int json_probe(void *context, const struct tctl_probe_status *status)
{
	const struct tctl_probe *probe = status->probe;
	struct view *view = context;

	if (status->state == TCTL_STATE_DISABLED)
		return 0;
	fputs(view->nr_items++ ? ",{" : "{", stdout);
	json_string("probe", probe->spec);
	json_string("name", probe->name);
	json_string("text", probe->text);
	json_string("state", status->state == TCTL_STATE_THROTTLED ? "throttled" : "enabled");
	for (size_t i = 0; i < ARRAY_SIZE(rule_flags); i++)
		if (probe->flags & rule_flags[i].flag)
			printf("\"%s\":true,", rule_flags[i].key);
	if (probe->slower_than)
		printf("\"slower_than\":%" PRIu64 ",", probe->slower_than);
	if (probe->sample)
		printf("\"sample\":%u,", probe->sample);
	if (probe->max_rate)
		printf("\"max_rate\":%u,", probe->max_rate);
	printf("\"hits\":%" PRIu64 ",\"missed\":%" PRIu64 ",", status->hits, status->missed);
	printf("\"jumps\":%" PRIu64 ",\"trap\":", status->jumps);
	if (status->trap)
		fputs_json(status->trap, stdout);
	else
		fputs("null", stdout);
	putchar('}');
	return 0;
}

static int json_session(void *context, const struct tctl_session *session)
{
	char causes[GAP_CAUSES_SIZE];
	struct view *view = context;
	int err;

	putchar('{');
	json_string("name", session->name);
	printf("\"buffer\":%" PRIu64 ",", session->buffer);
	json_string("on_full", policy_name(session));
	if (session->on_full == TCTL_FULL_BLOCK)
		printf("\"block_timeout\":%llu,", session->timeout_ms * NS_PER_MS);
	if (session->flags & TCTL_SESSION_FROZEN)
		printf("\"frozen\":true,");
	printf("\"one_off\":%s,\"reader\":%s,\"hits\":%" PRIu64 ",\"lost\":{",
	       json_bool(session->flags & TCTL_SESSION_OWNED),
	       json_bool(session->flags & TCTL_SESSION_HAS_READER), session->hits);
	for (uint32_t cause = 0; cause < session->nr_lost; cause++)
		if (cause <= TCTL_LOST_NOTICE || session->lost[cause])
			printf("%s\"%s\":%" PRIu64, cause ? "," : "", tctl_lost_cause_name(cause),
			       session->lost[cause]);
	putchar('}');
	if (session->gaps)
		printf(",\"gaps\":[%s]", format_gap_causes(causes, session->gaps, true));

	fputs(",\"scope\":[", stdout);
	view->nr_items = 0;
	err = unless_gone(tctl_query_scope(view->tctl, session->name, json_scope, view));
	fputs("],\"probes\":[", stdout);
	view->nr_items = 0;
	if (!err)
		err = tctl_query_probes(view->tctl, session->name, TCTL_QUERY_HITS, json_probe,
					view);
	puts("]}");
	return unless_gone(err);
}

static void print_comm(pid_t pid)
{
	char path[32], comm[64];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	file = fopen(path, "re");
	if (!file)
		return;
	if (fgets(comm, sizeof(comm), file)) {
		comm[strcspn(comm, "\n")] = '\0';
		fputs(" (", stdout);
		fputs_terminal(comm, stdout);
		putchar(')');
	}
	fclose(file);
}

static int text_scope(void *context, const struct tctl_scope *scope)
{
	struct view *view = context;

	if (view->nr_items++ >= FIRST_FEW && !view->verbose)
		return 0;
	printf("  %-8s%s", view->nr_items == 1 ? "scope" : "", scope_name(scope));
	if (scope->path) {
		putchar(' ');
		fputs_terminal(scope->path, stdout);
	} else if (scope->pid) {
		printf(" %d", scope->pid);
		print_comm(scope->pid);
	} else {
		fputs(scope->kind == TCTL_SCOPE_ALL ? " processes" : " in another namespace",
		      stdout);
	}
	if (scope->flags & TCTL_SCOPE_CHILDREN)
		fputs(", with its children", stdout);
	puts(scope->flags & TCTL_SCOPE_FOLLOW ? ", following" : "");
	return 0;
}

/* Returns the rule with "..." for the name, and with its options as they are typed. */
static char *describe_rule(const struct tctl_probe *probe)
{
	char *text, duration[DURATION_SIZE];
	size_t size;
	FILE *out = cli_need(open_memstream(&text, &size));

	fprintf(out, "%s%s%s...%s%s", kind_prefix(probe->kind), probe->file,
		*probe->file ? ":" : "", *probe->text && *probe->text != '(' ? " " : "",
		probe->text);
	for (size_t i = 0; i < ARRAY_SIZE(rule_flags); i++)
		if (probe->flags & rule_flags[i].flag && rule_flags[i].option)
			fprintf(out, " %s", rule_flags[i].option);
	if (probe->slower_than)
		fprintf(out, " --slower-than '%s'", format_duration(duration, probe->slower_than));
	if (probe->sample)
		fprintf(out, " --sample %u", probe->sample);
	if (probe->max_rate)
		fprintf(out, " --max-rate %u", probe->max_rate);
	for (size_t i = 0; i < ARRAY_SIZE(rule_flags); i++)
		if (probe->flags & rule_flags[i].flag && rule_flags[i].remark)
			fprintf(out, "  (%s)", rule_flags[i].remark);
	fclose(out);
	return cli_need(text);
}

static int collect_probe(void *context, const struct tctl_probe_status *status)
{
	struct view *view = context;

	if (status->state == TCTL_STATE_DISABLED)
		return 0;
	view->lines = cli_grow(view->lines, view->nr_items, sizeof(*view->lines));
	view->lines[view->nr_items++] = (struct probe_line){
		.rule = describe_rule(status->probe),
		.name = cli_need(strdup(status->probe->name)),
		.hits = status->hits,
		.missed = status->missed,
		.jumps = status->jumps,
		.trap = status->trap ? cli_need(strdup(status->trap)) : NULL,
		.may_jump = !kind_has(status->probe->kind, KIND_IN_KERNEL) &&
			    tctl_module(view->tctl)->flags & TCTL_MODULE_JUMPS,
		.throttled = status->state == TCTL_STATE_THROTTLED,
	};
	return 0;
}

/* Within a group, what needs attention comes first, so that it is not cut off. */
static int compare_lines(const void *left, const void *right)
{
	const struct probe_line *a = left, *b = right;

	return strcmp(a->rule, b->rule) ?: b->throttled - a->throttled ?:
	       !a->missed - !b->missed ?: (a->hits < b->hits) - (a->hits > b->hits) ?:
	       strcmp(a->name, b->name);
}

static void print_hits(uint64_t hits)
{
	printf("  %12" PRIu64 " %-6s", hits, hits == 1 ? "hit" : "hits");
}

static void print_jumps(const struct probe_line *line)
{
	printf("  (%" PRIu64 " by jump", line->jumps);
	if (line->trap)
		printf("; stays a trap: %s", line->trap);
	putchar(')');
}

static void print_group(const struct probe_line *lines, size_t count, bool verbose)
{
	size_t shown = verbose || count <= FIRST_FEW + 1 ? count : FIRST_FEW;
	uint64_t other_hits = 0, other_throttled = 0;

	fputs("  rule    ", stdout);
	fputs_terminal(lines->rule, stdout);
	putchar('\n');
	for (size_t i = 0; i < shown; i++) {
		print_hits(lines[i].hits);
		fputs_terminal(lines[i].name, stdout);
		if (verbose && lines[i].may_jump)
			print_jumps(&lines[i]);
		if (lines[i].throttled)
			fputs("  (throttled: switched off by --max-rate)", stdout);
		if (lines[i].missed)
			printf("  (its hook missed up to %" PRIu64 ")", lines[i].missed);
		putchar('\n');
	}
	for (size_t i = shown; i < count; i++) {
		other_hits += lines[i].hits;
		other_throttled += lines[i].throttled;
	}
	if (shown == count)
		return;
	print_hits(other_hits);
	printf("in %zu more probes", count - shown);
	if (other_throttled)
		printf(", %" PRIu64 " of them throttled", other_throttled);
	putchar('\n');
}

static int text_probes(struct view *view, const char *session)
{
	size_t first = 0;
	int err;

	view->nr_items = 0;
	err = tctl_query_probes(view->tctl, session, TCTL_QUERY_HITS, collect_probe, view);
	if (view->nr_items)
		qsort(view->lines, view->nr_items, sizeof(*view->lines), compare_lines);
	for (size_t i = 1; i <= view->nr_items; i++) {
		if (i < view->nr_items && !strcmp(view->lines[i].rule, view->lines[first].rule))
			continue;
		print_group(view->lines + first, i - first, view->verbose);
		first = i;
	}
	for (size_t i = 0; i < view->nr_items; i++) {
		free(view->lines[i].rule);
		free(view->lines[i].name);
		free(view->lines[i].trap);
	}
	return unless_gone(err);
}

static void text_settings(const struct tctl_session *session)
{
	int shift = session->buffer >= 1 << 20 ? 20 : 10;
	char gap[GAP_SIZE];
	bool any = false;

	fputs_terminal(session->name, stdout);
	printf(": %s, %s", COUNT(session->nr_probes, "probe"), COUNT(session->hits, "hit"));
	printf("%s%s, %s\n", session->flags & TCTL_SESSION_OWNED ? ", one-off" : "",
	       session->flags & TCTL_SESSION_FROZEN ? ", frozen by its trigger" : "",
	       session->flags & TCTL_SESSION_HAS_READER ? "being read" : "no reader");
	printf("  buffer  %" PRIu64 " %ciB per CPU, %s when full", session->buffer >> shift,
	       shift == 20 ? 'M' : 'K', policy_name(session));
	if (session->on_full == TCTL_FULL_BLOCK)
		printf(" for up to %g s", session->timeout_ms / 1e3);
	fputs("\n  lost    ", stdout);
	for (uint32_t cause = 0; cause < session->nr_lost; cause++) {
		if (!session->lost[cause])
			continue;
		printf("%s%s: %" PRIu64, any ? ", " : "", tctl_lost_cause_name(cause),
		       session->lost[cause]);
		any = true;
	}
	printf("%s%s\n", any ? "" : "0", session->gaps ? ", and an unknown number unseen" : "");
	for (uint32_t gaps = session->gaps; gaps; gaps &= gaps - 1)
		printf("  gap     %s: %s\n", tctl_gap_cause_name(__builtin_ctz(gaps)),
		       format_gap(gap, __builtin_ctz(gaps), NULL, 0));
}

static int text_session(void *context, const struct tctl_session *session)
{
	struct view *view = context;
	int err;

	if (view->nr_sessions++)
		putchar('\n');
	text_settings(session);
	view->nr_items = 0;
	err = unless_gone(tctl_query_scope(view->tctl, session->name, text_scope, view));
	if (!view->nr_items)
		puts("  scope   empty");
	else if (view->nr_items > FIRST_FEW && !view->verbose)
		printf("          and %zu more\n", view->nr_items - FIRST_FEW);
	return err ?: text_probes(view, session->name);
}

static int show_sessions(struct tctl *tctl, const struct request *request)
{
	struct view view = { .tctl = tctl, .verbose = request->verbose };
	bool json = request_wants_json(request);
	int err = tctl_query_sessions(tctl, request->names[0], TCTL_QUERY_HITS,
				      json ? json_session : text_session, &view);

	free(view.lines);
	if (err)
		return cli_library_error(NULL);
	if (!json && !view.nr_sessions)
		cli_note("there are no sessions");
	return 0;
}

int cmd_status(int argc, char **argv)
{
	static const struct syntax syntax = {
		.takes = TAKES_TABLE | TAKES_VERBOSE,
		.names = { "a session" },
		.names_optional = true,
	};

	return request_run(&syntax, argc, argv, show_sessions);
}
