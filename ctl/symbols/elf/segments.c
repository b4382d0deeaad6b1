// SPDX-License-Identifier: GPL-2.0-only
/* The loaded segments of a file, which turn its addresses into its bytes. */
#include <sys/mman.h>

#include "symbols/elf/file.h"

bool sym_program_header(const struct sym_file *file, GElf_Word type, GElf_Phdr *header)
{
	for (int i = 0; i < file->header.e_phnum; i++)
		if (gelf_getphdr(file->elf, i, header) && header->p_type == type)
			return true;
	return false;
}

const uint8_t *sym_search_segments(const struct sym_file *file, uint64_t address,
				   unsigned int flags, size_t *available)
{
	const GElf_Phdr *segment;

	sym_for_each(segment, &file->segments) {
		uint64_t into = address - segment->p_vaddr;

		if (into < segment->p_filesz && (segment->p_flags & flags) == flags) {
			if (available)
				*available = segment->p_filesz - into;
			return file->image + segment->p_offset + into;
		}
	}
	return NULL;
}

void sym_release_pages(const struct sym_file *file, uint64_t from, uint64_t to)
{
	from -= from % SYM_PAGE_SIZE;
	/* libelf may have written to the section headers, and that must not be discarded. */
	if (from < to && to <= file->size &&
	    (to + SYM_PAGE_SIZE <= file->header.e_shoff ||
	     from >= file->header.e_shoff + file->header.e_shnum * sizeof(GElf_Shdr)))
		madvise((void *)file->image + from, to - from, MADV_DONTNEED);
}

uint64_t sym_offset_of(const struct sym_file *file, uint64_t address)
{
	const uint8_t *bytes = sym_bytes(file, address, 0, NULL);

	return bytes ? bytes - file->image : 0;
}

uint64_t sym_address_of(const struct sym_file *file, uint64_t offset)
{
	const GElf_Phdr *segment;

	if (offset - file->code.p_offset < file->code.p_filesz)
		return offset - file->code.p_offset + file->code.p_vaddr;
	sym_for_each(segment, &file->segments)
		if (offset - segment->p_offset < segment->p_filesz)
			return offset - segment->p_offset + segment->p_vaddr;
	return 0;
}
