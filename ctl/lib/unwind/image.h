/* SPDX-License-Identifier: GPL-2.0-only */
/* The files that stacks run through, each opened when a stack first does. */
#ifndef LIB_UNWIND_IMAGE_H
#define LIB_UNWIND_IMAGE_H

#include <elfutils/libdw.h>

#include "symbols/symbols.h"
#include "util/table.h"

struct image {
	uint32_t id;
	ino_t inode;
	int fd;			/* held until it is loaded, or -1 */
	bool loaded;
	struct sym_file *symbols;
	Elf *elf;
	Dwarf_CFI *eh_frame;
	Dwarf *dwarf;		/* for .debug_frame, if there is no .eh_frame */
	char path[];
};

struct mapping {
	uint64_t start, end;
	uint64_t offset;
	struct image *image;
};

/* All zeroes is an empty set. */
struct images {
	struct table by_key;
	uint32_t count;
	unsigned int held;	/* descriptors */
};

/* The file that process @pid maps as @mapping; NULL if memory is short. */
struct image *images_get(struct images *images, pid_t pid, const struct sym_mapping *mapping);
void images_free(struct images *images);

/* What cannot be read of the file stays NULL. @symbols must outlive the image's use. */
void image_load(struct sym_context *symbols, pid_t pid, const struct mapping *mapping);
/* The address that nm would print for an offset in the file. */
uint64_t image_address(const struct image *image, uint64_t offset);
/* How to unwind from @address, for free(); NULL if the file does not say. */
Dwarf_Frame *image_rules(const struct image *image, uint64_t address);

#endif /* LIB_UNWIND_IMAGE_H */
