// SPDX-License-Identifier: GPL-2.0-only
/*
 * The input stands for each list that the kernel prints: its symbols, the functions that
 * ftrace knows, its events, and the module's system calls.
 */
#include "files.h"
#include "symbols/kernel/syscalls.h"
#include "symbols/kernel/tracepoints.h"
#include "symbols/kernel/variables.h"

static const uint8_t *input;
static size_t input_size;
static const char *input_path;

/* The linker sends the library's calls of open() here. */
int __wrap_open(const char *path, int flags, mode_t mode)
{
	bool is_list = sym_starts_with(path, "/proc/") || sym_starts_with(path, "/sys/");

	return openat(AT_FDCWD, is_list && input_path ? input_path : path, flags, mode);
}

static void assert_from_input(const char *text)
{
	assert(!text || memmem(input, input_size, text, strlen(text)));
}

static void check_functions(struct sym_context *ctx,
			    int (*get)(struct sym_context *ctx, struct sym_kernel_list **list))
{
	const struct sym_kernel_function *function;
	struct sym_kernel_list *list;

	assert(!get(ctx, &list));
	sym_for_each(function, list) {
		assert(function->name >= list->text && function->name < list->end);
		assert_from_input(function->name);
		assert_from_input(function->module);
	}
}

static void check_syscalls(struct sym_context *ctx)
{
	const struct sym_syscalls *list;
	const struct sym_syscall *call;

	assert(!sym_syscalls(ctx, &list));
	sym_for_each(call, &list->all) {
		assert(call->nr_params <= SYM_SYSCALL_PARAMS);
		for (int i = 0; i < call->nr_params; i++)
			assert_from_input(call->params[i].name);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sym_context *ctx = sym_context_new();
	struct sym_tracepoints *tracepoints;
	struct sym_variable variable;
	struct sym_name name;

	input = data;
	input_size = size;
	input_path = put_file(ctx, "list", data, size);
	ctx->btf_folder = scratch;

	check_functions(ctx, sym_all_kernel_functions);
	check_functions(ctx, sym_hookable_functions);
	check_functions(ctx, sym_listed_kernel_functions);
	assert(!sym_tracepoints(ctx, &tracepoints));
	sym_find_kernel_variable(ctx, "loop", "jiffies", &variable);
	if (sym_kernel_name(ctx, 0xffffffff81000110, &name))
		assert_from_input(name.name);
	check_syscalls(ctx);

	input_path = NULL;
	sym_context_free(ctx);
	return 0;
}
