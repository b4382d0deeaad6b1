// SPDX-License-Identifier: GPL-2.0-only
/*
 * Telling where an indirect jump leads.
 *
 * Such a jump may be a switch or a computed goto, after which the call goes on, or a tail
 * call, which ends it. To take the first for the second reports an exit too early, and the
 * reverse loses one. A jump is taken for a switch if it has the notrack prefix, if its
 * register was just computed as a table's address plus an offset, if the unwind table says
 * that the function still has its frame, or if it indexes a table whose first entry is a
 * label rather than a function. Any other jump through memory is a tail call. Any other
 * jump through a register is left for the module to judge, by whether the register points
 * into the function at each hit.
 *
 * A label need not lie in the function. The compiler moves unlikely blocks to a cold part,
 * which has no name in a stripped file, and BOLT can leave a table pointing at the old copy
 * of a function that it has moved. So the tables are read, and such far labels are kept
 * with the body for exits.c to go on from.
 *
 * Registers are followed in order of address, and not along the branches. That is cheap,
 * and it is enough for the few sequences that compilers write.
 */
#include "symbols/arch/x86/indirect.h"
#include "symbols/base/names.h"

#define MAX_STEP_TO_JUMP	32	/* bytes from the load or the add of a switch to its jump */
#define MAX_CHECK_TO_JUMP	64	/* and from the check of its index */
#define MAX_ENTRIES		65536

static unsigned int reg_field(const ZydisDecodedInstruction *insn)
{
	return insn->raw.modrm.reg | insn->raw.rex.R << 3;
}

static unsigned int rm_field(const ZydisDecodedInstruction *insn)
{
	return insn->raw.modrm.rm | insn->raw.rex.B << 3;
}

static bool has_index(const ZydisDecodedInstruction *insn)
{
	return insn->attributes & ZYDIS_ATTRIB_HAS_SIB &&
	       (insn->raw.sib.index != 4 || insn->raw.rex.X);
}

static bool is_plain_opcode(const ZydisDecodedInstruction *insn)
{
	return insn->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	       insn->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;
}

static bool is_movabs(const ZydisDecodedInstruction *insn)
{
	return (insn->opcode & 0xf8) == 0xb8 && insn->raw.rex.W;
}

/* Returns the address that a lea or a movabs puts in *@reg, or 0. */
static uint64_t address_taken(const ZydisDecodedInstruction *insn, uint64_t at, unsigned int *reg)
{
	if (!is_plain_opcode(insn))
		return 0;
	if (is_movabs(insn)) {
		*reg = (insn->opcode & 7) | insn->raw.rex.B << 3;
		return insn->raw.imm[0].value.u;
	}
	*reg = reg_field(insn);
	return insn->opcode == 0x8d ? sym_rip_target(insn, at) : 0;
}

/* Returns the table that the memory operand of @insn indexes, if it does. */
static struct sym_jump_table indexed_table(const struct sym_tracker *tracker,
					   const ZydisDecodedInstruction *insn, bool relative)
{
	struct sym_jump_table table = { .base = SYM_NO_REGISTER, .relative = relative };
	unsigned int base = insn->raw.sib.base | insn->raw.rex.B << 3;

	if (!has_index(insn))
		return table;
	table.entry_size = insn->opcode == 0x63 ? 4 : 8;
	if (!insn->raw.modrm.mod && insn->raw.sib.base == 5)
		table.address = insn->raw.disp.value;
	else if (tracker->registers[base].address)
		table.address = tracker->registers[base].address + insn->raw.disp.value;
	else if (!relative && !insn->raw.disp.value)
		table.base = base;
	return table;
}

bool sym_is_tracked(const ZydisDecodedInstruction *insn)
{
	switch (insn->opcode) {
	case 0x01: case 0x03: case 0x63: case 0x8b: case 0x8d: case 0x98:
		return true;
	}
	return is_movabs(insn);
}

static void track_load(struct sym_tracker *tracker, uint64_t at,
		       const ZydisDecodedInstruction *insn, bool relative)
{
	unsigned int reg = reg_field(insn);

	tracker->registers[reg].loaded_at = has_index(insn) && insn->raw.rex.W ? at : 0;
	if (tracker->registers[reg].loaded_at)
		tracker->registers[reg].table = indexed_table(tracker, insn, relative);
}

/* Notes the steps by which compilers compute the target of a switch. */
void sym_track(struct sym_tracker *tracker, uint64_t at, const ZydisDecodedInstruction *insn)
{
	unsigned int reg = reg_field(insn);
	uint64_t address;

	if (!is_plain_opcode(insn))
		return;
	switch (insn->opcode) {
	case 0x01:	/* add */
		if (insn->raw.modrm.mod == 3)
			tracker->registers[rm_field(insn)].summed_at = at;
		break;
	case 0x03:	/* the large code model adds an entry of 64 bits to its table's address */
		tracker->registers[reg].summed_at = at;
		track_load(tracker, at, insn, true);
		break;
	case 0x63:	/* movslq */
		if (has_index(insn))
			tracker->offsets = indexed_table(tracker, insn, true);
		tracker->loads_offsets = true;
		break;
	case 0x98:	/* cltq */
		tracker->loads_offsets = true;
		break;
	case 0x8b:	/* mov */
		tracker->registers[reg].summed_at = 0;
		track_load(tracker, at, insn, false);
		break;
	case 0x8d:	/* lea */
	case 0xb8 ... 0xbf:
		if (insn->opcode != 0x8d && !is_movabs(insn))
			break;
		address = address_taken(insn, at, &reg);
		tracker->registers[reg].address = address;
		tracker->registers[reg].summed_at = has_index(insn) ? at : 0;
		tracker->registers[reg].loaded_at = 0;
		tracker->takes_addresses |= address != 0;
		break;
	}
}

