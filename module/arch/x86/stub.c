// SPDX-License-Identifier: GPL-2.0-only
/*
 * Putting a stub together, and taking a thread out of one.
 *
 * A thread must never be seen, or left asleep, in a stub. So while this file
 * emits the code, it also notes a mark wherever the thread's state changes: which
 * original instruction the thread stands for, what the stub has done to its
 * registers, and whether it has logged a hit. From the last mark before a thread's
 * instruction pointer, all of that can be undone.
 *
 * The code that logs one hit is called a log. Nothing here takes a lock or sleeps.
 */
#include <linux/string.h>
#include <linux/uaccess.h>
#include <asm/text-patching.h>

#include "arch/x86/stub.h"

/* These are the bits of a mark's state. */
#define SHIFTED	BIT(0)	/* the stack pointer is TL_X86_FRAME too low */
#define SAVED	BIT(1)	/* four registers are on the stack, and may be overwritten */
#define PUSHED	BIT(2)	/* the return address of a call has been pushed */
#define TRAP	BIT(3)	/* this is the trap by which a stub asks for the module */
#define TRAPPED	BIT(4)	/* that trap has been taken, and is on its way to the module */

#define HIT_AT(member)	((int)(offsetof(struct tl_arch_hit, member) - sizeof(struct tl_arch_hit)))

static_assert(sizeof(struct tl_arch_slot) == 8 * 8);
static_assert(offsetof(struct tl_arch_slot, cursor) == TL_X86_SLOT_CURSOR);
static_assert(offsetof(struct tl_arch_slot, low) == TL_X86_SLOT_LOW);
static_assert(offsetof(struct tl_arch_slot, high) == TL_X86_SLOT_HIGH);
static_assert(HIT_AT(return_address) == TL_X86_HIT_RETURN && HIT_AT(sp) == TL_X86_HIT_SP);
static_assert(HIT_AT(cycles) == TL_X86_HIT_CYCLES && HIT_AT(flags) == TL_X86_HIT_FLAGS);
static_assert(HIT_AT(id) == TL_X86_HIT_ID);
static_assert(sizeof(struct tl_arch_hit) + TL_ARCH_MAX_LOGGED * 8 <= TL_ARCH_BUFFER_FULL);

/* The registers that a stub saves, in the order in which they lie on the stack. */
static const u8 saved_regs[] = {
	TRACECTL_REG_AX, TRACECTL_REG_CX, TRACECTL_REG_DX, TRACECTL_REG_SI,
};

static void emit(struct tl_arch_stub *stub, const void *bytes, unsigned int size)
{
	if (stub->code)
		memcpy(stub->code + stub->size, bytes, size);
	stub->size += size;
}

static void emit_piece(struct tl_arch_stub *stub, const u8 *start, const u8 *end)
{
	emit(stub, start, end - start);
}

/* Emits a piece whose last @size bytes are to be the low ones of @value. */
static void emit_piece_with(struct tl_arch_stub *stub, const u8 *start, const u8 *end, u64 value,
			    unsigned int size)
{
	emit_piece(stub, start, end - size);
	emit(stub, &value, size);
}

/* Emits the displacement to @target of an instruction that has @following bytes after it. */
static void emit_rel32(struct tl_arch_stub *stub, unsigned long target, unsigned int following)
{
	s64 distance = target - (stub->address + stub->size + sizeof(s32) + following);

	stub->out_of_reach |= distance != (s32)distance;
	emit(stub, &distance, sizeof(s32));
}

static void emit_jump(struct tl_arch_stub *stub, unsigned long target)
{
	emit(stub, &(u8) { JMP32_INSN_OPCODE }, 1);
	emit_rel32(stub, target, 0);
}

static void add_mark(struct tl_arch_stub *stub, u8 origin, u8 state, u8 hit_size)
{
	if (stub->marks) {
		stub->marks[stub->nr_marks] = (struct tl_arch_mark) {
			.at = stub->size, .origin = origin, .state = state, .hit_size = hit_size,
		};
	}
	stub->nr_marks++;
}

