// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding the symbols and DWARF of a file that has been stripped of them.
 *
 * A separate debug file is looked for by build ID and then by debuglink, each first
 * in the mount namespace of the traced process and then in ours. Failing that, the
 * file may hold a compressed symbol table of its own (MiniDebugInfo).
 *
 * The DWARF may go on in a file of dwz or in a package, which are sought in the same
 * two namespaces.
 */
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <lzma.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/elf/debugfile.h"

#define DEBUG_DIRECTORY	"/usr/lib/debug"
#define MAX_BUILD_ID	64
#define MAX_MINIDEBUG	(512UL << 20)

/* A debug file must have this build ID, or if there is none, this checksum. */
struct identity {
	const void *build_id;
	ssize_t build_id_size;
	GElf_Word crc;
};

static void release_elf(void *elf)
{
	elf_end(elf);
}

static bool is_for_our_machine(Elf *elf)
{
	GElf_Ehdr header;

	return gelf_getclass(elf) == ELFCLASS64 && gelf_getehdr(elf, &header) &&
	       header.e_machine == SYM_ELF_MACHINE;
}

/* Symbols of another build would put breakpoints in the middle of instructions. */
static bool is_same_build(Elf *elf, const struct identity *identity)
{
	const void *bytes;
	size_t size;

	if (identity->build_id_size > 0)
		return dwelf_elf_gnu_build_id(elf, &bytes) == identity->build_id_size &&
		       !memcmp(bytes, identity->build_id, identity->build_id_size);
	bytes = elf_rawfile(elf, &size);
	return bytes && lzma_crc32(bytes, size, 0) == identity->crc;
}

/* Opens an ELF file, which must have @identity unless that is NULL. */
static Elf *open_debug_file(struct sym_file *file, int root, const char *path,
			    const struct identity *identity)
{
	int fd = sym_open_in(root, path);
	Elf *elf;

	if (fd < 0)
		return NULL;
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (!elf || !is_for_our_machine(elf) || (identity && !is_same_build(elf, identity)) ||
	    elf_cntl(elf, ELF_C_FDREAD)) {
		elf_end(elf);
		elf = NULL;
	}
	close(fd);
	return elf && sym_defer(file->ctx, release_elf, elf) ? elf : NULL;
}

static Elf *open_in_either_root(struct sym_file *file, const char *path,
				const struct identity *identity)
{
	return (file->root >= 0 ? open_debug_file(file, file->root, path, identity) : NULL) ?:
	       open_debug_file(file, -1, path, identity);
}

static bool try_debug_file_in(struct sym_file *file, int root, const char *path,
			      const struct identity *identity)
{
	Elf *elf = open_debug_file(file, root, path, identity);
	GElf_Shdr header;

	if (!sym_next_section(elf, NULL, SHT_SYMTAB, &header))
		return false;
	file->debug = elf;
	file->debug_path = path;
	return true;
}

static bool try_debug_file(struct sym_file *file, const char *path, const struct identity *identity)
{
	return (file->root >= 0 && try_debug_file_in(file, file->root, path, identity)) ||
	       try_debug_file_in(file, -1, path, identity);
}

