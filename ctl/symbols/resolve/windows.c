// SPDX-License-Identifier: GPL-2.0-only
/*
 * The windows of a resolved site, as the attribute TRACECTL_A_WINDOWS holds them (see
 * uapi/jump.h). They are planned only when they are asked for, because whether a rule
 * can use a jump is known only once it has been compiled for the site.
 */
#include "symbols/resolve/resolve.h"

static void put_no_window(struct tracectl_window *window, enum tracectl_trap_reason reason)
{
	*window = (struct tracectl_window){ .size = sizeof(*window), .reason = reason };
}

size_t sym_plan_windows(const struct sym_target *target, const struct sym_site *site, void *buffer,
			size_t room)
{
	struct sym_file *file = target->file;
	uint64_t address = sym_address_of(file, site->address);
	struct tracectl_window *window = buffer;
	size_t size;

	if (site->place == SYM_AT_ENTRY)
		sym_plan_entry_window(file, address, site->clear_size, window);
	else if (site->place == SYM_AT_MARKER)
		sym_plan_inner_window(file, address, window);
	else
		put_no_window(window, TRACECTL_TRAP_NO_FUNCTION);
	size = window->size;

	for (size_t i = 0; i < site->nr_exits; i++, size += window->size) {
		window = buffer + size;
		if (size + SYM_WINDOWS_ROOM(site->nr_exits - i - 1) <= room)
			sym_plan_inner_window(file, sym_address_of(file, site->exits[i].offset),
					      window);
		else
			put_no_window(window, TRACECTL_TRAP_NO_ROOM);
	}
	return size;
}
