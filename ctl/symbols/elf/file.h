/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An ELF file and the tables in it. Each table is read when it is first needed, and
 * kept until the context is freed.
 *
 * An address is the file's own, as nm prints it; an offset counts bytes in the file.
 * The file is untrusted input, so any byte of it may be wrong. Nothing in elf/
 * decodes an instruction or looks at a process.
 */
#ifndef TRACECTL_SYMBOLS_FILE_H
#define TRACECTL_SYMBOLS_FILE_H

#include <elfutils/libdw.h>
#include <gelf.h>

#include "symbols/arch/machine.h"
#include "symbols/base/index.h"

struct sym_function {
	uint64_t address;
	const char *name;	/* without the version */
	const char *version;	/* or NULL */
	uint32_t size;		/* 0 if the symbol does not say */
	bool ifunc;
	bool local;
	bool old_version;	/* name@version, not name@@version */
};

/* A span is the addresses from @low to @high, both included. */
struct sym_span {
	uint64_t low, high;
};

/* A range is the code of a function, or of a piece of one. @end is not included. */
struct sym_range {
	uint64_t start, end;
	const struct sym_function *function;	/* NULL if it has no symbol */
};

/* This is the code that one entry of .eh_frame describes. */
struct sym_frame {
	uint64_t start, end;
	bool landing_pads;	/* an exception may resume in it */
};

struct sym_relocation {
	uint64_t address;
	uint64_t value;		/* 0 if it is in another file */
	uint32_t type;
	uint32_t symbol;	/* its index among the dynamic ones */
};

/* This is one site of an SDT marker. @semaphore is an address, or 0 if it has none. */
struct sym_marker {
	uint64_t address;
	uint64_t semaphore;
	const char *provider, *name, *operands;
};

struct sym_file {
	struct sym_context *ctx;
	const char *path;
	int fd;
	int root;		/* of the process that it was found in, or -1 */
	dev_t device;
	ino_t inode;
	Elf *elf;
	const uint8_t *image;
	size_t size;
	GElf_Ehdr header;
	DECLARE_VECTOR(GElf_Phdr, segments);	/* the loaded ones; all lie within @image */
	GElf_Phdr code;		/* a copy of the first of them that is executable */
	bool text_relocations;

	struct {
		bool functions, debug, relocations, sleds, markers, sequences, go;
	} loaded;
	/* These five are sorted by address. The sleds belong to arch/. */
	DECLARE_VECTOR(struct sym_function, functions);
	DECLARE_VECTOR(struct sym_relocation, relocations);
	DECLARE_VECTOR(struct sym_sled, sleds);
	DECLARE_VECTOR(struct sym_marker, markers);
	DECLARE_VECTOR(struct sym_span, sequences);	/* restartable ones */
	struct sym_span span;	/* @functions has only those that start in it */
	struct sym_index *index;	/* of the names of @functions */
	DECLARE_VECTOR(struct sym_function, adopted);	/* see untyped.c */
	size_t last_found;	/* the index that the last search of @functions gave */
	bool stripped;		/* no full symbol table was found */
	Elf *debug, *minidebug;
	const char *debug_path;	/* where @debug was found */
	struct sym_frames *frames;
	Dwarf_CFI *cfi;
	struct sym_go *go;
	struct table names;	/* demangled, by the address of the function */

	/* These are the caches of the layers above, which alone know their types. */
	struct sym_dwarf *dwarf;
	struct sym_calls *calls;
	struct sym_walker *walker;
	struct table bodies;	/* decoded, by the address of the function */
};

/* file.c */

/*
 * Checks the file, or finds it among those that the context has open already. It
 * takes over @fd, also when it fails.
 */
int sym_file_open(struct sym_context *ctx, int fd, const char *path, int root,
		  struct sym_file **file);

/* Opens @path for reading, with @root as "/" unless it is -1. It fails as open() does. */
int sym_open_in(int root, const char *path);

