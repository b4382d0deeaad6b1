// SPDX-License-Identifier: GPL-2.0-only
/*
 * Parses the arguments of a command into a struct request. One table has the options
 * that commands share, and a command's struct syntax says which of them it takes, so
 * an option means the same everywhere. Parsing needs no module.
 */
#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "cli/request.h"
#include "uapi/netlink.h"
#include "uapi/rule.h"

#define DEFAULT_HISTOGRAMS 3

enum {
	OPT_WORD = 1,
	OPT_TID = 256,
	OPT_COMM,
	OPT_UNIT,
	OPT_CGROUP,
	OPT_CHILDREN,
	OPT_EXCLUDE,
	OPT_ENTRY_ONLY,
	OPT_SLOWER_THAN,
	OPT_SAMPLE,
	OPT_MAX_RATE,
	OPT_URETPROBE,
	OPT_NO_JUMPS,
	OPT_SCHED,
	OPT_STACK,
	OPT_STACK_SIZE,
	OPT_BUFFER,
	OPT_ON_FULL,
	OPT_BLOCK_TIMEOUT,
	OPT_LIKE,
	OPT_EVENT_FORMAT,
	OPT_TABLE_FORMAT,
	OPT_ZSTD,
	OPT_SORT,
	OPT_TOP,
	OPT_HISTOGRAMS,
	OPT_DRAIN,
	OPT_DRY_RUN,
};

static const struct {
	const char *name;
	bool has_value;
	int key;
	unsigned int group;
} options[] = {
	{ "pid",		true,	'p',			TAKES_PID },
	{ "tid",		true,	OPT_TID,		TAKES_PLACES },
	{ "comm",		true,	OPT_COMM,		TAKES_PLACES },
	{ "unit",		true,	OPT_UNIT,		TAKES_PLACES },
	{ "cgroup",		true,	OPT_CGROUP,		TAKES_PLACES },
	{ "all",		false,	'a',			TAKES_PLACES },
	{ "children",		false,	OPT_CHILDREN,		TAKES_PLACES },
	{ "follow",		false,	'f',			TAKES_FOLLOW },
	{ "exclude",		true,	OPT_EXCLUDE,		TAKES_EXCLUDE },
	{ "entry-only",		false,	OPT_ENTRY_ONLY,		TAKES_FILTERS },
	{ "slower-than",	true,	OPT_SLOWER_THAN,	TAKES_FILTERS },
	{ "sample",		true,	OPT_SAMPLE,		TAKES_FILTERS },
	{ "max-rate",		true,	OPT_MAX_RATE,		TAKES_FILTERS },
	{ "uretprobe",		false,	OPT_URETPROBE,		TAKES_FILTERS },
	{ "no-jumps",		false,	OPT_NO_JUMPS,		TAKES_FILTERS },
	{ "sched",		false,	OPT_SCHED,		TAKES_FILTERS },
	{ "stack",		false,	OPT_STACK,		TAKES_STACK },
	{ "stack-size",		true,	OPT_STACK_SIZE,		TAKES_STACK },
	{ "buffer",		true,	OPT_BUFFER,		TAKES_BUFFER },
	{ "on-full",		true,	OPT_ON_FULL,		TAKES_BUFFER },
	{ "block-timeout",	true,	OPT_BLOCK_TIMEOUT,	TAKES_BUFFER },
	{ "like",		true,	OPT_LIKE,		TAKES_LIKE },
	{ "format",		true,	OPT_EVENT_FORMAT,	TAKES_EVENTS },
	{ "format",		true,	OPT_TABLE_FORMAT,	TAKES_TABLE },
	{ "output",		true,	'o',			TAKES_FILE },
	{ "output",		true,	'o',			TAKES_OUTPUT },
	{ "zstd",		false,	OPT_ZSTD,		TAKES_FILE },
	{ "duration",		true,	'd',			TAKES_DURATION },
	{ "interval",		true,	'i',			TAKES_STAT },
	{ "sort",		true,	OPT_SORT,		TAKES_STAT },
	{ "top",		true,	OPT_TOP,		TAKES_STAT },
	{ "histograms",		true,	OPT_HISTOGRAMS,		TAKES_STAT },
	{ "drain",		false,	OPT_DRAIN,		TAKES_DRAIN },
	{ "dry-run",		false,	OPT_DRY_RUN,		TAKES_DRY_RUN },
	{ "verbose",		false,	'v',			TAKES_VERBOSE },
};

const char *const on_full_names[] = { "drop", "overwrite", "block", NULL };

static const char *const event_formats[] = { "text", "tree", "json", NULL };
static const char *const table_formats[] = { "text", "json", NULL };
static const char *const stat_orders[] = {
	[STAT_BY_COUNT] = "count",
	[STAT_BY_TOTAL] = "total",
	[STAT_BY_MAX] = "max",
	[STAT_BY_P99] = "p99",
	[STAT_BY_NAME] = "name",
	NULL
};

