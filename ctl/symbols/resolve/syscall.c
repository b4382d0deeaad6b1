// SPDX-License-Identifier: GPL-2.0-only
/* The resolver for system calls, and their listing. Each call that matches is one site. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "symbols/resolve/syscall.h"
#include "symbols/types/types.h"

#define MAX_EXAMINED_THREADS	256

static bool syscall_matches(const struct sym_pattern *pattern, const struct sym_syscall *call)
{
	return sym_pattern_test(pattern, call->name) ||
	       (!pattern->glob && sym_pattern_test(pattern, call->kernel_name));
}

/* The kernel's own code for uprobes makes these calls, and their results are not theirs. */
static bool is_probe_trampoline(const struct sym_syscall *call)
{
	return !strcmp(call->name, "uretprobe") || !strcmp(call->name, "uprobe");
}

/* Returns the site of the native call that a thread sleeps in, or NULL. */
static const struct sym_site *site_in_progress(struct sym_resolver *r, pid_t pid, const char *tid)
{
	FILE *file = fopen(sym_format(r->ctx, "/proc/%d/task/%s/syscall", pid, tid), "re");
	const struct sym_site *site;
	uint64_t number, stack;
	bool native;

	if (!file)
		return NULL;
	/* Only the height of its stack tells that the thread does not use 32-bit numbers. */
	native = fscanf(file, "%" SCNu64 " %*s %*s %*s %*s %*s %*s %" SCNx64, &number, &stack) == 2 &&
		 stack > UINT32_MAX;
	fclose(file);
	sym_for_each(site, &r->sites)
		if (native && site->address == number)
			return site;
	return NULL;
}

/* A process that hangs in a call gives no event at all, which would be a riddle. */
static void note_calls_in_progress(struct sym_resolver *r)
{
	const struct sym_scope *scope = &r->query->scope;
	size_t examined = 0, count = 0;
	const char *first = NULL;

	for (size_t i = 0; i < scope->nr_pids && examined < MAX_EXAMINED_THREADS; i++) {
		DIR *threads = opendir(sym_format(r->ctx, "/proc/%d/task", scope->pids[i]));
		const struct sym_site *site;
		struct dirent *thread;

		while (threads && examined < MAX_EXAMINED_THREADS && (thread = readdir(threads))) {
			if (thread->d_name[0] == '.')
				continue;
			examined++;
			site = site_in_progress(r, scope->pids[i], thread->d_name);
			if (site && !count++)
				first = sym_format(r->ctx, "thread %s is already in %s", thread->d_name,
						   site->name);
		}
		if (threads)
			closedir(threads);
	}
	if (count)
		sym_append(r->ctx, &r->notes, sym_format(r->ctx,
			   "%s%s; a call that began before its rule has no events", first,
			   count > 1 ? ", and others are in calls too" : ""));
}

int sym_resolve_syscalls(struct sym_resolver *r)
{
	bool locate = r->query->flags & SYM_LOCATE;
	const struct sym_syscalls *list;
	const struct sym_syscall *call;
	struct table types = { 0 };
	int error = sym_syscalls(r->ctx, &list);

	if (error)
		return error;
	sym_for_each(call, &list->all) {
		if (!syscall_matches(&r->pattern, call) ||
		    (!r->named && !locate && is_probe_trampoline(call)))
			continue;
		if (sym_is_excluded(r, call->name, NULL, true) ||
		    sym_is_excluded(r, call->kernel_name, NULL, false)) {
			r->nr_excluded++;
			continue;
		}
		sym_append(r->ctx, &r->sites, (struct sym_site){
			.name = call->name,
			.address = call->number,
			.args = locate ? NULL : sym_syscall_args(r->ctx, list, call, &types),
			.place = SYM_AT_ENTRY,
		});
	}
	table_free(&types, NULL);
	if (!locate && !r->query->scope.command && !r->query->scope.all)
		note_calls_in_progress(r);
	sym_end_target(r, NULL, NULL);
	return 0;
}

/* Other tools, and the kernel's own symbols, put these before the name of a call. */
static const char *without_foreign_prefix(const char *name)
{
	static const char *const prefixes[] = { "sys_enter_", "sys_exit_", "sys_", "SYS_", "__NR_" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		const char *found = strstr(name, prefixes[i]);

		if (found)
			return found + strlen(prefixes[i]);
	}
	return name;
}

int sym_no_syscall(struct sym_resolver *r)
{
	const char *name = r->pattern.text;
	const struct sym_syscalls *list;
	const struct sym_syscall *call;
	struct sym_suggestions nearest;
	struct sym_pattern bare;
	int error = sym_syscalls(r->ctx, &list);

	if (error)
		return error;
	sym_pattern_init(&bare, without_foreign_prefix(name), r->query->name_literal);
	sym_suggest_init(&nearest, r->ctx, bare.text);
	sym_for_each(call, &list->all) {
		if (syscall_matches(&bare, call))
			return sym_fail(r->ctx, ENOENT, "no system call matches '%s'; did you mean sys:%s?",
					name, bare.text);
		sym_suggest(&nearest, call->name);
	}
	for (size_t i = 0; i < SYM_SUGGESTIONS && nearest.best[i].name; i++)
		nearest.best[i].name = sym_format(r->ctx, "sys:%s", nearest.best[i].name);
	return sym_fail(r->ctx, ENOENT, "no system call matches '%s'%s", name,
			sym_suggestion(&nearest, "; see tracectl list 'sys:*'"));
}

static void write_syscall_prototype(const struct sym_syscall *call, struct sym_text *text)
{
	text->n = 0;
	sym_text_add(text, call->nr_params ? "long (" : "long (void");
	if (call->nr_params < 0)
		sym_text_add(text, call->kind == SYM_SYSCALL_NATIVE ? "..." : "int nr, ...");
	for (int i = 0; i < call->nr_params; i++) {
		sym_text_add(text, i ? ", " : "");
		sym_text_add(text, call->params[i].type);
		sym_text_word(text, call->params[i].name);
	}
	sym_text_add(text, ")");
}

int sym_list_syscalls(struct sym_context *ctx, const char *pattern, sym_list_fn fn, void *data)
{
	const struct sym_syscalls *list;
	const struct sym_syscall *call;
	struct sym_pattern wanted;
	struct sym_text prototype;
	int result = sym_syscalls(ctx, &list);

	if (result)
		return result;
	sym_pattern_init(&wanted, pattern, false);
	sym_for_each(call, &list->all) {
		if (!syscall_matches(&wanted, call))
			continue;
		write_syscall_prototype(call, &prototype);
		result = fn(&(struct sym_entry){
			.kind = TRACECTL_KIND_SYSCALL,
			.name = call->name,
			.prototype = prototype.v,
		}, data);
		if (result)
			break;
	}
	return result;
}
