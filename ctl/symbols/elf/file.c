// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opening an ELF file, and finding its sections.
 *
 * A file is checked once, when it is opened: its headers, segments and sections must
 * lie within it. Other code may then index the image by them without checking again.
 * A context opens each file once, by whatever paths it is reached.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "symbols/elf/dynamic.h"

int sym_open_in(int root, const char *path)
{
	/* The path may name a FIFO or a terminal, which must not block or capture us. */
	struct open_how how = {
		.flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
		.resolve = RESOLVE_IN_ROOT,
	};

	if (root < 0)
		return open(path, how.flags);
	return syscall(SYS_openat2, root, path, &how, sizeof(how));
}

Elf_Scn *sym_next_section(Elf *elf, Elf_Scn *after, GElf_Word type, GElf_Shdr *header)
{
	while (elf && (after = elf_nextscn(elf, after)))
		if (gelf_getshdr(after, header) && header->sh_type == type)
			return after;
	return NULL;
}

Elf_Scn *sym_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names))
		return NULL;
	while ((section = elf_nextscn(elf, section))) {
		const char *found;

		if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
			continue;
		found = elf_strptr(elf, names, header->sh_name);
		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

static bool is_within_file(const struct sym_file *file, uint64_t offset, uint64_t size)
{
	return offset <= file->size && size <= file->size - offset;
}

/* Each of these checks returns what is wrong with the file, or NULL. */
static const char *check_header(struct sym_file *file)
{
	const GElf_Ehdr *header = &file->header;
	ssize_t got = pread(file->fd, &file->header, sizeof(*header), 0);

	if (got >= 2 && !memcmp(header, "#!", 2))
		return "is a script, not an ELF file; probe its interpreter";
	if (got < SELFMAG || memcmp(header->e_ident, ELFMAG, SELFMAG))
		return "is not an ELF file";
	if (got > EI_CLASS && header->e_ident[EI_CLASS] == ELFCLASS32)
		return "is a 32-bit ELF file; only " SYM_MACHINE_NAME " can be traced";
	if (got < (ssize_t)sizeof(*header))
		return "is truncated: its ELF header is incomplete";
	if (header->e_ident[EI_CLASS] != ELFCLASS64)
		return "is corrupt: its ELF class is unknown";
	if (header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_machine != SYM_ELF_MACHINE)
		return "is for another architecture; only " SYM_MACHINE_NAME " can be traced";
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return "is neither a program nor a shared library";
	if (header->e_phentsize != sizeof(GElf_Phdr) ||
	    (header->e_shnum && header->e_shentsize != sizeof(GElf_Shdr)) ||
	    header->e_phoff % 8 || header->e_shoff % 8)
		return "is corrupt: its ELF header is inconsistent";
	if (!is_within_file(file, header->e_phoff, header->e_phnum * sizeof(GElf_Phdr)) ||
	    !is_within_file(file, header->e_shoff, header->e_shnum * sizeof(GElf_Shdr)))
		return "is truncated or corrupt: its headers lie beyond its end";
	return NULL;
}

static const char *check_segments(struct sym_file *file)
{
	GElf_Phdr segment;
	int i;

	for (i = 0; i < file->header.e_phnum; i++) {
		if (!gelf_getphdr(file->elf, i, &segment))
			return "is corrupt: its program headers cannot be read";
		if (segment.p_type != PT_LOAD || !segment.p_filesz)
			continue;
		if (!is_within_file(file, segment.p_offset, segment.p_filesz) ||
		    segment.p_vaddr + segment.p_filesz < segment.p_vaddr)
			return "is truncated or corrupt: a segment lies beyond its end";
		if (segment.p_flags & PF_X && !file->code.p_filesz)
			file->code = segment;
		sym_append(file->ctx, &file->segments, segment);
	}
	return file->code.p_filesz ? NULL :
	       "holds no code; if it is a debug file, name the program instead";
}

static const char *check_sections(struct sym_file *file)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(file->elf, section))) {
		if (!gelf_getshdr(section, &header))
			return "is corrupt: its section headers cannot be read";
		if (header.sh_type != SHT_NOBITS &&
		    !is_within_file(file, header.sh_offset, header.sh_size))
			return "is truncated or corrupt: a section lies beyond its end";
	}
	return NULL;
}

static const char *map_and_check(struct sym_file *file)
{
	const char *fault = check_header(file);
	size_t shared;
	void *image;

	if (fault)
		return fault;
	elf_version(EV_CURRENT);
	file->elf = elf_begin(file->fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	image = elf_rawfile(file->elf, &file->size);
	if (!image || elf_kind(file->elf) != ELF_K_ELF)
		return "is corrupt: it cannot be read as an ELF file";
	/*
	 * When a file is mapped privately and read-only, the kernel visits each of its
	 * uprobes, and may put breakpoints in the mapping. So libelf is asked for a writable
	 * one. The kernel visits even that for each uprobe that goes, so a shared mapping
	 * takes its place, up to the section headers, which libelf may write to.
	 */
	shared = MIN(file->header.e_shoff ?: file->size, file->size) & -(size_t)SYM_PAGE_SIZE;
	if (shared &&
	    mmap(image, shared, PROT_READ, MAP_SHARED | MAP_FIXED, file->fd, 0) == MAP_FAILED)
		return "cannot be mapped";
	file->image = image;
	fault = check_segments(file) ?: check_sections(file);
	file->text_relocations = !fault && sym_has_text_relocations(file);
	return fault;
}

static void release_file(void *object)
{
	struct sym_file *file = object;

	if (file->cfi)
		dwarf_cfi_end(file->cfi);
	table_free(&file->bodies, NULL);
	table_free(&file->names, NULL);
	elf_end(file->elf);
	close(file->fd);
}

int sym_file_open(struct sym_context *ctx, int fd, const char *path, int root,
		  struct sym_file **result)
{
	struct sym_file *file, **known;
	const char *fault;
	struct stat st;

	if (fstat(fd, &st) || !S_ISREG(st.st_mode)) {
		close(fd);
		return sym_fail(ctx, ENOEXEC, "%s is not a regular file", path);
	}
	sym_for_each(known, &ctx->files) {
		if ((*known)->device == st.st_dev && (*known)->inode == st.st_ino) {
			close(fd);
			*result = *known;
			return 0;
		}
	}

	file = sym_alloc(ctx, sizeof(*file));
	if (!file) {
		close(fd);
		return -ENOMEM;
	}
	file->ctx = ctx;
	file->path = sym_strndup(ctx, path, strlen(path));
	file->fd = fd;
	file->root = root;
	file->device = st.st_dev;
	file->inode = st.st_ino;
	file->size = st.st_size;

	fault = map_and_check(file);
	if (fault) {
		release_file(file);
		return sym_fail(ctx, ENOEXEC, "%s %s", path, fault);
	}
	if (!sym_defer(ctx, release_file, file))
		return -ENOMEM;
	sym_append(ctx, &ctx->files, file);
	*result = file;
	return 0;
}

struct sym_file *sym_file_from_fd(struct sym_context *ctx, int fd, const char *path)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	struct sym_file *file;

	if (copy < 0) {
		sym_fail(ctx, errno, "cannot open %s: %m", path);
		return NULL;
	}
	return sym_finish(ctx, sym_file_open(ctx, copy, path, -1, &file)) ? NULL : file;
}