void request_add_scope(struct request *request, struct tctl_scope_opts opts, const char *word)
{
	opts.size = sizeof(opts);
	request->scopes = cli_grow(request->scopes, request->nr_scopes, sizeof(*request->scopes));
	request->scopes[request->nr_scopes++] = (struct request_scope){ opts, word };
}

static void add_string(const char ***array, size_t *count, const char *string)
{
	*array = cli_grow(*array, *count, sizeof(**array));
	(*array)[(*count)++] = string;
}

/* Several PIDs may come in one word, as from pgrep -d or a quoted $(pidof). */
static int add_pids(struct request *request, const char *option, uint32_t kind, const char *list)
{
	static const char separators[] = ", \t\n";
	const char *at = list + strspn(list, separators);

	do {
		size_t length = strcspn(at, separators);
		char *text = cli_need(strndup(at, length));
		uint64_t pid;
		int status = cli_parse_number(option, text, 1, INT32_MAX, &pid);

		free(text);
		if (status)
			return status;
		request_add_scope(request, (struct tctl_scope_opts){ .kind = kind, .pid = pid },
				  at);
		at += length + strspn(at + length, separators);
	} while (*at);
	return 0;
}

static int add_named_scope(struct request *request, uint32_t kind, const char *name)
{
	request_add_scope(request, (struct tctl_scope_opts){ .kind = kind, .path = name }, name);
	return 0;
}

static int add_word(struct request *request, const struct syntax *syntax, const char *word,
		    bool after_pid)
{
	cli_at = word;
	for (int i = 0; i < MAX_NAMES; i++) {
		if (syntax->names[i] && !request->names[i]) {
			request->names[i] = word;
			return 0;
		}
	}
	/* -p $(pidof NAME) may give several words. */
	if (after_pid && isdigit((unsigned char)*word))
		return add_pids(request, "-p", TCTL_SCOPE_PROCESS, word);
	if (!syntax->rules)
		return cli_usage("%s did not expect '%s'", request->verb, word);
	if (request->nr_rules && !strcmp(word, "if"))
		return cli_usage("a rule is one word: put quotes around it and its predicate");
	add_string(&request->rules, &request->nr_rules, word);
	return 0;
}

static int set_u32(const char *option, const char *text, uint32_t *result)
{
	uint64_t number = 0;
	int status = cli_parse_number(option, text, 1, UINT32_MAX, &number);

	*result = number;
	return status;
}

static int set_period(const char *option, const char *text, uint64_t *ns)
{
	if (cli_parse_time(option, text, ns))
		return EXIT_USAGE;
	return *ns >= NS_PER_MS ? 0 : cli_usage("%s is at least 1ms, not '%s'", option, text);
}

static int set_format(struct request *request, const char *const *formats, const char *text)
{
	int index;

	if (cli_parse_choice("--format", text, formats, &index))
		return EXIT_USAGE;
	request->format = formats[index];
	return 0;
}

static int set_rule_option(struct tctl_rule_opts *rule, int key, const char *text)
{
	uint64_t size;

	switch (key) {
	case OPT_ENTRY_ONLY:
		rule->flags |= TCTL_RULE_ENTRY_ONLY;
		return 0;
	case OPT_URETPROBE:
		rule->flags |= TCTL_RULE_URETPROBE;
		return 0;
	case OPT_NO_JUMPS:
		rule->flags |= TCTL_RULE_NO_JUMPS;
		return 0;
	case OPT_SCHED:
		rule->flags |= TCTL_RULE_SCHED;
		return 0;
	case OPT_STACK_SIZE:
		if (cli_parse_size("--stack-size", text, &size))
			return EXIT_USAGE;
		if (size < 64 || size > TRACECTL_MAX_STACK)
			return cli_usage("--stack-size is from 64 to %dK, not '%s'",
					 TRACECTL_MAX_STACK >> 10, text);
		rule->stack_size = size & ~7;
		rule->flags |= TCTL_RULE_STACK;
		return 0;
	case OPT_STACK:
		rule->flags |= TCTL_RULE_STACK;
		return 0;
	case OPT_SLOWER_THAN:
		/* Seconds, as for -d, are hardly ever meant here. */
		if (*text && isdigit((unsigned char)text[strlen(text) - 1]) && strcmp(text, "0"))
			return cli_usage("--slower-than needs a unit, as in 200us or 5ms");
		return cli_parse_time("--slower-than", text, &rule->slower_than);
	case OPT_SAMPLE:
		return set_u32("--sample", text, &rule->sample);
	default:
		return set_u32("--max-rate", text, &rule->max_rate);
	}
}

