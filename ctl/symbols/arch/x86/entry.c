// SPDX-License-Identifier: GPL-2.0-only
/*
 * Choosing the instruction that stands for a function's entry.
 *
 * The first instruction is often a poor place for the probe. It may be in a sled that
 * the program will rewrite. It may be an endbr64, which the kernel needs two traps to
 * step over, while it emulates the push after it in one. In Go it begins a stack
 * check that can run several times in one call. And it may be a vector instruction,
 * or have a lock prefix, so that it cannot be probed at all.
 *
 * So the probe moves forward, past Go's stack check, sleds and instructions that do
 * nothing, to the first one that does something. The arguments and the stack pointer
 * are still as the caller left them there. The exception is an instruction that cannot
 * be probed: it is passed too if it can be, and the arguments that it changes are given up.
 * The probe does not move on to an instruction that a jump may lead to, because it
 * would then fire on every turn of a loop.
 *
 * The choice depends on the file and the kernel, and on no option of a rule, because the
 * module knows a site by its address.
 */
#include "symbols/arch/x86/step.h"
#include "symbols/arch/x86/targets.h"

#define MAX_SLIDE	64	/* bytes within which jump targets are tracked */
#define MAX_GO_CHECK	8	/* instructions, up to the stack check's branch */

/* This is mov $__NR_rt_sigreturn, %rax; syscall. */
static const uint8_t sigreturn[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };

/* Whether one of @targets is in [from, to], counted from the function's start. */
static bool any_target(uint64_t targets, uint64_t from, uint64_t to)
{
	return to >= MAX_SLIDE || (targets & ~0ULL << from & ~0ULL >> (63 - to));
}

/* Whether this compares RSP or R12 with the stack guard of the goroutine in R14. */
static bool compares_stack_guard(const ZydisDecodedInstruction *insn)
{
	return insn->mnemonic == ZYDIS_MNEMONIC_CMP && insn->raw.modrm.mod == 1 &&
	       insn->raw.modrm.rm == 6 && insn->raw.rex.B && insn->raw.modrm.reg == 4 &&
	       (insn->raw.disp.value == 0x10 || insn->raw.disp.value == 0x18);
}

/*
 * A Go function that is short of stack, or is being preempted, starts again from its
 * first instruction. This returns the address after the check, which a call passes
 * only once, or the function's start if it has no check.
 */
static uint64_t skip_go_stack_check(const struct sym_file *file, const struct sym_range *range)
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

/* The nop of an SDT marker is not passed over, as it is an event within the call. */
static bool does_nothing(struct sym_file *file, uint64_t address, struct sym_form form)
{
	return form.idle && !sym_marker_at(file, address);
}

/* Refuses the functions that must not be probed anywhere, and sets @restart. */
static const char *vet_function(struct sym_file *file, const struct sym_range *range,
				const uint8_t *code, uint64_t *restart)
{
	struct sym_go_function go;

	*restart = range->start;
	if (range->end - range->start >= sizeof(sigreturn) &&
	    !memcmp(code, sigreturn, sizeof(sigreturn)))
		return "it is a signal trampoline, which unwinders know by its bytes";
	if (!sym_is_go(file))
		return NULL;
	if (sym_is_unknown_go(file))
		return "its Go function table cannot be read (Go 1.18 or later is needed)";
	if (sym_go_function_at(file, range->start, &go)) {
		if (go.switches_stacks)
			return "it switches stacks in Go's runtime";
		*restart = skip_go_stack_check(file, range);
	}
	return NULL;
}

/* @targets is a mask of the possible targets of jumps, counted from the function's start. */
static const char *choose_entry(struct sym_file *file, const struct sym_range *range,
				uint64_t targets, struct sym_entry_point *entry)
{
	size_t available = 0;
	const uint8_t *code = sym_bytes(file, range->start, PF_X, &available);
	uint64_t start = range->start, at;
	struct sym_form form;
	const char *refusal;

	*entry = (struct sym_entry_point){ 0 };
	refusal = vet_function(file, range, code, &entry->restart);
	if (refusal)
		return refusal;

	for (at = entry->restart; at < range->end;) {
		const struct sym_sled *sled = sym_has_sleds(file) ? sym_sled_at(file, at) : NULL;

		if (sled && sled->kind != SYM_SLED_XRAY_OTHER) {
			at = sled->end;
			continue;
		}
		/* The next instruction may be the head of a loop, so the last good one stays. */
		if (entry->address && any_target(targets, entry->address + 1 - start, at - start))
			break;
		form = sym_form_of(file->ctx, code + (at - start), available - (at - start));
		if (form.kind == SYM_FORM_INVALID)
			break;
		/* The form spares nearly every function the decoder. */
		refusal = form.probeable && !sled && !file->text_relocations ? NULL :
									       sym_vet_at(file, at);
		if (!refusal)
			entry->address = at;

		if (!does_nothing(file, at, form) &&
		    (entry->address || !(form.idle || sym_pass_insn(file, at, entry))))
			break;
		at += form.length;
	}
	if (!entry->address)
		return refusal ?: "there is no valid instruction at its address";
	entry->may_loop = any_target(targets, entry->restart - start, entry->address - start);
	at = entry->address - start;
	if (!any_target(targets, at + 1, at + TRACECTL_JUMP_SIZE - 1))
		entry->clear_size = range->end - entry->address;
	return NULL;
}

const char *sym_find_entry(struct sym_file *file, const struct sym_range *range,
			   struct sym_entry_point *entry)
{
	return choose_entry(file, range, sym_possible_targets(file, range, range->start, MAX_SLIDE),
			    entry);
}

const char *sym_guess_entry(struct sym_file *file, const struct sym_range *range,
			    struct sym_entry_point *entry)
{
	return choose_entry(file, range, 0, entry);
}
