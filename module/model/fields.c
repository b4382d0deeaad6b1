// SPDX-License-Identifier: GPL-2.0-only
/*
 * Checks the fields of a rule, and sorts them into the sets that the event path uses.
 *
 * A field may start from earlier ones, which are called its inputs. Since they come first,
 * fields can always be read in the order of their indexes.
 */
#include <linux/log2.h>
#include <linux/sched.h>

#include "arch/arch.h"
#include "model/fields.h"

#define NUMBER_FLAGS	(TRACECTL_FIELD_SWAP | TRACECTL_FIELD_BITS)
#define DATA_FLAGS	(TRACECTL_FIELD_LENGTH | TRACECTL_FIELD_VECTOR)

/* These leave a field's way from its register to its value as it is. */
#define SIMPLE_FLAGS	(TRACECTL_FIELD_EXTEND | TRACECTL_FIELD_HIDDEN | TRACECTL_FIELD_AT_EXIT)

static bool is_data(const struct tracectl_field *field)
{
	return TRACECTL_TYPE_IS_DATA(field->type);
}

/* With BITS, @index is the position of a bit. */
static u8 index_reg(const struct tracectl_field *field)
{
	return field->flags & TRACECTL_FIELD_BITS ? TRACECTL_REG_NONE : field->index;
}

static u32 field_named_by(u8 reg)
{
	return tl_reg_is_field(reg) ? BIT(reg - TRACECTL_REG_FIELD0) : 0;
}

static u32 inputs_of(const struct tracectl_field *field)
{
	return field_named_by(field->base) | field_named_by(index_reg(field));
}

static unsigned long reg_bit(u8 reg)
{
	return reg < BITS_PER_LONG ? BIT(reg) : 0;
}

static unsigned long regs_of(const struct tracectl_field *field)
{
	return reg_bit(field->base) | reg_bit(index_reg(field));
}

/* Tells whether @reg stands for something of the task or the call, and for no register. */
static bool is_variable(u8 reg)
{
	return reg >= TRACECTL_REG_PID && reg <= TRACECTL_REG_DURATION;
}

static bool is_operand(u8 reg, unsigned long regs)
{
	return reg == TRACECTL_REG_NONE || tl_reg_is_field(reg) || regs & reg_bit(reg);
}

static const char *check_size(const struct tracectl_field *field)
{
	if (is_data(field) ? !field->size || field->size > TRACECTL_MAX_LENGTH :
			     !is_power_of_2(field->size) || field->size > 8)
		return "a field has a bad size";

	switch (field->type) {
	case TRACECTL_TYPE_FLOAT:
		return field->size < 4 ? "a floating-point field must have 4 or 8 bytes" : NULL;
	case TRACECTL_TYPE_IPV4:
		return field->size != 4 ? "an IPv4 address must have 4 bytes" : NULL;
	case TRACECTL_TYPE_IPV6:
		return field->size != 16 ? "an IPv6 address must have 16 bytes" : NULL;
	case TRACECTL_TYPE_SOCKADDR:
		return field->size != TRACECTL_SOCKADDR_SIZE ? "a socket address has a bad size" :
							       NULL;
	case TRACECTL_TYPE_SYM:
		return field->size != 8 ? "the address of code must have 8 bytes" : NULL;
	}
	return NULL;
}

static const char *check_flags(const struct tracectl_field *field)
{
	if (field->flags & (is_data(field) ? NUMBER_FLAGS : DATA_FLAGS))
		return "a field has a flag that does not fit its type";
	if (field->flags & TRACECTL_FIELD_BITS &&
	    (field->type == TRACECTL_TYPE_FLOAT || !field->scale ||
	     field->index + field->scale > BITS_PER_BYTE * field->size))
		return "a field's bits are not within an integer of its size";
	if (field->flags & TRACECTL_FIELD_LENGTH &&
	    (field->type == TRACECTL_TYPE_IPV6 || !tl_reg_is_field(field->index) || field->scale))
		return "a field has a bad length";
	if (field->flags & TRACECTL_FIELD_VECTOR &&
	    (field->type != TRACECTL_TYPE_STR || field->flags & TRACECTL_FIELD_LENGTH))
		return "only a string without a length can join an array";
	return NULL;
}

/* The rule's sets hold the fields before @field, and no others yet. */
static const char *check_operands(const struct tl_rule *rule, const struct tracectl_field *field)
{
	bool at_exit = field->flags & TRACECTL_FIELD_AT_EXIT;
	unsigned long regs = at_exit ? rule->source->exit_regs : rule->source->entry_regs;
	u32 numbers = (rule->at_entry | (at_exit ? rule->at_exit : 0)) & ~rule->has_data;

	if ((!is_operand(field->base, regs) && !is_variable(field->base) &&
	     field->base != TRACECTL_REG_UNKNOWN) ||
	    !is_operand(index_reg(field), regs & TL_ARCH_GENERAL_REGS) ||
	    (field->scale > 3 && !(field->flags & TRACECTL_FIELD_BITS)))
		return "a field uses a register that cannot be read there";
	if (inputs_of(field) & ~numbers)
		return "a field starts from one that is no number, or is not read before it";
	if (field->base == TRACECTL_REG_DURATION && !at_exit)
		return "the duration is known only at the exit";
	if (field->base == TRACECTL_REG_COMM &&
	    (field->type != TRACECTL_TYPE_STR || field->loads || field->value ||
	     field->index != TRACECTL_REG_NONE || field->flags & ~SIMPLE_FLAGS))
		return "the task's name can only be read as a whole string";
	return NULL;
}

