// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding the restartable sequences of a file (see rseq(2)). By convention the descriptor
 * of each is in the section __rseq_cs, for debuggers, which must not step through one. A
 * window must keep clear of them too, because the kernel would not restart a copy.
 */
#include <linux/rseq.h>

#include "symbols/elf/file.h"

void sym_load_sequences(struct sym_file *file)
{
	GElf_Shdr section;

	file->loaded.sequences = true;
	if (!sym_section(file->elf, "__rseq_cs", &section))
		return;
	for (uint64_t at = 0; at + sizeof(struct rseq_cs) <= section.sh_size;
	     at += sizeof(struct rseq_cs)) {
		uint64_t start = sym_pointer_at(file, section.sh_addr + at +
						      offsetof(struct rseq_cs, start_ip));
		uint64_t length = sym_load64(file->image + section.sh_offset + at +
					     offsetof(struct rseq_cs, post_commit_offset));

		if (start && length)
			sym_append(file->ctx, &file->sequences,
				   (struct sym_span){ start, start + length - 1 });
	}
	sym_sort(file->ctx, &file->sequences);
}
