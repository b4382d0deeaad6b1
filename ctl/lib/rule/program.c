// SPDX-License-Identifier: GPL-2.0-only
/*
 * Filling in a struct program, and questions about a finished one.
 *
 * A rule can be valid and still not do what its author expects: a field may always be
 * null, or a comparison never true. The program carries a note for each such case.
 */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "lib/rule/compiler.h"

#define FIRST_RELEASE_FIELDS	24
#define VALUES_FLAGS	(TRACECTL_FIELD_SWAP | TRACECTL_FIELD_BITS | DATA_FLAGS)

#define MANY_LABELS	"the enums have too many constants to name them all, so text shows some as numbers"

static struct rule_note *find_or_add_note(struct program *program, const char *text)
{
	struct rule_note *note;

	for (note = program->notes; note < program->notes + program->nr_notes; note++)
		if (note->text == text)
			return note;
	if (!text || program->nr_notes == RULE_MAX_NOTES)
		return NULL;
	program->nr_notes++;
	*note = (struct rule_note){ .text = text };
	return note;
}

void add_note(struct program *program, const char *text)
{
	find_or_add_note(program, text);
}

void note_null(struct program *program, const char *name, const char *obstacle)
{
	struct rule_note *note = find_or_add_note(program, obstacle);
	size_t used, length = strlen(name);

	if (!note)
		return;
	for (const char *at = note->nulls; *at; at += strcspn(at, ","), at += strspn(at, ", "))
		if (!strncmp(at, name, length) && strchr(",", at[length]))
			return;
	used = strlen(note->nulls);
	if (used + length + sizeof(", , ...") <= sizeof(note->nulls))
		sprintf(note->nulls + used, "%s%s", used ? ", " : "", name);
	else if (!strstr(note->nulls, "..."))
		stpcpy(note->nulls + used, ", ...");
	note->nr_nulls++;
}

bool same_place(const struct tracectl_field *a, const struct tracectl_field *b)
{
	return a->base == b->base && a->index == b->index && a->scale == b->scale &&
	       a->value == b->value && a->loads == b->loads &&
	       !memcmp(a->offset, b->offset, sizeof(a->offset)) &&
	       !((a->flags ^ b->flags) & (TRACECTL_FIELD_AT_EXIT | TRACECTL_FIELD_HIGH_BYTE |
					  TRACECTL_FIELD_BITS | DATA_FLAGS));
}

static bool same_value(const struct tracectl_field *a, const struct tracectl_field *b)
{
	return a->base != TRACECTL_REG_UNKNOWN && same_place(a, b) && a->type == b->type &&
	       a->size == b->size &&
	       !((a->flags ^ b->flags) & (TRACECTL_FIELD_EXTEND | TRACECTL_FIELD_SWAP));
}

/* A link is only a number, so it does not matter how that is shown. */
static bool same_number(const struct tracectl_field *a, const struct tracectl_field *b)
{
	uint8_t flags = TRACECTL_FIELD_SWAP;

	if (a->size < 8 || a->flags & TRACECTL_FIELD_BITS)
		flags |= TRACECTL_FIELD_EXTEND;
	return a->base != TRACECTL_REG_UNKNOWN && same_place(a, b) && a->size == b->size &&
	       !is_data(a->type) && !is_data(b->type) && !((a->flags ^ b->flags) & flags);
}

static int too_many_fields(unsigned int column)
{
	return lib_error_at(column, E2BIG,
			    "more than %d fields, counting the predicate's and the hidden ones",
			    TRACECTL_MAX_FIELDS);
}

/* Tells whether @field only repeats at the exit the number that a link has kept. */
static bool repeats_link(const struct compiler *c, const struct tracectl_field *field)
{
	const struct tracectl_field *kept;

	if (!is_link(field->base) || field->loads || field->value ||
	    field->index != TRACECTL_REG_NONE || field->flags & VALUES_FLAGS)
		return false;
	kept = &c->links[field->base - TRACECTL_REG_FIELD0].field;
	return field->size == 8 ||
	       (field->size == kept->size && !((field->flags ^ kept->flags) & TRACECTL_FIELD_EXTEND));
}

int add_link(struct compiler *c, const struct tracectl_field *field, const char *obstacle,
	     unsigned int column)
{
	struct link *link = &c->links[c->nr_links];

	if (repeats_link(c, field))
		return field->base;
	for (unsigned int i = 0; i < c->nr_links; i++)
		if (same_number(&c->links[i].field, field))
			return TRACECTL_REG_FIELD0 + i;
	if (c->nr_links == MAX_LINKS)
		return too_many_fields(column);
	*link = (struct link){ *field, obstacle };
	memset(link->field.name, 0, sizeof(link->field.name));
	link->field.flags |= TRACECTL_FIELD_HIDDEN;
	return TRACECTL_REG_FIELD0 + c->nr_links++;
}

static int append_field(struct compiler *c, const struct tracectl_field *field,
			const char *obstacle, const char *name, unsigned int column);

/* Turns *@reg from a link of the compiler into a field of the program. */
static int emit_link(struct compiler *c, uint8_t *reg, const char *name, unsigned int column)
{
	const struct link *link = &c->links[*reg - TRACECTL_REG_FIELD0];
	int index = 0, count = c->program->nr_fields;

	while (index < count && !same_number(&c->emitted[index], &link->field))
		index++;
	if (index == count)
		index = append_field(c, &link->field, link->obstacle, name, column);
	if (index < 0)
		return index;
	*reg = TRACECTL_REG_FIELD0 + index;
	return 0;
}

