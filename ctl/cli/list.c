// SPDX-License-Identifier: GPL-2.0-only
/* tracectl list: one probe a line, spelled so that it can be pasted, then details. */
#include <inttypes.h>
#include <limits.h>
#include <stdio_ext.h>
#include <string.h>

#include "cli/cli.h"
#include "output/output.h"
#include "symbols/symbols.h"

const char help_list[] =
	"Usage: tracectl list FILE [PATTERN]\n"
	"       tracectl list -p PID [PATTERN]\n"
	"       tracectl list -k [PATTERN]\n"
	"\n"
	"Shows the functions and SDT markers that can be probed. Each line begins with\n"
	"a probe that can be pasted as a rule, or says why it cannot be probed. Needs no\n"
	"module, and for a file no privilege.\n"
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
	"  tracectl list -k 'ext4:*write*'\n";

enum format { FORMAT_TEXT, FORMAT_JSON };

struct listing {
	int format;
	size_t count;
	char *probe;		/* of the entry in hand */
	size_t length, room;
	const char *file;	/* whose part of @probe can be kept */
	enum tracectl_kind kind;
	size_t file_length;
};

static void append(struct listing *l, const char *text, size_t length)
{
	if (l->length + length >= l->room) {
		l->room = 2 * (l->length + length) + 256;
		l->probe = cli_need(realloc(l->probe, l->room));
	}
	memcpy(l->probe + l->length, text, length);
	l->length += length;
	l->probe[l->length] = '\0';
}

/* Whether the rule parser would take @text, without quotes, for itself. */
static bool is_plain(const char *text)
{
	const char *at;

	for (at = text; *at; at++) {
		if ((*at >= 'a' && *at <= 'z') || (*at >= '@' && *at <= 'Z') || *at == '_' ||
		    (*at >= '-' && *at <= '9') || *at == '+')
			continue;
		if (at == text || at[0] != ':' || at[1] != ':' || !at[2] || at[2] == ':')
			return false;
		at++;
	}
	return *text && strncmp(text, "0x", 2);
}

static void append_part(struct listing *l, const char *text)
{
	if (is_plain(text)) {
		append(l, text, strlen(text));
		return;
	}
	append(l, "\"", 1);
	while (*text) {
		size_t length = 0;
		char escape[8];

		while ((unsigned char)text[length] >= ' ' && text[length] != '"' &&
		       text[length] != '\\')
			length++;
		append(l, text, length);
		text += length;
		if (*text)
			append(l, escape, sprintf(escape, "\\x%02x", (unsigned char)*text++));
	}
	append(l, "\"", 1);
}

static void spell_probe(struct listing *l, const struct sym_entry *entry)
{
	static const char *const prefixes[] = {
		[TRACECTL_KIND_KERNEL] = "k:",
		[TRACECTL_KIND_USER] = "u:",
		[TRACECTL_KIND_MARKER] = "usdt:",
	};

	if (!l->count || entry->file != l->file || entry->kind != l->kind) {
		l->length = 0;
		append(l, prefixes[entry->kind], strlen(prefixes[entry->kind]));
		if (entry->file) {
			append_part(l, entry->file);
			append(l, ":", 1);
		}
		l->file = entry->file;
		l->kind = entry->kind;
		l->file_length = l->length;
	}
	l->length = l->file_length;
	if (entry->provider) {
		append_part(l, entry->provider);
		append(l, ":", 1);
	}
	append_part(l, entry->name);
}

static void put_detail(const char *label, const char *text)
{
	if (!text || !*text)
		return;
	fputs("  ", stdout);
	fputs(label, stdout);
	fputs_terminal(text, stdout);
}

static void print_text(const struct listing *l, const struct sym_entry *entry)
{
	fputs_terminal(l->probe, stdout);
	if (entry->kind == TRACECTL_KIND_MARKER)
		printf("  at 0x%" PRIx64, entry->address);
	if (entry->semaphore)
		printf("  semaphore 0x%" PRIx64, entry->semaphore);
	put_detail(entry->kind == TRACECTL_KIND_MARKER ? "arguments " : "", entry->prototype);
	put_detail("", entry->ifunc ? "ifunc" : NULL);
	put_detail("sled: ", entry->sled);
	put_detail("cannot be probed: ", entry->refusal);
	putchar('\n');
}

static void put_member(const char *key, const char *text)
{
	if (!text)
		return;
	printf(",\"%s\":", key);
	fputs_json(text, stdout);
}

static void print_json(const struct listing *l, const struct sym_entry *entry)
{
	bool marker = entry->kind == TRACECTL_KIND_MARKER;
	char *name;

	fputs("{\"probe\":", stdout);
	fputs_json(l->probe, stdout);
	put_member("type", marker ? "marker" : "function");
	if (asprintf(&name, "%s%s%s", marker ? entry->provider : "", marker ? ":" : "",
		     entry->name) < 0)
		name = NULL;
	put_member("name", cli_need(name));
	free(name);
	put_member("symbol", entry->symbol);
	put_member(entry->kind == TRACECTL_KIND_KERNEL ? "module" : "file", entry->file);
	if (entry->address)
		printf(",\"address\":\"0x%" PRIx64 "\"", entry->address);
	if (entry->size)
		printf(",\"size\":%" PRIu64, entry->size);
	if (entry->semaphore)
		printf(",\"semaphore\":\"0x%" PRIx64 "\"", entry->semaphore);
	put_member(marker ? "arguments" : "prototype", entry->prototype);
	if (entry->ifunc)
		fputs(",\"ifunc\":true", stdout);
	put_member("sled", entry->sled);
	put_member("refused", entry->refusal);
	fputs("}\n", stdout);
}

static int print_entry(const struct sym_entry *entry, void *data)
{
	struct listing *l = data;

	spell_probe(l, entry);
	l->count++;
	if (l->format == FORMAT_JSON)
		print_json(l, entry);
	else
		print_text(l, entry);
	/* main() reports it. */
	return ferror(stdout);
}

static int list(struct listing *l, const char *file, pid_t pid, const char *pattern)
{
	struct sym_context *ctx = cli_need(sym_context_new());
	int result, status = EXIT_SUCCESS;

	__fsetlocking(stdout, FSETLOCKING_BYCALLER);
	if (file)
		result = sym_list_file(ctx, file, pattern, print_entry, l);
	else if (pid)
		result = sym_list_process(ctx, pid, pattern, print_entry, l);
	else
		result = sym_list_kernel(ctx, pattern, print_entry, l);

	if (result < 0)
		status = cli_error("%s", sym_error(ctx));
	else if (!l->count && pattern)
		status = cli_error("nothing matches '%s'%s", pattern,
				   strchr(pattern, '*') ? "" : "; put * around a part of a name");
	else if (!l->count)
		cli_note("found no symbols and no markers; install the debug symbols, or probe by address");
	sym_context_free(ctx);
	free(l->probe);
	return status;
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
		file = argv[optind++];
		sources++;
	}
	if (sources != 1)
		return cli_usage("list takes one of FILE, -p PID and -k");
	if (argc - optind > 1)
		return cli_usage("list takes one PATTERN; quote it, so that the shell leaves it alone");
	return list(&l, file, pid, argv[optind]);
}