static int set_create_option(struct tctl_create_opts *create, int key, const char *text)
{
	uint64_t ns;
	int index;

	switch (key) {
	case OPT_BUFFER:
		if (cli_parse_size("--buffer", text, &create->buffer))
			return EXIT_USAGE;
		if (create->buffer < TRACECTL_MIN_BUFFER || create->buffer > TRACECTL_MAX_BUFFER)
			return cli_usage("--buffer is from %dK to %uG for each CPU, not '%s'",
					 TRACECTL_MIN_BUFFER >> 10, TRACECTL_MAX_BUFFER >> 30,
					 text);
		return 0;
	case OPT_ON_FULL:
		if (cli_parse_choice("--on-full", text, on_full_names, &index))
			return EXIT_USAGE;
		create->on_full = TCTL_FULL_DROP + index;
		return 0;
	case OPT_BLOCK_TIMEOUT:
		if (set_period("--block-timeout", text, &ns))
			return EXIT_USAGE;
		if (ns > 24 * 3600 * NS_PER_SECOND)
			return cli_usage("--block-timeout is at most 24h, not '%s'", text);
		create->timeout_ms = ns / NS_PER_MS;
		return 0;
	default:
		create->like = text;
		return 0;
	}
}

static int set_stat_option(struct stat_options *stat, int key, const char *text)
{
	uint64_t number = 0;
	int index = 0, status;

	if (key == OPT_SORT) {
		status = cli_parse_choice("--sort", text, stat_orders, &index);
		stat->order = index;
	} else if (key == OPT_TOP) {
		status = cli_parse_number("--top", text, 1, UINT32_MAX, &number);
		stat->top = number;
	} else {
		status = cli_parse_number("--histograms", text, 0, UINT32_MAX, &number);
		stat->histograms = number;
	}
	return status;
}

static int set_option(struct request *request, int key, const char *text)
{
	switch (key) {
	case 'p':
		return add_pids(request, "-p", TCTL_SCOPE_PROCESS, text);
	case OPT_TID:
		return add_pids(request, "--tid", TCTL_SCOPE_THREAD, text);
	case OPT_COMM:
		return add_named_scope(request, TCTL_SCOPE_COMM, text);
	case OPT_UNIT:
		return add_named_scope(request, TCTL_SCOPE_UNIT, text);
	case OPT_CGROUP:
		return add_named_scope(request, TCTL_SCOPE_CGROUP, text);
	case OPT_CHILDREN:
		request->children = true;
		request->follow = true;
		return 0;
	case 'a':
		request_add_scope(request, (struct tctl_scope_opts){ .kind = TCTL_SCOPE_ALL },
				  cli_at);
		return 0;
	case 'f':
		request->follow = true;
		return 0;
	case OPT_EXCLUDE:
		add_string(&request->excludes, &request->nr_excludes, text);
		return 0;
	case OPT_ENTRY_ONLY ... OPT_STACK_SIZE:
		return set_rule_option(&request->rule, key, text);
	case OPT_BUFFER ... OPT_LIKE:
		return set_create_option(&request->create, key, text);
	case OPT_EVENT_FORMAT:
		return set_format(request, event_formats, text);
	case OPT_TABLE_FORMAT:
		return set_format(request, table_formats, text);
	case 'o':
		request->file = text;
		return *text ? 0 : cli_usage("-o needs the name of a file");
	case OPT_ZSTD:
		request->zstd = true;
		return 0;
	case 'd':
		return set_period("-d", text, &request->duration);
	case 'i':
		return set_period("-i", text, &request->interval);
	case OPT_SORT ... OPT_HISTOGRAMS:
		return set_stat_option(&request->stat, key, text);
	case OPT_DRAIN:
		request->drain = true;
		return 0;
	case OPT_DRY_RUN:
		request->dry_run = true;
		return 0;
	case 'v':
		request->verbose = true;
		return 0;
	default:
		return EXIT_USAGE;
	}
}

static int read_arguments(struct request *request, const struct syntax *syntax,
			  int argc, char **argv)
{
	struct option longs[ARRAY_SIZE(options) + 1] = {}, *next_long = longs;
	char shorts[2 * ARRAY_SIZE(options)] = "-:", *next_short = shorts + 2;
	bool after_pid = false;
	int key, status = 0;

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (!(options[i].group & syntax->takes))
			continue;
		*next_long++ = (struct option){ options[i].name, options[i].has_value, NULL,
						options[i].key };
		if (options[i].key >= OPT_TID)
			continue;
		*next_short++ = options[i].key;
		if (options[i].has_value)
			*next_short++ = ':';
	}

	optind = 0;
	while (!status && (key = cli_getopt(argc, argv, shorts, longs)) != -1) {
		if (key == OPT_WORD) {
			status = add_word(request, syntax, optarg, after_pid);
		} else {
			status = set_option(request, key, optarg);
			after_pid = key == 'p';
		}
	}
	if (!status && syntax->takes & TAKES_COMMAND) {
		if (optind < argc)
			request->command = argv + optind;
		else if (!strcmp(argv[argc - 1], "--"))
			return cli_usage("a command must follow --");
		return 0;
	}
	for (int i = optind; !status && i < argc; i++)
		status = add_word(request, syntax, argv[i], false);
	return status;
}

