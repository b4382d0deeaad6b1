/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An ELF file and the tables in it. Each table is read when it is first needed.
 * Addresses are the file's own, as nm prints them. Any byte may be rubbish.
 */
#ifndef TRACECTL_SYMBOLS_FILE_H
#define TRACECTL_SYMBOLS_FILE_H

#include <elfutils/libdw.h>
#include <gelf.h>

#include "symbols/arch/machine.h"
#include "symbols/base/context.h"

struct sym_function {
	uint64_t address;
	const char *name;	/* without the version */
	const char *version;	/* or NULL */
	uint32_t size;		/* 0 if the symbol does not say */
	bool ifunc;
	bool local;
	bool old_version;	/* name@version, not name@@version */
};

/* Addresses from @low to @high, both included. */
struct sym_span {
	uint64_t low, high;
};

/* The bounds of a function, or of a piece of one. */
struct sym_range {
	uint64_t start, end;
	const struct sym_function *function;	/* NULL if it has no symbol */
};

struct sym_frame {
	uint64_t start, end;
	bool landing_pads;
};

struct sym_relocation {
	uint64_t address;
	uint64_t value;		/* 0 if it is in another file */
	uint32_t type;
};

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
	DECLARE_VECTOR(GElf_Phdr, segments);
	bool text_relocations;

	struct {
		bool functions, debug, frames, relocations, sleds, markers, go, dwarf;
	} loaded;
	DECLARE_VECTOR(struct sym_function, functions);	/* these five by address */
	DECLARE_VECTOR(struct sym_frame, frames);
	DECLARE_VECTOR(struct sym_relocation, relocations);
	DECLARE_VECTOR(struct sym_sled, sleds);
	DECLARE_VECTOR(struct sym_marker, markers);
	struct sym_span span;	/* @functions has only those that start in it */
	size_t last_found;
	bool stripped;		/* no full symbol table was found */
	Elf *debug, *minidebug;
	Dwarf_CFI *cfi;
	struct sym_go *go;
	struct sym_dwarf *dwarf;
	struct sym_walker *walker;
	struct table bodies, names;			/* by where a function starts */
};

/* file.c */

/* Takes over @fd, also when it fails. */
int sym_file_open(struct sym_context *ctx, int fd, const char *path, int root,
		  struct sym_file **file);

/* Opens for reading, with @root as "/" unless it is -1. Else -1 and errno. */
int sym_open_in(int root, const char *path);

Elf_Scn *sym_section(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Scn *sym_next_section(Elf *elf, Elf_Scn *after, GElf_Word type, GElf_Shdr *header);

/* NULL unless a segment with @flags (PF_*) loads @address from the file. */
const uint8_t *sym_bytes(const struct sym_file *file, uint64_t address, unsigned int flags,
			 size_t *available);

/* 0 if there is none. */
uint64_t sym_offset_of(const struct sym_file *file, uint64_t address);
uint64_t sym_address_of(const struct sym_file *file, uint64_t offset);

/* The next string with this DT_* tag; @index starts at 0. */
const char *sym_dynamic_string(struct sym_file *file, int64_t tag, size_t *index);

void sym_load_relocations(struct sym_file *file);

/* The pointer at @address, as it is after relocation; or 0. */
uint64_t sym_pointer_at(struct sym_file *file, uint64_t address);

/* debugfile.c: sets @debug and @minidebug, where there are such. */
void sym_load_debug(struct sym_file *file);

/* symtab.c */

/* The address of any kind of symbol; false if it is missing or ambiguous. */
bool sym_lookup(struct sym_file *file, const char *name, size_t length, uint64_t *address);

/* functions.c */
struct sym_pattern;

void sym_load_functions(struct sym_file *file);

/* At least those that match. Pointers to functions stay good when more are loaded. */
void sym_load_matching(struct sym_file *file, const struct sym_pattern *pattern);

/* The last one that starts at or before @address, or NULL. */
const struct sym_function *sym_function_up_to(struct sym_file *file, uint64_t address);
bool sym_range_at(struct sym_file *file, uint64_t address, struct sym_range *range);

/* Whether the compiler split it off a function, so that it is no call. */
bool sym_is_split_off(struct sym_file *file, const struct sym_function *function);

/* The one of two aliases that a person would call the function. */
bool sym_better_name(const struct sym_function *a, const struct sym_function *b);

/* frames.c */
const struct sym_frame *sym_frame_at(struct sym_file *file, uint64_t address);

/* True if the unwind table says that SP is not at the return address. */
bool sym_has_frame(struct sym_file *file, uint64_t address);

/* sdt.c */
void sym_load_markers(struct sym_file *file);
const struct sym_marker *sym_marker_at(struct sym_file *file, uint64_t address);

/* golang.c */
struct sym_go_function {
	bool assembly;
	bool switches_stacks;
};

bool sym_is_go(struct sym_file *file);

/* Whether it is Go, but with a function table that we cannot read. */
bool sym_is_unknown_go(struct sym_file *file);
bool sym_go_function_at(struct sym_file *file, uint64_t address, struct sym_go_function *go);
void sym_add_go_functions(struct sym_file *file);

#endif /* TRACECTL_SYMBOLS_FILE_H */
