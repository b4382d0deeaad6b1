/* SPDX-License-Identifier: GPL-2.0-only */
/* What stub_code.S shares with the C code: the offsets in stub.h's structures, and its labels. */
#ifndef TRACECTL_ARCH_X86_STUB_CODE_H
#define TRACECTL_ARCH_X86_STUB_CODE_H

/* A stub moves the stack pointer down past the red zone and the four registers that it saves. */
#define TL_ARCH_SAVED_SIZE	(4 * 8)
#define TL_X86_FRAME		(128 + TL_ARCH_SAVED_SIZE)

/* These are in struct tl_arch_slot. */
#define TL_X86_SLOT_CURSOR	0
#define TL_X86_SLOT_LOW		8
#define TL_X86_SLOT_HIGH	16

/* These are in struct tl_arch_hit, and are counted from its end. */
#define TL_X86_HIT_RETURN	(-32)
#define TL_X86_HIT_SP		(-24)
#define TL_X86_HIT_CYCLES	(-16)
#define TL_X86_HIT_FLAGS	(-8)
#define TL_X86_HIT_ID		(-4)

#ifndef __ASSEMBLER__
#include <linux/types.h>

extern const u8 tl_x86_log[], tl_x86_log_trap[], tl_x86_log_trapped[], tl_x86_log_start[],
	tl_x86_log_shifted[], tl_x86_log_saved[],
	tl_x86_log_cpu[], tl_x86_log_directory[], tl_x86_log_id[], tl_x86_log_return_slot[],
	tl_x86_log_end[], tl_x86_flags[], tl_x86_flags_end[], tl_x86_publish[],
	tl_x86_publish_size[], tl_x86_publish_end[], tl_x86_restore[], tl_x86_restore_end[];
#endif

#endif /* TRACECTL_ARCH_X86_STUB_CODE_H */
