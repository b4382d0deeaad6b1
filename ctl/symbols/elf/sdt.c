// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading the ELF notes in which <sys/sdt.h> describes its markers. A note holds
 * three addresses, and then the provider, the name and the arguments as strings.
 */
#include "symbols/elf/file.h"

#define NT_STAPSDT	3
/* The addresses are those of the marker, of .stapsdt.base and of the semaphore. */
#define ADDRESSES_SIZE	24

static const char *take_string(const char **at, const char *end)
{
	const char *string = *at;
	const char *nul = string ? memchr(string, 0, end - string) : NULL;

	*at = nul ? nul + 1 : NULL;
	return nul ? string : NULL;
}

static void add_marker(struct sym_file *file, const char *note, size_t size, uint64_t base)
{
	const char *at = note + ADDRESSES_SIZE;
	struct sym_marker marker;
	uint64_t moved;

	/*
	 * Tools that move the sections, as prelink does, leave the notes alone. How
	 * far .stapsdt.base is from where the note has it tells how far all has
	 * moved.
	 */
	moved = base ? base - sym_load64(note + 8) : 0;
	marker.address = sym_load64(note) + moved;
	marker.semaphore = sym_load64(note + 16);
	if (marker.semaphore)
		marker.semaphore += moved;
	marker.provider = take_string(&at, note + size);
	marker.name = take_string(&at, note + size);
	marker.operands = take_string(&at, note + size) ?: "";

	/* The linker zeroes the address of a marker in code that it has dropped. */
	if (marker.name && sym_load64(note) && sym_bytes(file, marker.address, PF_X, NULL))
		sym_append(file->ctx, &file->markers, marker);
}

void sym_load_markers(struct sym_file *file)
{
	size_t offset = 0, name, description;
	GElf_Shdr header;
	Elf_Data *data;
	GElf_Nhdr note;
	uint64_t base;

	if (file->loaded.markers)
		return;
	file->loaded.markers = true;

	base = sym_section(file->elf, ".stapsdt.base", &header) ? header.sh_addr : 0;
	data = elf_getdata(sym_section(file->elf, ".note.stapsdt", &header), NULL);
	while (data && (offset = gelf_getnote(data, offset, &note, &name, &description))) {
		const char *bytes = data->d_buf;

		if (note.n_type == NT_STAPSDT && note.n_descsz > ADDRESSES_SIZE &&
		    note.n_namesz == sizeof("stapsdt") &&
		    !memcmp(bytes + name, "stapsdt", sizeof("stapsdt")))
			add_marker(file, bytes + description, note.n_descsz, base);
	}
	sym_sort(file->ctx, &file->markers);
}

const struct sym_marker *sym_marker_at(struct sym_file *file, uint64_t address)
{
	const struct sym_marker *marker;

	sym_load_markers(file);
	marker = sym_last_up_to(&file->markers, address);
	return marker && marker->address == address ? marker : NULL;
}
