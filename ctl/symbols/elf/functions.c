// SPDX-License-Identifier: GPL-2.0-only
/*
 * The list of a file's functions, and finding the function around an address.
 *
 * The list joins .dynsym with the full symbol table, or with Go's table if the file
 * is stripped. It is sorted by address, so the aliases of a function are adjacent.
 *
 * To build that list for a large program would be most of the cost of a rule that
 * names one function. Such a rule loads only the span of addresses in which its
 * matches lie. A later question about an address outside the span loads the whole
 * list, as a new vector, so that pointers into the old one stay valid.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "symbols/base/names.h"
#include "symbols/elf/dynamic.h"
#include "symbols/elf/symtab.h"

#define VERSION_HIDDEN	0x8000
#define MAX_VERSIONS	1024

struct versions {
	const uint8_t *of_symbol;	/* a GElf_Versym for each */
	size_t count;
	const char *names[MAX_VERSIONS];
};

/* clang gives no type to the blocks that it puts in sections of their own. */
static bool is_function(const GElf_Sym *symbol, const char *name)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	if (type == STT_NOTYPE)
		return symbol->st_value && symbol->st_size && sym_role(name, NULL) == SYM_COLD;
	return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_value;
}

static bool in_span(struct sym_span span, uint64_t address)
{
	return address >= span.low && address <= span.high;
}

/* Copies @size bytes from @address, or returns false if the file does not have them. */
static bool read_at(const struct sym_file *file, uint64_t address, void *to, size_t size)
{
	size_t available = 0;
	const uint8_t *bytes = sym_bytes(file, address, 0, &available);

	return bytes && available >= size && memcpy(to, bytes, size);
}

static void read_versions(const struct sym_file *file, struct versions *versions)
{
	uint64_t symbols = sym_dynamic_value(file, DT_VERSYM), at = sym_dynamic_value(file, DT_VERDEF);
	GElf_Verdef definition;
	GElf_Verdaux aux;
	size_t size = 0;

	versions->of_symbol = symbols ? sym_bytes(file, symbols, 0, &size) : NULL;
	versions->count = size / sizeof(GElf_Versym);
	for (; at && read_at(file, at, &definition, sizeof(definition)); at += definition.vd_next) {
		if (!(definition.vd_flags & VER_FLG_BASE) && definition.vd_ndx < MAX_VERSIONS &&
		    read_at(file, at + definition.vd_aux, &aux, sizeof(aux)))
			versions->names[definition.vd_ndx] = sym_dynamic_string_at(file, aux.vda_name);
		if (!definition.vd_next)
			break;
	}
}

/* .dynsym keeps versions in a table of their own, and .symtab appends them to the name. */
static void set_version(struct sym_file *file, struct sym_function *function,
			const struct versions *versions, size_t i)
{
	GElf_Versym version;
	const char *at;

	if (versions) {
		if (i >= versions->count)
			return;
		memcpy(&version, versions->of_symbol + i * sizeof(version), sizeof(version));
		if ((version & ~VERSION_HIDDEN) < MAX_VERSIONS) {
			function->version = versions->names[version & ~VERSION_HIDDEN];
			function->old_version = function->version && version & VERSION_HIDDEN;
		}
		return;
	}
	at = strchr(function->name + 1, '@');
	if (at) {
		function->old_version = at[1] != '@';
		function->version = at + (function->old_version ? 1 : 2);
		function->name = sym_strndup(file->ctx, function->name, at - function->name);
	}
}

static void add_symtab_functions(struct sym_file *file, const struct sym_symtab *table,
				 const struct versions *versions)
{
	struct sym_span span = file->span;
	size_t i;

	if (!sym_reserve(file->ctx, &file->functions, table->count))
		return;
	for (i = 0; i < table->count; i++) {
		struct sym_function *function;
		GElf_Sym symbol;
		const char *name = sym_symtab_get(table, i, &symbol);

		if (!in_span(span, symbol.st_value) || !name || !is_function(&symbol, name))
			continue;
		function = &file->functions.v[file->functions.n++];
		*function = (struct sym_function){
			.address = symbol.st_value,
			.name = name,
			.size = symbol.st_size <= UINT32_MAX ? symbol.st_size : 0,
			.ifunc = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC,
			.local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
		};
		set_version(file, function, versions, i);
	}
}

static bool same_symbol(const struct sym_function *first, const struct sym_function *second)
{
	return !strcmp(first->name, second->name) &&
	       (!second->version || (first->version && !strcmp(first->version, second->version)));
}

/* Drops the symbols that two tables both have, and gives aliases one size. */
static void merge_aliases(struct sym_file *file)
{
	struct sym_function *all = file->functions.v;
	size_t i, j, first = 0, kept = 0;

	for (i = 0; i < file->functions.n; i++) {
		bool repeated = false;

		if (kept && all[first].address != all[i].address)
			first = kept;
		/* Folding of identical code can make thousands of aliases, hence the bound. */
		for (j = first; j < kept && j < first + 64; j++) {
			if (all[j].size < all[i].size)
				all[j].size = all[i].size;
			all[i].size = all[j].size;
			repeated |= same_symbol(&all[j], &all[i]);
		}
		if (!repeated)
			all[kept++] = all[i];
	}
	file->functions.n = kept;
}

static void add_dynsym_functions(struct sym_file *file, const struct sym_symtab *table)
{
	struct versions versions = { 0 };

	read_versions(file, &versions);
	add_symtab_functions(file, table, &versions);
}

