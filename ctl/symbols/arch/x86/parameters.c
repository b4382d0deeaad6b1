// SPDX-License-Identifier: GPL-2.0-only
/*
 * Choosing the place of each parameter, from two witnesses that can both be wrong.
 *
 * The calling convention covers every parameter, also in unoptimized code, but only as
 * long as the compiler keeps to it and we understand the types. DWARF's locations follow
 * whatever the compiler did, but are often missing, and may already show the effect of
 * the function's first assignments.
 *
 * So the convention stands while no location contradicts it. Once one does, only the
 * locations count, and a parameter without one is null. Where the compiler may have
 * removed parameters silently, the convention also ends at the first that is not there.
 */
#include <stdio.h>

#include "symbols/arch/x86/slots.h"

#define MAX_STRINGS	8

#define UNUSED		"DWARF has no location for it, and the compiler need not pass what the function does not use"
#define RENUMBERED	"the compiler passes other arguments than the source has, and argN counts those; (*) goes by DWARF"

static const struct tracectl_field nowhere = {
	.base = TRACECTL_REG_UNKNOWN, .index = TRACECTL_REG_NONE,
};

struct chooser {
	enum sym_abi abi;
	const struct sym_prototype *prototype;
	struct sym_slots slots;
	struct tracectl_field located[SYM_MAX_SLOTS];	/* where DWARF has each slot */
	bool departs;		/* the arguments are not those of the source */
};

/* Any other register holds a parameter only after the prologue has put it there. */
static uint8_t argument_register(enum sym_abi abi, unsigned int number)
{
	uint8_t reg = sym_dwarf_register(number);

	return sym_passes_arguments(abi, reg) ? reg : TRACECTL_REG_UNKNOWN;
}

static struct tracectl_field place_in_piece(enum sym_abi abi, const struct sym_slot *slot,
					    const struct sym_piece *piece)
{
	struct tracectl_field place = { .index = TRACECTL_REG_NONE, .value = piece->value };
	uint32_t into = slot->part.offset - piece->offset;

	if (piece->kind == SYM_PIECE_MEMORY || piece->kind == SYM_PIECE_STACK) {
		bool stack = piece->kind == SYM_PIECE_STACK;

		place.base = stack ? TRACECTL_REG_SP : argument_register(abi, piece->reg);
		place.value += (uint64_t)into + (stack ? SYM_ENTRY_CFA_OFFSET : 0);
		place.loads = !slot->by_address;
		return place.base < TRACECTL_REG_XMM0 ? place : nowhere;
	}
	if (into || slot->by_address)
		return nowhere;
	if (piece->kind == SYM_PIECE_REGISTER)
		place.base = argument_register(abi, piece->reg);
	else
		place.base = piece->kind == SYM_PIECE_ADDRESS ? TRACECTL_REG_IP : TRACECTL_REG_NONE;
	return place;
}

static struct tracectl_field locate_slot(enum sym_abi abi, const struct sym_slot *slot)
{
	const struct sym_location *location = &slot->param->location;
	uint64_t size = slot->by_address ? slot->param->value.size : slot->part.size;

	for (size_t i = 0; size && i < location->nr_pieces; i++) {
		const struct sym_piece *piece = &location->pieces[i];

		if (piece->offset <= slot->part.offset &&
		    slot->part.offset + size <= (uint64_t)piece->offset + piece->size)
			return place_in_piece(abi, slot, piece);
	}
	return nowhere;
}

static bool is_known(const struct tracectl_field *place)
{
	return place->base != TRACECTL_REG_UNKNOWN;
}

static bool is_constant(const struct tracectl_field *place)
{
	return place->base == TRACECTL_REG_NONE || place->base == TRACECTL_REG_IP;
}

static bool is_same_place(const struct tracectl_field *a, const struct tracectl_field *b)
{
	return a->base == b->base && a->value == b->value && a->loads == b->loads;
}

/* Two parameters are in one place if one has been assigned to the other. */
static bool is_shared(const struct chooser *c, size_t index)
{
	for (size_t i = 0; !is_constant(&c->located[index]) && i < c->slots.n; i++)
		if (i != index && is_same_place(&c->located[i], &c->located[index]))
			return true;
	return false;
}

static bool has_register_piece(const struct chooser *c, const struct sym_location *location)
{
	for (size_t i = 0; i < location->nr_pieces; i++)
		if (location->pieces[i].kind == SYM_PIECE_REGISTER &&
		    argument_register(c->abi, location->pieces[i].reg) != TRACECTL_REG_UNKNOWN)
			return true;
	return false;
}

