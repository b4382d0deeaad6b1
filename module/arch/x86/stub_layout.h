/* SPDX-License-Identifier: GPL-2.0-only */
/* The offsets that stub_code.S shares with the structures of stub.h. */
#ifndef TRACECTL_ARCH_X86_STUB_LAYOUT_H
#define TRACECTL_ARCH_X86_STUB_LAYOUT_H

/* A stub moves the stack pointer down past the red zone and the four registers that it saves. */
#define TL_X86_FRAME		(128 + 4 * 8)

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

#endif /* TRACECTL_ARCH_X86_STUB_LAYOUT_H */
