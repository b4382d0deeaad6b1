/* SPDX-License-Identifier: GPL-2.0-only */
/* What every public function needs: reporting failure, and reading options. */
#ifndef LIB_ERROR_H
#define LIB_ERROR_H

#include <tracectl.h>

/* Sets tctl_last_error(), whose old message may be an argument. Returns -@code. */
int lib_error(int code, const char *format, ...) __attribute__((format(printf, 2, 3), cold));
int lib_error_at(unsigned int column, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4), cold));
int lib_no_memory(void);

/* What the failure that set the last error returned. */
int lib_last_error(void);
/* Blames the last error on an operation, and returns it. */
int lib_blame(int op);

/* Fills @copy from the caller's *_opts, which may be NULL, shorter or longer. */
int lib_copy_opts(void *copy, size_t size, const void *opts);

#endif /* LIB_ERROR_H */
