// SPDX-License-Identifier: GPL-2.0-only
/*
 * Checks the options of a request against each other. An option that would be ignored,
 * or that defeats another, is refused with the reason before anything is changed.
 */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/options.h"
#include "cli/rule_text.h"

static int check_complete(const struct request *request, const struct syntax *syntax)
{
	const char *missing = NULL;

	if (syntax->needs_file && !request->file)
		missing = "-o FILE";
	if (syntax->scope && !request->nr_scopes)
		missing = syntax->scope;
	if (syntax->rules && !request_has_rules(request) && !request->session)
		missing = syntax->rules;
	for (int i = MAX_NAMES - 1; i >= 0; i--)
		if (syntax->names[i] && !request->names[i] && !syntax->names_optional)
			missing = syntax->names[i];
	return missing ? cli_usage("%s needs %s", request->verb, missing) : 0;
}

static bool has_rule_options(const struct request *request)
{
	const struct tctl_rule_opts *rule = &request->rule;

	return rule->flags & ~TCTL_RULE_STAT || rule->slower_than || rule->sample ||
	       rule->max_rate || rule->stack_size || rule->value || request->nr_keys ||
	       request->nr_excludes;
}

static int check_session(const struct request *request)
{
	if (!request->session)
		return 0;
	if (request_has_rules(request) || has_rule_options(request))
		return cli_usage("--session shows the rules that the session has; give rules and their options to 'tracectl enable --stat'");
	if (request->nr_scopes || request->follow || request->command)
		return cli_usage("--session takes no scope or command; 'tracectl attach' chooses what the session traces");
	if (request->create.buffer)
		return cli_usage("--session takes no --buffer; 'tracectl create' sets that");
	return 0;
}

/* A root takes --sample for itself. Beyond that, these options are only for the other rules. */
static const char *option_for_other_rules(const struct request *request)
{
	if (request->nr_excludes)
		return "--exclude";
	if (request->rule.flags & TCTL_RULE_ENTRY_ONLY)
		return "--entry-only";
	if (request->nr_keys)
		return "--by";
	if (request->rule.value)
		return "--value";
	if (request->nr_roots)
		return NULL;
	if (request->rule.sample)
		return "--sample";
	return request->rule.slower_than ? "--slower-than" : NULL;
}

static int check_filters(const struct request *request)
{
	const char *unused = request->nr_rules ? NULL : option_for_other_rules(request);

	if (unused)
		return cli_usage("%s does not apply to the rule of %s, and there is no other", unused,
				 request->nr_roots ? "--under" : "--snapshot-on");
	/* A root has its exits in any case. */
	if (!(request->rule.flags & TCTL_RULE_ENTRY_ONLY) || request->nr_roots)
		return 0;
	if (request->rule.slower_than)
		return cli_usage("--slower-than needs the exits that --entry-only leaves out");
	if (request->rule.flags & TCTL_RULE_SCHED)
		return cli_usage("--sched needs the exits that --entry-only leaves out");
	return 0;
}

static int check_counting(const struct request *request)
{
	if (!(request->rule.flags & TCTL_RULE_STAT))
		return 0;
	if (request->rule.flags & TCTL_RULE_STACK)
		return cli_usage("--stack is for events; to count by caller, use --by '$stack'");
	if (request->rule.stack_size && !rules_group_by_stack(request))
		return cli_usage("--stack-size needs --by '$stack' where calls are counted");
	if (request->create.buffer && !rules_have_span(request))
		return cli_usage("--buffer is only for spans here: other calls are counted in the kernel, and need no rings");
	if (request->nr_triggers)
		return cli_usage("--snapshot-on needs events, and counted calls give none; enable it in a command of its own");
	if (request->nr_roots && request->rule.slower_than)
		return cli_usage("--slower-than would judge the call of --under at its exit, when the calls within it are counted already; put 'if $duration > TIME' in the other rules");
	return 0;
}

static int check_open(const struct request *request)
{
	if (request->open && request->rule.flags & TCTL_RULE_ENTRY_ONLY && !rules_have_span(request))
		return cli_usage("--open needs the exits that --entry-only leaves out, or a span");
	return 0;
}

static bool writes_to_stdout(const struct request *request)
{
	return request->file && !strcmp(request->file, "-");
}

/* The files are named after -o, which would put those of /dev/null into /dev. */
static int check_several_files(const struct request *request, const char *option)
{
	struct stat st;

	if (writes_to_stdout(request))
		return cli_usage("%s writes several files, so -o needs a name and not -", option);
	if (request->file[strlen(request->file) - 1] == '/' ||
	    (!stat(request->file, &st) && !S_ISREG(st.st_mode)))
		return cli_usage("%s writes several files that are named after -o, so that cannot be a directory, a device or a pipe",
				 option);
	return 0;
}

static int check_snapshots(const struct request *request, const struct syntax *syntax)
{
	uint32_t on_full = request->create.on_full;

	if (request->count && !request->nr_triggers && !request->wait)
		return cli_usage("--count needs %s",
				 syntax->takes & TAKES_WAIT ? "--wait" : "--snapshot-on RULE");
	if (syntax->takes & TAKES_WAIT && request->duration && !request->wait)
		return cli_usage("-d needs --wait: a snapshot is otherwise taken at once");
	if (request->count > 1 && check_several_files(request, "--count"))
		return EXIT_USAGE;
	if (!request->nr_triggers)
		return 0;
	if (request->max_size)
		return cli_usage("--snapshot-on writes only what the rings hold, so --buffer sets the size and not --max-size");
	if (request->open)
		return cli_usage("--snapshot-on keeps the events before a trigger, which --open leaves out");
	if (on_full && on_full != TCTL_FULL_OVERWRITE)
		return cli_usage("--snapshot-on keeps the latest events, so it cannot go with --on-full %s",
				 on_full_names[on_full - TCTL_FULL_DROP]);
	return 0;
}

static int check_rotation(const struct request *request)
{
	if (request->max_files && !request->max_size)
		return cli_usage("--max-files needs --max-size SIZE");
	if (request->max_size && !request->file)
		return cli_usage("--max-size needs -o FILE");
	return request->max_size ? check_several_files(request, "--max-size") : 0;
}

static int check_buffer(const struct tctl_create_opts *create)
{
	if (create->timeout_ms && create->on_full != TCTL_FULL_BLOCK &&
	    (create->on_full || !create->like))
		return cli_usage("--block-timeout needs --on-full block");
	return 0;
}

static int check_output(const struct request *request)
{
	if (request->zstd && !request->file)
		return cli_usage("--zstd needs -o FILE");
	if (writes_to_stdout(request) && isatty(STDOUT_FILENO))
		return cli_usage("a trace file is binary; redirect the output, or give -o a name");
	if (request->file && (request->format || request->fold))
		return cli_usage("-o writes a trace file; give %s to 'tracectl report'",
				 request->format ? "--format" : "--fold");
	if (request->fold && strcmp(request->format ?: "", "tree"))
		return cli_usage("--fold needs --format tree");
	return 0;
}

int options_refuse_conflicts(const struct request *request, const struct syntax *syntax)
{
	return check_complete(request, syntax) ?: check_session(request) ?:
	       check_filters(request) ?: check_counting(request) ?: check_open(request) ?:
	       check_snapshots(request, syntax) ?: check_rotation(request) ?:
	       check_buffer(&request->create) ?: check_output(request);
}
