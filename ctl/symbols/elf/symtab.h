/* SPDX-License-Identifier: GPL-2.0-only */
/* One ELF symbol table, as it lies in the file. This header is private to elf/. */
#ifndef TRACECTL_SYMBOLS_SYMTAB_H
#define TRACECTL_SYMBOLS_SYMTAB_H

#include "symbols/elf/file.h"

struct sym_symtab {
	const uint8_t *symbols;
	size_t count;
	const char *strings;	/* known to end in a NUL */
	size_t strings_size;
};

/* These return false if the table is missing or broken. */
bool sym_open_dynsym(struct sym_file *file, struct sym_symtab *table);

/* Opens the table that has the local symbols too, which may be in a debug file. */
bool sym_open_full_symtab(struct sym_file *file, struct sym_symtab *table);

/* Copies symbol @i and returns its name, or NULL if it is nameless or undefined. */
static inline const char *sym_symtab_get(const struct sym_symtab *table, size_t i, GElf_Sym *symbol)
{
	memcpy(symbol, table->symbols + i * sizeof(*symbol), sizeof(*symbol));
	if (symbol->st_shndx == SHN_UNDEF || symbol->st_name >= table->strings_size ||
	    !table->strings[symbol->st_name])
		return NULL;
	return table->strings + symbol->st_name;
}

#endif /* TRACECTL_SYMBOLS_SYMTAB_H */