/* Returns the address of code that entry @i leads to, or 0. */
static uint64_t read_entry(struct sym_file *file, const struct sym_jump_table *table, size_t i)
{
	uint64_t at = table->address + i * table->entry_size, target;
	size_t available = 0;
	const uint8_t *bytes = table->address ? sym_bytes(file, at, 0, &available) : NULL;

	if (!bytes || available < table->entry_size)
		return 0;
	if (!table->relative)
		target = sym_pointer_at(file, at);
	else if (table->entry_size == 4)
		target = table->address + (int32_t)sym_load32(bytes);
	else
		target = table->address + sym_load64(bytes);
	return sym_bytes(file, target, PF_X, NULL) ? target : 0;
}

static bool is_within(const struct sym_range *range, uint64_t address)
{
	return address >= range->start && address < range->end;
}

static bool is_named_piece(const struct sym_range *range)
{
	return range->function && sym_is_piece(range->function->name);
}

/* Whether both have the name of one function, apart from the suffixes of pieces. */
static bool are_one_function(const struct sym_range *a, const struct sym_range *b)
{
	size_t in_a, in_b;

	if (!a->function || !b->function)
		return false;
	sym_role(a->function->name, &in_a);
	sym_role(b->function->name, &in_b);
	return in_a == in_b && !memcmp(a->function->name, b->function->name, in_a);
}

/* Whether the first entry is a label rather than a function, or a function's PLT entry. */
static bool holds_labels(struct sym_file *file, const struct sym_jump_table *table)
{
	uint64_t label = read_entry(file, table, 0);
	struct sym_range range;

	return label && sym_range_at(file, label, &range) &&
	       (is_named_piece(&range) ||
		(label != range.start && (range.function || !sym_is_stub(file, label))));
}

/* Returns how many entries the cmp and ja before the jump at @jump allow, or 0. */
static size_t checked_length(struct sym_file *file, const struct sym_body *body, uint64_t jump)
{
	ZydisDecodedInstruction insn;
	bool checked = false;

	for (uint64_t at = jump - 1; jump - at <= MAX_CHECK_TO_JUMP; at--) {
		if (!sym_starts_insn(body, at) || !sym_decode(file, at, &insn))
			continue;
		if (insn.mnemonic == ZYDIS_MNEMONIC_CMP && checked)
			return insn.raw.imm[0].size && insn.raw.imm[0].value.u < MAX_ENTRIES ?
			       insn.raw.imm[0].value.u + 1 : 0;
		if (insn.mnemonic == ZYDIS_MNEMONIC_JNBE && !checked)
			checked = true;
		else if (insn.raw.imm[0].is_relative || insn.mnemonic == ZYDIS_MNEMONIC_JMP ||
			 insn.mnemonic == ZYDIS_MNEMONIC_RET)
			break;
	}
	return 0;
}

static void add_far_label(struct sym_file *file, struct sym_body *body, uint64_t label)
{
	const uint64_t *known;

	sym_for_each(known, &body->far_labels)
		if (*known == label)
			return;
	sym_append(file->ctx, &body->far_labels, label);
}

/*
 * Keeps the labels of @table that lie outside @body, and returns whether there are any.
 *
 * Without a check of the index, a table's length is not known, and another table may follow it.
 * A far label then counts if it is in a piece that bears the function's name. Failing that, an
 * offset must lead to the very start of a piece, and a pointer to where the first one does.
 */
static bool find_far_labels(struct sym_file *file, struct sym_body *body,
			    const struct sym_jump_table *table, uint64_t jump)
{
	size_t length = table->address && jump ? checked_length(file, body, jump) : 0;
	struct sym_range range, first = { 0 };
	bool found = false;

	for (size_t i = 0; i < (length ?: MAX_ENTRIES); i++) {
		uint64_t label = read_entry(file, table, i);

		if (is_within(&body->range, label))
			continue;
		if (!label || !sym_range_at(file, label, &range) ||
		    (range.function && !is_named_piece(&range)))
			break;
		if (!i)
			first = range;
		if (!length && !are_one_function(&body->range, &range) &&
		    (table->relative ? label != range.start : !is_within(&first, label)))
			break;
		add_far_label(file, body, label);
		found = true;
	}
	return found;
}

void sym_classify_register_jump(struct sym_tracker *tracker, unsigned int reg, bool unwindable,
				struct sym_branch *branch)
{
	const struct sym_jump_table *table = &tracker->registers[reg].table;
	uint64_t at = branch->address;
	bool loaded = at - tracker->registers[reg].loaded_at <= MAX_STEP_TO_JUMP;
	bool far = false;

