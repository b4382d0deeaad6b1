/* SPDX-License-Identifier: GPL-2.0-only */
/* Sends synthetic events through a format, into the file "out". */
#ifndef PRINTED_H
#define PRINTED_H

#include "synthetic.h"

static struct output *output;

static inline void print_event(const struct tctl_event *event)
{
	assert_int_equal(output_event(output, event), 0);
}

static inline void print_as(const char *format)
{
	assert_int_equal(output_open(&output, output_format(format), -1, "out"), 0);
	source.sink = print_event;
}

static inline const char *printed(void)
{
	assert_int_equal(output_close(output), 0);
	return shell("[ -d out ] && babeltrace2 --no-delta --clock-cycles out 2>&1 || cat out");
}

#endif /* PRINTED_H */
