// SPDX-License-Identifier: GPL-2.0-only
/*
 * The calling conventions of x86-64: where a function's arguments and result are.
 *
 * Without a prototype, argN simply means the Nth integer register of the convention,
 * and then the stack. With one, the place of a parameter depends on the types of all
 * before it, so the compiler's assignment is replayed from left to right. A struct
 * assigner counts the registers and the stack that are used so far.
 *
 * Each value is first split into the parts that would take one register each. System
 * V cuts a value of up to 16 bytes into words of eight, and a word goes in a vector
 * register if all that is in it is floating-point. Go gives every member a register
 * of its own. In both, a value goes on the stack as a whole unless all its parts fit
 * in the remaining registers. In System V, a structure that is returned in memory
 * takes the first register for its address.
 *
 * A wrong value is worse than none. Once a type is met whose passing is not known,
 * the assigner changes to SYM_ABI_UNKNOWN, and that parameter and all later ones get
 * no place. parameters.c then holds the outcome against what DWARF says.
 *
 * Nothing here reads a file. The types come from types/, as struct sym_value.
 */
#include <sys/param.h>

#include "symbols/arch/x86/slots.h"

#define STRING_SIZE	256

#define LONG_DOUBLE	"a long double cannot be read"
#define PADDING		"that word is only padding, which is not passed"
#define NO_RESULT	"the function returns nothing"
#define RESULT_ON_STACK	"the result is returned on the stack"
#define WIDE_RESULT	"the result has 128 bits; ret:x64 gives the lower half"

static const uint8_t sysv_registers[] = {
	TRACECTL_REG_DI, TRACECTL_REG_SI, TRACECTL_REG_DX, TRACECTL_REG_CX, TRACECTL_REG_R8,
	TRACECTL_REG_R9,
};

static const uint8_t go_registers[] = {
	TRACECTL_REG_AX, TRACECTL_REG_BX, TRACECTL_REG_CX, TRACECTL_REG_DI, TRACECTL_REG_SI,
	TRACECTL_REG_R8, TRACECTL_REG_R9, TRACECTL_REG_R10, TRACECTL_REG_R11,
};

static const struct convention {
	struct sym_args plain;
	const uint8_t *registers;
	unsigned int nr_registers, nr_floats;
} conventions[] = {
	[SYM_ABI_SYSV] = { { .abi = SYM_ABI_SYSV }, sysv_registers, 6, 8 },
	[SYM_ABI_KERNEL] = { { .abi = SYM_ABI_KERNEL }, sysv_registers, 6, 0 },
	[SYM_ABI_GO] = { { .abi = SYM_ABI_GO }, go_registers, 9, 15 },
	[SYM_ABI_GO_STACK] = { { .abi = SYM_ABI_GO_STACK }, NULL, 0, 0 },
	[SYM_ABI_UNKNOWN] = { { .abi = SYM_ABI_UNKNOWN }, sysv_registers, 6, 8 },
};

const struct sym_args *sym_plain_args(enum sym_abi abi)
{
	return &conventions[abi].plain;
}

/* Returns a field for @reg, or an unreadable one if @abi says that it cannot be trusted. */
static struct tracectl_field in_register(enum sym_abi abi, uint8_t reg)
{
	if (abi == SYM_ABI_UNKNOWN)
		reg = TRACECTL_REG_UNKNOWN;
	return (struct tracectl_field){ .base = reg, .index = TRACECTL_REG_NONE, .size = 8 };
}

/* @offset counts from the first argument, which is above the return address. */
static struct tracectl_field on_stack(enum sym_abi abi, uint64_t offset)
{
	struct tracectl_field field = in_register(abi, TRACECTL_REG_SP);

	if (field.base == TRACECTL_REG_SP) {
		field.value = 8 + offset;
		field.loads = 1;
	}
	return field;
}

static bool is_in_set(uint64_t registers, uint8_t reg)
{
	return reg < 64 && registers & 1ULL << reg;
}

const char *sym_forget_changed(const struct sym_args *args, struct tracectl_field *field)
{
	bool reads = field->loads || field->type == TRACECTL_TYPE_STR ||
		     field->type == TRACECTL_TYPE_BYTES;

	if (field->flags & TRACECTL_FIELD_AT_EXIT ||
	    !is_in_set(args->lost | (reads ? args->target_changed : 0), field->base))
		return NULL;
	field->base = TRACECTL_REG_UNKNOWN;
	return SYM_OVERWRITTEN;
}

