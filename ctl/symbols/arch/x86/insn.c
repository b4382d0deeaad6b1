// SPDX-License-Identifier: GPL-2.0-only
/*
 * Decoding one instruction, and judging whether uprobes handles it.
 *
 * The kernel (arch/x86/kernel/uprobes.c) emulates branches and pushes, and
 * single-steps a copy of anything else. It looks at an instruction only when a
 * process maps it, so its refusals can come too late for anybody to hear them.
 */
#include "symbols/arch/x86/code.h"

static const ZydisDecoder *decoder(bool minimal)
{
	static __thread ZydisDecoder decoders[2];
	static __thread bool ready;

	if (!ready) {
		ZydisDecoderInit(&decoders[0], ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
		decoders[1] = decoders[0];
		ZydisDecoderEnableMode(&decoders[1], ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
		ready = true;
	}
	return &decoders[minimal];
}

bool sym_decode(const struct sym_file *file, uint64_t address, ZydisDecodedInstruction *insn)
{
	size_t available;
	const uint8_t *bytes = sym_bytes(file, address, PF_X, &available);

	return bytes && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder(true), NULL, bytes,
								   available, insn));
}

uint64_t sym_rip_target(const ZydisDecodedInstruction *insn, uint64_t address)
{
	if (!(insn->attributes & ZYDIS_ATTRIB_HAS_MODRM) || insn->raw.modrm.mod ||
	    insn->raw.modrm.rm != 5)
		return 0;
	return address + insn->length + insn->raw.disp.value;
}

static unsigned int written_by(const ZydisDecodedOperand *operand)
{
	ZydisRegister reg;

	if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
		return 0;
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return SYM_WRITES_OTHER;
	switch (ZydisRegisterGetClass(operand->reg.value)) {
	case ZYDIS_REGCLASS_FLAGS:
		return 0;
	case ZYDIS_REGCLASS_MASK:
		return SYM_WRITES_VECTOR;
	case ZYDIS_REGCLASS_XMM:
	case ZYDIS_REGCLASS_YMM:
	case ZYDIS_REGCLASS_ZMM:
		return ZydisRegisterGetId(operand->reg.value) ? SYM_WRITES_VECTOR : SYM_WRITES_XMM0;
	default:
		reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
						       operand->reg.value);
		if (reg == ZYDIS_REGISTER_RAX)
			return SYM_WRITES_AX;
		return reg == ZYDIS_REGISTER_RSP ? SYM_WRITES_SP : SYM_WRITES_OTHER;
	}
}

unsigned int sym_writes(const struct sym_file *file, uint64_t address)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction insn;
	unsigned int writes = 0, i;
	const uint8_t *bytes;
	size_t available;

	bytes = sym_bytes(file, address, PF_X, &available);
	if (!bytes ||
	    !ZYAN_SUCCESS(ZydisDecoderDecodeFull(decoder(false), bytes, available, &insn, operands)))
		return ~0U;
	for (i = 0; i < insn.operand_count; i++)
		writes |= written_by(&operands[i]);
	return writes;
}

/* The one-byte opcodes that uprobes turns down: invalid, privileged or trapping. */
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

/* Those that it emulates or fixes up, whatever prefix selects another map. */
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

const char *sym_vet(struct sym_file *file, uint64_t address, const ZydisDecodedInstruction *insn)
{
	/* The kernel runs the instruction as the file has it. */
	if (file->text_relocations && is_relocated(file, address, insn->length))
		return "the loader rewrites this instruction (a text relocation)";
	if (sym_sled_at(file, address))
		return "the program may rewrite this instruction (a sled)";
	return vet_prefixes(insn) ?: vet_opcode(insn);
}

const char *sym_vet_at(struct sym_file *file, uint64_t address)
{
	ZydisDecodedInstruction insn;

	if (!sym_decode(file, address, &insn))
		return "there is no valid instruction at its address";
	return sym_vet(file, address, &insn);
}
