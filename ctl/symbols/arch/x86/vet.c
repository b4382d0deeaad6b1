// SPDX-License-Identifier: GPL-2.0-only
/*
 * Judging whether a uprobe on one instruction leaves the program as it is.
 *
 * The kernel (arch/x86/kernel/uprobes.c) emulates branches and pushes, and
 * single-steps a copy of anything else. It refuses some instructions, and takes
 * some for others. It looks at an instruction only when a process maps it, which
 * can be long after the rule was accepted, and then nobody hears of a refusal.
 * So its decisions are repeated here, from the file, while an error can still
 * reach the user.
 */
#include <errno.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "symbols/arch/x86/code.h"

#define NR_UPROBE	336

/* uprobes turns these one-byte opcodes down, as invalid, privileged or trapping. */
static bool kernel_refuses(uint8_t opcode)
{
	switch (opcode) {
	case 0x06: case 0x07: case 0x0e: case 0x16: case 0x17: case 0x1e: case 0x1f:
	case 0x27: case 0x2f: case 0x37: case 0x3f: case 0x60 ... 0x62: case 0x6c ... 0x6f:
	case 0x82: case 0x9a: case 0xcc ... 0xcf: case 0xd4 ... 0xd6: case 0xe4 ... 0xe7:
	case 0xea: case 0xec ... 0xef: case 0xf1: case 0xf4: case 0xfa: case 0xfb:
		return true;
	}
	return false;
}

/*
 * uprobes emulates these opcodes or fixes them up, even if a VEX or EVEX prefix makes
 * them another instruction altogether.
 */
static bool kernel_interprets(uint8_t opcode)
{
	switch (opcode) {
	case 0x70 ... 0x7f: case 0x8e: case 0x90: case 0x9d: case 0xc2: case 0xc3:
	case 0xca: case 0xcb: case 0xe8: case 0xe9: case 0xeb: case 0xff:
		return true;
	}
	return false;
}

static const char *vet_prefixes(const ZydisDecodedInstruction *insn)
{
	bool string = insn->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
		      insn->opcode >= 0xa4 && insn->opcode <= 0xaf;
	int i;

	for (i = 0; i < insn->raw.prefix_count; i++) {
		switch (insn->raw.prefixes[i].value) {
		case 0xf0:
			return "the kernel cannot probe an instruction with a lock prefix";
		case 0x26: case 0x2e: case 0x36: case 0x3e:
			return "the kernel cannot probe an instruction with a notrack or segment prefix";
		case 0x66:
			if (insn->raw.imm[0].is_relative)
				return "the kernel cannot probe a branch with a size prefix";
			break;
		case 0x67:
			if (sym_rip_target(insn, 0))
				return "the kernel would move an operand that is relative to EIP";
			break;
		case 0xf2: case 0xf3:
			if (string)
				return "a probe on a rep instruction would fire on every repetition";
			break;
		}
	}
	return NULL;
}

static const char *vet_opcode(const ZydisDecodedInstruction *insn)
{
	if (insn->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY) {
		if ((insn->encoding != ZYDIS_INSTRUCTION_ENCODING_VEX &&
		     insn->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX) ||
		    kernel_refuses(insn->opcode) || kernel_interprets(insn->opcode))
			return "the kernel takes this vector (VEX or EVEX) instruction for another";
		return NULL;
	}
	if (insn->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT) {
		if (kernel_refuses(insn->opcode) || insn->opcode == 0x8e)
			return "the kernel cannot probe a privileged or trapping instruction";
		if (insn->opcode == 0x90 && insn->mnemonic == ZYDIS_MNEMONIC_XCHG)
			return "the kernel takes this xchg for a nop";
	}
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
	case ZYDIS_MNEMONIC_PUSHF:
	case ZYDIS_MNEMONIC_PUSHFQ:
	case ZYDIS_MNEMONIC_XBEGIN:
		return "single-stepping changes what this instruction does";
	default:
		return NULL;
	}
}

static bool is_relocated(struct sym_file *file, uint64_t address, size_t length)
{
	const struct sym_relocation *relocation;

	sym_load_relocations(file);
	relocation = sym_last_up_to(&file->relocations, address + length - 1);
	return relocation && relocation->address >= address;
}