static const char *check_field(const struct tl_rule *rule, const struct tracectl_field *field)
{
	if (field->type >= __TRACECTL_TYPE_MAX)
		return "a field has an unknown type";
	if (field->loads > TRACECTL_MAX_LOADS)
		return "a field has too many dereferences";
	if (!memchr(field->name, 0, sizeof(field->name)))
		return "a field's name is not terminated";
	if (field->flags & TRACECTL_FIELD_AT_EXIT && !rule->has_exits)
		return "a rule without exits cannot read the return value";
	return check_size(field) ?: check_flags(field) ?: check_operands(rule, field);
}

static void sort_field(struct tl_rule *rule, unsigned int i)
{
	const struct tracectl_field *field = &rule->fields[i];
	bool loads = field->loads || (is_data(field) && field->base != TRACECTL_REG_COMM);

	if (field->flags & TRACECTL_FIELD_AT_EXIT) {
		rule->at_exit |= BIT(i);
		rule->exit_regs |= regs_of(field);
		if (loads || regs_of(field))
			rule->needs_result |= BIT(i);
	} else {
		rule->at_entry |= BIT(i);
		rule->entry_regs |= regs_of(field);
		if (!loads && !is_variable(field->base) && !(inputs_of(field) & ~rule->from_regs))
			rule->from_regs |= BIT(i);
	}
	if (!(field->flags & TRACECTL_FIELD_HIDDEN))
		rule->visible |= BIT(i);
	if (is_data(field))
		rule->has_data |= BIT(i);
	if (loads)
		rule->in_memory |= BIT(i);
	if (field->base == TRACECTL_REG_DURATION)
		rule->durations |= BIT(i);
	if (field->base == TRACECTL_REG_UID)
		rule->reads_uid = true;

	if (!tl_arch_is_general_reg(field->base) || field->index != TRACECTL_REG_NONE ||
	    field->flags & ~SIMPLE_FLAGS)
		return;
	rule->simple |= BIT(i);
	rule->base_offset[i] = tl_arch_reg_offset[field->base];
	if (!loads && !field->value && !(field->flags & ~TRACECTL_FIELD_EXTEND))
		rule->plain_regs[rule->nr_plain++] = rule->base_offset[i];
}

const char *tl_fields_compile(struct tl_rule *rule)
{
	unsigned int i, data = 0;

	for (i = 0; i < rule->nr_fields; i++) {
		const char *fault = check_field(rule, &rule->fields[i]);

		if (fault)
			return fault;
		sort_field(rule, i);
		if (rule->has_data & BIT(i))
			data += rule->fields[i].size;
	}
	return data > TRACECTL_MAX_DATA ? "the strings and bytes of a rule are too long" : NULL;
}

/* Returns the fields that @fields start from directly. */
u32 tl_fields_inputs(const struct tl_rule *rule, u32 fields)
{
	u32 inputs = 0;

	for (; fields; fields &= fields - 1)
		inputs |= inputs_of(&rule->fields[__ffs(fields)]);
	return inputs;
}

/* Returns @fields, and all that must be read before them. */
u32 tl_fields_with_inputs(const struct tl_rule *rule, u32 fields)
{
	unsigned int i = rule->nr_fields;

	while (i--) {
		if (fields & BIT(i))
			fields |= inputs_of(&rule->fields[i]);
	}
	return fields;
}

/* Only readers use labels, but they are to find no more than the header promises. */
const char *tl_labels_check(const struct tl_rule *rule, const void *labels, size_t size)
{
	while (size) {
		const struct tracectl_label *label = labels;
		size_t room, length;

		if (size < sizeof(*label) || label->size <= sizeof(*label) || label->size > size ||
		    label->size % 8)
			return "a label has a bad size";
		room = label->size - sizeof(*label);
		length = strnlen(label->name, room);
		if (length == room || memchr_inv(label->name + length, 0, room - length))
			return "a label's name is not terminated, or not padded with zeroes";
		if (label->fields & ~((rule->at_entry | rule->at_exit) & ~rule->has_data))
			return "a label names a field that is not there, or is no number";
		if (label->style > TRACECTL_LABEL_HEX)
			return "a label has an unknown style";
		labels += label->size;
		size -= label->size;
	}
	return NULL;
}
