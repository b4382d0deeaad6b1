/* SPDX-License-Identifier: GPL-2.0-only */
/* The tables that the loader uses. This header is private to elf/. */
#ifndef TRACECTL_SYMBOLS_DYNAMIC_H
#define TRACECTL_SYMBOLS_DYNAMIC_H

#include "symbols/elf/file.h"

/* Returns the value of the first entry with this DT_* tag, or 0. */
uint64_t sym_dynamic_value(const struct sym_file *file, int64_t tag);

/* Returns the string at @offset in the dynamic string table, or NULL. */
const char *sym_dynamic_string_at(const struct sym_file *file, uint64_t offset);

bool sym_has_text_relocations(const struct sym_file *file);

/* Returns how many dynamic symbols there are, by the hash table, or 0 if that is broken. */
size_t sym_count_dynamic_symbols(const struct sym_file *file);

#endif /* TRACECTL_SYMBOLS_DYNAMIC_H */
