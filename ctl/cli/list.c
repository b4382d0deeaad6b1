// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl list prints what tctl_list() finds, one site on a line. Each line begins
 * with a rule that can be pasted. With --type it prints what tctl_list_type() finds.
 * It needs no module.
 */
#include <inttypes.h>
#include <limits.h>
#include <stdio_ext.h>
#include <string.h>
#include <tracectl.h>

#include "cli/cli.h"
#include "output/output.h"
#include "util/kinds.h"

const char help_list[] =
	"Usage: tracectl list FILE [PATTERN]\n"
	"       tracectl list -p PID [PATTERN]\n"
	"       tracectl list -k [PATTERN]\n"
	"       tracectl list t:PATTERN | sys:PATTERN\n"
	"       tracectl list FILE | -p PID --lines FUNCTION\n"
	"       tracectl list FILE | -p PID | -k --type TYPE\n"
	"\n"
	"Shows the functions and SDT markers that can be probed. Each line begins with\n"
	"a probe that can be pasted as a rule, or says why it cannot be probed. It also\n"
	"says if the probe can only be a trap, and never a jump. Needs no module, and for\n"
	"a file no privilege.\n"
	"\n"
	"  FILE                 a path, or a short name such as libc\n"
	"  PATTERN              a glob on NAME, PROVIDER:NAME or MODULE:NAME\n"
	"  -p, --pid PID        the program and every library that a process maps\n"
	"  -k, --kernel         the kernel and its loaded modules\n"
	"      --lines FUNCTION the source lines of a function, with their variables\n"
	"      --type TYPE      a type's members and their offsets, or an enum's constants\n"
	"      --format FORMAT  text (the default) or json\n"
	"\n"
	"Examples:\n"
	"  tracectl list libc 'open*'\n"
	"  tracectl list /usr/bin/python3 'python:*'\n"
	"  tracectl list -k 'ext4:*write*'\n"
	"  tracectl list -k --type 'struct file'\n"
	"  tracectl list ./server --lines handle\n"
	"  tracectl list 't:sched:*'\n";

enum format { FORMAT_TEXT, FORMAT_JSON };

struct listing {
	int format;
	bool is_type;
	size_t count;
};

static void put_detail(const char *label, const char *text)
{
	if (!text || !*text)
		return;
	fputs("  ", stdout);
	fputs(label, stdout);
	fputs_terminal(text, stdout);
}

static void print_text(const struct tctl_site *site)
{
	bool marker = kind_has(site->kind, KIND_NO_EXIT);

	fputs_terminal(site->spec, stdout);
	if (marker && site->address)
		printf("  at 0x%" PRIx64, site->address);
	if (site->semaphore)
		printf("  semaphore 0x%" PRIx64, site->semaphore);
	put_detail("in ", site->function);
	put_detail(site->function ? "variables " : marker ? "arguments " : "", site->prototype);
	put_detail("", site->flags & TCTL_SITE_IFUNC ? "ifunc" : NULL);
	put_detail("sled: ", site->sled);
	put_detail("cannot be probed: ", site->refusal);
	put_detail("no jump: ", site->no_jump);
	putchar('\n');
}

static void put_member(const char *key, const char *text)
{
	if (!text)
		return;
	printf(",\"%s\":", key);
	fputs_json(text, stdout);
}

static void print_json(const struct tctl_site *site)
{
	bool marker = kind_has(site->kind, KIND_NO_EXIT);

	fputs("{\"probe\":", stdout);
	fputs_json(site->spec, stdout);
	put_member("type", marker ? "marker" : "function");
	put_member("name", site->name);
	put_member("symbol", site->symbol);
	put_member(kind_has(site->kind, KIND_IN_KERNEL) ? "module" : "file", site->file);
	if (site->address)
		printf(",\"address\":\"0x%" PRIx64 "\"", site->address);
	if (site->size)
		printf(",\"size\":%" PRIu64, site->size);
	if (site->semaphore)
		printf(",\"semaphore\":\"0x%" PRIx64 "\"", site->semaphore);
	put_member("function", site->function);
	put_member(site->function ? "variables" : marker ? "arguments" : "prototype", site->prototype);
	if (site->flags & TCTL_SITE_IFUNC)
		fputs(",\"ifunc\":true", stdout);
	put_member("sled", site->sled);
	put_member("refused", site->refusal);
	put_member("no_jump", site->no_jump);
	fputs("}\n", stdout);
}

static int print_site(void *context, const struct tctl_site *site)
{
	struct listing *l = context;

	l->count++;
	if (l->format == FORMAT_JSON)
		print_json(site);
	else
		print_text(site);
	/* A failed write ends the listing, and main() reports it. */
	return ferror(stdout);
}

static void format_constant(const struct tctl_member *member, char *text, size_t size)
{
	snprintf(text, size, member->flags & TCTL_MEMBER_SIGNED ? "%" PRId64 : "%" PRIu64, member->value);
}

