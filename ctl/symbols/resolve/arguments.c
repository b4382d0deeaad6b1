// SPDX-License-Identifier: GPL-2.0-only
/*
 * Describing the arguments and the result of each site. This file chooses the calling
 * convention and asks types/ for the prototype, and arch/ then finds the places.
 */
#include <errno.h>

#include "symbols/arch/convention.h"
#include "symbols/resolve/arguments.h"

static enum sym_abi abi_of(struct sym_file *file, const char *name, uint64_t start,
			   const struct sym_entry_point *entry, uint32_t *flags)
{
	struct sym_go_function go;

	if (sym_go_function_at(file, start, &go)) {
		if (strstr(name, ".abi0"))
			return SYM_ABI_GO_STACK;
		/*
		 * Assembly may use the register that holds the goroutine for
		 * anything, and only its symbol tells its ABI.
		 */
		if (go.assembly)
			return file->stripped ? SYM_ABI_UNKNOWN : SYM_ABI_GO;
		*flags |= TRACECTL_SITE_GO;
		return SYM_ABI_GO;
	}
	if (sym_role(name, NULL) == SYM_CLONE)
		return SYM_ABI_UNKNOWN;
	return entry->floats_lost ? SYM_ABI_SYSV_NO_FLOATS : SYM_ABI_SYSV;
}

int sym_describe_function(struct sym_resolver *r, struct sym_file *file,
			  const struct sym_function *symbol, uint64_t start,
			  const struct sym_entry_point *entry, struct sym_site *site)
{
	enum sym_abi abi = abi_of(file, symbol ? symbol->name : "", start, entry, &site->flags);
	struct sym_prototype prototype;

	site->args = sym_plain_args(abi);
	if (!(r->query->flags & SYM_PROTOTYPE))
		return 0;
	if (sym_dwarf_prototype(file, start, &prototype))
		site->args = sym_prototype_args(r->ctx, abi, &prototype);
	else if (r->named)
		return sym_fail(r->ctx, ENOENT,
				"%s has no prototype for (*) in %s%s; name the fields, as in (arg1, arg2:str)",
				site->name, file->path,
				sym_has_dwarf(file) ? "" : ", which has no DWARF");
	else
		r->nr_untyped++;
	return 0;
}

void sym_describe_instruction(struct sym_site *site)
{
	site->args = sym_plain_args(SYM_ABI_UNKNOWN);
}

int sym_describe_kernel_sites(struct sym_resolver *r, const char *module)
{
	struct sym_prototype prototype;
	struct sym_site *site;

	sym_for_each(site, &r->sites) {
		enum sym_abi abi = sym_role(site->name, NULL) == SYM_CLONE ? SYM_ABI_UNKNOWN :
									     SYM_ABI_KERNEL;

		site->args = sym_plain_args(abi);
		if (!(r->query->flags & SYM_PROTOTYPE))
			continue;
		if (sym_btf_prototype(r->ctx, module, site->name, &prototype))
			site->args = sym_prototype_args(r->ctx, abi, &prototype);
		else if (r->named)
			return sym_fail(r->ctx, ENOENT,
					"%s has no prototype for (*)%s; name the fields, as in (arg1, arg2:str)",
					site->name, sym_has_btf(r->ctx, module) ?
					" in the kernel's BTF" : ", as there is no BTF for it");
		else
			r->nr_untyped++;
	}
	return 0;
}
