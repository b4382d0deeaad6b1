// SPDX-License-Identifier: GPL-2.0-only
/*
 * The global variables of the running kernel, from /proc/kallsyms.
 *
 * The text is the one that kallsyms.c has read, as the kernel is slow to print it.
 * That file lists data only with CONFIG_KALLSYMS_ALL. BTF mostly has the types of per-CPU
 * variables alone, so a rule must give the type of any other.
 */
#include <errno.h>
#include <stdlib.h>

#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/variables.h"

#define TYPE_COLUMN	17
#define NAME_COLUMN	19

#define PER_CPU		"it is a per-CPU variable, which has no one address"
#define FREED		"it is init data, which the kernel has freed"

struct data_symbol {
	uint64_t address;
	const char *name, *module;
	bool exported;
	struct data_symbol *next;	/* with the same hash */
};

struct sym_kernel_data {
	DECLARE_VECTOR(struct data_symbol, symbols);
	struct table by_name;
	struct sym_span per_cpu, init;
	bool in_data;		/* the line that is being read is of the section .data */
};

static void release_kernel_data(void *data)
{
	table_free(&((struct sym_kernel_data *)data)->by_name, NULL);
}

/* @line is "ADDRESS TYPE NAME", and perhaps a tab and "[MODULE]". */
static void add_data_symbol(struct sym_context *ctx, struct sym_kernel_data *data, char *line,
			    char *end)
{
	struct data_symbol symbol = { .name = line + NAME_COLUMN };
	bool is_data;
	char *tab;

	/* Some kernels mark .data as executable, so that its symbols have the type of code. */
	if (!strcmp(symbol.name, "_sdata"))
		data->in_data = true;
	else if (!strcmp(symbol.name, "_edata") || !strcmp(symbol.name, "__init_begin"))
		data->in_data = false;
	is_data = data->in_data || strchr("AaBbDdRrVv", line[TYPE_COLUMN]);
	if (!is_data && !sym_starts_with(symbol.name, "__init_"))
		return;
	symbol.address = strtoull(line, NULL, 16);
	symbol.exported = isupper((unsigned char)line[TYPE_COLUMN]);
	tab = strchr(symbol.name, '\t');
	if (tab && tab[1] == '[') {
		*tab = '\0';
		end[-1] = '\0';
		symbol.module = tab + 2;
	}
	if (!strcmp(symbol.name, "__per_cpu_start"))
		data->per_cpu.low = symbol.address;
	else if (!strcmp(symbol.name, "__per_cpu_end"))
		data->per_cpu.high = symbol.address - 1;
	else if (!strcmp(symbol.name, "__init_begin"))
		data->init.low = symbol.address;
	else if (!strcmp(symbol.name, "__init_end"))
		data->init.high = symbol.address - 1;
	else if (is_data && sym_is_traceable_module(symbol.module))
		sym_append(ctx, &data->symbols, symbol);
}

static struct sym_kernel_data *load_kernel_data(struct sym_context *ctx)
{
	struct sym_kernel_data *data = ctx->kernel_data;
	struct data_symbol *symbol;
	struct sym_kernel_list *list;
	char *end;

	if (data || sym_all_kernel_functions(ctx, &list))
		return data;
	data = sym_alloc(ctx, sizeof(*data));
	if (!data || !sym_defer(ctx, release_kernel_data, data))
		return NULL;
	/* The line of a module's function has been cut in two, and its second part is no line. */
	for (char *line = list->text; line < list->end; line = end + 1) {
		end = line + strlen(line);
		if (end - line > NAME_COLUMN && line[TYPE_COLUMN - 1] == ' ')
			add_data_symbol(ctx, data, line, end);
	}
	sym_for_each(symbol, &data->symbols) {
		uint64_t key = table_string_key(symbol->name, strlen(symbol->name));

		symbol->next = table_find(&data->by_name, key);
		sym_table_put(ctx, &data->by_name, key, symbol);
	}
	ctx->kernel_data = data;
	return data;
}

/* The highest is the best. */
static int rank_of_symbol(const struct data_symbol *symbol, const char *module)
{
	if (module && symbol->module && !strcmp(module, symbol->module))
		return 4;
	return 2 * !symbol->module + symbol->exported;
}

static bool is_within(const struct sym_span *span, uint64_t address)
{
	return span->high && span->low <= address && address <= span->high;
}

static void describe_kernel_variable(struct sym_context *ctx, const struct sym_kernel_data *data,
				     const struct data_symbol *symbol, bool unique,
				     struct sym_variable *variable)
{
	bool per_cpu = (int64_t)symbol->address >= 0 || is_within(&data->per_cpu, symbol->address);
	const char *name = symbol->name;

	*variable = (struct sym_variable){
		.name = name, .scope = SYM_GLOBAL, .in_memory = true,
		.address = {
			.base = TRACECTL_REG_NONE, .index = TRACECTL_REG_NONE, .value = symbol->address,
		},
	};
	/* BTF does not say which of several variables of one name it describes. */
	if (unique || symbol->module)
		variable->type = sym_btf_variable_type(ctx, symbol->module, name, &per_cpu);
	if (!variable->type)
		variable->untyped = sym_format(ctx,
			"the kernel's BTF has no type for the variable %s, so give it one, as in %s:u64 or ((struct TYPE *)&%s)->MEMBER",
			name, name, name);
	if (per_cpu || is_within(&data->init, symbol->address)) {
		variable->obstacle = per_cpu ? PER_CPU : FREED;
		variable->address.base = TRACECTL_REG_UNKNOWN;
	}
}

int sym_find_kernel_variable(struct sym_context *ctx, const char *module, const char *name,
			     struct sym_variable *variable)
{
	struct sym_kernel_data *data = load_kernel_data(ctx);
	const struct data_symbol *symbol, *best = NULL;
	bool rivalled = false;
	size_t count = 0;

	if (!data)
		return -EIO;
	symbol = table_find(&data->by_name, table_string_key(name, strlen(name)));
	for (; symbol; symbol = symbol->next) {
		int lead = best ? rank_of_symbol(symbol, module) - rank_of_symbol(best, module) : 1;

		if (strcmp(symbol->name, name))
			continue;
		count++;
		if (lead >= 0) {
			rivalled = !lead;
			best = symbol;
		}
	}
	if (!best)
		return -ENOENT;
	if (rivalled)
		return sym_fail(ctx, ENOTUNIQ, "the kernel has %zu variables called '%s'", count, name);
	if (!data->symbols.v[data->symbols.n - 1].address)
		return sym_fail(ctx, EPERM,
				"the kernel hides the address of %s; run as root, with kernel.kptr_restrict at most 1",
				name);
	describe_kernel_variable(ctx, data, best, count == 1, variable);
	return 0;
}

bool sym_suggest_kernel_variables(struct sym_context *ctx, struct sym_suggestions *nearest)
{
	struct sym_kernel_data *data = load_kernel_data(ctx);
	const struct data_symbol *symbol;

	if (!data)
		return false;
	sym_for_each(symbol, &data->symbols)
		sym_suggest(nearest, symbol->name);
	return table_find(&data->by_name, table_string_key("jiffies", strlen("jiffies")));
}