/* Emits the store of a register at @place from the cursor, which is in %rcx. */
static void emit_store(struct tl_arch_stub *stub, u8 reg, s32 place)
{
	const u8 *saved = memchr(saved_regs, reg, sizeof(saved_regs));

	if (saved) {
		/* mov N(%rsp), %rax */
		emit(stub, (u8[]) { 0x48, 0x8b, 0x44, 0x24, 8 * (saved - saved_regs) }, 5);
		reg = TRACECTL_REG_AX;
	}
	/* mov %reg, place(%rcx) */
	emit(stub, (u8[]) { reg < 8 ? 0x48 : 0x4c, 0x89, 0x81 | (reg & 7) << 3 }, 3);
	emit(stub, &place, sizeof(place));
}

static void emit_log(struct tl_arch_stub *stub, const struct tl_arch_log *log)
{
	unsigned long regs = log->regs, reg;
	s32 place = -(s32)sizeof(struct tl_arch_hit);

	add_mark(stub, log->offset, 0, 0);
	emit_piece(stub, tl_x86_log, tl_x86_log_trap);
	add_mark(stub, log->offset, SHIFTED | SAVED | TRAP, 0);
	emit_piece(stub, tl_x86_log_trap, tl_x86_log_trapped);
	add_mark(stub, log->offset, SHIFTED | TRAPPED, 0);
	emit_piece(stub, tl_x86_log_trapped, tl_x86_log_start);
	add_mark(stub, log->offset, 0, 0);
	emit_piece(stub, tl_x86_log_start, tl_x86_log_shifted);
	add_mark(stub, log->offset, SHIFTED, 0);
	emit_piece(stub, tl_x86_log_shifted, tl_x86_log_saved);
	add_mark(stub, log->offset, SHIFTED | SAVED, 0);

	/* The last two bytes of movzbl or movzwl, from and to %ecx. */
	emit_piece_with(stub, tl_x86_log_saved, tl_x86_log_cpu,
			tl_arch_nr_slots() == SZ_256 ? 0xc9b6 : 0xc9b7, 2);
	emit_piece_with(stub, tl_x86_log_cpu, tl_x86_log_directory, stub->directory, 8);
	emit_piece_with(stub, tl_x86_log_directory, tl_x86_log_id, log->id, 4);
	emit_piece_with(stub, tl_x86_log_id, tl_x86_log_return_slot,
			TL_X86_FRAME + (s64)log->sp_offset, 4);
	emit_piece(stub, tl_x86_log_return_slot, tl_x86_log_end);
	if (log->flags)
		emit_piece(stub, tl_x86_flags, tl_x86_flags_end);
	for_each_set_bit(reg, &regs, TRACECTL_REG_IP) {
		place -= sizeof(u64);
		emit_store(stub, reg, place);
	}

	emit_piece_with(stub, tl_x86_publish, tl_x86_publish_size, place, 4);
	emit_piece(stub, tl_x86_publish_size, tl_x86_publish_end);
	add_mark(stub, log->offset, SHIFTED | SAVED, -place);
	emit_piece(stub, tl_x86_restore, tl_x86_restore_end);
}

/* Emits the copy of the instruction at @origin, before which a hit of @hit_size was logged. */
static void emit_copy(struct tl_arch_stub *stub, const struct tracectl_step *step, const u8 *copy,
		      u8 origin, u8 hit_size)
{
	u64 behind = stub->window + origin + step->length;
	bool call = step->flags & TRACECTL_STEP_CALL;

	add_mark(stub, origin, 0, hit_size);
	if (call) {
		/* push N(%rip), which finds the return address behind the jump */
		emit(stub, (u8[]) { 0xff, 0x35, step->size, 0, 0, 0 }, 6);
		add_mark(stub, origin, PUSHED, hit_size);
	}
	if (step->rel32) {
		unsigned int following = step->size - step->rel32 - sizeof(s32);
		s32 distance;

		memcpy(&distance, copy + step->rel32, sizeof(distance));
		emit(stub, copy, step->rel32);
		emit_rel32(stub, behind + distance, following);
		emit(stub, copy + step->size - following, following);
	} else {
		emit(stub, copy, step->size);
	}
	if (call)
		emit(stub, &behind, sizeof(behind));
}

