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
 * fields that read as null.
 *
 * Nothing here reads a file. The types come from types/, as struct sym_value.
 */
#include <stdio.h>

#include "symbols/arch/convention.h"

#define STRING_SIZE	256
#define MAX_STRINGS	8
#define MAX_FIELDS	(TRACECTL_MAX_FIELDS - 4)	/* leaves some for the rule */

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
	[SYM_ABI_SYSV_NO_FLOATS] = { { .abi = SYM_ABI_SYSV_NO_FLOATS }, sysv_registers, 6, 8 },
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
	if (abi == SYM_ABI_UNKNOWN || (abi == SYM_ABI_SYSV_NO_FLOATS && reg >= TRACECTL_REG_XMM0))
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

void sym_forget_changed(const struct sym_args *args, struct tracectl_field *field)
{
	bool reads = field->loads || field->type == TRACECTL_TYPE_STR ||
		     field->type == TRACECTL_TYPE_BYTES;

	if (!(field->flags & TRACECTL_FIELD_AT_EXIT) &&
	    is_in_set(args->lost | (reads ? args->target_changed : 0), field->base))
		field->base = TRACECTL_REG_UNKNOWN;
}

bool sym_arg(const struct sym_args *args, unsigned int n, bool floating,
	     struct tracectl_field *field)
{
	const struct convention *convention;

	if (!n--)
		return false;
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
	return args->abi != SYM_ABI_MARKER && !(floating && args->abi == SYM_ABI_KERNEL);
}

/* An assigner hands out registers and stack slots to one function's parameters, in order. */
struct assigner {
	enum sym_abi abi;
	unsigned int registers, floats, strings;
	uint64_t stack;
	size_t nr_fields;
	struct tracectl_field fields[MAX_FIELDS];
};

static void set_field_type(struct tracectl_field *field, const struct sym_scalar *scalar)
{
	field->type = scalar->type;
	field->size = scalar->size >= 8 ? 8 : scalar->size > 2 ? 4 : scalar->size ?: 1;
	if (scalar->type == TRACECTL_TYPE_STR)
		field->size = STRING_SIZE;
	if (scalar->type == TRACECTL_TYPE_FLOAT && scalar->size != 4 && scalar->size != 8)
		field->type = TRACECTL_TYPE_HEX;
	if (scalar->type == TRACECTL_TYPE_SIGNED)
		field->flags |= TRACECTL_FIELD_EXTEND;
}

static bool is_name_taken(const struct assigner *a, const char *name)
{
	size_t i;

	for (i = 0; i < a->nr_fields; i++)
		if (!strcmp(a->fields[i].name, name))
			return true;
	return !strcmp(name, "ret");
}

/* A name that is taken gets a number, so the second word of an aggregate x is x_2. */
static void add_field(struct assigner *a, const char *name, struct tracectl_field field,
		      struct sym_scalar scalar)
{
	unsigned int n;

	if (a->nr_fields == MAX_FIELDS)
		return;
	if (scalar.type == TRACECTL_TYPE_STR && ++a->strings > MAX_STRINGS)
		scalar.type = TRACECTL_TYPE_PTR;
	set_field_type(&field, &scalar);
	snprintf(field.name, sizeof(field.name), "%s", name);
	for (n = 2; is_name_taken(a, field.name); n++)
		snprintf(field.name, sizeof(field.name), "%.20s_%u", name, n);
	a->fields[a->nr_fields++] = field;
}

/*
 * Classifies @value as System V does, into one scalar for each eight bytes. Returns
 * their number, or 0 if the value is passed in memory.
 */
static size_t classify_sysv(const struct sym_value *value, struct sym_scalar *words)
{
	size_t count = (value->size + 7) / 8, i, j;

	if (value->in_memory || value->size > 16)
		return 0;
	for (i = 0; i < count; i++) {
		const struct sym_scalar *only = NULL;
		bool floating = true;
		size_t members = 0;

		for (j = 0; j < value->nr_scalars; j++) {
			const struct sym_scalar *scalar = &value->scalars[j];

			if (scalar->offset >= 8 * (i + 1) || scalar->offset + scalar->size <= 8 * i)
				continue;
			floating &= scalar->type == TRACECTL_TYPE_FLOAT;
			only = scalar;
			members++;
		}
		if (members == 1 && only->offset == 8 * i && only->size <= 8)
			words[i] = *only;
		else	/* a FLOAT that is no float or double is shown in hex */
			words[i] = (struct sym_scalar){
				.size = members && floating ? 16 : value->size - 8 * i,
				.type = members && floating ? TRACECTL_TYPE_FLOAT : TRACECTL_TYPE_HEX,
			};
	}
	return count;
}

