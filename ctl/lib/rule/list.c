// SPDX-License-Identifier: GPL-2.0-only
/*
 * tctl_list(): what can be probed in a file, a process or the kernel.
 *
 * symbols/ finds the functions and markers. This file spells each as a rule that
 * the parser reads back as the same name, so its quoting must agree with scan.c.
 * It never talks to the module.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/error.h"
#include "lib/base/trap.h"
#include "lib/rule/list.h"
#include "symbols/symbols.h"
#include "util/kinds.h"

struct listing {
	tctl_site_fn *fn;
	void *context;
	int result;		/* what ended the listing early, or 0 */

	/* The spec of the current site, and after it the name of a marker. */
	char *text;
	size_t length, room;

	/* Neighbouring sites share a kind and a file, so that part of @text is kept. */
	enum tracectl_kind kind;
	const char *file;
	size_t shared_length;	/* 0 before the first site */
};

static void append(struct listing *l, const char *text, size_t length)
{
	if (l->length + length >= l->room &&
	    lib_reserve(&l->text, &l->room, l->length + length, 1)) {
		l->result = -ENOMEM;
		return;
	}
	memcpy(l->text + l->length, text, length);
	l->length += length;
	l->text[l->length] = '\0';
}

static void append_string(struct listing *l, const char *text)
{
	append(l, text, strlen(text));
}

/* Returns whether the parser would read @text, without quotes, as exactly that name. */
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
		append_string(l, text);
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

static void spell_spec(struct listing *l, const struct sym_entry *entry)
{
	if (!l->shared_length || entry->file != l->file || entry->kind != l->kind) {
		l->length = 0;
		append_string(l, kind_prefix(entry->kind));
		if (entry->file && entry->kind != TRACECTL_KIND_TRACEPOINT) {
			append_part(l, entry->file);
			append(l, ":", 1);
		}
		l->file = entry->file;
		l->kind = entry->kind;
		l->shared_length = l->length;
	}
	l->length = l->shared_length;
	if (entry->provider) {
		append_part(l, entry->provider);
		append(l, ":", 1);
	}
	append_part(l, entry->name);
}

static int give_site(const struct sym_entry *entry, void *context)
{
	struct listing *l = context;
	size_t name_offset;

	spell_spec(l, entry);
	name_offset = l->length + 1;
	if (entry->provider) {
		append(l, "", 1);
		append_string(l, entry->provider);
		append(l, ":", 1);
		append_string(l, entry->name);
	}
	if (l->result)
		return l->result;

	l->result = l->fn(l->context, &(struct tctl_site){
		.spec = l->text,
		.name = entry->provider ? l->text + name_offset : entry->name,
		.symbol = entry->symbol,
		.file = entry->file,
		.prototype = entry->prototype,
		.sled = entry->sled,
		.refusal = entry->refusal,
		.address = entry->address,
		.size = entry->size,
		.semaphore = entry->semaphore,
		.kind = entry->kind,
		.flags = entry->ifunc ? TCTL_SITE_IFUNC : 0,
		.no_jump = entry->no_jump ? trap_reason_text(entry->no_jump) : NULL,
		.function = entry->function,
	});
	return l->result;
}

int list_copy_opts(struct tctl_list_opts *opts, const struct tctl_list_opts *given)
{
	int err = lib_copy_opts(opts, sizeof(*opts), given);

	if (err)
		return err;
	if (opts->source > TCTL_LIST_KERNEL || opts->flags & ~(uint64_t)TCTL_LIST_LINES)
		return lib_unknown_option();
	if (opts->source == TCTL_LIST_FILE && !opts->file)
		return lib_error(EINVAL, "no file to list was given");
	if (opts->source == TCTL_LIST_PROCESS && opts->pid <= 0)
		return lib_error(EINVAL, "%d is not a PID", opts->pid);
	if ((opts->file && opts->source != TCTL_LIST_FILE) ||
	    (opts->pid && opts->source != TCTL_LIST_PROCESS))
		return lib_error(EINVAL, "a listing is of one file, one process or the kernel");
	return 0;
}

int tctl_list(const struct tctl_list_opts *given, tctl_site_fn *fn, void *context)
{
	struct listing l = { .fn = fn, .context = context };
	struct sym_context *symbols;
	struct tctl_list_opts opts;
	int err;

	err = list_copy_opts(&opts, given);
	if (err)
		return err;
	if (opts.flags & TCTL_LIST_LINES && opts.source == TCTL_LIST_KERNEL)
		return lib_error(EINVAL, "the kernel's lines cannot be probed; give a file or a process");
	symbols = sym_context_new();
	if (!symbols)
		return lib_no_memory();

	if (opts.flags & TCTL_LIST_LINES)
		err = sym_list_lines(symbols, opts.file, opts.pid, opts.pattern, give_site, &l);
	else if (opts.source == TCTL_LIST_FILE)
		err = sym_list_file(symbols, opts.file, opts.pattern, give_site, &l);
	else if (opts.source == TCTL_LIST_PROCESS)
		err = sym_list_process(symbols, opts.pid, opts.pattern, give_site, &l);
	else
		err = sym_list_kernel(symbols, opts.pattern, give_site, &l);
	if (err && !l.result)
		l.result = lib_error(-err, "%s", sym_error(symbols));

	sym_context_free(symbols);
	free(l.text);
	return l.result;
}
