// SPDX-License-Identifier: GPL-2.0-only
/* What the readers of DWARF and of BTF share while they describe a prototype. */
#include "symbols/types/types.h"

size_t sym_params(const struct sym_args *args, const struct tracectl_field **fields)
{
	*fields = args->params;
	return args->nr_params;
}

const char *sym_arg_obstacle(const struct sym_args *args)
{
	/* The resolver of markers gives a note of its own. */
	if (args->abi == SYM_ABI_MARKER || args->abi == SYM_ABI_TYPED)
		return NULL;
	return args->obstacle ?: SYM_OVERWRITTEN;
}

const char *sym_param_obstacle(const struct sym_args *args, size_t index)
{
	return (args->obstacles ? args->obstacles[index] : NULL) ?: sym_arg_obstacle(args);
}

const char *sym_params_remark(const struct sym_args *args)
{
	return args->omission;
}

const char *sym_arg_remark(const struct sym_args *args)
{
	return args->renumbering;
}

const struct sym_returned *sym_returned(const struct sym_args *args)
{
	return &args->returned;
}

void sym_prototype_init(struct sym_prototype *prototype)
{
	memset(prototype, 0, offsetof(struct sym_prototype, params));
	prototype->dictionary = -1;
}

void sym_add_scalar(struct sym_value *value, uint64_t offset, uint64_t size,
		    enum tracectl_type type, bool raw)
{
	uint16_t bytes = offset < 16 ? (size < 16 ? (1U << size) - 1 : 0xffff) << offset : 0;

	if (type == TRACECTL_TYPE_FLOAT)
		value->float_bytes |= bytes;
	else
		value->integer_bytes |= bytes;
	if (value->nr_scalars < SYM_MAX_SCALARS && offset <= INT32_MAX && size <= INT32_MAX)
		value->scalars[value->nr_scalars++] = (struct sym_scalar){ offset, size, type, raw };
	else
		value->overflows = true;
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
