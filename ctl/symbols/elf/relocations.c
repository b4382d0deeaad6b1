// SPDX-License-Identifier: GPL-2.0-only
/* The relocations that the loader applies to a file, and the pointers that result. */
#include <sys/param.h>

#include "symbols/elf/dynamic.h"
#include "symbols/elf/symtab.h"

static void add_relocations(struct sym_file *file, uint64_t address, uint64_t size,
			    const struct sym_symtab *symbols)
{
	size_t available = 0;
	const uint8_t *table = address ? sym_bytes(file, address, 0, &available) : NULL;
	size_t count = MIN(size, available) / sizeof(GElf_Rela);
	GElf_Sym symbol;
	GElf_Rela rela;

	if (!table || !sym_reserve(file->ctx, &file->relocations, count))
		return;
	for (size_t i = 0; i < count; i++) {
		struct sym_relocation *new = &file->relocations.v[file->relocations.n++];

		memcpy(&rela, table + i * sizeof(rela), sizeof(rela));
		*new = (struct sym_relocation){
			rela.r_offset, 0, GELF_R_TYPE(rela.r_info), GELF_R_SYM(rela.r_info),
		};
		if (new->type == SYM_R_RELATIVE || new->type == SYM_R_IRELATIVE)
			new->value = rela.r_addend;
		else if (GELF_R_SYM(rela.r_info) < symbols->count &&
			 sym_symtab_get(symbols, GELF_R_SYM(rela.r_info), &symbol))
			new->value = symbol.st_value + rela.r_addend;
	}
}

/* Sections come first, because a static program has relocations and no dynamic segment. */
void sym_load_relocations(struct sym_file *file)
{
	struct sym_symtab symbols;
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	if (file->loaded.relocations)
		return;
	file->loaded.relocations = true;

	if (!sym_open_dynsym(file, &symbols))
		symbols.count = 0;
	while ((section = sym_next_section(file->elf, section, SHT_RELA, &header)))
		if (header.sh_flags & SHF_ALLOC)
			add_relocations(file, header.sh_addr, header.sh_size, &symbols);
	if (!file->relocations.n) {
		add_relocations(file, sym_dynamic_value(file, DT_RELA),
				sym_dynamic_value(file, DT_RELASZ), &symbols);
		add_relocations(file, sym_dynamic_value(file, DT_JMPREL),
				sym_dynamic_value(file, DT_PLTRELSZ), &symbols);
	}
	sym_sort(file->ctx, &file->relocations);
}

uint64_t sym_pointer_at(struct sym_file *file, uint64_t address)
{
	const struct sym_relocation *relocation;
	const uint8_t *bytes;
	size_t available;

	bytes = sym_bytes(file, address, 0, &available);
	if (!bytes || available < 8)
		return 0;
	if (sym_load64(bytes))
		return sym_load64(bytes);

	sym_load_relocations(file);
	relocation = sym_last_up_to(&file->relocations, address);
	return relocation && relocation->address == address ? relocation->value : 0;
}

uint64_t sym_got_entry(struct sym_file *file, const char *name, uint64_t address)
{
	const struct sym_relocation *relocation;
	struct sym_symtab symbols;
	GElf_Sym symbol;

	if (!sym_open_dynsym(file, &symbols))
		return 0;
	sym_load_relocations(file);
	sym_for_each(relocation, &file->relocations) {
		if (relocation->type != SYM_R_GLOB_DAT || relocation->symbol >= symbols.count)
			continue;
		sym_symtab_get(&symbols, relocation->symbol, &symbol);
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC || symbol.st_name >= symbols.strings_size)
			continue;
		if (address ? relocation->value == address :
			      name && !strcmp(symbols.strings + symbol.st_name, name))
			return relocation->address;
	}
	return 0;
}
