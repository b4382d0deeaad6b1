// SPDX-License-Identifier: GPL-2.0-only
/* Whatever an SDT note says, its arguments become fields that the module accepts. */
#include <assert.h>
#include <stdlib.h>

#include "symbols/arch/arch.h"

static bool lookup(void *data, const char *name, size_t length, uint64_t *address)
{
	assert(!data);
	*address = table_string_key(name, length);
	return length % 4;
}

static void check(const struct tracectl_field *field)
{
	assert(field->base <= TRACECTL_REG_IP || field->base >= TRACECTL_REG_UNKNOWN ||
	       field->base == TRACECTL_REG_FS_BASE ||
	       (field->base >= TRACECTL_REG_XMM0 && field->base < TRACECTL_REG_XMM0 + 16));
	assert(field->index <= TRACECTL_REG_R15 || field->index == TRACECTL_REG_NONE);
	assert(field->scale <= 3 && field->loads <= 1);
	assert(field->size == 1 || field->size == 2 || field->size == 4 || field->size == 8);
	assert(field->type != TRACECTL_TYPE_FLOAT || field->size >= 4);
	assert(sym_starts_with(field->name, "arg"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sym_operand_site site = { .address = 0x1000, .lookup = lookup };
	char *text = strndup((const char *)data, size);
	struct tracectl_field fields[12];
	size_t count = sym_parse_operands(text, &site, fields, ARRAY_SIZE(fields));

	assert(count <= ARRAY_SIZE(fields));
	while (count--)
		check(&fields[count]);
	free(text);
	return 0;
}