/* Returns NULL if the build ID is not fit for a path. */
static const char *build_id_path(struct sym_context *ctx, const struct identity *identity)
{
	const uint8_t *id = identity->build_id;
	char hex[2 * MAX_BUILD_ID + 1];
	ssize_t i;

	if (identity->build_id_size < 2 || identity->build_id_size > MAX_BUILD_ID)
		return NULL;
	for (i = 0; i < identity->build_id_size; i++)
		sprintf(hex + 2 * i, "%02x", id[i]);
	return sym_format(ctx, DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", hex, hex + 2);
}

static bool find_by_build_id(struct sym_file *file, const struct identity *identity)
{
	const char *path = build_id_path(file->ctx, identity);

	return path && try_debug_file(file, path, identity);
}

static bool find_by_debuglink(struct sym_file *file, struct identity *identity)
{
	static const struct { const char *before, *after; } places[] = {
		{ "", "" }, { "", ".debug/" }, { DEBUG_DIRECTORY, "" },
	};
	const char *name = dwelf_elf_gnu_debuglink(file->elf, &identity->crc);
	int length = basename(file->path) - file->path;
	size_t i;

	for (i = 0; name && i < ARRAY_SIZE(places); i++)
		if (try_debug_file(file, sym_format(file->ctx, "%s%.*s%s%s", places[i].before, length,
						    file->path, places[i].after, name), identity))
			return true;
	return false;
}

/* Returns the decompressed bytes, which the caller frees, or NULL. */
static uint8_t *decompress_xz(const Elf_Data *data, size_t *size)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_MINIDEBUG, 0);
	uint8_t *image = NULL, *larger;
	size_t room = 4 * data->d_size;

	stream.next_in = data->d_buf;
	stream.avail_in = data->d_size;
	while (status == LZMA_OK && room < MAX_MINIDEBUG) {
		room *= 2;
		larger = realloc(image, room);
		if (!larger)
			break;
		image = larger;
		stream.next_out = image + stream.total_out;
		stream.avail_out = room - stream.total_out;
		status = lzma_code(&stream, LZMA_FINISH);
	}
	*size = stream.total_out;
	lzma_end(&stream);
	if (status == LZMA_STREAM_END)
		return image;
	free(image);
	return NULL;
}

static void load_minidebug(struct sym_file *file)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(sym_section(file->elf, ".gnu_debugdata", &header), NULL);
	uint8_t *image;
	size_t size;
	Elf *elf;

	if (!data || !data->d_size)
		return;
	image = decompress_xz(data, &size);
	if (!image || !sym_defer(file->ctx, free, image))
		return;
	elf = elf_memory((char *)image, size);
	if (elf && sym_defer(file->ctx, release_elf, elf) && is_for_our_machine(elf))
		file->minidebug = elf;
}

void sym_load_debug(struct sym_file *file)
{
	struct identity identity = { 0 };

	if (file->loaded.debug)
		return;
	file->loaded.debug = true;

	identity.build_id_size = dwelf_elf_gnu_build_id(file->elf, &identity.build_id);
	if (!find_by_build_id(file, &identity) && !find_by_debuglink(file, &identity))
		load_minidebug(file);
}

/* Follows the symbolic links in @path. Those under .build-id often lead to another folder. */
static const char *real_path(struct sym_file *file, const char *path)
{
	int fd = sym_open_in(file->root, path);
	char target[PATH_MAX];
	ssize_t length;

	if (fd < 0)
		fd = sym_open_in(-1, path);
	if (fd < 0)
		return path;
	length = readlink(sym_format(file->ctx, "/proc/self/fd/%d", fd), target, sizeof(target));
	close(fd);
	return length > 0 ? sym_strndup(file->ctx, target, length) : path;
}

static Elf *open_beside(struct sym_file *file, const char *path, const char *name,
			const struct identity *identity)
{
	int length = *name == '/' ? 0 : basename(path) - path;

	return open_in_either_root(file, sym_format(file->ctx, "%.*s%s", length, path, name),
				   identity);
}

Elf *sym_open_shared_debug(struct sym_file *file, bool separate, const char *link,
			   const void *build_id, size_t build_id_size)
{
	struct identity identity = { .build_id = build_id, .build_id_size = build_id_size };
	const char *holder = separate ? file->debug_path : file->path;
	const char *by_id = build_id_path(file->ctx, &identity);

	return open_beside(file, real_path(file, holder), link, &identity) ?:
	       open_beside(file, holder, link, &identity) ?:
	       (by_id ? open_in_either_root(file, by_id, &identity) : NULL);
}

static Elf *open_package_of(struct sym_file *file, const char *path)
{
	return open_in_either_root(file, sym_format(file->ctx, "%s.dwp", path), NULL);
}

/* A package has no build ID. Each unit in it has an ID of its own, which the caller checks. */
Elf *sym_open_debug_package(struct sym_file *file)
{
	return open_package_of(file, file->path) ?:
	       open_package_of(file, real_path(file, file->path)) ?:
	       open_package_of(file, sym_format(file->ctx, DEBUG_DIRECTORY "%s", file->path)) ?:
	       (file->debug ? open_package_of(file, file->debug_path) : NULL);
}
