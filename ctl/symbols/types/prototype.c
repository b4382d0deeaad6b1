// SPDX-License-Identifier: GPL-2.0-only
/* What the readers of DWARF and of BTF share while they describe a prototype. */
#include "symbols/types/types.h"

size_t sym_params(const struct sym_args *args, const struct tracectl_field **fields)
{
	*fields = args->params;
	return args->nr_params;
}

const struct tracectl_field *sym_result_field(const struct sym_args *args)
{
	return args->result;
}

void sym_add_scalar(struct sym_value *value, uint64_t offset, uint64_t size,
		    enum tracectl_type type)
{
	if (value->nr_scalars < SYM_MAX_SCALARS && offset <= UINT32_MAX && size <= UINT32_MAX)
		value->scalars[value->nr_scalars++] = (struct sym_scalar){ offset, size, type };
	else
		value->in_memory = true;
}

void sym_text_add(struct sym_text *text, const char *string)
{
	size_t length = strnlen(string, sizeof(text->v) - 1 - text->n);

	memcpy(text->v + text->n, string, length);
	text->n += length;
	text->v[text->n] = '\0';
}

void sym_text_word(struct sym_text *text, const char *word)
{
	if (!word || !*word)
		return;
	if (text->n && !strchr("*&( ", text->v[text->n - 1]))
		sym_text_add(text, " ");
	sym_text_add(text, word);
}