static int check_complete(const struct request *request, const struct syntax *syntax)
{
	const char *missing = NULL;

	if (syntax->needs_file && !request->file)
		missing = "-o FILE";
	if (syntax->scope && !request->nr_scopes)
		missing = syntax->scope;
	if (syntax->rules && !request->nr_rules)
		missing = syntax->rules;
	for (int i = MAX_NAMES - 1; i >= 0; i--)
		if (syntax->names[i] && !request->names[i] && !syntax->names_optional)
			missing = syntax->names[i];
	return missing ? cli_usage("%s needs %s", request->verb, missing) : 0;
}

static int check_consistent(const struct request *request)
{
	const struct tctl_create_opts *create = &request->create;

	if (request->rule.flags & TCTL_RULE_ENTRY_ONLY && request->rule.slower_than)
		return cli_usage("--slower-than needs the exits that --entry-only leaves out");
	if (request->rule.flags & TCTL_RULE_ENTRY_ONLY && request->rule.flags & TCTL_RULE_SCHED)
		return cli_usage("--sched needs the exits that --entry-only leaves out");
	if (create->timeout_ms && create->on_full != TCTL_FULL_BLOCK &&
	    (create->on_full || !create->like))
		return cli_usage("--block-timeout needs --on-full block");
	if (request->zstd && !request->file)
		return cli_usage("--zstd needs -o FILE");
	if (request->file && !strcmp(request->file, "-") && isatty(STDOUT_FILENO))
		return cli_usage("a trace file is binary; redirect the output, or give -o a name");
	if (request->file && request->format)
		return cli_usage("-o writes a trace file; give --format to 'tracectl report'");
	return 0;
}

/* --children may come before or after the processes that it is for. */
static int apply_children(struct request *request)
{
	bool applied = false;

	if (!request->children)
		return 0;
	for (size_t i = 0; i < request->nr_scopes; i++) {
		struct tctl_scope_opts *scope = &request->scopes[i].opts;

		if (scope->kind == TCTL_SCOPE_PROCESS) {
			scope->flags |= TCTL_SCOPE_CHILDREN;
			applied = true;
		}
	}
	return applied ? 0 : cli_usage("--children needs -p PID");
}

int request_parse(struct request *request, const struct syntax *syntax, int argc, char **argv)
{
	int status;

	*request = (struct request){
		.verb = argv[0],
		.rule.size = sizeof(request->rule),
		.create.size = sizeof(request->create),
		.stat.histograms = DEFAULT_HISTOGRAMS,
	};
	status = read_arguments(request, syntax, argc, argv);
	if (status)
		return status;
	if (syntax->takes & TAKES_OUTPUT) {
		request->output = request->file && strcmp(request->file, "-") ? request->file : NULL;
		request->file = NULL;
	}
	cli_at = request->verb;
	status = check_complete(request, syntax) ?: check_consistent(request) ?:
		 apply_children(request);
	if (status)
		return status;

	for (size_t i = 0; i < request->nr_rules; i++) {
		if (tctl_rule_check(request->rules[i])) {
			cli_library_error(request->rules[i]);
			return EXIT_USAGE;
		}
	}
	if (request->nr_excludes) {
		add_string(&request->excludes, &request->nr_excludes, NULL);
		request->rule.exclude = request->excludes;
	}
	return 0;
}

void request_free(struct request *request)
{
	free(request->rules);
	free(request->scopes);
	free(request->excludes);
}

bool request_wants_json(const struct request *request)
{
	return request->format && !strcmp(request->format, "json");
}

int request_run(const struct syntax *syntax, int argc, char **argv,
		int (*run)(struct tctl *tctl, const struct request *request))
{
	struct request request;
	int status = request_parse(&request, syntax, argc, argv);

	if (!status) {
		struct tctl_connect_opts opts = {
			.size = sizeof(opts),
			.message = cli_library_message,
		};
		struct tctl *tctl = tctl_connect(&opts);

		status = tctl ? run(tctl, &request) : cli_library_error(NULL);
		if (tctl)
			tctl_disconnect(tctl);
	}
	request_free(&request);
	return status;
}
