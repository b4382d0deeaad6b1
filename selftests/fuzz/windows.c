// SPDX-License-Identifier: GPL-2.0-only
/*
 * The planner of windows, on any bytes as the code of a file. The first bytes of the input
 * say where its two functions, a marker, a sled and the end of a page are.
 */
#include <assert.h>

#include "../unit/windows.h"
#include "symbols/arch/x86/code.h"

#define MAX_CODE	1024
#define MAX_WINDOWS	(2 * (TRACECTL_MAX_EXITS + 2) + 1)

struct layout {
	uint8_t before_page_end;
	uint8_t first_size, gap;
	uint8_t marker, semaphore;
	uint8_t sled, sled_kind;
};

static struct window windows[MAX_WINDOWS];
static size_t nr_windows;

static void make_file(struct sym_file *file, const struct layout *layout, const uint8_t *code,
		      size_t size)
{
	uint64_t base = 2 * SYM_PAGE_SIZE - 4 * layout->before_page_end - layout->gap % 4;
	size_t first = 1 + layout->first_size % size, second = first + layout->gap % 16;
	struct sym_context *ctx = sym_context_new();

	/* The file's offsets count from 1, because 0 stands for none. */
	*file = (struct sym_file){
		.ctx = ctx, .image = code - 1, .span = { 0, UINT64_MAX },
		.code = { .p_flags = PF_X, .p_offset = 1, .p_vaddr = base, .p_filesz = size },
	};
	memset(&file->loaded, true, sizeof(file->loaded));
	sym_append(ctx, &file->segments, file->code);
	sym_append(ctx, &file->functions, (struct sym_function){
		.address = base, .name = "first", .size = first
	});
	if (second < size)
		sym_append(ctx, &file->functions, (struct sym_function){
			.address = base + second, .name = "second", .size = size - second
		});
	if (layout->marker < size && code[layout->marker] == 0x90)
		sym_append(ctx, &file->markers, (struct sym_marker){
			.address = base + layout->marker, .semaphore = layout->semaphore & 1
		});
	if (layout->sled_kind <= SYM_SLED_XRAY_OTHER)
		sym_append(ctx, &file->sleds, (struct sym_sled){
			base + layout->sled, base + layout->sled + 5, layout->sled_kind
		});
}

/* The window's own steps count, since data before it can make its function decode otherwise. */
static bool starts_step(const struct window *w, uint64_t address)
{
	uint64_t at = w->start;

	for (int i = 0; i < w->header->nr_steps && at < address; i++)
		at += w->steps[i].length;
	return at == address;
}

static void check_neighbours(struct sym_file *file, const struct window *w)
{
	const struct sym_function *function;
	const struct sym_marker *marker;
	const struct sym_sled *sled;

	sym_for_each(function, &file->functions)
		assert(function->address <= w->start || function->address >= w->end);
	sym_for_each(sled, &file->sleds)
		assert(sled->kind == SYM_SLED_PATCHABLE || sled->end <= w->start ||
		       sled->start >= w->end);
	sym_for_each(marker, &file->markers)
		assert(!marker->semaphore || marker->address == w->site ||
		       marker->address - w->start >= TRACECTL_JUMP_SIZE ||
		       !starts_step(w, marker->address));
}

/* The function's own direct branches are known in full wherever all of it decodes. */
static void check_branches(struct sym_file *file, const struct window *w)
{
	const struct sym_body *body = sym_body_at(file, w->site);

	for (size_t i = 0; i < body->nr_branches; i++)
		if (body->branches[i].kind == SYM_BRANCH_INVALID)
			return;
	for (size_t i = 0; i < body->nr_branches; i++) {
		const struct sym_branch *branch = &body->branches[i];

		if (branch->kind == SYM_BRANCH_JUMP || branch->kind == SYM_BRANCH_IF)
			assert(branch->target <= w->start || (branch->target > w->site &&
			       branch->target >= w->start + TRACECTL_JUMP_SIZE));
	}
}

/* Each copy is one instruction, whose only relative operand is the one that is announced. */
static void check_copies(const struct window *w)
{
	const uint8_t *copy = w->copies;
	ZydisDecodedInstruction insn;

	for (int i = 0; i < w->header->nr_steps; copy += w->steps[i++].size) {
		const struct tracectl_step *step = &w->steps[i];

		if (!step->size)
			continue;
		assert(sym_decode_bytes(copy, step->size, &insn) && insn.length == step->size);
		assert(insn.mnemonic != ZYDIS_MNEMONIC_CALL);
		assert(!step->flags == (insn.mnemonic != ZYDIS_MNEMONIC_JMP &&
					insn.mnemonic != ZYDIS_MNEMONIC_RET));
		if (insn.raw.imm[0].is_relative)
			assert(step->rel32 == insn.raw.imm[0].offset && insn.raw.imm[0].size == 32);
		else if (insn.raw.disp.size && sym_rip_target(&insn, 1ULL << 40))
			assert(step->rel32 == insn.raw.disp.offset);
		else
			assert(!step->rel32);
	}
}

static void check_site(struct sym_file *file, const struct sym_site *site)
{
	const struct window *w = windows_of(&(struct sym_target){ .file = file }, site);

	for (size_t i = 0; i <= site->nr_exits; i++, w++) {
		assert(!check_window(file, w));
		if (w->header->reason)
			continue;
		check_neighbours(file, w);
		check_branches(file, w);
		check_copies(w);
		for (size_t j = 0; j < nr_windows; j++)
			assert(!overlap_in_part(w->start, w->end,
						windows[j].start, windows[j].end));
		windows[nr_windows++] = *w;
	}
}

static void check_function(struct sym_file *file, uint64_t address)
{
	struct sym_site site = { .place = SYM_AT_ENTRY };
	enum tracectl_trap_reason listed;
	struct sym_exits exits = { 0 };
	struct sym_entry_point entry;
	struct sym_range range;
	const char *refusal;
	size_t first;

	assert(sym_range_at(file, address, &range));
	refusal = sym_find_entry(file, &range, &entry);
	assert(!sym_vet_entry(file, &range, &listed) == !refusal);
	if (refusal)
		return;
	sym_find_exits(file, &range, &entry, &exits);
	site.address = sym_offset_of(file, entry.address);
	site.clear_size = entry.clear_size;
	site.exits = exits.v;
	site.nr_exits = exits.n;
	check_site(file, &(struct sym_site){ .place = SYM_AT_ENTRY, .address = site.address });
	first = nr_windows;
	check_site(file, &site);
	/* The short cut for an entry gives the window that the full search gave. */
	if (first && windows[first - 1].site == entry.address)
		assert(nr_windows > first && windows[first].start == windows[first - 1].start &&
		       windows[first].end == windows[first - 1].end);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct sym_function *function;
	const struct sym_marker *marker;
	struct layout layout;
	struct sym_file file;

	if (size <= sizeof(layout) || size > MAX_CODE)
		return -1;
	memcpy(&layout, data, sizeof(layout));
	make_file(&file, &layout, data + sizeof(layout), size - sizeof(layout));

	nr_windows = 0;
	sym_for_each(function, &file.functions)
		check_function(&file, function->address);
	sym_for_each(marker, &file.markers) {
		sym_vet_marker_jump(&file, marker->address);
		check_site(&file, &(struct sym_site){
			.place = SYM_AT_MARKER, .address = sym_offset_of(&file, marker->address)
		});
	}
	table_free(&file.bodies, NULL);
	sym_context_free(file.ctx);
	return 0;
}