static bool is_go(enum sym_abi abi)
{
	return abi == SYM_ABI_GO || abi == SYM_ABI_GO_STACK;
}

/* Finds the parts that take a register each. Returns their number, or 0 for the stack. */
static size_t split_value(enum sym_abi abi, const struct sym_value *value, struct sym_scalar *parts)
{
	if (value->by_reference) {
		parts[0] = (struct sym_scalar){ .size = 8, .type = TRACECTL_TYPE_PTR };
		return 1;
	}
	if (!is_go(abi))
		return classify_sysv(value, parts);
	memcpy(parts, value->scalars, sizeof(value->scalars));
	return value->in_memory ? 0 : value->nr_scalars;
}

/* Gives all the parts a register, or else none of them and returns false. */
static bool assign_registers(struct assigner *a, const char *name, const struct sym_scalar *parts,
			     size_t count)
{
	const struct convention *convention = &conventions[a->abi];
	size_t floats = 0, i;

	for (i = 0; i < count; i++)
		floats += parts[i].type == TRACECTL_TYPE_FLOAT;
	if (!count || a->floats + floats > convention->nr_floats ||
	    a->registers + count - floats > convention->nr_registers)
		return false;
	for (i = 0; i < count; i++) {
		uint8_t reg = parts[i].type == TRACECTL_TYPE_FLOAT ?
			      TRACECTL_REG_XMM0 + a->floats++ : convention->registers[a->registers++];

		add_field(a, name, in_register(a->abi, reg), parts[i]);
	}
	return true;
}

static void assign_parameter(struct assigner *a, const char *name, const struct sym_value *value)
{
	uint64_t size = value->by_reference ? 8 : value->size, align = value->align ?: 1;
	struct sym_scalar parts[SYM_MAX_SCALARS];
	struct tracectl_field field;
	size_t count;

	/* If the place of this parameter is not known, neither is that of any later one. */
	if (value->opaque)
		a->abi = SYM_ABI_UNKNOWN;
	count = split_value(a->abi, value, parts);
	if (!size || assign_registers(a, name, parts, count))
		return;

	if (!is_go(a->abi) && (align < 8 || value->by_reference))
		align = 8;
	a->stack = (a->stack + align - 1) / align * align;
	field = on_stack(a->abi, a->stack);
	a->stack += size;
	/* A value on the stack that is more than one number is shown by its address. */
	if (count != 1) {
		field.loads = 0;
		parts[0] = (struct sym_scalar){ .size = 8, .type = TRACECTL_TYPE_PTR };
	}
	add_field(a, name, field, parts[0]);
}

static void assign_result(struct sym_context *ctx, struct assigner *a, struct sym_args *args,
			  const struct sym_value *result)
{
	struct sym_scalar parts[SYM_MAX_SCALARS];
	struct tracectl_field field;

	if (!result->size)
		return;
	if (result->opaque) {
		a->abi = SYM_ABI_UNKNOWN;
		return;
	}
	if (result->by_reference || !split_value(a->abi, result, parts)) {
		if (is_go(a->abi) || !result->aggregate)
			return;
		/* The caller passes the result's address as a first argument, and gets it back. */
		a->registers++;
		parts[0] = (struct sym_scalar){ .size = 8, .type = TRACECTL_TYPE_PTR };
	}
	if (a->abi == SYM_ABI_GO_STACK ||
	    !sym_ret(args, parts[0].type == TRACECTL_TYPE_FLOAT, &field))
		return;
	if (parts[0].type == TRACECTL_TYPE_STR)
		parts[0].type = TRACECTL_TYPE_PTR;
	set_field_type(&field, &parts[0]);
	snprintf(field.name, sizeof(field.name), "ret");
	args->result = sym_copy(ctx, &field, sizeof(field));
}

const struct sym_args *sym_prototype_args(struct sym_context *ctx, enum sym_abi abi,
					  const struct sym_prototype *prototype)
{
	struct sym_args *args = sym_alloc(ctx, sizeof(*args));
	struct assigner a = { .abi = abi };
	char unnamed[32];
	size_t i;

	if (!args)
		return sym_plain_args(abi);
	args->abi = abi;
	assign_result(ctx, &a, args, &prototype->result);
	for (i = 0; i < prototype->nr_params; i++) {
		const char *name = prototype->params[i].name;

		snprintf(unnamed, sizeof(unnamed), "param%zu", i + 1);
		assign_parameter(&a, name && *name ? name : unnamed, &prototype->params[i]);
	}
	args->params = sym_copy(ctx, a.fields, a.nr_fields * sizeof(*a.fields));
	args->nr_params = a.nr_fields;
	return args;
}
