// SPDX-License-Identifier: GPL-2.0-only
/* The input is an ELF file: its symbols, notes, DWARF, and the rules that unwind its frames. */
#include "examine.h"
#include "symbols/process/process.h"
#include "lib/unwind/cursor.h"

#define STACK_ADDRESS	0x7000
#define STACK_WORDS	16

static void unwind_from(struct sym_file *file, uint64_t address)
{
	struct {
		struct tracectl_record_stack head;
		uint64_t words[STACK_WORDS];
	} stack = {
		.head = { .ip = address, .sp = STACK_ADDRESS, .bp = STACK_ADDRESS + 16,
			  .user_size = sizeof(stack.words) },
	};
	struct cursor cursor;
	Dwarf_Frame *rules;

	if (!sym_unwind_table(file) || dwarf_cfi_addrframe(file->cfi, address, &rules))
		return;
	for (size_t i = 0; i < STACK_WORDS; i++)
		stack.words[i] = STACK_ADDRESS + 8 * (i + 1);
	cursor_start(&cursor, &stack.head);
	/* A step that did not move up the stack could be repeated for ever. */
	if (!cursor_rules_end_stack(rules) && cursor_step(&cursor, rules))
		assert(cursor.regs[CURSOR_SP] > STACK_ADDRESS);
	free(rules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sym_context *ctx = sym_context_new();
	struct sym_file *file = open_elf(ctx, data, size);
	struct sym_name name;

	if (file) {
		examine_file(file);
		for (uint64_t offset = 0; offset < file->code.p_filesz; offset += 29) {
			if (sym_file_name(file, file->code.p_offset + offset, &name))
				read_string(name.name);
			unwind_from(file, file->code.p_vaddr + offset);
		}
		/* The run path may name any directory, so it is searched under a root of our own. */
		file->root = scratch_directory();
		read_string(sym_search_run_path(file, "libc"));
		file->root = -1;
	}
	sym_context_free(ctx);
	return 0;
}
