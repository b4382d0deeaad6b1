// SPDX-License-Identifier: GPL-2.0-only
/* Parses options and their values as people type them: sizes, times, numbers and choices. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "cli/cli.h"

struct unit {
	const char *name;
	uint64_t factor;
};

static const struct unit size_units[] = {
	{ "", 1 }, { "b", 1 },
	{ "k", 1 << 10 }, { "kb", 1 << 10 }, { "kib", 1 << 10 },
	{ "m", 1 << 20 }, { "mb", 1 << 20 }, { "mib", 1 << 20 },
	{ "g", 1 << 30 }, { "gb", 1 << 30 }, { "gib", 1 << 30 },
	{}
};

static const struct unit time_units[] = {
	{ "ns", 1 },
	{ "us", 1000 }, { "\u00b5s", 1000 }, { "\u03bcs", 1000 },
	{ "ms", 1000000 },
	{ "", 1000000000 }, { "s", 1000000000 }, { "sec", 1000000000 },
	{ "m", 60000000000 }, { "min", 60000000000 },
	{ "h", 3600000000000 },
	{ "d", 86400000000000 },
	{}
};

static const struct unit no_units[] = { { "", 1 }, {} };

/* Parses a decimal number and a unit. A fraction needs a unit larger than the smallest. */
static bool parse_scaled(const char *text, const struct unit *unit, uint64_t *result)
{
	unsigned __int128 value = 0;
	uint64_t divisor = 1;
	bool point = false;
	int digits = 0;

	for (; isdigit((unsigned char)*text) || (*text == '.' && !point); text++) {
		if (*text == '.') {
			point = true;
			continue;
		}
		if (++digits > 19)
			return false;
		value = value * 10 + (*text - '0');
		if (point)
			divisor *= 10;
	}
	text += strspn(text, " ");
	while (unit->name && strcasecmp(unit->name, text))
		unit++;
	if (!digits || !unit->name || (point && unit->factor == 1))
		return false;
	value = value * unit->factor / divisor;
	*result = value;
	return value <= INT64_MAX;
}

int cli_parse_size(const char *option, const char *text, uint64_t *bytes)
{
	if (parse_scaled(text, size_units, bytes))
		return 0;
	return cli_usage("%s needs a size such as 64K or 4M, not '%s'", option, text);
}

int cli_parse_time(const char *option, const char *text, uint64_t *ns)
{
	if (parse_scaled(text, time_units, ns))
		return 0;
	return cli_usage("%s needs a time such as 200us, 5ms or 1.5s, not '%s'", option, text);
}

int cli_parse_number(const char *option, const char *text, uint64_t min, uint64_t max,
		     uint64_t *number)
{
	if (parse_scaled(text, no_units, number) && *number >= min && *number <= max)
		return 0;
	return cli_usage("%s needs a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			 option, min, max, text);
}

int cli_parse_choice(const char *option, const char *text, const char *const *names, int *index)
{
	char list[256] = "";
	size_t used = 0;

	for (int i = 0; names[i]; i++) {
		if (!strcasecmp(names[i], text)) {
			*index = i;
			return 0;
		}
		if (used < sizeof(list))
			used += snprintf(list + used, sizeof(list) - used, "%s%s",
					 !i ? "" : names[i + 1] ? ", " : " or ", names[i]);
	}
	return cli_usage("%s is %s, not '%s'", option, list, text);
}

int cli_getopt(int argc, char **argv, const char *shorts, const struct option *longs)
{
	int before = optind ?: 1;
	int key = getopt_long(argc, argv, shorts, longs, NULL);
	const char *word;

	if (key == -1)
		return key;
	/* Within a group of letters, getopt has not moved on yet. */
	word = argv[optind > before ? optind - 1 : optind];
	cli_at = optarg ?: word;
	if (key != '?' && key != ':')
		return key;
	if (key == '?' && cli_help && (!strcmp(word, "--help") || !strcmp(word, "-h"))) {
		fputs(cli_help, stdout);
		exit(fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS);
	}
	if (key == ':')
		cli_usage("%s needs a value", word);
	else if (strncmp(word, "--", 2))
		cli_usage("%s has no option -%c", argv[0], optopt);
	else if (optopt)
		cli_usage("%.*s takes no value", (int)strcspn(word, "="), word);
	else
		cli_usage("%s has no option %.*s", argv[0], (int)strcspn(word, "="), word);
	return '?';
}