static bool contradicts(const struct chooser *c, size_t index)
{
	const struct tracectl_field *located = &c->located[index];
	const struct sym_slot *slot = &c->slots.v[index];

	if (!is_known(&slot->place) || is_constant(located))
		return false;
	if (!is_known(located))
		return slot->place.base == TRACECTL_REG_SP && !slot->param->value.by_reference &&
		       has_register_piece(c, &slot->param->location);
	return !is_same_place(located, &slot->place);
}

/*
 * Whether assignments among the parameters explain a contradiction. The places of plain
 * numbers are beyond doubt, so it is enough that DWARF names no other. With LLVM, one
 * that was overwritten may not have been passed at all.
 */
static bool is_only_reassigned(const struct chooser *c, size_t index)
{
	bool among_places = false;

	if (c->prototype->result.aggregate || (c->prototype->llvm && is_shared(c, index)))
		return false;
	for (size_t i = 0; i < c->slots.n; i++) {
		const struct sym_parameter *param = c->slots.v[i].param;

		if (param->value.aggregate || !is_known(&c->slots.v[i].place) ||
		    (c->prototype->may_drop && !is_known(&c->located[i])) ||
		    (c->prototype->may_drop && is_constant(&c->located[i])))
			return false;
		among_places |= is_same_place(&c->slots.v[i].place, &c->located[index]);
	}
	return among_places;
}

/*
 * Go keeps to its convention, but older releases leave some parameters out of DWARF.
 * Their locations for the later members of a structure are often wrong.
 */
static bool is_refuted(const struct chooser *c)
{
	for (size_t i = 0; i < c->slots.n; i++)
		if (contradicts(c, i) && !is_only_reassigned(c, i) &&
		    !(c->abi == SYM_ABI_GO && c->slots.v[i].part.offset))
			return true;
	return false;
}

/* LLVM locates a parameter on the stack only once it is loaded, and a bool once it is widened. */
static bool is_unused(const struct chooser *c, size_t index)
{
	const struct sym_slot *slot = &c->slots.v[index];
	const struct sym_location *location = &slot->param->location;

	if (!c->prototype->llvm || !slot->part.size)
		return false;
	if (location->presence == SYM_LATE)
		return is_known(&slot->place) && slot->place.base != TRACECTL_REG_SP &&
		       slot->part.size > 1;
	if (location->presence == SYM_ABSENT || is_constant(&c->located[index]))
		return true;
	/* Of a structure in registers, each word is a parameter of its own to LLVM. */
	for (size_t i = 0; i < location->nr_pieces; i++)
		if (location->pieces[i].offset < slot->part.offset + slot->part.size &&
		    (uint64_t)location->pieces[i].offset + location->pieces[i].size > slot->part.offset)
			return false;
	return has_register_piece(c, location);
}

static bool can_read_located(const struct chooser *c, size_t index)
{
	const struct sym_parameter *param = c->slots.v[index].param;

	if (c->abi == SYM_ABI_GO && param->value.aggregate)
		return false;
	/* A function that other files can call gets no constants, unless it assigns them. */
	if (is_constant(&c->located[index]) && !c->prototype->may_drop)
		return false;
	return is_known(&c->located[index]) && !param->location.tentative && !is_shared(c, index);
}

static void choose_places(struct chooser *c)
{
	const char *doubt = c->prototype->doubt;

	for (size_t i = 0; i < c->slots.n; i++)
		c->located[i] = locate_slot(c->abi, &c->slots.v[i]);
	if (!doubt && is_refuted(c))
		doubt = SYM_CHANGED;
	c->departs = doubt || c->prototype->dictionary >= 0;

	for (size_t i = 0; i < c->slots.n; i++) {
		struct sym_slot *slot = &c->slots.v[i];
		bool unused = is_unused(c, i);

		if (!slot->part.size || (is_known(&slot->place) && !doubt && !unused))
			continue;
		if (unused && c->prototype->may_drop) {
			doubt = doubt ?: SYM_CHANGED;
			c->departs |= i + 1 < c->slots.n;
		}
		slot->obstacle = unused ? UNUSED : slot->obstacle ?: doubt;
		slot->place = can_read_located(c, i) ? c->located[i] : nowhere;
	}
}

static bool is_name_taken(const struct tracectl_field *fields, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(fields[i].name, name))
			return true;
	return !strcmp(name, "ret");
}

