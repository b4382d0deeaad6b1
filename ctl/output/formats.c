// SPDX-License-Identifier: GPL-2.0-only
/*
 * The list of formats. It is apart from output.c, which every format uses, so that
 * the two do not depend on each other.
 */
#include "output/format.h"

static const struct output_format *const formats[] = {
	&text_format, &tree_format, &json_format, &summary_format,
	&chrome_format, &folded_format, &flamegraph_format, &ctf_format, NULL,
};

const struct output_format *output_format(const char *name)
{
	const struct output_format *const *format = formats;

	while (*format && strcmp((*format)->name, name))
		format++;
	return *format;
}

bool output_format_is_live(const struct output_format *format)
{
	return format->live;
}
