// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opens the files that processes map, and reads their call frame information with
 * libdw. Finding the very file that is mapped, and naming its functions, is left to
 * symbols/.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/unwind/image.h"

#define MAX_HELD 128

/* The answer is only a hint, because the file can be replaced at any time. */
static bool is_at_its_path(const struct image *image)
{
	int fd = open(image->path, O_PATH | O_CLOEXEC);
	bool same = fd >= 0 && sym_has_inode(fd, image->inode);

	if (fd >= 0)
		close(fd);
	return same;
}

/* By now the process may map something else at that address, so the file is checked. */
static int open_image(pid_t pid, const struct mapping *mapping)
{
	const struct image *image = mapping->image;
	struct sym_mapping where = {
		.start = mapping->start, .end = mapping->end, .inode = image->inode,
		.path = image->path,
	};
	int fd = sym_mapping_open(pid, &where);

	if (fd >= 0 && sym_has_inode(fd, image->inode))
		return fd;
	if (fd >= 0)
		close(fd);
	return sym_mapping_open(0, &where);
}

struct image *images_get(struct images *images, pid_t pid, const struct sym_mapping *mapping)
{
	size_t size = strlen(mapping->path) + 1;
	uint64_t key = (table_string_key(mapping->path, size) + mapping->device) << 32 ^
		       mapping->inode;
	struct image *image = table_find(&images->by_key, key);

	if (image)
		return image;
	image = table_get(&images->by_key, key, sizeof(*image) + size);
	if (!image)
		return NULL;
	image->id = ++images->count;
	image->inode = mapping->inode;
	image->fd = -1;
	memcpy(image->path, mapping->path, size);

	/* A file that is deleted, or in a container, can be reached only while its process lives. */
	if (images->held < MAX_HELD && !is_at_its_path(image)) {
		image->fd = open_image(pid, &(struct mapping){ mapping->start, mapping->end, 0, image });
		images->held += image->fd >= 0;
	}
	return image;
}

void image_load(struct sym_context *symbols, pid_t pid, const struct mapping *mapping)
{
	struct image *image = mapping->image;
	int fd;

	if (image->loaded)
		return;
	fd = image->fd >= 0 ? image->fd : open_image(pid, mapping);
	image->loaded = true;
	image->fd = -1;
	if (fd < 0)
		return;

	image->symbols = sym_file_from_fd(symbols, fd, image->path);
	elf_version(EV_CURRENT);
	image->elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	elf_cntl(image->elf, ELF_C_FDDONE);
	close(fd);
	if (!image->elf)
		return;
	image->eh_frame = dwarf_getcfi_elf(image->elf);
	if (!image->eh_frame)
		image->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
}

uint64_t image_address(const struct image *image, uint64_t offset)
{
	GElf_Phdr segment;

	for (int i = 0; image->elf && gelf_getphdr(image->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
			return offset - segment.p_offset + segment.p_vaddr;
	}
	return offset;
}

Dwarf_Frame *image_rules(const struct image *image, uint64_t address)
{
	Dwarf_CFI *cfi = image->eh_frame ?: dwarf_getcfi(image->dwarf);
	Dwarf_Frame *rules;

	return dwarf_cfi_addrframe(cfi, address, &rules) ? NULL : rules;
}

static void release_image(void *entry)
{
	struct image *image = entry;

	if (image->fd >= 0)
		close(image->fd);
	dwarf_end(image->dwarf);
	dwarf_cfi_end(image->eh_frame);
	elf_end(image->elf);
	free(image);
}

void images_free(struct images *images)
{
	table_free(&images->by_key, release_image);
}
