// SPDX-License-Identifier: GPL-2.0-only
/*
 * Turning a location of DWARF into a place that the module can read.
 *
 * A location is a program for a stack machine. It is run here with places instead of
 * numbers: a register or a constant, to which constants are added and through which loads
 * are made. A location that needs more than that is not plain, and gives an obstacle. So does
 * one that wants what a register held when the function was entered.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "symbols/types/die.h"

#define MAX_STACK	4
#define MAX_NESTING	2	/* a location uses the frame base, and that the frame address */

#define NOT_PLAIN	"it has no plain location there, and only a debugger could compute it; it would have one with -O0"
#define NO_FRAME	"it is in the stack frame, and the unwind table does not say where that is"
#define LIBRARY_TLS	"it is a thread-local variable of a library, which only the loader can find"

struct machine {
	const struct sym_point *point;
	Dwarf_Attribute *attribute;	/* NULL for an expression of the unwind table */
	int nesting;
	const char *obstacle;
	bool is_value;			/* the result is the value itself, not its address */
	size_t n;
	struct tracectl_field stack[MAX_STACK];
};

static bool run_expression(struct machine *m, const Dwarf_Op *ops, size_t count);

static bool push_place(struct machine *m, uint8_t base, int64_t value)
{
	if (m->n == MAX_STACK || base == TRACECTL_REG_UNKNOWN)
		return false;
	m->stack[m->n++] = (struct tracectl_field){
		.base = base, .index = TRACECTL_REG_NONE, .value = value,
	};
	return true;
}

static bool add_to_top(struct machine *m, uint64_t addend)
{
	struct tracectl_field *top = m->n ? &m->stack[m->n - 1] : NULL;

	if (!top || (top->base >= TRACECTL_REG_XMM0 && top->base < TRACECTL_REG_XMM0 + 16))
		return false;
	if (top->loads)
		return !__builtin_add_overflow(top->offset[top->loads - 1], (int64_t)addend,
					       &top->offset[top->loads - 1]);
	top->value += addend;
	return true;
}

static bool pop_constant(struct machine *m, uint64_t *value)
{
	if (!m->n || m->stack[m->n - 1].base != TRACECTL_REG_NONE || m->stack[m->n - 1].loads)
		return false;
	*value = m->stack[--m->n].value;
	return true;
}

/* Pushes the result of another expression. */
static bool push_result(struct machine *m, Dwarf_Attribute *attribute, const Dwarf_Op *ops,
			size_t count)
{
	struct machine inner = { .point = m->point, .attribute = attribute, .nesting = m->nesting + 1 };

	if (m->nesting == MAX_NESTING || m->n == MAX_STACK || !run_expression(&inner, ops, count)) {
		m->obstacle = inner.obstacle;
		return false;
	}
	m->stack[m->n++] = inner.stack[inner.n - 1];
	return true;
}

/* Go has no .eh_frame, and keeps its unwind table with the DWARF. */
static bool push_frame_address(struct machine *m)
{
	struct sym_file *file = m->point->file;
	Dwarf_Frame *frame;
	bool known;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_cfi_addrframe(sym_unwind_table(file), m->point->probe, &frame) &&
	    dwarf_cfi_addrframe(dwarf_getcfi(file->dwarf->dwarf), m->point->probe, &frame)) {
		m->obstacle = NO_FRAME;
		return false;
	}
	known = !dwarf_frame_cfa(frame, &ops, &count) && push_result(m, NULL, ops, count);
	free(frame);
	return known;
}

/*
 * clang names the frame pointer as the base for the whole function, although a path that
 * needs no frame may run before it is set. The unwind table tells.
 */
static bool is_frame_set_up(struct machine *m, uint8_t base)
{
	struct machine table = { .point = m->point };

	return base == TRACECTL_REG_SP || !push_frame_address(&table) ||
	       table.stack[0].base != TRACECTL_REG_SP;
}

static bool push_frame_base(struct machine *m)
{
	Dwarf_Attribute base;
	Dwarf_Op *ops;
	size_t count;

	if (!m->point->function || !sym_die_location(m->point->function, DW_AT_frame_base, &base) ||
	    dwarf_getlocation_addr(&base, m->point->probe, &ops, &count, 1) != 1 ||
	    !push_result(m, &base, ops, count))
		return false;
	return is_frame_set_up(m, m->stack[m->n - 1].base);
}