static int append_field(struct compiler *c, const struct tracectl_field *field,
			const char *obstacle, const char *name, unsigned int column)
{
	struct program *program = c->program;
	struct tracectl_field copy = *field;
	unsigned int data = 0;
	int err = 0;

	obstacle = sym_forget_changed(c->site->args, &copy) ?: obstacle;
	if (copy.base == TRACECTL_REG_UNKNOWN)
		note_null(program, name, obstacle);
	if (is_link(copy.base))
		err = emit_link(c, &copy.base, name, column);
	if (!err && has_index_link(&copy))
		err = emit_link(c, &copy.index, name, column);
	if (err)
		return err;
	if (program->nr_fields == TRACECTL_MAX_FIELDS)
		return too_many_fields(column);

	c->emitted[program->nr_fields] = *field;
	program->fields[program->nr_fields] = copy;
	for (unsigned int i = 0; i <= program->nr_fields; i++)
		data += is_data(program->fields[i].type) ? program->fields[i].size : 0;
	if (data > TRACECTL_MAX_DATA)
		return lib_error_at(column, E2BIG,
				    "strings and bytes add up to more than %d bytes: shorten some with strN",
				    TRACECTL_MAX_DATA);
	return program->nr_fields++;
}

int emit_field(struct compiler *c, const struct value *value, const char *name, unsigned int column)
{
	return append_field(c, &value->field, value->obstacle, name, column);
}

int emit_operand(struct compiler *c, const struct value *value, const char *name,
		 unsigned int column)
{
	struct tracectl_field field = value->field;

	for (unsigned int i = 0; i < c->program->nr_fields; i++)
		if (same_value(&c->emitted[i], &field) &&
		    c->program->fields[i].base != TRACECTL_REG_UNKNOWN)
			return i;
	field.flags |= TRACECTL_FIELD_HIDDEN;
	return append_field(c, &field, value->obstacle, name, column);
}

void add_labels(struct compiler *c, const struct sym_type *type, uint32_t fields)
{
	const struct sym_enumerator *constants;
	struct program *program = c->program;
	size_t count;

	if (!type || type->kind != SYM_TYPE_ENUM)
		return;
	count = sym_enumerators(c->ctx, type, &constants);
	for (size_t i = 0; i < count; i++) {
		struct tracectl_label *label = (void *)program->labels + program->labels_size;
		size_t size = roundup(sizeof(*label) + strlen(constants[i].name) + 1, 8), first = 0;

		/* Of several names for one value, the later ones tend to be bounds or aliases. */
		while (constants[first].value != constants[i].value ||
		       constants[first].mask != constants[i].mask)
			first++;
		if (first < i)
			continue;
		if (size > sizeof(program->labels) - program->labels_size) {
			add_note(program, MANY_LABELS);
			return;
		}
		memset(label, 0, size);
		label->value = constants[i].value;
		label->mask = constants[i].mask;
		label->style = constants[i].style;
		label->fields = fields;
		label->size = size;
		memcpy(label->name, constants[i].name, strlen(constants[i].name));
		program->labels_size += size;
	}
}

bool program_equal(const struct program *a, const struct program *b)
{
	return !memcmp(a, b, offsetof(struct program, fields)) &&
	       !memcmp(a->fields, b->fields, a->nr_fields * sizeof(*a->fields)) &&
	       !memcmp(a->tests, b->tests, a->nr_tests * sizeof(*a->tests)) &&
	       !memcmp(a->strings, b->strings, a->strings_size) &&
	       !memcmp(a->labels, b->labels, a->labels_size);
}

const struct rule_test *program_first_exit_test(const struct rule *rule,
						const struct program *program)
{
	for (unsigned int i = 0; i < program->nr_tests; i++) {
		const struct tracectl_test *test = &program->tests[i];

		if (is_at_exit(&program->fields[test->left]) ||
		    (test->right != TRACECTL_TEST_CONSTANT && is_at_exit(&program->fields[test->right])))
			return &rule->tests[i];
	}
	return NULL;
}

bool program_needs_only_registers(const struct program *program)
{
	for (unsigned int i = 0; i < program->nr_fields; i++) {
		const struct tracectl_field *field = &program->fields[i];

		if (field->base == TRACECTL_REG_UNKNOWN || field->base == TRACECTL_REG_COMM)
			continue;
		if (field->loads || is_data(field->type) || field->base == TRACECTL_REG_UID ||
		    (field->base >= TRACECTL_REG_XMM0 && field->base <= TRACECTL_REG_FS_BASE))
			return false;
	}
	return true;
}

bool program_needs_values(const struct program *program)
{
	for (unsigned int i = 0; i < program->nr_fields; i++) {
		const struct tracectl_field *field = &program->fields[i];

		if (field->flags & VALUES_FLAGS || field->type > TRACECTL_TYPE_BYTES ||
		    (field->base >= TRACECTL_REG_PID && field->base < TRACECTL_REG_UNKNOWN) ||
		    is_link(field->index))
			return true;
	}
	return program->nr_fields > FIRST_RELEASE_FIELDS;
}
