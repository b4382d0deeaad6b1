// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading the kernel's lists of functions, and naming a kernel address.
 *
 * There are two sources. /proc/kallsyms has every function, including those that
 * cannot be hooked, but may hide the addresses. ftrace's lists in tracefs have only
 * those that can be hooked, but need privilege. The kernel takes longer to print
 * either than to arm a thousand hooks, so a context reads only one where that will
 * do, and keeps it. The names point into the text that was read.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "symbols/kernel/kallsyms.h"

#define MAX_FUNCTION_SIZE	(1 << 20)
#define NAME_COLUMN		19	/* in kallsyms */
#define FTRACE_NAMES		"available_filter_functions"
#define FTRACE_ADDRESSES	"available_filter_functions_addrs"

/* Opens a file of tracefs through a detached mount, so tracefs need not be mounted. */
static int open_unmounted(const char *name)
{
	int config = syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), mount = -1, fd = -1;

	if (config < 0)
		return -1;
	if (!syscall(SYS_fsconfig, config, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		mount = syscall(SYS_fsmount, config, FSMOUNT_CLOEXEC, 0);
	if (mount >= 0) {
		fd = openat(mount, name, O_RDONLY | O_CLOEXEC);
		close(mount);
	}
	close(config);
	return fd;
}

int sym_open_tracefs(struct sym_context *ctx, const char *name)
{
	int fd = open(sym_format(ctx, "/sys/kernel/tracing/%s", name), O_RDONLY | O_CLOEXEC);

	return fd >= 0 ? fd : open_unmounted(name);
}

static char *parse_address(char *line, uint64_t *address)
{
	uint64_t value = 0;

	for (; *line > ' '; line++)
		value = value << 4 | ((*line & 0xf) + (*line > '9' ? 9 : 0));
	*address = value;
	return *line ? line + 1 : line;
}

/* @name is "NAME", or "NAME [MODULE]" with a space or a tab between. */
static void add_function(struct sym_context *ctx, struct sym_kernel_list *list, uint64_t address,
			 char *name, char *end)
{
	const char *last = list->n ? list->v[list->n - 1].module : NULL;
	char *module = end > name && end[-1] == ']' ? memrchr(name, '[', end - name) : NULL;

	if (module && module > name) {
		end[-1] = '\0';
		module[-1] = '\0';
		module++;
	}
	sym_append(ctx, list, (struct sym_kernel_function){
		address, name, module && last && !strcmp(module, last) ? last : module
	});
}

/* Whether a line "ADDRESS TYPE NAME" is of a function, and not of the padding before one. */
static bool is_function(const char *line, const char *end)
{
	return end - line > NAME_COLUMN && line[16] == ' ' &&
	       ((line[17] | 0x20) == 't' || (line[17] | 0x20) == 'w') &&
	       !(end - line > NAME_COLUMN + 6 && (!memcmp(line + NAME_COLUMN, "__pfx_", 6) ||
						  !memcmp(line + NAME_COLUMN, "__cfi_", 6)));
}

static struct sym_kernel_list *read_kernel_list(struct sym_context *ctx, int fd, bool addresses,
						bool traceable)
{
	struct sym_kernel_list *list = sym_alloc(ctx, sizeof(*list));
	bool past_text = false;
	char *line, *end;
	size_t size;

	line = sym_read_all(ctx, fd, &size);
	if (!line || !list || !sym_reserve(ctx, list, size / 32))
		return NULL;
	list->traceable = traceable;
	list->text = line;
	list->end = line + size;
	for (; (end = strchr(line, '\n')); line = end + 1) {
		uint64_t address = 0;

		*end = '\0';
		if (!traceable) {
			/* After _etext comes init code, which has long been freed. */
			if (!is_function(line, end) || (past_text && end[-1] != ']'))
				continue;
			line = parse_address(line, &address) + 2;
			past_text |= line[1] == 'e' && !strcmp(line, "_etext");
		} else {
			if (addresses)
				line = parse_address(line, &address);
			/* Such an entry is left of a weak function that was overridden. */
			if (sym_starts_with(line, "__ftrace_invalid_address__"))
				continue;
		}
		add_function(ctx, list, address, line, end);
	}
	return list;
}

int sym_all_kernel_functions(struct sym_context *ctx, struct sym_kernel_list **list)
{
	if (!ctx->kallsyms)
		ctx->kallsyms = read_kernel_list(ctx, open("/proc/kallsyms", O_RDONLY | O_CLOEXEC),
						 true, false);
	*list = ctx->kallsyms;
	return *list ? 0 : sym_fail(ctx, errno, "cannot read /proc/kallsyms: %m");
}

/*
 * This prefers kallsyms, although the module must then skip the functions that have
 * no hook, because ftrace's list lacks aliases and the kernel prints it in quadratic
 * time. But since Linux 6.5 ftrace's list has addresses even where kptr_restrict
 * hides those of kallsyms, so it serves then.
 */
int sym_hookable_functions(struct sym_context *ctx, struct sym_kernel_list **list)
{
	if (!ctx->hookable && !sym_all_kernel_functions(ctx, list) && (*list)->n &&
	    (*list)->v[(*list)->n - 1].address)
		ctx->hookable = *list;
	if (!ctx->hookable)
		ctx->hookable = read_kernel_list(ctx, sym_open_tracefs(ctx, FTRACE_ADDRESSES), true,
						 true);
	*list = ctx->hookable;
	return *list ? 0 : sym_fail(ctx, EPERM,
				    "the kernel hides its addresses; run as root, with kernel.kptr_restrict at most 1");
}

int sym_listed_kernel_functions(struct sym_context *ctx, struct sym_kernel_list **list)
{
	*list = read_kernel_list(ctx, sym_open_tracefs(ctx, FTRACE_NAMES), false, true);
	return *list ? 0 : sym_all_kernel_functions(ctx, list);
}

/* Beside modules, kallsyms lists BPF programs and ftrace's own trampolines. */
bool sym_is_traceable_module(const char *name)
{
	return !name || (strcmp(name, "bpf") && !sym_starts_with(name, "__builtin__") &&
			 strcmp(name, TRACECTL_GENL_NAME));
}

bool sym_kernel_name(struct sym_context *ctx, uint64_t address, struct sym_name *name)
{
	const struct sym_kernel_function *function;
	struct sym_kernel_list *list;

	if (sym_all_kernel_functions(ctx, &list))
		return false;
	if (!list->sorted) {
		sym_sort(ctx, list);
		list->index = NULL;
	}
	list->sorted = true;

	function = sym_last_up_to(list, address);
	if (!function || !function->address || address - function->address > MAX_FUNCTION_SIZE ||
	    !strcmp(function->name, "_etext"))
		return false;
	*name = (struct sym_name){ function->name, function->module, address - function->address };
	return true;
}
