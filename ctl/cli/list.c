// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl list prints what tctl_list() finds, one site on a line. Each line begins
 * with a rule that can be pasted. It needs no module.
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
	"      --format FORMAT  text (the default) or json\n"
	"\n"
	"Examples:\n"
	"  tracectl list libc 'open*'\n"
	"  tracectl list /usr/bin/python3 'python:*'\n"
	"  tracectl list -k 'ext4:*write*'\n"
	"  tracectl list 't:sched:*'\n";

enum format { FORMAT_TEXT, FORMAT_JSON };

struct listing {
	int format;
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
	put_detail(marker ? "arguments " : "", site->prototype);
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
	put_member(marker ? "arguments" : "prototype", site->prototype);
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

static int print_listing(struct listing *l, const char *file, pid_t pid, const char *pattern)
{
	struct tctl_list_opts opts = {
		.size = sizeof(opts),
		.source = file ? TCTL_LIST_FILE : pid ? TCTL_LIST_PROCESS : TCTL_LIST_KERNEL,
		.file = file,
		.pid = pid,
		.pattern = pattern,
	};
	int status = EXIT_SUCCESS;

	__fsetlocking(stdout, FSETLOCKING_BYCALLER);
	if (tctl_list(&opts, print_site, l) < 0)
		status = cli_library_error(NULL);
	else if (!l->count && pattern)
		status = cli_error("nothing matches '%s'%s", pattern,
				   strchr(pattern, '*') ? "" : "; put * around a part of a name");
	else if (!l->count)
		cli_note("found no symbols and no markers; install the debug symbols, or probe by address");
	return status;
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
		{ 0 }
	};
	struct listing l = { .format = FORMAT_TEXT };
	const char *file = NULL;
	int option, sources = 0;
	uint64_t pid = 0;

	while ((option = cli_getopt(argc, argv, ":p:k", options)) != -1) {
		if (option == '?' ||
		    (option == 'p' && cli_parse_number("-p", optarg, 1, INT_MAX, &pid)) ||
		    (option == 'F' && cli_parse_choice("--format", optarg, formats, &l.format)))
			return EXIT_USAGE;
		sources += option == 'p' || option == 'k';
	}
	if (!sources && optind < argc) {
		if (!names_kernel_events(argv[optind]))
			file = argv[optind++];
		sources++;
	}
	if (sources != 1)
		return cli_usage("list takes one of FILE, -p PID and -k");
	if (argc - optind > 1)
		return cli_usage("list takes one PATTERN; quote it, so that the shell leaves it alone");
	return print_listing(&l, file, pid, argv[optind]);
}
