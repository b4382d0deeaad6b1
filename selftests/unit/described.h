/* SPDX-License-Identifier: GPL-2.0-only */
/* A rule as it is compiled for a site, in words that a test can compare. */
#ifndef DESCRIBED_H
#define DESCRIBED_H

#include <stdio.h>

#include "lib/rule/rule.h"
#include "uapi/result.h"

static void describe_type(FILE *out, unsigned int type, unsigned int size)
{
	static const char *const names[] = { "s", "u", "x", "ptr", "errno", "f", "str", "bytes" };

	fputs(names[type], out);
	if (type != TRACECTL_TYPE_PTR && type != TRACECTL_TYPE_STR)
		fprintf(out, "%u", 8 * size);
}

/* The place is "null", a constant, a register, "sp+8" for an address, or "[sp+8]" for memory. */
static void describe_field(FILE *out, const struct tracectl_field *field)
{
	static const char *const registers[] = {
		"ax", "cx", "dx", "bx", "sp", "bp", "si", "di", "r8", "r9", "r10", "r11", "r12",
		"r13", "r14", "r15", "ip",
	};

	fprintf(out, "%s=", field->flags & TRACECTL_FIELD_HIDDEN ? "if" : field->name);
	if (field->base == TRACECTL_REG_UNKNOWN) {
		fputs("null ", out);
		return;
	}
	fputs(field->loads ? "[" : "", out);
	if (field->base == TRACECTL_REG_NONE)
		fprintf(out, "%lld", field->value);
	else if (field->base >= TRACECTL_REG_XMM0)
		fprintf(out, "xmm%d", field->base - TRACECTL_REG_XMM0);
	else
		fprintf(out, field->value ? "%s%+lld" : "%s", registers[field->base], field->value);
	fputs(field->loads ? "]:" : ":", out);
	describe_type(out, field->type, field->size);
	fputc(' ', out);
}

/* This writes, for example, "fd=di:s32 -> s64", and then each note after a " # ". */
static void describe_program(FILE *out, const struct program *program)
{
	for (unsigned int i = 0; i < program->nr_fields; i++)
		describe_field(out, &program->fields[i]);
	fputs("-> ", out);
	if (!program->ret_type)
		fputs("untyped", out);
	else if (program->ret_type == TRACECTL_RET_VOID)
		fputs("void", out);
	else if (program->ret_type == TRACECTL_RET_UNREADABLE)
		fputs("null", out);
	else
		describe_type(out, program->ret_type & 0xff, program->ret_type >> 8);
	for (const struct rule_note *n = program->notes; n < program->notes + program->nr_notes; n++)
		fprintf(out, " # %s%s%s", n->nulls, n->nr_nulls ? ": " : "", n->text);
}

#endif /* DESCRIBED_H */
