/* SPDX-License-Identifier: GPL-2.0-only */
/* What convention.c gives to parameters.c. */
#ifndef TRACECTL_SYMBOLS_X86_SLOTS_H
#define TRACECTL_SYMBOLS_X86_SLOTS_H

#include "symbols/arch/convention.h"

#define SYM_MAX_SLOTS	20	/* of TRACECTL_MAX_FIELDS, which leaves some for the rule */

/* A slot is one part of a parameter, and becomes one field of (*). */
struct sym_slot {
	const struct sym_parameter *param;
	struct sym_scalar part;		/* of size 0 if there is nothing to read */
	bool by_address;		/* the field is the parameter's address instead */
	struct tracectl_field place;	/* it has no name or type yet */
	const char *obstacle;		/* if the base of @place is UNKNOWN */
};

struct sym_slots {
	size_t n;
	bool truncated;
	struct sym_slot v[SYM_MAX_SLOTS];
};

/* These give the places that the calling convention of @plain prescribes. */
void sym_assign_slots(const struct sym_args *plain, const struct sym_prototype *prototype,
		      struct sym_slots *slots);
void sym_assign_result(const struct sym_args *plain, const struct sym_prototype *prototype,
		       struct sym_returned *returned);

bool sym_passes_arguments(enum sym_abi abi, uint8_t reg);

#endif /* TRACECTL_SYMBOLS_X86_SLOTS_H */