/* An instruction that copies a register to itself counts, though a REX prefix may say otherwise. */
bool sym_may_be_nop5(const ZydisDecodedInstruction *insn)
{
	bool has_sib = insn->attributes & ZYDIS_ATTRIB_HAS_SIB;

	if (insn->length != 5)
		return false;
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return true;
	case ZYDIS_MNEMONIC_JMP:
		return insn->raw.imm[0].is_relative;
	case ZYDIS_MNEMONIC_MOV:
		return insn->opcode == 0x89 && insn->raw.modrm.mod == 3 &&
		       insn->raw.modrm.reg == insn->raw.modrm.rm;
	case ZYDIS_MNEMONIC_LEA:
		return insn->operand_width == 64 && (!has_sib || insn->raw.sib.index == 4) &&
		       insn->raw.modrm.reg == (has_sib ? insn->raw.sib.base : insn->raw.modrm.rm);
	default:
		return false;
	}
}

/* To the kernel, a jump to the next instruction and a lea that adds nothing are nops too. */
static bool is_nop5(const ZydisDecodedInstruction *insn)
{
	return sym_may_be_nop5(insn) && (insn->mnemonic == ZYDIS_MNEMONIC_NOP ||
					 (!insn->raw.imm[0].value.u && !insn->raw.disp.value));
}

/*
 * A kernel that has the system call uprobe replaces the breakpoint on a long nop with a call.
 * At first it did so for five-byte nops, where the call overwrites the red zone. Some of those
 * kernels also crash if such a probe is changed from a kernel thread, as the module does. No
 * interface shows whether a kernel has been mended, so only the releases that are known to be
 * are trusted.
 */
static bool kernel_spoils_nop5(void)
{
	struct utsname system;

	uname(&system);
	/* Only the kernel's trampoline may make the call, and anyone else gets one of these errors. */
	return strverscmp(system.release, "7.2.12") < 0 && syscall(NR_UPROBE) &&
	       (errno == ENXIO || errno == EPROTO);
}

const char *sym_vet_insn(const ZydisDecodedInstruction *insn)
{
	return vet_prefixes(insn) ?: vet_opcode(insn);
}

const char *sym_vet(struct sym_file *file, uint64_t address, const ZydisDecodedInstruction *insn)
{
	/* The kernel runs the instruction as the file has it, without the relocation. */
	if (file->text_relocations && is_relocated(file, address, insn->length))
		return "the loader rewrites this instruction (a text relocation)";
	if (sym_sled_at(file, address))
		return "the program may rewrite this instruction (a sled)";
	if (is_nop5(insn) && kernel_spoils_nop5())
		return "this kernel would turn a probe on a five-byte nop, or on an instruction that acts as one, into a call that overwrites local variables";
	return sym_vet_insn(insn);
}

const char *sym_vet_at(struct sym_file *file, uint64_t address)
{
	ZydisDecodedInstruction insn;

	if (!sym_decode(file, address, &insn))
		return "there is no valid instruction at its address";
	return sym_vet(file, address, &insn);
}

bool sym_examine_insn(struct sym_file *file, uint64_t address, struct sym_insn *result)
{
	ZydisDecodedInstruction insn;

	if (!sym_decode(file, address, &insn))
		return false;
	result->is_nop = insn.mnemonic == ZYDIS_MNEMONIC_NOP;
	result->is_return = insn.mnemonic == ZYDIS_MNEMONIC_RET;
	result->is_call = insn.mnemonic == ZYDIS_MNEMONIC_CALL;
	result->refusal = sym_vet(file, address, &insn);
	return true;
}

size_t sym_probed_length(const struct sym_file *file, uint64_t address)
{
	ZydisDecodedInstruction insn;

	if (!sym_decode(file, address, &insn))
		return 0;
	/* Newer kernels turn a probed long nop into a call, so its bytes may well differ. */
	if (insn.mnemonic == ZYDIS_MNEMONIC_NOP && insn.length >= 5)
		return 0;
	return insn.length;
}