static void load_span(struct sym_file *file, struct sym_span span)
{
	struct sym_symtab table;

	file->loaded.functions = true;
	file->span = span;
	file->index = NULL;
	memset(&file->functions, 0, sizeof(file->functions));

	if (sym_open_dynsym(file, &table))
		add_dynsym_functions(file, &table);
	file->stripped = !sym_open_full_symtab(file, &table);
	if (file->stripped)
		sym_add_go_functions(file);
	else
		add_symtab_functions(file, &table, NULL);
	sym_sort(file->ctx, &file->functions);
	merge_aliases(file);
}

static bool has_all_functions(const struct sym_file *file)
{
	return file->loaded.functions && file->span.high == UINT64_MAX;
}

void sym_load_functions(struct sym_file *file)
{
	if (!has_all_functions(file))
		load_span(file, (struct sym_span){ 0, UINT64_MAX });
}

static void widen_to_matches(struct sym_span *span, const struct sym_symtab *table,
			     const struct sym_pattern *pattern)
{
	size_t i;

	for (i = 0; i < table->count; i++) {
		GElf_Sym symbol;
		const char *name = sym_symtab_get(table, i, &symbol);

		if (!name || !sym_may_match(pattern, name) || !is_function(&symbol, name))
			continue;
		span->low = MIN(span->low, symbol.st_value);
		/* A window may reach into the padding, where no other function must start. */
		span->high = MAX(span->high, symbol.st_value + (uint32_t)symbol.st_size +
					     TRACECTL_JUMP_SIZE + SYM_MAX_INSN_LENGTH);
	}
}

void sym_load_matching(struct sym_file *file, const struct sym_pattern *pattern)
{
	struct sym_span span = { UINT64_MAX, 0 };
	struct sym_symtab table;

	if (!file->loaded.functions && !pattern->glob && !pattern->versioned && !sym_is_go(file)) {
		if (sym_open_dynsym(file, &table))
			widen_to_matches(&span, &table, pattern);
		if (sym_open_full_symtab(file, &table))
			widen_to_matches(&span, &table, pattern);
	}
	if (span.low <= span.high && span.high != UINT64_MAX)
		load_span(file, span);
	else
		sym_load_functions(file);
}

const struct sym_function *sym_function_up_to(struct sym_file *file, uint64_t address)
{
	const struct sym_function *all, *found;
	size_t near = file->last_found;

	if (!file->loaded.functions || !in_span(file->span, address))
		sym_load_functions(file);
	all = file->functions.v;

	/* A glob or a listing asks in order of address, so try this one and the next first. */
	if (near + 1 < file->functions.n && all[near + 1].address <= address)
		near++;
	if (near + 1 < file->functions.n && all[near].address <= address &&
	    address < all[near + 1].address)
		found = &all[near];
	else
		found = sym_last_up_to(&file->functions, address);
	file->last_found = found ? found - all : 0;
	return found;
}

bool sym_is_split_off(struct sym_file *file, const struct sym_function *function)
{
	struct sym_go_function go;

	/* In Go, main.cold is a function like any other. */
	return sym_is_piece(function->name) && !sym_go_function_at(file, function->address, &go);
}

bool sym_better_name(const struct sym_function *a, const struct sym_function *b)
{
	if (a->local != b->local)
		return b->local;
	if (a->old_version != b->old_version)
		return b->old_version;
	return sym_plainer(a->name, b->name);
}

bool sym_range_at(struct sym_file *file, uint64_t address, struct sym_range *range)
{
	const struct sym_function *function, *next;
	const struct sym_frame *frame;
	size_t available;

	function = file->adopted.n ? sym_adopted_at(file, address) : NULL;
	function = function ?: sym_function_up_to(file, address);
	if (function && address - function->address < function->size) {
		*range = (struct sym_range){ function->address, function->address + function->size,
					     function };
		goto clip;
	}

	/* A symbol with no size ends at the next one, which may be outside the span. */
	if (!has_all_functions(file)) {
		sym_load_functions(file);
		function = sym_function_up_to(file, address);
	}
	frame = sym_frame_at(file, address);
	if (function && !function->size && (!frame || frame->start <= function->address)) {
		/*
		 * Assembly often gives no size. A guess that is too large does no
		 * harm, because only code that control reaches is probed.
		 */
		next = function + 1;
		*range = (struct sym_range){ function->address, function->address + 4096, function };
		if (frame)
			range->end = frame->end;
		if (next < file->functions.v + file->functions.n && next->address < range->end)
			range->end = next->address;
	} else if (frame) {
		*range = (struct sym_range){ frame->start, frame->end, NULL };
	} else {
		return false;
	}
clip:
	if (!sym_bytes(file, range->start, PF_X, &available))
		return false;
	if (range->end - range->start > available)
		range->end = range->start + available;
	return address < range->end;
}

bool sym_file_name(struct sym_file *file, uint64_t offset, struct sym_name *name)
{
	uint64_t address = sym_address_of(file, offset);
	const struct sym_function *best, *alias;
	struct sym_range range;
	const char *shown;

	if (!address)
		return false;
	sym_load_functions(file);
	if (!sym_range_at(file, address, &range) || !range.function)
		return false;

	shown = table_find(&file->names, range.start);
	if (!shown) {
		best = range.function;
		for (alias = best; alias > file->functions.v && alias[-1].address == range.start;)
			if (sym_better_name(--alias, best))
				best = alias;
		shown = sym_display_name(file->ctx, best->name);
		sym_table_put(file->ctx, &file->names, range.start, (void *)shown);
	}
	*name = (struct sym_name){ .name = shown, .offset = address - range.start };
	return true;
}