	branch->kind = SYM_BRANCH_SWITCH;
	branch->arg = reg;
	if (loaded && holds_labels(tracker->file, table)) {
		tracker->has_switch = true;
		far = find_far_labels(tracker->file, tracker->body, table, at);
	} else if (tracker->loads_offsets &&
		   at - tracker->registers[reg].summed_at <= MAX_STEP_TO_JUMP) {
		tracker->has_switch = true;
		find_far_labels(tracker->file, tracker->body, &tracker->offsets, at);
		return;
	}
	/* A function gives up its frame before a tail call, so a jump with a frame is not one. */
	if (far || (unwindable && sym_has_frame(tracker->file, at)))
		return;
	branch->kind = SYM_BRANCH_REGISTER;
	if (loaded)
		branch->table_register = table->base;
}

void sym_classify_indirect_jump(struct sym_tracker *tracker, const ZydisDecodedInstruction *insn,
				struct sym_branch *branch)
{
	bool notrack = insn->raw.prefix_count && insn->raw.prefixes[0].value == 0x3e;
	struct sym_jump_table table = indexed_table(tracker, insn, false);

	if (sym_rip_target(insn, branch->address)) {
		branch->kind = SYM_BRANCH_MEMORY;
		return;
	}
	if (insn->raw.modrm.mod == 3) {
		sym_classify_register_jump(tracker, rm_field(insn), true, branch);
	} else if (holds_labels(tracker->file, &table)) {
		tracker->has_switch = true;
		find_far_labels(tracker->file, tracker->body, &table, branch->address);
		branch->kind = SYM_BRANCH_SWITCH;
	} else if (sym_has_frame(tracker->file, branch->address)) {
		branch->kind = SYM_BRANCH_SWITCH;
	} else {
		branch->kind = SYM_BRANCH_MEMORY;
		branch->table_register = table.base;
	}
	if (notrack)
		branch->kind = SYM_BRANCH_SWITCH;
}

/*
 * Finds a table of labels whose address the code of @taker puts in the register @wanted, or in
 * any if that is SYM_NO_REGISTER. The labels must not be known to be another function's.
 */
static bool find_taken_table(struct sym_file *file, const struct sym_body *taker,
			     unsigned int wanted, const struct sym_body *body,
			     struct sym_jump_table *table)
{
	ZydisDecodedInstruction insn;
	struct sym_range range;
	unsigned int reg = 0;
	uint64_t label;

	*table = (struct sym_jump_table){ .entry_size = 8 };
	for (uint64_t at = taker->range.start; at < taker->range.end; at++) {
		if (!sym_starts_insn(taker, at) || !sym_decode(file, at, &insn))
			continue;
		table->address = address_taken(&insn, at, &reg);
		if (wanted != SYM_NO_REGISTER && reg != wanted)
			continue;
		label = read_entry(file, table, 0);
		if (label && holds_labels(file, table) && sym_range_at(file, label, &range) &&
		    (range.start == body->range.start || range.start == taker->range.start ||
		     !range.function || is_named_piece(&range)))
			return true;
	}
	return false;
}

static bool may_be_goto(struct sym_file *file, const struct sym_branch *branch)
{
	ZydisDecodedInstruction insn;

	return branch->kind == SYM_BRANCH_REGISTER ||
	       (branch->kind == SYM_BRANCH_MEMORY && sym_decode(file, branch->address, &insn) &&
		!sym_rip_target(&insn, branch->address));
}

/*
 * A direct-threaded interpreter hands its table of labels out, and jumps through pointers
 * that were copied from it. So if a function has such a table and no jump indexes it, the
 * jumps that looked like tail calls are its gotos.
 */
void sym_review_indirect_jumps(struct sym_tracker *tracker)
{
	struct sym_body *body = tracker->body;
	struct sym_branch *branch, *end;
	struct sym_file *file = tracker->file;
	struct sym_jump_table table;
	bool doubtful = false, far;

	if (tracker->has_switch || !tracker->takes_addresses || !body->nr_branches)
		return;
	end = body->branches + body->nr_branches;
	for (branch = body->branches; branch < end; branch++) {
		if (branch->kind == SYM_BRANCH_SWITCH)
			return;
		doubtful |= may_be_goto(file, branch);
	}
	if (!doubtful || !find_taken_table(file, body, SYM_NO_REGISTER, body, &table))
		return;
	far = find_far_labels(file, body, &table, 0);
	for (branch = body->branches; branch < end; branch++)
		if (may_be_goto(file, branch) && (far || branch->kind == SYM_BRANCH_MEMORY))
			branch->kind = SYM_BRANCH_SWITCH;
}

bool sym_inherits_table(struct sym_file *file, struct sym_body *body,
			const struct sym_branch *jump, const struct sym_body *earlier)
{
	struct sym_jump_table table;

	if (!find_taken_table(file, earlier, jump->table_register, body, &table))
		return false;
	find_far_labels(file, body, &table, jump->address);
	return true;
}
