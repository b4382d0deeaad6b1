/* SPDX-License-Identifier: GPL-2.0-only */
/* The further files that the DWARF of a file may be spread over. */
#ifndef TRACECTL_SYMBOLS_DEBUGFILE_H
#define TRACECTL_SYMBOLS_DEBUGFILE_H

#include "symbols/elf/file.h"

/*
 * Opens the file into which dwz has moved what several files have in common. @link and
 * the build ID are those that the DWARF gives, which is in the debug file if @separate.
 * Returns NULL if there is none.
 */
struct Elf *sym_open_shared_debug(struct sym_file *file, bool separate, const char *link,
				  const void *build_id, size_t build_id_size);

/* Opens the DWARF package of @file, which is named as it is with ".dwp"; or returns NULL. */
struct Elf *sym_open_debug_package(struct sym_file *file);

#endif /* TRACECTL_SYMBOLS_DEBUGFILE_H */
