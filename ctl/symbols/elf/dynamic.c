// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading the dynamic segment, and the strings and hash tables that it leads to.
 *
 * This goes by the program headers, as the loader does, so it works on a file whose
 * section headers have been stripped.
 */
#include <sys/param.h>

#include "symbols/elf/dynamic.h"

/* This is the header of DT_GNU_HASH. A Bloom filter, the buckets and the chains follow it. */
struct gnu_hash {
	uint32_t nr_buckets, first_symbol, nr_filter_words, shift;
};

static bool next_dynamic(const struct sym_file *file, int64_t tag, size_t *index, uint64_t *value)
{
	const uint8_t *entries = NULL;
	size_t available = 0;
	GElf_Phdr segment;
	GElf_Dyn entry;

	if (sym_program_header(file, PT_DYNAMIC, &segment))
		entries = sym_bytes(file, segment.p_vaddr, 0, &available);
	while (entries && *index < MIN(available, segment.p_filesz) / sizeof(entry)) {
		memcpy(&entry, entries + *index * sizeof(entry), sizeof(entry));
		if (entry.d_tag == DT_NULL)
			break;
		++*index;
		if (entry.d_tag == tag) {
			*value = entry.d_un.d_val;
			return true;
		}
	}
	return false;
}

uint64_t sym_dynamic_value(const struct sym_file *file, int64_t tag)
{
	size_t index = 0;
	uint64_t value;

	return next_dynamic(file, tag, &index, &value) ? value : 0;
}

const char *sym_dynamic_string_at(const struct sym_file *file, uint64_t offset)
{
	uint64_t table = sym_dynamic_value(file, DT_STRTAB);
	size_t available = 0;
	const char *string = (const char *)sym_bytes(file, table + offset, 0, &available);

	return table && string && memchr(string, 0, available) ? string : NULL;
}

const char *sym_dynamic_string(struct sym_file *file, int64_t tag, size_t *index)
{
	uint64_t offset;

	return next_dynamic(file, tag, index, &offset) ? sym_dynamic_string_at(file, offset) : NULL;
}

bool sym_is_program(const struct sym_file *file)
{
	return file->header.e_type == ET_EXEC || sym_dynamic_value(file, DT_FLAGS_1) & DF_1_PIE;
}

bool sym_has_text_relocations(const struct sym_file *file)
{
	size_t index = 0;
	uint64_t unused;

	return next_dynamic(file, DT_TEXTREL, &index, &unused) ||
	       sym_dynamic_value(file, DT_FLAGS) & DF_TEXTREL;
}

/* The last symbol ends the chain that starts latest. An odd hash marks the end of a chain. */
static size_t count_by_gnu_hash(const uint8_t *table, size_t size)
{
	uint64_t buckets, chains, last = 0;
	struct gnu_hash header;

	if (size < sizeof(header))
		return 0;
	memcpy(&header, table, sizeof(header));
	buckets = sizeof(header) + 8ULL * header.nr_filter_words;
	chains = buckets + 4ULL * header.nr_buckets;
	if (chains > size)
		return 0;
	for (uint64_t at = buckets; at < chains; at += 4)
		last = MAX(last, sym_load32(table + at));
	if (last < header.first_symbol)
		return header.first_symbol;
	for (uint64_t at = chains + 4 * (last - header.first_symbol); at + 4 <= size; at += 4, last++)
		if (sym_load32(table + at) & 1)
			return last + 1;
	return 0;
}

size_t sym_count_dynamic_symbols(const struct sym_file *file)
{
	uint64_t gnu = sym_dynamic_value(file, DT_GNU_HASH), old = sym_dynamic_value(file, DT_HASH);
	size_t size = 0;
	const uint8_t *table = gnu || old ? sym_bytes(file, gnu ?: old, 0, &size) : NULL;

	if (!table)
		return 0;
	if (gnu)
		return count_by_gnu_hash(table, size);
	return size >= 8 ? sym_load32(table + 4) : 0;
}
