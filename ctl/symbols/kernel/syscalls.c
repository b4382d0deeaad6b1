// SPDX-License-Identifier: GPL-2.0-only
/* Reads the module's list of system calls, whose format is in uapi/syscalls.h. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/kernel/syscalls.h"
#include "uapi/syscalls.h"

#define LIST_PATH	"/proc/" TRACECTL_SYSCALLS_FILE

/* The kernel has numbered the versions of these calls, and user space has not. */
static const char *public_name(const char *name)
{
	static const char *const renamed[][2] = {
		{ "newstat", "stat" }, { "newfstat", "fstat" }, { "newlstat", "lstat" },
		{ "newuname", "uname" }, { "sendfile64", "sendfile" }, { "umount", "umount2" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (!strcmp(name, renamed[i][0]))
			return renamed[i][1];
	return name;
}

static const char *without_prefix(const char *name, const char *prefix)
{
	return sym_starts_with(name, prefix) ? name + strlen(prefix) : name;
}

static char *next_column(char **line)
{
	return strsep(line, "\t") ?: "";
}

/* A kernel that clang has built spells __user as an attribute. */
static const char *without_attribute(char *type)
{
	char *start = strstr(type, "__attribute__"), *end;

	while (start && (end = strstr(start, ")))"))) {
		end += strspn(end, ") ");
		memmove(start, end, strlen(end) + 1);
		start = strstr(start, "__attribute__");
	}
	return type;
}

static void parse_params(struct sym_syscall *call, char *line)
{
	call->nr_params = line ? atoi(next_column(&line)) : -1;
	if (call->nr_params > SYM_SYSCALL_PARAMS)
		call->nr_params = -1;
	for (int i = 0; i < call->nr_params; i++) {
		call->params[i].type = without_attribute(next_column(&line));
		call->params[i].name = next_column(&line);
	}
}

static void parse_syscall(struct sym_context *ctx, struct sym_syscalls *list, char *line)
{
	const char *kind = next_column(&line);
	struct sym_syscall call = { .number = atoi(next_column(&line)) };
	const char *name = next_column(&line);

	if (!strcmp(kind, "compat-call")) {
		name = without_prefix(without_prefix(without_prefix(name, "compat_"), "sys_"), "ia32_");
		if (strcmp(name, "ni_syscall"))
			sym_append(ctx, &list->compat, (struct sym_compat_syscall){ call.number, name });
		return;
	}
	if (!strcmp(kind, "unknown"))
		call.kind = SYM_SYSCALL_UNKNOWN;
	else if (!strcmp(kind, "compat"))
		call.kind = SYM_SYSCALL_COMPAT;
	else if (strcmp(kind, "native"))
		return;
	call.kernel_name = without_prefix(name, "sys_");
	call.name = public_name(call.kernel_name);
	parse_params(&call, line);
	sym_append(ctx, &list->all, call);
}

static int explain_missing_list(struct sym_context *ctx, int error)
{
	if (error != ENOENT)
		return sym_fail(ctx, error, "cannot read " LIST_PATH ": %s", strerror(error));
	if (access("/sys/module/tracectl", F_OK))
		return sym_fail(ctx, ENODEV,
				"the list of system calls comes from the tracectl module, which is not loaded; try modprobe tracectl");
	return sym_fail(ctx, EOPNOTSUPP,
			"there is no " LIST_PATH ": the loaded module is too old to trace system calls, or /proc is hidden");
}

int sym_syscalls(struct sym_context *ctx, const struct sym_syscalls **list)
{
	char *text;

	*list = ctx->syscalls;
	if (*list)
		return 0;
	text = sym_read_all(ctx, open(LIST_PATH, O_RDONLY | O_CLOEXEC), NULL);
	if (!text)
		return explain_missing_list(ctx, errno);
	ctx->syscalls = sym_alloc(ctx, sizeof(*ctx->syscalls));
	if (!ctx->syscalls)
		return -ENOMEM;
	while (text)
		parse_syscall(ctx, ctx->syscalls, strsep(&text, "\n"));
	*list = ctx->syscalls;
	return 0;
}
