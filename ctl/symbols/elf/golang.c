// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading Go's function table, which its runtime needs and so no stripping removes.
 *
 * It names the functions of a stripped program, and tells which ones are assembly or
 * switch stacks. The layout is that of runtime.pcHeader and runtime._func since Go
 * 1.18. The table has a section of its own in most programs. Where the linker has
 * merged it into .data.rel.ro, it is searched for by its header.
 */
#include "symbols/elf/file.h"

#define MAGIC_1_18	0xfffffff0
#define MAGIC_1_20	0xfffffff1

#define FLAG_TOP_FRAME	(1 << 0)
#define FLAG_WRITES_SP	(1 << 1)
#define FLAG_ASSEMBLY	(1 << 2)

struct table_header {
	uint32_t magic;
	uint8_t zero[2], quantum, pointer_size;
	uint64_t nr_functions, nr_files, text;
	uint64_t names, units, files, values, functions;
};

struct sym_go {
	uint64_t text;
	size_t count;			/* 0 if the table was not understood */
	const uint8_t *functions;	/* count + 1 pairs: entry, offset of its _func */
	size_t functions_size;
	const char *names;
	size_t names_size;
	size_t flag_offset;		/* in a _func */
};

/* This is the beginning of runtime.moduledata, in which a slice takes three words. */
struct module_data {
	uint64_t table_header;
	uint64_t names[3], units[3], files[3], values[3], table[3], functions[3];
	uint64_t buckets, min_pc, max_pc, text;
};

/* Returns the start of the text as the module data in @name has it, or 0. */
static uint64_t text_by_module_data(struct sym_file *file, const char *name, uint64_t table,
				    const struct table_header *header)
{
	GElf_Shdr section;

	if (!sym_section(file->elf, name, &section))
		return 0;
	for (uint64_t at = section.sh_addr; at - section.sh_addr < section.sh_size; at += 8)
		if (sym_pointer_at(file, at) == table &&
		    sym_pointer_at(file, at + offsetof(struct module_data, names)) ==
		    table + header->names)
			return sym_pointer_at(file, at + offsetof(struct module_data, text));
	return 0;
}

/*
 * From Go 1.26 the header leaves the start of the text out. It need not be the start of .text,
 * because an external linker, as cgo needs, puts other code first.
 */
static uint64_t find_text(struct sym_file *file, uint64_t table, const struct table_header *header)
{
	uint64_t text = sym_pointer_at(file, table + offsetof(struct table_header, text));

	if (text || sym_lookup(file, "runtime.text", strlen("runtime.text"), &text))
		return text;
	return text_by_module_data(file, ".go.module", table, header) ?:
	       text_by_module_data(file, ".noptrdata", table, header);
}

static bool parse_go_table(struct sym_file *file, uint64_t address, struct sym_go *go)
{
	struct table_header header;
	const uint8_t *bytes;
	size_t size;

	bytes = sym_bytes(file, address, 0, &size);
	if (!bytes || size < sizeof(header))
		return false;
	memcpy(&header, bytes, sizeof(header));
	if ((header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20) ||
	    header.zero[0] || header.zero[1] || header.quantum != SYM_MIN_INSN_LENGTH ||
	    header.pointer_size != 8 || header.names >= size || header.functions >= size ||
	    header.nr_functions >= (size - header.functions) / 8)
		return false;

	go->text = find_text(file, address, &header);
	if (!go->text)
		return false;
	go->count = header.nr_functions;
	go->functions = bytes + header.functions;
	go->functions_size = size - header.functions;
	go->names = (const char *)bytes + header.names;
	go->names_size = size - header.names;
	go->flag_offset = header.magic == MAGIC_1_18 ? 37 : 41;
	return true;
}

void sym_load_go(struct sym_file *file)
{
	GElf_Shdr header;
	uint64_t at;

	file->loaded.go = true;
	if (!sym_section(file->elf, ".go.buildinfo", &header) &&
	    !sym_section(file->elf, ".gopclntab", &header))
		return;
	file->go = sym_alloc(file->ctx, sizeof(*file->go));
	if (!file->go)
		return;

	if (sym_section(file->elf, ".gopclntab", &header) ||
	    sym_section(file->elf, ".data.rel.ro.gopclntab", &header))
		parse_go_table(file, header.sh_addr, file->go);
	else if (sym_section(file->elf, ".data.rel.ro", &header))
		for (at = 0; at < header.sh_size; at += 8)
			if (parse_go_table(file, header.sh_addr + at, file->go))
				break;
}

bool sym_is_unknown_go(struct sym_file *file)
{
	return sym_is_go(file) && !file->go->count;
}

static uint64_t entry_of(const struct sym_go *go, size_t i)
{
	return go->text + sym_load32(go->functions + 8 * i);
}

static const uint8_t *func_of(const struct sym_go *go, size_t i)
{
	size_t offset = sym_load32(go->functions + 8 * i + 4);

	return offset + go->flag_offset < go->functions_size ? go->functions + offset : NULL;
}

bool sym_go_function_at(struct sym_file *file, uint64_t address, struct sym_go_function *result)
{
	const struct sym_go *go;
	const uint8_t *func;
	size_t low = 0, high;

	if (!sym_is_go(file))
		return false;
	go = file->go;
	high = go->count;
	if (!high || address < entry_of(go, 0) || address >= entry_of(go, high))
		return false;
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (entry_of(go, middle) <= address)
			low = middle;
		else
			high = middle;
	}
	func = func_of(go, low);
	if (!func)
		return false;
	result->assembly = func[go->flag_offset] & FLAG_ASSEMBLY;
	result->switches_stacks = func[go->flag_offset] & (FLAG_TOP_FRAME | FLAG_WRITES_SP);
	return true;
}

void sym_add_go_functions(struct sym_file *file)
{
	const struct sym_go *go;
	size_t i;

	if (!sym_is_go(file))
		return;
	go = file->go;
	for (i = 0; i < go->count; i++) {
		const uint8_t *func = func_of(go, i);
		size_t name = func ? sym_load32(func + 4) : go->names_size;

		if (name >= go->names_size || !go->names[name] ||
		    !memchr(go->names + name, 0, go->names_size - name))
			continue;
		sym_append(file->ctx, &file->functions, (struct sym_function){
			.address = entry_of(go, i),
			.size = entry_of(go, i + 1) - entry_of(go, i),
			.name = go->names + name,
		});
	}
}