/* Emits the code by which a thread leaves a log if the module cannot read its stack. */
static void emit_bail_out(struct tl_arch_stub *stub, const struct tl_arch_log *log)
{
	unsigned int i, start = stub->size;

	add_mark(stub, log->offset, SHIFTED | SAVED, 0);
	emit_piece(stub, tl_x86_restore, tl_x86_restore_end);
	add_mark(stub, log->offset, 0, 0);
	emit_jump(stub, stub->window + log->offset);

	for (i = 0; stub->marks && i < stub->nr_marks; i++) {
		if (stub->marks[i].origin == log->offset)
			stub->marks[i].bail_out = start;
	}
}

/* @window has been checked, and @logs are in the order of their offsets. */
void tl_arch_stub_build(struct tl_arch_stub *stub, const struct tracectl_window *window,
			const struct tl_arch_log *logs, unsigned int nr_logs)
{
	const struct tracectl_step *steps = (const void *)(window + 1);
	const u8 *copy = (const u8 *)(steps + window->nr_steps);
	unsigned int i, origin = 0, logged = 0;

	stub->size = 0;
	stub->nr_marks = 0;
	stub->out_of_reach = false;
	memset(stub->entries, -1, sizeof(stub->entries));
	for (i = 0; i < window->nr_steps; i++)
		copy += steps[i].length;

	for (i = 0; i < window->nr_steps; i++) {
		u8 hit_size = 0;

		if (origin < TRACECTL_JUMP_SIZE)
			stub->entries[origin] = stub->size;
		if (logged < nr_logs && logs[logged].offset == origin) {
			emit_log(stub, &logs[logged]);
			hit_size = tl_arch_hit_size(logs[logged++].regs);
		}
		emit_copy(stub, &steps[i], copy, origin, hit_size);
		origin += steps[i].length;
		copy += steps[i].size;
	}
	add_mark(stub, origin, 0, 0);
	emit_jump(stub, stub->window + origin);

	for (i = 0; i < nr_logs; i++)
		emit_bail_out(stub, &logs[i]);
}

/*
 * Gives the current thread, which is at @mark, the registers that it would have at
 * the original instruction. If its stack cannot be read just now, this returns
 * false, and the thread will restore them and go there by itself.
 */
bool tl_arch_stub_rewind(struct pt_regs *regs, const struct tl_arch_mark *mark,
			 unsigned long stub, unsigned long window)
{
	u64 saved[ARRAY_SIZE(saved_regs)];
	unsigned int i;

	if (mark->state & SAVED) {
		if (copy_from_user_nofault(saved, (void __user *)regs->sp, sizeof(saved))) {
			regs->ip = stub + mark->bail_out;
			return false;
		}
		for (i = 0; i < ARRAY_SIZE(saved); i++)
			tl_arch_set_reg_at(regs, tl_arch_reg_offset[saved_regs[i]], saved[i]);
	}
	if (mark->state & SHIFTED)
		regs->sp += TL_X86_FRAME;
	if (mark->state & PUSHED)
		regs->sp += sizeof(long);
	regs->ip = window + mark->origin;
	return true;
}

bool tl_arch_mark_is_trap(const struct tl_arch_mark *mark)
{
	return mark->state & TRAP;
}

bool tl_arch_mark_has_trapped(const struct tl_arch_mark *mark)
{
	return mark->state & TRAPPED;
}

/* Tells whether a thread at @mark is past the logging, so that a fault is the program's own. */
bool tl_arch_mark_is_copy(const struct tl_arch_mark *mark)
{
	return !(mark->state & SHIFTED);
}

/* Returns where the log begins whose trap is at @trap. */
unsigned long tl_arch_log_before_trap(unsigned long trap)
{
	return trap - (tl_x86_log_trap - tl_x86_log);
}