/* These find a section by name or by type, or return NULL. @elf may be NULL. */
Elf_Scn *sym_section(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Scn *sym_next_section(Elf *elf, Elf_Scn *after, GElf_Word type, GElf_Shdr *header);

/* segments.c */

/* Finds the first program header of @type. */
bool sym_program_header(const struct sym_file *file, GElf_Word type, GElf_Phdr *header);

const uint8_t *sym_search_segments(const struct sym_file *file, uint64_t address,
				   unsigned int flags, size_t *available);

/*
 * Returns the bytes at @address, or NULL unless a segment with @flags (PF_*) loads
 * them from the file. *@available, if asked for, is how many follow in that segment.
 */
static inline const uint8_t *sym_bytes(const struct sym_file *file, uint64_t address,
				       unsigned int flags, size_t *available)
{
	uint64_t into = address - file->code.p_vaddr;

	if (flags & ~PF_X || into >= file->code.p_filesz)
		return sym_search_segments(file, address, flags, available);
	if (available)
		*available = file->code.p_filesz - into;
	return file->image + file->code.p_offset + into;
}

/*
 * Takes the file's pages from @from up to @to, which are offsets, out of this process's
 * resident memory. They stay readable.
 */
void sym_release_pages(const struct sym_file *file, uint64_t from, uint64_t to);

/* These convert between addresses and offsets, and return 0 if no segment has the place. */
uint64_t sym_offset_of(const struct sym_file *file, uint64_t address);
uint64_t sym_address_of(const struct sym_file *file, uint64_t offset);

/* dynamic.c */

/* Returns the next dynamic string with this DT_* tag, or NULL. *@index starts at 0. */
const char *sym_dynamic_string(struct sym_file *file, int64_t tag, size_t *index);

/* Whether it is a program for certain. A library that can also be run is not. */
bool sym_is_program(const struct sym_file *file);

/* relocations.c */
void sym_load_relocations(struct sym_file *file);

/* Returns the pointer at @address as it is after relocation, or 0 if that is not known. */
uint64_t sym_pointer_at(struct sym_file *file, uint64_t address);

/*
 * Returns the entry of the GOT through which the file reaches the variable @name, or with
 * @address the one that it defines there; or 0. The loader may bind it to another file's.
 */
uint64_t sym_got_entry(struct sym_file *file, const char *name, uint64_t address);

/* debugfile.c: sets @debug and @minidebug, where there are such. */
void sym_load_debug(struct sym_file *file);

/* symtab.c */

/* Finds the address of any symbol that has one. Returns false if it is missing or ambiguous. */
bool sym_lookup(struct sym_file *file, const char *name, size_t length, uint64_t *address);

/* Likewise, but only for a variable. Returns 0, 1, or more if it is ambiguous. */
int sym_lookup_variable(struct sym_file *file, const char *name, uint64_t *address);

/* Finds the offset of a thread-local variable in the file's block of them, likewise. */
bool sym_lookup_tls(struct sym_file *file, const char *name, size_t length, uint64_t *offset);

/* untyped.c */

/* Finds a symbol in the code that has this name and no type, and guesses its size. */
bool sym_find_untyped(struct sym_file *file, const char *name, struct sym_function *found);

/* Makes sym_range_at() take such a symbol for a function. Returns NULL if memory is short. */
const struct sym_function *sym_adopt_untyped(struct sym_file *file,
					     const struct sym_function *function);
const struct sym_function *sym_adopted_at(const struct sym_file *file, uint64_t address);

/* functions.c */
void sym_load_functions(struct sym_file *file);

/*
 * Loads at least the functions that match. A pointer to a function stays valid when
 * more are loaded later.
 */
void sym_load_matching(struct sym_file *file, const struct sym_pattern *pattern);

/* Returns the last function that starts at or before @address, or NULL. */
const struct sym_function *sym_function_up_to(struct sym_file *file, uint64_t address);

/* Finds the code around @address, by a symbol or else by the unwind table. */
bool sym_range_at(struct sym_file *file, uint64_t address, struct sym_range *range);

/* Whether the compiler split it off another function, so that to enter it is no call. */
bool sym_is_split_off(struct sym_file *file, const struct sym_function *function);

/* Whether a person would rather call a function by the alias @a than by @b. */
bool sym_better_name(const struct sym_function *a, const struct sym_function *b);

/* frames.c */
const struct sym_frame *sym_frame_at(struct sym_file *file, uint64_t address);

/* Whether the unwind table says that the stack at @address is not as at an entry. */
bool sym_has_frame(struct sym_file *file, uint64_t address);

/* Returns the unwind table as libdw reads it, or NULL. */
Dwarf_CFI *sym_unwind_table(struct sym_file *file);

/* rseq.c */
void sym_load_sequences(struct sym_file *file);

/* sdt.c */
void sym_load_markers(struct sym_file *file);
const struct sym_marker *sym_marker_at(struct sym_file *file, uint64_t address);

/* golang.c */
struct sym_go_function {
	bool assembly;		/* it was not written in Go */
	bool switches_stacks;	/* it sets the stack pointer, or has no caller */
};

void sym_load_go(struct sym_file *file);

static inline bool sym_is_go(struct sym_file *file)
{
	if (!file->loaded.go)
		sym_load_go(file);
	return file->go;
}

/* Whether it is Go, but with a function table that we cannot read. */
bool sym_is_unknown_go(struct sym_file *file);

/* Returns false unless @address is in a function that Go's table lists. */
bool sym_go_function_at(struct sym_file *file, uint64_t address, struct sym_go_function *go);

/* Appends the functions of that table to those of the file, for want of symbols. */
void sym_add_go_functions(struct sym_file *file);

#endif /* TRACECTL_SYMBOLS_FILE_H */
