// SPDX-License-Identifier: GPL-2.0-only
/* Decoding one instruction of a file with Zydis, and telling what it refers to and writes. */
#include "symbols/arch/x86/code.h"
#include "symbols/base/names.h"

/* A minimal decoder gives the length, mnemonic and raw fields, but no operands. */
static const ZydisDecoder *get_decoder(bool minimal)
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

bool sym_decode_bytes(const uint8_t *bytes, size_t available, ZydisDecodedInstruction *insn)
{
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(get_decoder(true), NULL, bytes,
							  available, insn));
}

bool sym_decode(const struct sym_file *file, uint64_t address, ZydisDecodedInstruction *insn)
{
	size_t available;
	const uint8_t *bytes = sym_bytes(file, address, PF_X, &available);

	return bytes && sym_decode_bytes(bytes, available, insn);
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

static bool decode_operands(const struct sym_file *file, uint64_t address,
			    ZydisDecodedInstruction *insn, ZydisDecodedOperand *operands)
{
	size_t available;
	const uint8_t *bytes = sym_bytes(file, address, PF_X, &available);

	return bytes && ZYAN_SUCCESS(ZydisDecoderDecodeFull(get_decoder(false), bytes, available,
							    insn, operands));
}

unsigned int sym_writes(const struct sym_file *file, uint64_t address)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction insn;
	unsigned int writes = 0, i;

	if (!decode_operands(file, address, &insn, operands))
		return ~0U;
	for (i = 0; i < insn.operand_count; i++)
		writes |= written_by(&operands[i]);
	return writes;
}

/* Returns @reg as a set of enum tracectl_reg, which is empty if no rule can read it. */
static uint64_t register_set(ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
		return 1ULL << (whole - ZYDIS_REGISTER_RAX);
	if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM15)
		return 1ULL << (TRACECTL_REG_XMM0 + whole - ZYDIS_REGISTER_ZMM0);
	return 0;
}

/* "lock or $0, (%rsp)" is how compilers write a fence. */
static bool is_fence(const ZydisDecodedInstruction *insn)
{
	return (insn->mnemonic == ZYDIS_MNEMONIC_OR || insn->mnemonic == ZYDIS_MNEMONIC_ADD) &&
	       insn->raw.imm[0].size && !insn->raw.imm[0].value.u;
}

/*
 * An atomic operation is passed, as in a function that counts a reference. So is a vector
 * instruction that writes only registers, with which memset and logf begin.
 */
bool sym_pass_insn(const struct sym_file *file, uint64_t address, struct sym_entry_point *entry)
{
	const uint64_t sp = 1ULL << TRACECTL_REG_SP;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	uint64_t lost = 0, changed = 0;
	ZydisDecodedInstruction insn;
	bool locked;

	if (!decode_operands(file, address, &insn, operands))
		return false;
	locked = insn.attributes & ZYDIS_ATTRIB_HAS_LOCK;
	if (!locked && insn.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	    (sym_writes(file, address) ?: SYM_WRITES_OTHER) & ~(SYM_WRITES_XMM0 | SYM_WRITES_VECTOR))
		return false;
	if (insn.mnemonic == ZYDIS_MNEMONIC_VZEROALL)
		lost = 0xffffULL << TRACECTL_REG_XMM0;

	for (const ZydisDecodedOperand *op = operands; op < operands + insn.operand_count; op++) {
		if (!(op->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (op->type == ZYDIS_OPERAND_TYPE_REGISTER)
			lost |= register_set(op->reg.value);
		else if (!locked)
			return false;
		else if (!is_fence(&insn))
			changed |= register_set(op->mem.base) | register_set(op->mem.index);
	}
	if ((lost | changed) & sp)
		return false;
	entry->lost |= lost;
	entry->target_changed |= changed;
	return true;
}

bool sym_is_retpoline(const struct sym_file *file, uint64_t address, struct sym_retpoline *found)
{
	size_t available = 0;
	const uint8_t *code = sym_bytes(file, address, PF_X, &available);

	/* It is a call, over a loop that begins with a pause, of "mov %REG, (%rsp); ret". */
	if (available < 7 || code[0] != 0xe8 || code[5] != 0xf3 || code[6] != 0x90)
		return false;
	address += 5 + (int64_t)(int32_t)sym_load32(code + 1);
	code = sym_bytes(file, address, PF_X, &available);
	if (!code || available < 5 || (code[0] & ~4) != 0x48 || code[1] != 0x89 ||
	    (code[2] & 0xc7) != 0x04 || code[3] != 0x24 || code[4] != 0xc3)
		return false;
	found->reg = (code[2] >> 3 & 7) | (code[0] & 4) << 1;
	found->ret = address + 4;
	return true;
}

bool sym_is_stub(struct sym_file *file, uint64_t address)
{
	const struct sym_function *function = sym_function_up_to(file, address);
	struct sym_retpoline retpoline;
	ZydisDecodedInstruction insn;

	if (sym_is_retpoline(file, address, &retpoline))
		return true;
	if (function && function->address == address)
		return sym_starts_with(function->name, "__x86_indirect_thunk") ||
		       sym_starts_with(function->name, "__llvm_retpoline");
	if (!sym_decode(file, address, &insn))
		return false;
	if (insn.mnemonic == ZYDIS_MNEMONIC_ENDBR64 && !sym_decode(file, address + 4, &insn))
		return false;
	return insn.mnemonic == ZYDIS_MNEMONIC_JMP && sym_rip_target(&insn, address);
}

bool sym_decode_flow(const struct sym_file *file, uint64_t address, struct sym_flow *flow)
{
	ZydisDecodedInstruction insn;
	bool jumps;

	if (!sym_decode(file, address, &insn))
		return false;
	jumps = insn.mnemonic == ZYDIS_MNEMONIC_JMP;
	*flow = (struct sym_flow){
		.length = insn.length,
		.goes_on = !jumps && insn.mnemonic != ZYDIS_MNEMONIC_RET &&
			   insn.mnemonic != ZYDIS_MNEMONIC_UD2 && insn.mnemonic != ZYDIS_MNEMONIC_HLT,
		.is_indirect = jumps && !insn.raw.imm[0].is_relative,
		.is_call = insn.mnemonic == ZYDIS_MNEMONIC_CALL,
		.is_nop = insn.mnemonic == ZYDIS_MNEMONIC_NOP,
	};
	if (insn.raw.imm[0].is_relative && !flow->is_call)
		flow->target = address + insn.length + insn.raw.imm[0].value.s;
	return true;
}
