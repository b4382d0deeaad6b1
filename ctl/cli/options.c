// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads the words of a command into a struct request. One table has the options that
 * commands share, and a command's struct syntax says which of them it takes, so an
 * option means the same everywhere. Each value is checked here, but only by itself.
 */
#include <ctype.h>
#include <string.h>

#include "cli/options.h"
#include "cli/rule_text.h"
#include "uapi/netlink.h"
#include "uapi/rule.h"

#define MIN_FILE_SIZE (64 << 10)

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
	OPT_STAT,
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
	OPT_UNDER,
	OPT_BY,
	OPT_VALUE,
	OPT_SESSION,
	OPT_OPEN,
	OPT_FOLD,
	OPT_SNAPSHOT_ON,
	OPT_WAIT,
	OPT_COUNT,
	OPT_MAX_SIZE,
	OPT_MAX_FILES,
	OPT_MISPLACED,		/* plus an index into misplaced[] */
};

static const struct {
	const char *name;
	bool has_value;
	int key;
	unsigned int groups;	/* a command that takes any of these has the option */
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
	{ "stack",		false,	OPT_STACK,		TAKES_STACK | TAKES_STAT },
	{ "stack-size",		true,	OPT_STACK_SIZE,		TAKES_STACK | TAKES_STAT },
	{ "buffer",		true,	OPT_BUFFER,		TAKES_BUFFER | TAKES_STAT },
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
	{ "under",		true,	OPT_UNDER,		TAKES_FILTERS },
	{ "stat",		false,	OPT_STAT,		TAKES_COUNTING },
	{ "by",			true,	OPT_BY,			TAKES_COUNTING | TAKES_STAT },
	{ "value",		true,	OPT_VALUE,		TAKES_COUNTING | TAKES_STAT },
	{ "session",		true,	OPT_SESSION,		TAKES_STAT },
	{ "open",		false,	OPT_OPEN,		TAKES_OPEN },
	{ "fold",		false,	OPT_FOLD,		TAKES_EVENTS },
	{ "snapshot-on",	true,	OPT_SNAPSHOT_ON,	TAKES_TRIGGER },
	{ "wait",		false,	OPT_WAIT,		TAKES_WAIT },
	{ "count",		true,	OPT_COUNT,		TAKES_COUNT },
	{ "max-size",		true,	OPT_MAX_SIZE,		TAKES_ROTATION },
	{ "max-files",		true,	OPT_MAX_FILES,		TAKES_ROTATION },
};

/* A command that traces or streams, and does not take one of these, says which command does. */
static const struct {
	const char *name;
	const char *reason;
} misplaced[] = {
	{ "by",		 "it groups the counts of 'tracectl stat'" },
	{ "value",	 "it chooses what 'tracectl stat' adds up" },
	{ "under",	 "it belongs to the rules, so give it to 'tracectl enable'" },
	{ "open",	 "it chooses the events of trace, record and stream" },
	{ "fold",	 "it shortens the tree that trace, stream and report print" },
	{ "snapshot-on", "it is for 'tracectl record', or 'enable' and 'snapshot --wait'" },
	{ "max-size",	 "it divides the trace file of 'tracectl record' or 'stream -o'" },
	{ "max-files",	 "it limits the trace files of 'tracectl record' or 'stream -o'" },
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

/* Returns the length of the first key. A comma within brackets or quotes does not end it. */
static size_t key_length(const char *list)
{
	const char *at = list;

	for (int depth = 0; *at && (*at != ',' || depth > 0); at = rule_text_next(at))
		depth += !!strchr("([", *at) - !!strchr(")]", *at);
	return at - list;
}

static int add_keys(struct request *request, const char *list)
{
	const char *at = list;

	do {
		const char *key = at + strspn(at, " \t");
		size_t length = key_length(key);

		at = key + length;
		while (length && isblank((unsigned char)key[length - 1]))
			length--;
		if (!length)
			return cli_usage("--by needs keys such as ret or '$comm,$stack', not '%s'",
					 list);
		add_string(&request->keys, &request->nr_keys, cli_need(strndup(key, length)));
	} while (*at++);
	return 0;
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
	if (request_has_rules(request) && !strcmp(word, "if"))
		return cli_usage("a rule is one word: put quotes around it and its predicate");
	if (request_has_rules(request) && !strcmp(word, "until"))
		return cli_usage("a span is one word: put quotes around both of its rules");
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
		return 0;
	case OPT_STAT:
		rule->flags |= TCTL_RULE_STAT;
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

static int set_max_size(struct request *request, const char *text)
{
	if (cli_parse_size("--max-size", text, &request->max_size))
		return EXIT_USAGE;
	if (request->max_size < MIN_FILE_SIZE)
		return cli_usage("--max-size is at least %dK, not '%s'", MIN_FILE_SIZE >> 10, text);
	return 0;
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
	case OPT_UNDER:
		add_string(&request->roots, &request->nr_roots, text);
		return 0;
	case OPT_BY:
		return add_keys(request, text);
	case OPT_VALUE:
		if (request->rule.value)
			return cli_usage("--value can be given once: a row has one histogram");
		request->rule.value = text;
		return *text ? 0 : cli_usage("--value needs a field, such as ret");
	case OPT_SESSION:
		request->session = text;
		return 0;
	case OPT_OPEN:
		request->open = true;
		return 0;
	case OPT_FOLD:
		request->fold = true;
		return 0;
	case OPT_SNAPSHOT_ON:
		add_string(&request->triggers, &request->nr_triggers, text);
		return 0;
	case OPT_WAIT:
		request->wait = true;
		return 0;
	case OPT_COUNT:
		return set_u32("--count", text, &request->count);
	case OPT_MAX_SIZE:
		return set_max_size(request, text);
	case OPT_MAX_FILES:
		return set_u32("--max-files", text, &request->max_files);
	case OPT_MISPLACED ... OPT_MISPLACED + ARRAY_SIZE(misplaced) - 1:
		return cli_usage("%s has no option --%s: %s", request->verb,
				 misplaced[key - OPT_MISPLACED].name,
				 misplaced[key - OPT_MISPLACED].reason);
	default:
		return EXIT_USAGE;
	}
}

/* Appends to @longs, which ends with zeros, those of misplaced[] that it lacks. */
static void add_misplaced(struct option *longs)
{
	for (size_t i = 0; i < ARRAY_SIZE(misplaced); i++) {
		struct option *at = longs;

		while (at->name && strcmp(at->name, misplaced[i].name))
			at++;
		if (!at->name)
			*at = (struct option){ misplaced[i].name, optional_argument, NULL,
					       OPT_MISPLACED + i };
	}
}

int options_read(struct request *request, const struct syntax *syntax, int argc, char **argv)
{
	struct option longs[ARRAY_SIZE(options) + 1] = {}, *next_long = longs;
	char shorts[2 * ARRAY_SIZE(options)] = "-:", *next_short = shorts + 2;
	bool after_pid = false;
	int key, status = 0;

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (!(options[i].groups & syntax->takes))
			continue;
		*next_long++ = (struct option){ options[i].name, options[i].has_value, NULL,
						options[i].key };
		if (options[i].key >= OPT_TID)
			continue;
		*next_short++ = options[i].key;
		if (options[i].has_value)
			*next_short++ = ':';
	}
	if (syntax->takes & (TAKES_FILTERS | TAKES_DRAIN))
		add_misplaced(longs);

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