/* A member has its offset, its name and its type; a constant has its value and its name. */
static void print_member_text(const struct tctl_member *member)
{
	char text[32] = "?";

	if (member->kind == TCTL_MEMBER_WHOLE) {
		fputs_terminal(member->name, stdout);
		printf("  %" PRIu64 " byte%s", member->size, member->size == 1 ? "" : "s");
	} else if (member->kind == TCTL_MEMBER_CONSTANT) {
		format_constant(member, text, sizeof(text));
		printf("%8s", text);
		put_detail("", member->name);
	} else {
		if (!member->obstacle)
			snprintf(text, sizeof(text), "%" PRIu64, member->offset);
		printf("%8s", text);
		put_detail("", member->name);
		put_detail("", member->type);
		if (member->bit_size)
			printf("  %" PRIu32 " bit%s from bit %" PRIu32, member->bit_size,
			       member->bit_size == 1 ? "" : "s", member->bit_offset);
		put_detail("cannot be read: ", member->obstacle);
	}
	putchar('\n');
}

static void print_member_json(const struct tctl_member *member)
{
	static const char *const kinds[] = { "type", "member", "constant" };
	char value[32];

	printf("{\"type\":\"%s\"", kinds[member->kind]);
	put_member("name", member->name);
	if (member->kind == TCTL_MEMBER_FIELD) {
		put_member("declared", member->type);
		if (!member->obstacle)
			printf(",\"offset\":%" PRIu64, member->offset);
	}
	if (member->kind == TCTL_MEMBER_CONSTANT) {
		format_constant(member, value, sizeof(value));
		printf(",\"value\":%s", value);
	} else {
		printf(",\"size\":%" PRIu64, member->size);
	}
	if (member->bit_size)
		printf(",\"bit_offset\":%" PRIu32 ",\"bit_size\":%" PRIu32, member->bit_offset,
		       member->bit_size);
	put_member("refused", member->obstacle);
	fputs("}\n", stdout);
}

static int print_member(void *context, const struct tctl_member *member)
{
	const struct listing *l = context;

	if (l->format == FORMAT_JSON)
		print_member_json(member);
	else
		print_member_text(member);
	return ferror(stdout);
}

static int print_listing(struct listing *l, const struct tctl_list_opts *opts)
{
	const char *pattern = opts->pattern;

	__fsetlocking(stdout, FSETLOCKING_BYCALLER);
	if ((l->is_type ? tctl_list_type(opts, print_member, l) : tctl_list(opts, print_site, l)) < 0)
		return cli_library_error(NULL);
	if (l->count || l->is_type)
		return EXIT_SUCCESS;
	if (pattern)
		return cli_error("nothing matches '%s'%s", pattern,
				 strchr(pattern, '*') ? "" : "; put * around a part of a name");
	cli_note("found no symbols and no markers; install the debug symbols, or probe by address");
	return EXIT_SUCCESS;
}

static bool names_kernel_events(const char *word)
{
	return !strncmp(word, "t:", strlen("t:")) || !strncmp(word, "sys:", strlen("sys:"));
}

int cmd_list(int argc, char **argv)
{
	static const char *const formats[] = { "text", "json", NULL };
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' },
		{ "kernel", no_argument, NULL, 'k' },
		{ "format", required_argument, NULL, 'F' },
		{ "type", required_argument, NULL, 'T' },
		{ "lines", required_argument, NULL, 'L' },
		{ 0 }
	};
	struct listing l = { .format = FORMAT_TEXT };
	struct tctl_list_opts opts = { .size = sizeof(opts) };
	int option, sources = 0, subjects = 0;
	uint64_t pid = 0;

	while ((option = cli_getopt(argc, argv, ":p:k", options)) != -1) {
		if (option == '?' ||
		    (option == 'p' && cli_parse_number("-p", optarg, 1, INT_MAX, &pid)) ||
		    (option == 'F' && cli_parse_choice("--format", optarg, formats, &l.format)))
			return EXIT_USAGE;
		sources += option == 'p' || option == 'k';
		if (option == 'T' || option == 'L') {
			l.is_type = option == 'T';
			opts.flags = option == 'L' ? TCTL_LIST_LINES : 0;
			opts.pattern = optarg;
			subjects++;
		}
	}
	if (!sources && optind < argc) {
		if (!names_kernel_events(argv[optind]))
			opts.file = argv[optind++];
		sources++;
	}
	if (sources != 1)
		return cli_usage("list takes one of FILE, -p PID and -k");
	if (argc - optind > 1)
		return cli_usage("list takes one PATTERN; quote it, so that the shell leaves it alone");
	if (subjects + argc - optind > 1)
		return cli_usage("list takes one of PATTERN, --lines and --type");
	opts.source = opts.file ? TCTL_LIST_FILE : pid ? TCTL_LIST_PROCESS : TCTL_LIST_KERNEL;
	opts.pid = pid;
	opts.pattern = opts.pattern ?: argv[optind];
	return print_listing(&l, &opts);
}
