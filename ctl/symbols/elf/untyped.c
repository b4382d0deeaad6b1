// SPDX-License-Identifier: GPL-2.0-only
/*
 * Symbols that have no type, as assembly without a .type directive leaves them.
 *
 * Such a symbol may as well be a label within a function, or data among the code, which a
 * breakpoint would corrupt. So it is not in the list of functions, and no glob matches it. It
 * counts as a function only once a rule has named it and there is evidence that it is one.
 */
#include <sys/param.h>

#include "symbols/elf/symtab.h"

#define MAX_GUESSED_SIZE 4096

static bool find_in_symtab(struct sym_file *file, const struct sym_symtab *table, const char *name,
			   struct sym_function *found)
{
	uint64_t end;
	GElf_Sym symbol;
	size_t i;

	for (i = 0; i < table->count; i++) {
		found->name = sym_symtab_get(table, i, &symbol);
		if (found->name && GELF_ST_TYPE(symbol.st_info) == STT_NOTYPE &&
		    !strcmp(found->name, name) && sym_bytes(file, symbol.st_value, PF_X, NULL))
			break;
	}
	if (i == table->count)
		return false;
	found->address = symbol.st_value;
	found->local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
	found->size = symbol.st_size <= UINT32_MAX ? symbol.st_size : 0;
	if (found->size)
		return true;

	/* It ends at the next symbol, unless that is a local label. */
	end = found->address + MAX_GUESSED_SIZE;
	for (i = 0; i < table->count; i++)
		if (sym_symtab_get(table, i, &symbol) && symbol.st_value > found->address &&
		    symbol.st_info != GELF_ST_INFO(STB_LOCAL, STT_NOTYPE) &&
		    GELF_ST_TYPE(symbol.st_info) != STT_TLS)
			end = MIN(end, symbol.st_value);
	found->size = end - found->address;
	return true;
}

bool sym_find_untyped(struct sym_file *file, const char *name, struct sym_function *found)
{
	struct sym_symtab table;

	*found = (struct sym_function){ 0 };
	return (sym_open_full_symtab(file, &table) || sym_open_dynsym(file, &table)) &&
	       find_in_symtab(file, &table, name, found);
}

const struct sym_function *sym_adopt_untyped(struct sym_file *file,
					     const struct sym_function *function)
{
	sym_append(file->ctx, &file->adopted, *function);
	return sym_adopted_at(file, function->address);
}

const struct sym_function *sym_adopted_at(const struct sym_file *file, uint64_t address)
{
	const struct sym_function *function, *nearest = NULL;

	sym_for_each(function, &file->adopted)
		if (address - function->address < function->size &&
		    (!nearest || function->address > nearest->address))
			nearest = function;
	return nearest;
}
