/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An image is a program or a library that stacks run through. It is noted when a
 * process is seen to map it, and read only when a stack first needs it.
 */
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

/* A zeroed structure is an empty set. */
struct images {
	struct table by_key;
	uint32_t count;
	unsigned int held;	/* descriptors */
};

/* Returns the file that process @pid maps as @mapping, or NULL if memory is short. */
struct image *images_get(struct images *images, pid_t pid, const struct sym_mapping *mapping);
void images_free(struct images *images);

/* Reads the file once. What cannot be read stays NULL. @symbols must outlive the image's use. */
void image_load(struct sym_context *symbols, pid_t pid, const struct mapping *mapping);
/* Returns the address that nm would print for an offset in the file. */
uint64_t image_address(const struct image *image, uint64_t offset);
/* Returns the rules to unwind from @address, for free(), or NULL if the file has none. */
Dwarf_Frame *image_rules(const struct image *image, uint64_t address);

#endif /* LIB_UNWIND_IMAGE_H */