static bool read_operand(struct machine *m, const Dwarf_Op *op, Dwarf_Word *value)
{
	Dwarf_Attribute inner;

	*value = op->number;
	if (op->atom == DW_OP_addr)
		return true;
	return m->attribute && !dwarf_getlocation_attr(m->attribute, op, &inner) &&
	       (!dwarf_formaddr(&inner, value) || !dwarf_formudata(&inner, value));
}

static bool is_tls_operation(const Dwarf_Op *op)
{
	return op->atom == DW_OP_form_tls_address || op->atom == DW_OP_GNU_push_tls_address;
}

/* The address is made relative to the site, so that it holds wherever the file is loaded. */
static bool push_address(struct machine *m, const Dwarf_Op *op, bool is_tls)
{
	Dwarf_Word address;

	if (!read_operand(m, op, &address))
		return false;
	if (is_tls)
		return push_place(m, TRACECTL_REG_NONE, address);
	/* The linker leaves such an address for what it has discarded. */
	if (address + 2 <= 3) {
		m->obstacle = SYM_OPTIMIZED_OUT;
		return false;
	}
	return push_place(m, TRACECTL_REG_IP, address - m->point->probe);
}

static bool push_thread_local(struct machine *m)
{
	uint64_t offset;
	GElf_Phdr block;

	if (!pop_constant(m, &offset) || !sym_program_header(m->point->file, PT_TLS, &block))
		return false;
	/* With split DWARF, gcc gives the address in the file's image of the block instead. */
	if (offset >= block.p_memsz)
		offset -= block.p_vaddr;
	if (offset >= block.p_memsz)
		return false;
	if (sym_is_program(m->point->file))
		return push_place(m, TRACECTL_REG_FS_BASE, offset + sym_tls_block_offset(&block));
	m->obstacle = LIBRARY_TLS;
	return false;
}

static bool push_implicit_value(struct machine *m, const Dwarf_Op *op)
{
	Dwarf_Block block;
	int64_t value = 0;

	if (!m->attribute || dwarf_getlocation_implicit_value(m->attribute, op, &block) ||
	    block.length > sizeof(value))
		return false;
	memcpy(&value, block.data, block.length);
	return push_place(m, TRACECTL_REG_NONE, value);
}

