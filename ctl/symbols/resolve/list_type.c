// SPDX-License-Identifier: GPL-2.0-only
/* Finding a type for a listing, which has no site to say where it is meant. */
#include <errno.h>

#include "symbols/resolve/listing.h"

/* The program comes first among the files of a process, and its error is the one to give. */
static int find_in_files(struct sym_context *ctx, const struct sym_files *files, const char *name,
			 const struct sym_type **type)
{
	const char *message = "the process maps no file";
	int first = -ENOENT;

	for (size_t i = 0; i < files->n; i++) {
		int error = sym_find_dwarf_type(files->v[i], 0, name, type);

		if (!error || error == -ENOTUNIQ)
			return error;
		if (!i) {
			first = error;
			message = sym_format(ctx, "%s", sym_error(ctx));
		}
	}
	return sym_fail(ctx, -first, "%s", message);
}

int sym_find_listed_type(struct sym_context *ctx, const char *file, pid_t pid, const char *name,
			 const struct sym_type **type)
{
	struct sym_files files;
	int error;

	*type = sym_builtin_type(ctx, name);
	if (!file && !pid)
		error = *type ? 0 : sym_find_btf_type(ctx, NULL, name, type);
	else
		error = sym_listed_files(ctx, file, pid, &files) ?:
			*type ? 0 : find_in_files(ctx, &files, name, type);
	return sym_finish(ctx, error ?: sym_complete_type(ctx, type));
}
