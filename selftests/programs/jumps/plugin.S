/* SPDX-License-Identifier: GPL-2.0-only */
/* A library whose one function has a page to itself, and works wherever that page is moved. */
#include "macros.S"

	.text
	numbered plugged, 12
	.p2align 12

	.section .note.GNU-stack, "", @progbits
