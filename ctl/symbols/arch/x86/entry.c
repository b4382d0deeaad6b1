// SPDX-License-Identifier: GPL-2.0-only
/*
 * The instruction that stands for a function's entry. It is the first that does
 * something: the kernel emulates a push in one trap, and needs two to step over
 * the endbr64 before it. The choice depends on the file alone, as a site is
 * known by its address.
 */
#include "symbols/arch/x86/code.h"

#define MAX_SLIDE	64
#define MAX_GO_CHECK	8	/* instructions, up to the stack check's branch */

/* mov $__NR_rt_sigreturn, %rax; syscall */
static const uint8_t sigreturn[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };

/*
 * Bit i is set if something in the function looks like a jump to byte i of it.
 * This never misses one, and costs a small part of what decoding would.
 */
static uint64_t possible_targets(const uint8_t *code, size_t size)
{
	const uint8_t *end = code + size, *last;
	uint64_t targets = 0, target;
	size_t i;

	for (i = 0; i + 2 <= size && i < MAX_SLIDE + 128; i++) {
		if ((code[i] & 0xf0) != 0x70 && code[i] != 0xeb && (code[i] & 0xfc) != 0xe0)
			continue;
		target = i + 2 + (int8_t)code[i + 1];
		if (target < MAX_SLIDE)
			targets |= 1ULL << target;
	}

	/* A long jump backwards ends in 0xff. */
	for (last = code + 4; last < end; last++) {
		last = memchr(last, 0xff, end - last);
		if (!last)
			break;
		if (last[-4] != 0xe9 && (last[-4] & 0xf0) != 0x80)
			continue;
		target = last + 1 - code + (int32_t)sym_load32(last - 3);
		if (target < MAX_SLIDE)
			targets |= 1ULL << target;
	}
	return targets;
}

/* Whether one of @targets is in [from, to], counted from the function's start. */
static bool any_target(uint64_t targets, uint64_t from, uint64_t to)
{
	return to >= MAX_SLIDE || (targets & ~0ULL << from & ~0ULL >> (63 - to));
}

/* cmp stackguard(%r14), %rsp or %r12 */
static bool compares_stack_guard(const ZydisDecodedInstruction *insn)
{
	return insn->mnemonic == ZYDIS_MNEMONIC_CMP && insn->raw.modrm.mod == 1 &&
	       insn->raw.modrm.rm == 6 && insn->raw.rex.B && insn->raw.modrm.reg == 4 &&
	       (insn->raw.disp.value == 0x10 || insn->raw.disp.value == 0x18);
}

/*
 * A Go function that is short of stack, or is being preempted, starts again from
 * its first instruction. What follows the check runs once.
 */
static uint64_t behind_stack_check(const struct sym_file *file, const struct sym_range *range)
{
	ZydisDecodedInstruction insn;
	uint64_t at = range->start;
	bool compared = false;
	int i;

	for (i = 0; i < MAX_GO_CHECK && at < range->end && sym_decode(file, at, &insn); i++) {
		at += insn.length;
		if (compared && insn.mnemonic == ZYDIS_MNEMONIC_JBE)
			return at;
		if (insn.mnemonic != ZYDIS_MNEMONIC_NOP)
			compared = compares_stack_guard(&insn);
	}
	return range->start;
}

/* So most functions begin, and it needs no decoder to tell that this is safe. */
static bool is_push(const uint8_t *code, size_t size)
{
	return (code[size > 1 && code[0] == 0x41] & 0xf8) == 0x50;
}

static bool does_nothing(struct sym_file *file, uint64_t address,
			 const ZydisDecodedInstruction *insn)
{
	/* A marker's nop is an event within the call. */
	return insn->mnemonic == ZYDIS_MNEMONIC_ENDBR64 ||
	       (insn->mnemonic == ZYDIS_MNEMONIC_NOP && !sym_marker_at(file, address));
}

/* So start memset and its like, with an instruction that cannot be probed. */
static bool writes_only_vectors(const struct sym_file *file, uint64_t address)
{
	unsigned int writes = sym_writes(file, address);

	return writes && !(writes & ~(SYM_WRITES_XMM0 | SYM_WRITES_VECTOR));
}

static const char *vet_function(struct sym_file *file, const struct sym_range *range,
				const uint8_t *code, uint64_t *restart)
{
	struct sym_go_function go;

	*restart = range->start;
	if (range->end - range->start >= sizeof(sigreturn) &&
	    !memcmp(code, sigreturn, sizeof(sigreturn)))
		return "it is a signal trampoline, which unwinders know by its bytes";
	if (sym_is_unknown_go(file))
		return "its Go function table cannot be read (Go 1.18 or later is needed)";
	if (sym_go_function_at(file, range->start, &go)) {
		if (go.switches_stacks)
			return "it switches stacks in Go's runtime";
		*restart = behind_stack_check(file, range);
	}
	return NULL;
}

static const char *slide(struct sym_file *file, const struct sym_range *range, const uint8_t *code,
			 uint64_t targets, struct sym_entry_point *entry)
{
	uint64_t start = range->start, at;
	ZydisDecodedInstruction insn;
	const char *refusal;

	*entry = (struct sym_entry_point){ 0 };
	refusal = vet_function(file, range, code, &entry->restart);
	if (refusal)
		return refusal;

	for (at = entry->restart; at < range->end;) {
		const struct sym_sled *sled = sym_sled_at(file, at);

		if (sled && sled->kind != SYM_SLED_XRAY_OTHER) {
			at = sled->end;
			continue;
		}
		/* Never slide onto the head of a loop. */
		if (entry->address && any_target(targets, entry->address + 1 - start, at - start))
			break;
		if (!sled && is_push(code + (at - start), range->end - at)) {
			entry->address = at;
			break;
		}
		if (!sym_decode(file, at, &insn))
			break;
		refusal = sym_vet(file, at, &insn);
		if (!refusal)
			entry->address = at;

		if (!does_nothing(file, at, &insn)) {
			if (entry->address || !writes_only_vectors(file, at))
				break;
			entry->floats_lost = true;
		}
		at += insn.length;
	}
	if (!entry->address)
		return refusal ?: "there is no valid instruction at its address";
	entry->may_loop = any_target(targets, entry->restart - start, entry->address - start);
	return NULL;
}

const char *sym_find_entry(struct sym_file *file, const struct sym_range *range,
			   struct sym_entry_point *entry)
{
	const uint8_t *code = sym_bytes(file, range->start, PF_X, NULL);

	return slide(file, range, code, possible_targets(code, range->end - range->start), entry);
}

/* Jumps decide only how far the entry slides, so the search for them can be spared. */
const char *sym_vet_entry(struct sym_file *file, const struct sym_range *range)
{
	struct sym_entry_point entry;

	return slide(file, range, sym_bytes(file, range->start, PF_X, NULL), ~0ULL, &entry);
}
