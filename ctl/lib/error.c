// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/error.h"

#define MESSAGE_SIZE 2048

static __thread struct tctl_error last = { .message = "", .op = -1 };
static __thread char last_message[MESSAGE_SIZE];

const struct tctl_error *tctl_last_error(void)
{
	return &last;
}

static __attribute__((format(printf, 3, 0)))
int set_error(unsigned int column, int code, const char *format, va_list args)
{
	char message[MESSAGE_SIZE];
	char *c;

	vsnprintf(message, sizeof(message), format, args);
	/* Names come from files and users; the message stays one harmless line. */
	for (c = message; *c; c++)
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			*c = '?';
	memcpy(last_message, message, c - message + 1);
	last = (struct tctl_error){
		.message = last_message, .code = code, .op = -1, .column = column,
	};
	errno = code;
	return -code;
}

int lib_error(int code, const char *format, ...)
{
	va_list args;
	int err;

	va_start(args, format);
	err = set_error(0, code, format, args);
	va_end(args);
	return err;
}

int lib_error_at(unsigned int column, int code, const char *format, ...)
{
	va_list args;
	int err;

	va_start(args, format);
	err = set_error(column, code, format, args);
	va_end(args);
	return err;
}

int lib_no_memory(void)
{
	return lib_error(ENOMEM, "out of memory");
}

int lib_last_error(void)
{
	return -last.code;
}

int lib_blame(int op)
{
	last.op = op;
	return -last.code;
}

int lib_copy_opts(void *copy, size_t size, const void *opts)
{
	size_t given;

	memset(copy, 0, size);
	if (!opts)
		return 0;
	given = *(const size_t *)opts;
	if (given < sizeof(size_t) || given > 4096)
		return lib_error(EINVAL, "the options' size member is not set to their size");
	for (size_t i = size; i < given; i++)
		if (((const char *)opts)[i])
			return lib_error(E2BIG, "an option needs a newer libtracectl than %s",
					 tctl_version());
	memcpy(copy, opts, given < size ? given : size);
	return 0;
}
