// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding the functions that an IFUNC stands for.
 *
 * The symbol of an IFUNC, such as memcpy, is a resolver. The loader calls that once,
 * and it returns the implementation that suits the processor. A probe on the symbol
 * would therefore see no calls. To run the resolver here would tell the answer, but
 * tracectl runs as root and the file may be anybody's, so it never does.
 *
 * If the file itself calls the IFUNC, it has a GOT slot in which the loader stores
 * the answer, and that is read from the memory of each process in the scope. Where
 * there is no slot, or no process yet, every function whose address the resolver's
 * code mentions is taken for an implementation. That may be too many, which is
 * harmless: those that the processor does not use are never hit.
 */
#include <unistd.h>

#include "symbols/arch/arch.h"
#include "symbols/process/process.h"

static const char elsewhere[] = "it is an IFUNC whose implementation is in the vDSO or another file";

struct search {
	struct sym_file *file;
	uint64_t resolver;
	struct sym_implementations *found;
	bool vdso;
};

/* Returns whether @address is the start of a function, which is then among those found. */
static bool add_implementation(struct search *search, uint64_t address)
{
	struct sym_implementations *found = search->found;
	struct sym_range range;
	size_t i;

	if (address == search->resolver || !sym_bytes(search->file, address, PF_X, NULL) ||
	    !sym_range_at(search->file, address, &range) || range.start != address)
		return false;
	for (i = 0; i < found->n && found->v[i] != address; i++)
		;
	if (i == found->n && i < SYM_MAX_IMPLEMENTATIONS)
		found->v[found->n++] = address;
	return true;
}

/* @address may be a function, a table of functions, or the name of one in the vDSO. */
static void add_referent(struct search *search, uint64_t address)
{
	size_t available, i;
	const uint8_t *bytes = sym_bytes(search->file, address, 0, &available);

	if (!bytes || add_implementation(search, address))
		return;
	if (available > 7 && !memcmp(bytes, "__vdso_", 7))
		search->vdso = true;
	for (i = 0; i < SYM_MAX_IMPLEMENTATIONS; i++)
		if (!add_implementation(search, sym_pointer_at(search->file, address + 8 * i)))
			break;
}

static void add_reference(uint64_t address, bool loaded, void *data)
{
	struct search *search = data;

	if (loaded)
		add_implementation(search, sym_pointer_at(search->file, address));
	else
		add_referent(search, address);
}

/* Returns the GOT slot in which the file keeps the resolver's answer, or 0. */
static uint64_t find_got_slot(struct sym_file *file, uint64_t resolver)
{
	const struct sym_relocation *relocation;

	sym_load_relocations(file);
	sym_for_each(relocation, &file->relocations)
		if (relocation->type == SYM_R_IRELATIVE && relocation->value == resolver)
			return relocation->address;
	return 0;
}

/*
 * Returns what a process has in @slot, or 0 if that is not known. The result is
 * converted to an address of the file, but it may lie outside the file.
 */
static uint64_t read_got_slot(struct sym_file *file, const struct sym_process *process,
			      uint64_t slot)
{
	const struct sym_mapping *mapping = sym_find_mapping(process, file);
	const GElf_Phdr *segment;
	uint64_t bias, value;
	int memory;
	bool read;

	if (!mapping)
		return 0;
	sym_for_each(segment, &file->segments)
		if (segment->p_flags & PF_X && mapping->offset < segment->p_offset + segment->p_filesz)
			break;
	if (segment == file->segments.v + file->segments.n)
		return 0;
	bias = mapping->start - mapping->offset + segment->p_offset - segment->p_vaddr;

	memory = sym_process_open(process, "mem");
	if (memory < 0)
		return 0;
	read = pread(memory, &value, sizeof(value), bias + slot) == sizeof(value);
	close(memory);
	/* A slot that is still as in the file has not been resolved yet. */
	return read && value && value != sym_pointer_at(file, slot) ? value - bias : 0;
}

const char *sym_find_implementations(struct sym_file *file, uint64_t resolver,
				     const struct sym_scope *scope, bool every,
				     struct sym_implementations *found)
{
	struct search search = { file, resolver, found, false };
	uint64_t slot = scope->nr_pids ? find_got_slot(file, resolver) : 0;
	const struct sym_process *process;
	size_t index = 0;

	found->n = 0;
	every |= scope->command || scope->all;
	while (slot && (process = sym_next_process(file->ctx, scope, &index))) {
		uint64_t chosen = read_got_slot(file, process, slot);

		if (chosen && !sym_bytes(file, chosen, PF_X, NULL))
			return elsewhere;
		every |= !chosen || !add_implementation(&search, chosen);
	}
	if (every || !found->n)
		sym_find_references(file, resolver, add_reference, &search);
	if (search.vdso)
		return elsewhere;
	return found->n ? NULL : "it is an IFUNC whose implementation cannot be found";
}
