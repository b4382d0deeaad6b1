// SPDX-License-Identifier: GPL-2.0-only
/*
 * Go's function table. The input is the end of a sound ELF file. Its first byte chooses the
 * section that has the table, and that in which the module data is looked for.
 */
#include "files.h"

#define BASE	0x400000

static const char names[] = "\0.go.buildinfo\0.gopclntab\0.data.rel.ro\0.go.module\0.noptrdata";

struct program {
	GElf_Ehdr header;
	GElf_Phdr segment;
	GElf_Shdr sections[5];
	char names[64];
	uint8_t data[];		/* at 0x4001f8, where the seeds point */
};

static_assert(sizeof(struct program) == 0x1f8, "the seeds hold this address");

static GElf_Shdr section(const char *name, size_t size)
{
	return (GElf_Shdr){
		.sh_name = (char *)memmem(names, sizeof(names), name, strlen(name)) - names,
		.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC, .sh_size = size,
		.sh_offset = sizeof(struct program), .sh_addr = BASE + sizeof(struct program),
	};
}

static struct program *make_program(uint8_t choice, const uint8_t *data, size_t size)
{
	struct program *program = malloc(sizeof(*program) + size);

	*program = (struct program){
		.header = {
			.e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			.e_type = ET_EXEC, .e_machine = SYM_ELF_MACHINE, .e_version = EV_CURRENT,
			.e_phoff = offsetof(struct program, segment),
			.e_shoff = offsetof(struct program, sections),
			.e_phentsize = sizeof(GElf_Phdr), .e_phnum = 1,
			.e_shentsize = sizeof(GElf_Shdr), .e_shnum = 5, .e_shstrndx = 1,
		},
		.segment = {
			.p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_vaddr = BASE,
			.p_filesz = sizeof(*program) + size,
		},
		.sections = {
			[1] = { .sh_type = SHT_STRTAB, .sh_offset = offsetof(struct program, names),
				.sh_size = sizeof(names) },
			section(".go.buildinfo", 0),
			section(choice & 1 ? ".data.rel.ro" : ".gopclntab", size),
			section(choice & 2 ? ".noptrdata" : ".go.module", size),
		},
	};
	memcpy(program->names, names, sizeof(names));
	memcpy(program->data, data, size);
	return program;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct sym_function *function;
	struct sym_go_function found;
	struct sym_context *ctx;
	struct program *program;
	struct sym_file *file;

	if (!size--)
		return -1;
	ctx = sym_context_new();
	program = make_program(*data, data + 1, size);
	file = open_elf(ctx, program, sizeof(*program) + size);
	assert(file && sym_is_go(file));

	sym_add_go_functions(file);
	assert(file->functions.n <= size / 8 && !(sym_is_unknown_go(file) && file->functions.n));
	sym_for_each(function, &file->functions) {
		const uint8_t *name = (const uint8_t *)function->name;

		assert(*name && name >= program->data &&
		       name + strlen(function->name) < program->data + size);
		for (int i = -1; i <= 1; i++)
			sym_go_function_at(file, function->address + i * (uint64_t)function->size, &found);
	}
	sym_context_free(ctx);
	free(program);
	return 0;
}
