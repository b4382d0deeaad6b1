/* SPDX-License-Identifier: GPL-2.0-only */
/* All that the module acts on in a compiled rule, as one line. Include rule.h first. */
#ifndef PROGRAM_TEXT_H
#define PROGRAM_TEXT_H

#include <stdio.h>

static void print_register(FILE *out, unsigned int reg)
{
	static const char *const names[256] = {
		"ax", "cx", "dx", "bx", "sp", "bp", "si", "di", "r8", "r9", "r10", "r11", "r12",
		"r13", "r14", "r15", "ip",
		[64] = "pid", "tid", "uid", "cpu", "comm", "duration", [254] = "null", "0",
	};

	if (names[reg])
		fputs(names[reg], out);
	else
		fprintf(out, reg >= 128 ? "#%u" : "xmm%u", reg % 32);
}

static void print_type(FILE *out, unsigned int type, unsigned int size)
{
	static const char *const names[] = {
		"s", "u", "x", "ptr", "errno", "f", "str", "bytes", "ipv4_", "ipv6_", "sockaddr", "sym",
	};

	fprintf(out, "%s%u", names[type], size);
}

/* In "id=di+8>4>0:s4,extend" each > is a load and the offset after it, and sizes are in bytes. */
static void print_field(FILE *out, const struct tracectl_field *field)
{
	static const char *const flags[] = {
		"extend", NULL, "exit", "high", "swap", "bits", "length", "vector",
	};

	if (!(field->flags & TRACECTL_FIELD_HIDDEN))
		fprintf(out, "%s=", field->name);
	print_register(out, field->base);
	if (field->value)
		fprintf(out, "%+lld", field->value);
	if (field->flags & 1 << 5) {
		fprintf(out, "{%u+%u}", field->index, field->scale);
	} else if (field->index != TRACECTL_REG_NONE) {
		fputc('[', out);
		print_register(out, field->index);
		fprintf(out, "*%u]", 1 << field->scale);
	}
	for (unsigned int i = 0; i < field->loads; i++)
		fprintf(out, ">%d", field->offset[i]);
	fputc(':', out);
	print_type(out, field->type, field->size);
	for (unsigned int i = 0; i < 8; i++)
		if (field->flags & 1 << i && flags[i])
			fprintf(out, ",%s", flags[i]);
}

static void print_jump(FILE *out, char sign, unsigned int target)
{
	if (target < TRACECTL_TEST_ACCEPT)
		fprintf(out, "%c%u", sign, target);
	else
		fprintf(out, "%c%s", sign, target == TRACECTL_TEST_ACCEPT ? "yes" : "no");
}

/* A hidden field has no name here, and #N is the Nth field. */
static void print_program(FILE *out, const struct program *program)
{
	static const char *const ops[] = { "==", "!=", "<", "<=", ">", ">=", "&", "~" };
	const char *space = "";

	for (unsigned int i = 0; i < program->nr_fields; i++, space = " ") {
		fputs(space, out);
		print_field(out, &program->fields[i]);
	}
	for (unsigned int i = 0; i < program->nr_tests; i++) {
		const struct tracectl_test *test = &program->tests[i];

		fprintf(out, " #%u%s", test->left, ops[test->op]);
		if (test->right != TRACECTL_TEST_CONSTANT)
			fprintf(out, "#%u", test->right);
		else if (program->fields[test->left].type == TRACECTL_TYPE_STR)
			fprintf(out, "'%s'", program->strings + test->value);
		else
			fprintf(out, "%lld", test->value);
		print_jump(out, '?', test->if_true);
		print_jump(out, ':', test->if_false);
	}
	/* An s64 is the default. */
	if (program->ret_type && program->ret_type != (TRACECTL_TYPE_SIGNED | 8 << 8)) {
		fprintf(out, "%s-> ", space);
		print_type(out, program->ret_type & 0xff, program->ret_type >> 8);
	}
}

#endif /* PROGRAM_TEXT_H */
