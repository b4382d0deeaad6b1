// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading where DWARF says that a parameter is when its function is entered.
 *
 * A location is one expression, or a list of them for ranges of code. Much of it does
 * not describe the entry. Unoptimized code gives the slot that the prologue is about to
 * store the parameter in. And an assignment that needs no instruction moves a parameter
 * at the very first address; gcc then keeps an empty range for the original, so the
 * first range at the entry is the one that counts. Only what can hold at the entry is
 * turned into pieces. A parameter that has some other location is present, with none.
 */
#include "symbols/types/die.h"

#define WHOLE		INT32_MAX	/* the size of a piece that is all of the value */

struct reader {
	struct sym_subprogram *function;
	const struct sym_instance *instance;
	Dwarf_Attribute attribute;
	bool listed;		/* the expression is one of a list */
};

bool sym_derives_from(Dwarf_Die die, const Dwarf_Die *origin)
{
	for (int i = 0; i < SYM_MAX_ORIGINS; i++) {
		if (die.addr == origin->addr)
			return true;
		if (!sym_die_follow(&die, DW_AT_abstract_origin, &die))
			break;
	}
	return false;
}

/* The signature may be that of the abstract origin, which has no locations. */
static bool find_concrete(Dwarf_Die *parent, const Dwarf_Die *param, bool nested, Dwarf_Die *found)
{
	Dwarf_Die die;

	sym_for_each_child(&die, parent) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_formal_parameter && sym_derives_from(die, param)) {
			*found = die;
			return true;
		}
		if (tag == DW_TAG_GNU_formal_parameter_pack && !nested &&
		    find_concrete(&die, param, true, found))
			return true;
	}
	return false;
}

static bool is_based_on_cfa(struct reader *r)
{
	Dwarf_Attribute base;
	Dwarf_Op *ops;
	size_t count;

	return !dwarf_getlocation(dwarf_attr(&r->function->die, DW_AT_frame_base, &base), &ops,
				  &count) && count == 1 && ops->atom == DW_OP_call_frame_cfa;
}

static bool read_register(const Dwarf_Op *op, struct sym_piece *piece)
{
	piece->kind = SYM_PIECE_REGISTER;
	piece->reg = op->atom == DW_OP_regx ? op->number : op->atom - (unsigned int)DW_OP_reg0;
	return op->atom == DW_OP_regx || piece->reg < 32;
}

static bool read_block(const Dwarf_Block *block, struct sym_piece *piece)
{
	if (block->length > sizeof(piece->value))
		return false;
	piece->kind = SYM_PIECE_CONSTANT;
	piece->value = 0;
	memcpy(&piece->value, block->data, block->length);
	return true;
}

/* This is for an operation that DW_OP_stack_value follows. */
static bool read_computed(struct reader *r, const Dwarf_Op *op, struct sym_piece *piece)
{
	Dwarf_Attribute inner;
	Dwarf_Addr address;
	Dwarf_Op *ops;
	size_t count;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		piece->kind = SYM_PIECE_CONSTANT;
		piece->value = op->atom - DW_OP_lit0;
		return true;
	case DW_OP_const1u ... DW_OP_consts:
		piece->kind = SYM_PIECE_CONSTANT;
		piece->value = op->number;
		return true;
	case DW_OP_addr:
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		address = op->number;
		if (op->atom != DW_OP_addr && (dwarf_getlocation_attr(&r->attribute, op, &inner) ||
					       dwarf_formaddr(&inner, &address)))
			return false;
		piece->kind = SYM_PIECE_ADDRESS;
		piece->value = address - r->instance->probe;
		return address;
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return !dwarf_getlocation_attr(&r->attribute, op, &inner) &&
		       !dwarf_getlocation(&inner, &ops, &count) && count == 1 &&
		       read_register(ops, piece);
	default:
		return false;
	}
}

static bool read_piece(struct reader *r, const Dwarf_Op *ops, size_t count, struct sym_piece *piece)
{
	Dwarf_Block block;

	if (count == 2 && ops[1].atom == DW_OP_stack_value)
		return read_computed(r, ops, piece);
	if (count != 1)
		return false;
	switch (ops->atom) {
	case DW_OP_implicit_value:
		return !dwarf_getlocation_implicit_value(&r->attribute, ops, &block) &&
		       read_block(&block, piece);
	case DW_OP_breg0 ... DW_OP_breg31:
		piece->kind = SYM_PIECE_MEMORY;
		piece->reg = ops->atom - DW_OP_breg0;
		piece->value = ops->number;
		return true;
	case DW_OP_fbreg:
		/* The caller of a Go function has slots for what it passes in registers, too. */
		piece->kind = SYM_PIECE_STACK;
		piece->value = ops->number;
		return piece->value >= 0 && r->function->unit->gcc && is_based_on_cfa(r);
	default:
		return read_register(ops, piece);
	}
}