static bool run_operation(struct machine *m, const Dwarf_Op *op, const Dwarf_Op *end)
{
	uint64_t value;

	switch (op->atom) {
	case DW_OP_reg0 ... DW_OP_reg31:
	case DW_OP_regx:
		m->is_value = true;
		value = op->atom == DW_OP_regx ? op->number : op->atom - (unsigned int)DW_OP_reg0;
		return push_place(m, sym_dwarf_register(value), 0);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_place(m, sym_dwarf_register(op->atom - DW_OP_breg0), 0) &&
		       add_to_top(m, op->number);
	case DW_OP_bregx:
		return push_place(m, sym_dwarf_register(op->number), 0) && add_to_top(m, op->number2);
	case DW_OP_fbreg:
		return push_frame_base(m) && add_to_top(m, op->number);
	case DW_OP_call_frame_cfa:
		return push_frame_address(m);
	case DW_OP_lit0 ... DW_OP_lit31:
		return push_place(m, TRACECTL_REG_NONE, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push_place(m, TRACECTL_REG_NONE, op->number);
	case DW_OP_constx:
	case DW_OP_GNU_const_index:
		return read_operand(m, op, &value) && push_place(m, TRACECTL_REG_NONE, value);
	case DW_OP_addr:
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return push_address(m, op, op + 1 < end && is_tls_operation(op + 1));
	case DW_OP_form_tls_address:
	case DW_OP_GNU_push_tls_address:
		return push_thread_local(m);
	case DW_OP_plus_uconst:
		return add_to_top(m, op->number);
	case DW_OP_plus:
	case DW_OP_minus:
		return pop_constant(m, &value) && add_to_top(m, op->atom == DW_OP_plus ? value : -value);
	case DW_OP_deref:
		/* One load is kept for the value itself. */
		return add_to_top(m, 0) && ++m->stack[m->n - 1].loads < TRACECTL_MAX_LOADS;
	case DW_OP_implicit_value:
		m->is_value = true;
		return push_implicit_value(m, op);
	case DW_OP_stack_value:
		/* A part with loads is taken to be in memory, which a sum is not. */
		m->is_value = true;
		return m->n && (!m->stack[m->n - 1].loads ||
				!m->stack[m->n - 1].offset[m->stack[m->n - 1].loads - 1]);
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
	case DW_OP_GNU_parameter_ref:
		m->obstacle = SYM_OPTIMIZED_OUT;
		return false;
	default:
		return false;
	}
}

static bool run_expression(struct machine *m, const Dwarf_Op *ops, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (m->is_value || !run_operation(m, &ops[i], ops + count))
			return false;
	if (!count)
		m->obstacle = SYM_OPTIMIZED_OUT;
	return m->n;
}

/* Returns whether the place of @part yields its address, and not its bytes. */
static bool evaluate_part(const struct sym_point *point, Dwarf_Attribute *attribute,
			  const Dwarf_Op *ops, size_t count, struct sym_part *part)
{
	struct machine m = { .point = point, .attribute = attribute };

	if (run_expression(&m, ops, count)) {
		part->place = m.stack[m.n - 1];
		return !m.is_value;
	}
	part->place = (struct tracectl_field){
		.base = TRACECTL_REG_UNKNOWN, .index = TRACECTL_REG_NONE,
	};
	part->obstacle = m.obstacle ?: NOT_PLAIN;
	return false;
}

static void evaluate_pieces(const struct sym_point *point, Dwarf_Attribute *attribute,
			    const Dwarf_Op *ops, size_t count, struct sym_variable *variable)
{
	const char *obstacle = NOT_PLAIN;
	bool readable = false;
	uint64_t offset = 0;

	for (size_t first = 0, i = 0; i < count && variable->nr_parts < SYM_MAX_PARTS; i++) {
		struct sym_part *part = &variable->parts[variable->nr_parts];

		if (ops[i].atom == DW_OP_bit_piece)
			break;
		if (ops[i].atom != DW_OP_piece)
			continue;
		if (ops[i].number > INT32_MAX - offset)
			break;
		*part = (struct sym_part){ .offset = offset, .size = ops[i].number };
		if (evaluate_part(point, attribute, ops + first, i - first, part))
			part->place.loads++;
		readable |= !part->obstacle;
		obstacle = part->obstacle;
		variable->nr_parts++;
		offset += part->size;
		first = i + 1;
	}
	variable->obstacle = readable ? NULL : obstacle;
}

static uint32_t size_as_value(const struct sym_variable *variable)
{
	return MIN(variable->type->size ?: 8, 8);
}

void sym_evaluate_location(const struct sym_point *point, Dwarf_Attribute *attribute,
			   const Dwarf_Op *ops, size_t count, struct sym_variable *variable)
{
	struct sym_part whole = { .size = size_as_value(variable) };

	if (count && (ops[count - 1].atom == DW_OP_piece || ops[count - 1].atom == DW_OP_bit_piece)) {
		evaluate_pieces(point, attribute, ops, count, variable);
		return;
	}
	variable->in_memory = evaluate_part(point, attribute, ops, count, &whole);
	variable->obstacle = whole.obstacle;
	if (variable->in_memory)
		variable->address = whole.place;
	else
		variable->parts[variable->nr_parts++] = whole;
}

static void add_constant_part(struct sym_variable *variable, uint32_t size, uint64_t value)
{
	uint32_t offset = 8 * variable->nr_parts;

	variable->parts[variable->nr_parts++] = (struct sym_part){
		.offset = offset, .size = size,
		.place = { .base = TRACECTL_REG_NONE, .index = TRACECTL_REG_NONE, .value = value },
	};
}

void sym_evaluate_constant(Dwarf_Attribute *attribute, struct sym_variable *variable)
{
	Dwarf_Block block = { 0 };
	Dwarf_Word value;

	if (!dwarf_formudata(attribute, &value))
		add_constant_part(variable, size_as_value(variable), value);
	else if (dwarf_formblock(attribute, &block) || !block.length)
		variable->obstacle = SYM_OPTIMIZED_OUT;
	for (size_t at = 0; at < block.length && variable->nr_parts < SYM_MAX_PARTS; at += 8) {
		size_t size = MIN(block.length - at, 8);

		value = 0;
		memcpy(&value, block.data + at, size);
		add_constant_part(variable, size, value);
	}
}