bool sym_arg(const struct sym_args *args, unsigned int n, bool floating,
	     struct tracectl_field *field)
{
	const struct convention *convention;

	if (!n-- || args->abi == SYM_ABI_LINE)
		return false;
	if (args->abi == SYM_ABI_TYPED) {
		if (n >= args->nr_passed || floating)
			return false;
		*field = args->passed[n].part.place;
		field->type = TRACECTL_TYPE_SIGNED;
		field->size = 8;
		return true;
	}
	if (args->abi == SYM_ABI_MARKER) {
		if (n >= args->nr_params)
			return false;
		*field = args->params[n];
		memset(field->name, 0, sizeof(field->name));
		return true;
	}

	convention = &conventions[args->abi];
	if (floating) {
		*field = in_register(args->abi, TRACECTL_REG_XMM0 + n);
		field->type = TRACECTL_TYPE_FLOAT;
	} else if (n < convention->nr_registers) {
		*field = in_register(args->abi, convention->registers[n]);
	} else {
		*field = on_stack(args->abi, 8ULL * (n - convention->nr_registers));
	}
	sym_forget_changed(args, field);
	return !floating || n < convention->nr_floats;
}

bool sym_ret(const struct sym_args *args, bool floating, struct tracectl_field *field)
{
	*field = in_register(SYM_ABI_SYSV, floating ? TRACECTL_REG_XMM0 : TRACECTL_REG_AX);
	field->type = floating ? TRACECTL_TYPE_FLOAT : TRACECTL_TYPE_SIGNED;
	field->flags = TRACECTL_FIELD_AT_EXIT;
	if (args->abi == SYM_ABI_TYPED)
		return !floating && args->returned.kind != SYM_RETURNS_UNKNOWN;
	return args->abi != SYM_ABI_MARKER && args->abi != SYM_ABI_LINE &&
	       !(floating && args->abi == SYM_ABI_KERNEL);
}

bool sym_passes_arguments(enum sym_abi abi, uint8_t reg)
{
	const struct convention *convention = &conventions[abi];

	if (reg >= TRACECTL_REG_XMM0)
		return reg < TRACECTL_REG_XMM0 + convention->nr_floats;
	return convention->registers && memchr(convention->registers, reg, convention->nr_registers);
}

void sym_set_type(struct tracectl_field *field, const struct sym_scalar *scalar)
{
	field->type = scalar->type;
	field->size = scalar->size > 4 ? 8 : scalar->size > 2 ? 4 : scalar->size ?: 8;
	if (scalar->raw ||
	    (scalar->type == TRACECTL_TYPE_FLOAT && scalar->size != 4 && scalar->size != 8))
		field->type = TRACECTL_TYPE_HEX;
	if (field->type == TRACECTL_TYPE_STR)
		field->size = STRING_SIZE;
	if (field->type == TRACECTL_TYPE_SIGNED)
		field->flags |= TRACECTL_FIELD_EXTEND;
}

/* An assigner hands out registers and stack slots to one function's parameters, in order. */
struct assigner {
	enum sym_abi abi;
	const char *obstacle;	/* once @abi is SYM_ABI_UNKNOWN */
	unsigned int registers, floats;
	uint64_t stack;
	struct sym_slots *slots;
};

static const struct sym_scalar pointer = { .size = 8, .type = TRACECTL_TYPE_PTR };

static void give_up(struct assigner *a, const char *obstacle)
{
	a->abi = SYM_ABI_UNKNOWN;
	a->obstacle = a->obstacle ?: obstacle;
}

/* Returns NULL if there is no room. */
static struct sym_slot *add_slot(struct assigner *a, const struct sym_parameter *param,
				 struct tracectl_field place, struct sym_scalar part)
{
	struct sym_slot *slot = &a->slots->v[a->slots->n];

	if (a->slots->n == SYM_MAX_SLOTS) {
		a->slots->truncated = true;
		return NULL;
	}
	*slot = (struct sym_slot){
		.param = param, .part = part, .place = place, .by_address = param->value.by_reference,
	};
	if (place.base == TRACECTL_REG_UNKNOWN)
		slot->obstacle = a->obstacle;
	a->slots->n++;
	return slot;
}