static void add_piece(struct reader *r, const Dwarf_Op *ops, size_t count, uint64_t offset,
		      uint64_t size, struct sym_location *location)
{
	struct sym_piece piece = { .offset = offset, .size = size };

	if (location->nr_pieces == SYM_MAX_PIECES || offset > WHOLE || size > WHOLE ||
	    !read_piece(r, ops, count, &piece))
		return;
	/* LLVM keeps no empty ranges, so a constant in a list may be one that was assigned. */
	if (piece.kind >= SYM_PIECE_CONSTANT && r->listed && !r->function->unit->gcc)
		location->presence = SYM_LATE;
	else
		location->pieces[location->nr_pieces++] = piece;
}

static void read_expression(struct reader *r, const Dwarf_Op *ops, size_t count,
			    struct sym_location *location)
{
	uint64_t offset = 0;
	size_t first = 0;

	location->presence = count ? SYM_PRESENT : SYM_ABSENT;
	for (size_t i = 0; i < count; i++) {
		if (ops[i].atom == DW_OP_bit_piece)
			return;
		if (ops[i].atom != DW_OP_piece)
			continue;
		add_piece(r, ops + first, i - first, offset, ops[i].number, location);
		offset += ops[i].number;
		first = i + 1;
	}
	if (!first)
		add_piece(r, ops, count, 0, WHOLE, location);
}

static bool is_entry_value(const Dwarf_Op *ops, size_t count)
{
	return count == 2 && (ops->atom == DW_OP_entry_value || ops->atom == DW_OP_GNU_entry_value);
}

/*
 * No argument moves between the function's start and the probe, so either will do. If
 * no range covers them, a later one may still say which register the value came in.
 */
static bool read_list(struct reader *r, uint64_t bias, struct sym_location *location)
{
	uint64_t start = r->instance->start - bias, probe = r->instance->probe - bias;
	Dwarf_Addr base, low, high;
	ptrdiff_t next = 0;
	Dwarf_Op *ops;
	size_t count;

	while ((next = dwarf_getlocations(&r->attribute, next, &base, &low, &high, &ops,
					  &count)) > 0) {
		if (low <= probe && (low >= start || high > start)) {
			location->nr_pieces = 0;
			read_expression(r, ops, count, location);
			return true;
		}
		if (location->nr_pieces)
			continue;
		location->presence = SYM_LATE;
		if (!r->function->unit->gcc && is_entry_value(ops, count))
			read_expression(r, ops, count, location);
	}
	return false;
}

static void read_constant(Dwarf_Attribute *attribute, struct sym_location *location)
{
	struct sym_piece *piece = location->pieces;
	Dwarf_Block block;
	Dwarf_Word value;

	*piece = (struct sym_piece){ .size = 8, .kind = SYM_PIECE_CONSTANT };
	if (!dwarf_formudata(attribute, &value))
		piece->value = value;
	else if (dwarf_formblock(attribute, &block) || !read_block(&block, piece))
		return;
	location->presence = SYM_PRESENT;
	location->nr_pieces = 1;
}

void sym_read_location(struct sym_subprogram *function, Dwarf_Die *param,
		       const struct sym_instance *instance, struct sym_location *location)
{
	struct reader r = { .function = function, .instance = instance };
	const struct sym_unit *unit = function->unit;
	Dwarf_Die concrete;
	Dwarf_Block block;
	Dwarf_Op *ops;
	size_t count;

	*location = (struct sym_location){ .presence = SYM_ABSENT };
	if (!find_concrete(&function->die, param, false, &concrete))
		return;
	if (dwarf_attr(&concrete, DW_AT_const_value, &r.attribute)) {
		read_constant(&r.attribute, location);
		return;
	}
	if (!dwarf_attr(&concrete, DW_AT_location, &r.attribute))
		return;

	r.listed = dwarf_formblock(&r.attribute, &block);
	if (!r.listed) {
		if (!dwarf_getlocation(&r.attribute, &ops, &count))
			read_expression(&r, ops, count, location);
		location->tentative = !unit->tracks_variables;
	} else if (!unit->base || !read_list(&r, unit->base, location)) {
		read_list(&r, 0, location);
	}
}
