/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What every public function needs: to report a failure, to read the caller's options,
 * and to grow an array. This is the lowest part of the library.
 */
#ifndef LIB_BASE_ERROR_H
#define LIB_BASE_ERROR_H

#include <stdarg.h>
#include <tracectl.h>

#define LIB_MESSAGE_SIZE 2048

/* Asserts that a public constant can be passed to or from the module as it is. */
#define SAME(a, b) _Static_assert((int)(a) == (int)(b), #a " differs from " #b)

/*
 * Formats a message. Names in it come from files and users, so control characters are
 * replaced, to keep it one harmless line.
 */
void lib_format(char message[LIB_MESSAGE_SIZE], const char *format, va_list args)
	__attribute__((format(printf, 2, 0)));

/* Sets tctl_last_error(), whose old message may be an argument. Returns -@code. */
int lib_error(int code, const char *format, ...) __attribute__((format(printf, 2, 3), cold));
int lib_error_at(unsigned int column, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4), cold));
int lib_no_memory(void);
int lib_unknown_option(void);

/* Returns what the failure that set the last error returned. */
int lib_last_error(void);
/* Records that operation @op caused the last error, and returns that error. */
int lib_blame(int op);

/* Fills @copy from the caller's *_opts, which may be NULL, shorter or longer. */
int lib_copy_opts(void *copy, size_t size, const void *opts);

/* Makes room for element @index in the array that @array points to. */
int lib_reserve(void *array, size_t *capacity, size_t index, size_t size);

#endif /* LIB_BASE_ERROR_H */