/* A part that is added with this keeps its key, and reads as null wherever it is. */
static void add_void_slot(struct assigner *a, const struct sym_parameter *param,
			  const char *obstacle)
{
	struct sym_slot *slot = add_slot(a, param, in_register(SYM_ABI_UNKNOWN, 0),
					 (struct sym_scalar){ .type = TRACECTL_TYPE_HEX });

	if (slot)
		slot->obstacle = obstacle;
}

/* Classifies one word of @value as System V does. Padding gets the size 0. */
static struct sym_scalar classify_word(const struct sym_value *value, uint32_t offset)
{
	uint8_t integers = value->integer_bytes >> offset, floats = value->float_bytes >> offset;
	const struct sym_scalar *only = NULL;
	size_t members = 0;

	for (size_t i = 0; i < value->nr_scalars; i++) {
		const struct sym_scalar *scalar = &value->scalars[i];

		if (scalar->offset < offset + 8 && scalar->offset + scalar->size > offset) {
			only = scalar;
			members++;
		}
	}
	if (members == 1 && !value->overflows && only->offset == offset && only->size <= 8)
		return *only;
	return (struct sym_scalar){
		.offset = offset,
		.size = integers || floats || value->opaque ? MIN(value->size - offset, 8) : 0,
		.type = floats && !integers ? TRACECTL_TYPE_FLOAT : TRACECTL_TYPE_HEX,
		.raw = true,
	};
}

static bool is_go(enum sym_abi abi)
{
	return abi == SYM_ABI_GO || abi == SYM_ABI_GO_STACK;
}

/* Finds the parts that take a register each. Returns their number, or 0 for the stack. */
static size_t split_value(enum sym_abi abi, const struct sym_value *value, struct sym_scalar *parts)
{
	size_t count = 0;

	if (value->by_reference) {
		parts[0] = pointer;
		return 1;
	}
	if (is_go(abi)) {
		memcpy(parts, value->scalars, sizeof(value->scalars));
		return value->in_memory || value->overflows ? 0 : value->nr_scalars;
	}
	if (value->in_memory || value->extended || value->size > 16)
		return 0;
	for (uint32_t offset = 0; offset < value->size; offset += 8)
		parts[count++] = classify_word(value, offset);
	return count;
}

/* Gives all the parts a register, or else none of them and returns false. */
static bool assign_registers(struct assigner *a, const struct sym_parameter *param,
			     const struct sym_scalar *parts, size_t count)
{
	const struct convention *convention = &conventions[a->abi];
	size_t floats = 0, integers = 0, i;

	for (i = 0; i < count; i++) {
		floats += parts[i].type == TRACECTL_TYPE_FLOAT;
		integers += parts[i].type != TRACECTL_TYPE_FLOAT && parts[i].size;
	}
	if (!count || a->floats + floats > convention->nr_floats ||
	    a->registers + integers > convention->nr_registers)
		return false;
	for (i = 0; i < count; i++) {
		uint8_t reg;

		if (!parts[i].size) {
			add_void_slot(a, param, PADDING);
			continue;
		}
		reg = parts[i].type == TRACECTL_TYPE_FLOAT ? TRACECTL_REG_XMM0 + a->floats++ :
							     convention->registers[a->registers++];
		add_slot(a, param, in_register(a->abi, reg), parts[i]);
	}
	return true;
}

static bool is_packed(enum sym_abi abi, const struct sym_value *value)
{
	return value->misaligned && !value->by_reference && !is_go(abi);
}

static void assign_stack(struct assigner *a, const struct sym_parameter *param,
			 const struct sym_scalar *parts, size_t count)
{
	const struct sym_value *value = &param->value;
	uint64_t align = value->align ?: 1, start;
	struct tracectl_field place;
	struct sym_slot *slot;

	if (!is_go(a->abi) && (align < 8 || value->by_reference))
		align = 8;
	start = roundup(a->stack, align);
	a->stack = start + (value->by_reference ? 8 : value->size);

	if (value->extended && !value->aggregate) {
		add_void_slot(a, param, LONG_DOUBLE);
	} else if (count == 1 || (count && is_packed(a->abi, value))) {
		for (size_t i = 0; i < count; i++)
			add_slot(a, param, on_stack(a->abi, start + parts[i].offset), parts[i]);
	} else {
		/* A value that is more than one number is shown by its address. */
		place = on_stack(a->abi, start);
		place.loads = 0;
		slot = add_slot(a, param, place, pointer);
		if (slot)
			slot->by_address = true;
	}
}

