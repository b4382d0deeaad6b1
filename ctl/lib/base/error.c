// SPDX-License-Identifier: GPL-2.0-only
/*
 * The last error of each thread, and the other helpers of error.h. The last error is
 * the only state in the library that belongs to no connection, batch or reader.
 */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/error.h"

static __thread struct tctl_error last = { .message = "", .op = -1 };
static __thread char last_message[LIB_MESSAGE_SIZE];

const struct tctl_error *tctl_last_error(void)
{
	return &last;
}

void lib_format(char message[LIB_MESSAGE_SIZE], const char *format, va_list args)
{
	vsnprintf(message, LIB_MESSAGE_SIZE, format, args);
	for (char *c = message; *c; c++)
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			*c = '?';
}

static __attribute__((format(printf, 3, 0)))
int set_error(unsigned int column, int code, const char *format, va_list args)
{
	char message[LIB_MESSAGE_SIZE];

	lib_format(message, format, args);
	memcpy(last_message, message, strlen(message) + 1);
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

int lib_unknown_option(void)
{
	return lib_error(EINVAL, "a flag or mode is unknown to libtracectl %s", tctl_version());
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

int lib_reserve(void *array, size_t *capacity, size_t index, size_t size)
{
	size_t wanted = 2 * index + 4;
	void *elements;

	if (index < *capacity)
		return 0;
	memcpy(&elements, array, sizeof(elements));
	elements = reallocarray(elements, wanted, size);
	if (!elements)
		return lib_no_memory();
	memcpy(array, &elements, sizeof(elements));
	*capacity = wanted;
	return 0;
}
