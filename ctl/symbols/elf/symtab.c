// SPDX-License-Identifier: GPL-2.0-only
/* Opening one ELF symbol table, and looking a symbol of any type up by its name. */
#include "symbols/elf/dynamic.h"
#include "symbols/elf/symtab.h"

static bool open_section(Elf *elf, GElf_Word type, struct sym_symtab *table)
{
	GElf_Shdr header;
	Elf_Data *symbols = elf_getdata(sym_next_section(elf, NULL, type, &header), NULL), *strings;

	if (!symbols || symbols->d_type != ELF_T_SYM)
		return false;
	strings = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
	if (!strings || !strings->d_buf || !strings->d_size)
		return false;
	table->symbols = symbols->d_buf;
	table->count = symbols->d_size / sizeof(GElf_Sym);
	table->strings = strings->d_buf;
	table->strings_size = strings->d_size;
	return !table->strings[table->strings_size - 1];
}

/* Without section headers, the table is found as the loader finds it. */
bool sym_open_dynsym(struct sym_file *file, struct sym_symtab *table)
{
	size_t symbols_room = 0, strings_room = 0;

	if (open_section(file->elf, SHT_DYNSYM, table))
		return true;
	table->count = sym_count_dynamic_symbols(file);
	table->symbols = sym_bytes(file, sym_dynamic_value(file, DT_SYMTAB), 0, &symbols_room);
	table->strings = (const char *)sym_bytes(file, sym_dynamic_value(file, DT_STRTAB), 0,
						 &strings_room);
	table->strings_size = sym_dynamic_value(file, DT_STRSZ);
	return table->count && table->count <= symbols_room / sizeof(GElf_Sym) &&
	       table->strings_size && table->strings_size <= strings_room &&
	       !table->strings[table->strings_size - 1];
}

bool sym_open_full_symtab(struct sym_file *file, struct sym_symtab *table)
{
	if (open_section(file->elf, SHT_SYMTAB, table))
		return true;
	sym_load_debug(file);
	return open_section(file->debug ?: file->minidebug, SHT_SYMTAB, table);
}

#define ANY_PLACE	(~(1U << STT_TLS | 1U << STT_FILE))

/* Returns 0 if no symbol has the name, 1 if all that do have one address, and else more. */
static int lookup_in_symtab(const struct sym_symtab *table, const char *name, size_t length,
			    unsigned int types, uint64_t *address)
{
	int found = 0;
	size_t i;

	for (i = 0; i < table->count; i++) {
		GElf_Sym symbol;
		const char *other = sym_symtab_get(table, i, &symbol);

		if (!other || *other != *name || strncmp(other, name, length) ||
		    (other[length] && other[length] != '@') ||
		    !(types & 1U << GELF_ST_TYPE(symbol.st_info)))
			continue;
		if (!found || *address != symbol.st_value)
			found++;
		*address = symbol.st_value;
	}
	return found;
}

/* @types has a bit for each STT_* that counts. */
static int lookup(struct sym_file *file, const char *name, size_t length, unsigned int types,
		  uint64_t *value)
{
	struct sym_symtab table;
	int found = 0;

	if (sym_open_full_symtab(file, &table))
		found = lookup_in_symtab(&table, name, length, types, value);
	if (!found && sym_open_dynsym(file, &table))
		found = lookup_in_symtab(&table, name, length, types, value);
	return found;
}

bool sym_lookup(struct sym_file *file, const char *name, size_t length, uint64_t *address)
{
	return lookup(file, name, length, ANY_PLACE, address) == 1;
}

int sym_lookup_variable(struct sym_file *file, const char *name, uint64_t *address)
{
	return lookup(file, name, strlen(name), 1U << STT_OBJECT, address);
}

bool sym_lookup_tls(struct sym_file *file, const char *name, size_t length, uint64_t *offset)
{
	return lookup(file, name, length, 1U << STT_TLS, offset) == 1;
}