static void assign_parameter(struct assigner *a, const struct sym_prototype *prototype,
			     const struct sym_parameter *param)
{
	const struct sym_value *value = &param->value;
	struct sym_scalar parts[SYM_MAX_SCALARS];
	size_t count;

	/* If the place of this parameter is not known, neither is that of any later one. */
	if (value->opaque)
		give_up(a, value->opaque);
	count = split_value(a->abi, value, parts);
	if (!value->size || (!is_packed(a->abi, value) && assign_registers(a, param, parts, count)))
		return;
	/* LLVM may split an __int128, or a pair in Rust, between a register and the stack. */
	if (prototype->llvm && count == 2 && (!value->aggregate || value->rust))
		give_up(a, SYM_UNKNOWN_TYPE);
	assign_stack(a, param, parts, count);
}

/* Whether the caller passes the result's address as a first argument, and gets it back. */
static bool is_returned_by_address(enum sym_abi abi, const struct sym_value *result)
{
	if (is_go(abi) || !result->size)
		return false;
	if (result->by_reference || result->size > 16 || result->misaligned)
		return true;
	/* A long double is returned in an x87 register, unless it shares its bytes. */
	return result->extended && result->nr_scalars > 1;
}

void sym_assign_slots(const struct sym_args *plain, const struct sym_prototype *prototype,
		      struct sym_slots *slots)
{
	struct assigner a = { .abi = plain->abi, .obstacle = plain->obstacle, .slots = slots };
	const struct sym_value *result = &prototype->result;

	slots->n = 0;
	slots->truncated = prototype->truncated;
	/* Rust returns one word in a register, whatever is in it. */
	if (result->opaque && (result->size > 8 || !result->rust))
		give_up(&a, result->opaque);
	else if (is_returned_by_address(a.abi, result))
		a.registers++;

	for (size_t i = 0; i < prototype->nr_params; i++) {
		if ((int)i == prototype->dictionary) {
			if (a.registers < conventions[a.abi].nr_registers)
				a.registers++;
			else
				a.stack = roundup(a.stack, 8) + 8;
		}
		assign_parameter(&a, prototype, &prototype->params[i]);
	}
}

/* Finds the first part of the result. Returns NULL, or the obstacle. */
static const char *find_result(enum sym_abi abi, const struct sym_prototype *prototype,
			       struct sym_scalar *part)
{
	const struct sym_value *result = &prototype->result;
	struct sym_scalar parts[SYM_MAX_SCALARS];
	size_t count, floats = 0;

	if (result->opaque || prototype->lost_result)
		return result->opaque ?: prototype->lost_result;
	*part = pointer;
	if (is_returned_by_address(abi, result))
		return NULL;
	if (result->extended)
		return LONG_DOUBLE;
	count = split_value(abi, result, parts);
	for (size_t i = 0; i < count; i++)
		floats += parts[i].type == TRACECTL_TYPE_FLOAT;
	if (!count || abi == SYM_ABI_GO_STACK ||
	    (is_go(abi) && count - floats > conventions[abi].nr_registers))
		return RESULT_ON_STACK;
	if (!result->aggregate && result->integer_bytes >> 8)
		return WIDE_RESULT;
	if (!parts[0].size)
		return PADDING;
	if (parts[0].type != TRACECTL_TYPE_STR)
		*part = parts[0];
	return NULL;
}

void sym_assign_result(const struct sym_args *plain, const struct sym_prototype *prototype,
		       struct sym_returned *returned)
{
	struct sym_scalar part = { .size = 8, .type = TRACECTL_TYPE_SIGNED };
	struct tracectl_field *field = &returned->field;

	returned->obstacle = prototype->result.size ? find_result(plain->abi, prototype, &part) :
						      NO_RESULT;
	if (!sym_ret(plain, part.type == TRACECTL_TYPE_FLOAT, field))
		returned->obstacle = SYM_UNKNOWN_TYPE;
	returned->kind = SYM_RETURNS_VALUE;
	if (returned->obstacle) {
		returned->kind = prototype->result.size ? SYM_RETURNS_UNREADABLE : SYM_RETURNS_NOTHING;
		field->base = TRACECTL_REG_UNKNOWN;
		part = (struct sym_scalar){ .size = 8, .type = TRACECTL_TYPE_SIGNED };
	}
	sym_set_type(field, &part);
	memcpy(field->name, "ret", sizeof("ret"));
}