/* A name that is taken gets a number, so the second word of an aggregate x is x_2. */
static void name_field(struct tracectl_field *fields, size_t index, const char *name, size_t number)
{
	struct tracectl_field *field = &fields[index];
	char unnamed[32];

	if (!name || !*name) {
		snprintf(unnamed, sizeof(unnamed), "param%zu", number);
		name = unnamed;
	}
	snprintf(field->name, sizeof(field->name), "%s", name);
	for (unsigned int n = 2; is_name_taken(fields, index, field->name); n++)
		snprintf(field->name, sizeof(field->name), "%.20s_%u", name, n);
}

static void make_fields(const struct chooser *c, struct sym_args *args,
			struct tracectl_field *fields, const char **obstacles)
{
	unsigned int strings = 0;

	for (size_t i = 0; i < c->slots.n; i++) {
		const struct sym_slot *slot = &c->slots.v[i];
		struct sym_scalar part = slot->part;

		if (part.type == TRACECTL_TYPE_STR && ++strings > MAX_STRINGS) {
			part.type = TRACECTL_TYPE_PTR;
			args->omission = "(*) reads eight strings, and shows any more as pointers";
		}
		fields[i] = is_known(&slot->place) ? slot->place : nowhere;
		sym_set_type(&fields[i], &part);
		name_field(fields, i, slot->param->value.name, slot->param - c->prototype->params + 1);
		obstacles[i] = slot->obstacle;
	}
	if (c->prototype->variadic)
		args->omission = "(*) leaves out the variable arguments; add them as argN";
	if (c->slots.truncated)
		args->omission = "(*) shows at most 16 parameters in 20 fields, and leaves out the rest";
	args->nr_params = c->slots.n;
	args->params = fields;
	args->obstacles = obstacles;
}

static void keep_parts(struct sym_context *ctx, const struct chooser *c, struct sym_args *args)
{
	struct sym_passed *passed = sym_alloc(ctx, (c->slots.n + 1) * sizeof(*passed));

	for (size_t i = 0; passed && i < c->slots.n; i++) {
		const struct sym_slot *slot = &c->slots.v[i];

		passed[args->nr_passed++] = (struct sym_passed){
			.param = slot->param - c->prototype->params,
			.part = { slot->part.offset, slot->part.size, slot->place, slot->obstacle },
			.by_address = slot->by_address,
		};
	}
	args->passed = passed;
	args->names->has_prototype = true;
	args->names->truncated = c->slots.truncated;
}

const struct sym_args *sym_prototype_args(struct sym_context *ctx, const struct sym_args *plain,
					  const struct sym_prototype *prototype)
{
	struct chooser c = { .abi = plain->abi, .prototype = prototype };
	struct sym_args *args = sym_copy(ctx, plain, sizeof(*plain));
	struct tracectl_field *fields;
	const char **obstacles;

	sym_assign_slots(plain, prototype, &c.slots);
	fields = sym_alloc(ctx, (c.slots.n + 1) * sizeof(*fields));
	obstacles = sym_alloc(ctx, (c.slots.n + 1) * sizeof(*obstacles));
	if (!args || !fields || !obstacles)
		return plain;
	choose_places(&c);
	make_fields(&c, args, fields, obstacles);
	if (args->names)
		keep_parts(ctx, &c, args);
	if (c.departs && plain->abi != SYM_ABI_UNKNOWN)
		args->renumbering = RENUMBERED;
	sym_assign_result(plain, prototype, &args->returned);
	return args;
}

const struct sym_args *sym_result_args(struct sym_context *ctx, struct sym_args_pool *pool,
				       const struct sym_args *plain,
				       const struct sym_prototype *prototype)
{
	const struct sym_args **known;
	struct sym_returned returned;
	struct sym_args *args;

	sym_assign_result(plain, prototype, &returned);
	sym_for_each(known, &pool->all) {
		const struct sym_returned *other = &(*known)->returned;

		if (other->field.size == returned.field.size &&
		    other->field.type == returned.field.type &&
		    other->field.base == returned.field.base && other->obstacle == returned.obstacle &&
		    (*known)->abi == plain->abi && (*known)->obstacle == plain->obstacle)
			return *known;
	}
	args = sym_copy(ctx, plain, sizeof(*plain));
	if (!args)
		return plain;
	args->returned = returned;
	sym_append(ctx, &pool->all, args);
	return args;
}
