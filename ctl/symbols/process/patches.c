// SPDX-License-Identifier: GPL-2.0-only
/*
 * Noticing that an instruction cannot be probed in some process of the scope.
 *
 * One cause is a shadow stack. Most kernels carry out a probed call on the ordinary stack
 * alone, and the process is killed when the callee returns. So no call is probed there.
 *
 * The other is that the process has rewritten the instruction.
 * The kernel takes a probed instruction from the file, so a probe there would undo
 * the change, or half of it. Such a site is refused. Breakpoints and the module's own
 * jumps are no such change: they are there for another rule, which may share the site.
 *
 * Only a private copy of a page can differ from the file, and /proc/PID/pagemap says
 * which pages those are. One of them is read when a site lies in it. The rest of the
 * code is neither read nor faulted in.
 */
#include <unistd.h>

#include "symbols/arch/arch.h"
#include "symbols/process/process.h"

#define PAGE_PRESENT	(1ULL << 63)
#define PAGE_SWAPPED	(1ULL << 62)
#define PAGE_OF_FILE	(1ULL << 61)

struct sym_patched_page {
	uint64_t offset;
	uint64_t address;
	struct sym_process *process;
	bool stubs_reread;	/* since @bytes were read */
	uint8_t *bytes;		/* read when a site is in it */
	size_t size;
};

static void add_private_pages(struct sym_patches *patches, struct sym_process *process,
			      int pagemap, const struct sym_mapping *mapping)
{
	uint64_t entries[512], at = mapping->start;

	while (at < mapping->end) {
		size_t count = (mapping->end - at) / SYM_PAGE_SIZE, i;
		ssize_t got;

		if (count > ARRAY_SIZE(entries))
			count = ARRAY_SIZE(entries);
		got = pread(pagemap, entries, count * 8, at / SYM_PAGE_SIZE * 8);
		if (got < 8)
			return;
		for (i = 0; i < (size_t)got / 8; i++, at += SYM_PAGE_SIZE) {
			if (!(entries[i] & (PAGE_PRESENT | PAGE_SWAPPED)) ||
			    entries[i] & PAGE_OF_FILE)
				continue;
			sym_append(patches->file->ctx, &patches->pages, (struct sym_patched_page){
				.offset = at - mapping->start + mapping->offset,
				.address = at,
				.process = process,
			});
		}
	}
}

static void find_private_pages(struct sym_patches *patches)
{
	struct sym_file *file = patches->file;
	const struct sym_mapping *mapping;
	struct sym_process *process;
	size_t index = 0;

	patches->loaded = true;
	while ((process = sym_next_process(file->ctx, patches->scope, &index))) {
		int pagemap = sym_find_mapping(process, file) ?
			      sym_process_open(process, "pagemap") : -1;

		if (pagemap < 0)
			continue;
		if (sym_process_has_shadow_stack(file->ctx, process))
			patches->shadowed = process->pid;
		sym_for_each(mapping, &process->mappings)
			if (sym_mapping_is(mapping, file))
				add_private_pages(patches, process, pagemap, mapping);
		close(pagemap);
	}
	sym_sort(file->ctx, &patches->pages);
}

static void read_page(struct sym_context *ctx, struct sym_patched_page *page)
{
	int memory = sym_process_open(page->process, "mem");
	ssize_t got = -1;

	page->bytes = sym_alloc(ctx, SYM_PAGE_SIZE);
	if (memory < 0)
		return;
	if (page->bytes)
		got = pread(memory, page->bytes, SYM_PAGE_SIZE, page->address);
	page->size = got < 0 ? 0 : got;
	close(memory);
}

/* No jump spans two pages, and the module never lets a reader see one half written. */
static bool is_in_known_jump(const struct sym_patched_page *page, size_t at)
{
	size_t start = at < TRACECTL_JUMP_SIZE ? 0 : at - (TRACECTL_JUMP_SIZE - 1);

	for (; start <= at && start + TRACECTL_JUMP_SIZE <= page->size; start++) {
		const uint8_t *jump = page->bytes + start;
		uint64_t target = page->address + start + TRACECTL_JUMP_SIZE +
				  (int32_t)sym_load32(jump + 1);
		const struct sym_span *stubs = sym_last_up_to(&page->process->stubs, target);

		if ((*jump == SYM_JUMP_OPCODE || *jump == SYM_BREAKPOINT) && stubs &&
		    target <= stubs->high)
			return true;
	}
	return false;
}

static bool is_in_jump(struct sym_context *ctx, struct sym_patched_page *page, size_t at)
{
	if (is_in_known_jump(page, at))
		return true;
	if (page->stubs_reread)
		return false;
	page->stubs_reread = true;
	sym_reread_stubs(ctx, page->process);
	return is_in_known_jump(page, at);
}

/*
 * Returns a process in which the byte at @offset is not the file's, or NULL. @first
 * says that it is the first byte of an instruction.
 */
static const struct sym_process *find_rewriter(struct sym_patches *patches, uint64_t offset,
					       bool first)
{
	struct sym_patched_page *page = sym_last_up_to(&patches->pages, offset);

	for (; page && offset - page->offset < SYM_PAGE_SIZE;
	     page = page > patches->pages.v ? page - 1 : NULL) {
		size_t at = offset - page->offset;

		if (!page->bytes)
			read_page(patches->file->ctx, page);
		/* A breakpoint is no rewriting: another session or another tool has set it. */
		if (at < page->size && page->bytes[at] != patches->file->image[offset] &&
		    !(first && page->bytes[at] == SYM_BREAKPOINT) &&
		    !is_in_jump(patches->file->ctx, page, at))
			return page->process;
	}
	return NULL;
}

const char *sym_check_patches(struct sym_patches *patches, uint64_t offset)
{
	struct sym_file *file = patches->file;
	const struct sym_patched_page *page;
	struct sym_insn insn;
	size_t length, i;

	if (!patches->loaded)
		find_private_pages(patches);
	if (patches->shadowed && sym_examine_insn(file, sym_address_of(file, offset), &insn) &&
	    insn.is_call)
		return sym_format(file->ctx,
				  "the probe would be on a call, and process %d has a shadow stack",
				  patches->shadowed);
	page = sym_last_up_to(&patches->pages, offset + SYM_MAX_INSN_LENGTH);
	if (!page || page->offset + SYM_PAGE_SIZE <= offset)
		return NULL;
	length = sym_probed_length(file, sym_address_of(file, offset));
	for (i = 0; i < length; i++) {
		const struct sym_process *process;

		process = find_rewriter(patches, offset + i, !i);
		if (process)
			return sym_format(file->ctx, "process %d has rewritten its code in memory",
					  process->pid);
	}
	return NULL;
}
