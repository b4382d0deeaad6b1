// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding the targets of branches, which a window must keep clear of.
 *
 * There are two ways. An entry is planned for every function that a glob matches, so
 * its targets are found by searching the function's bytes for what looks like a jump
 * to there. Exits and markers need the function decoded anyway, and get a full map:
 * the targets of its own branches, of its cold parts and of its jump tables, and every
 * instruction that nothing runs into. The last kind includes landing pads.
 *
 * A target that is missed here makes a branch slow but not wrong, because the module
 * leaves a trap on each instruction that starts within the jump's bytes.
 */
#include <emmintrin.h>
#include <sys/param.h>

#include "symbols/arch/x86/step.h"
#include "symbols/arch/x86/targets.h"

#define SHORT_REACH	128	/* of an 8-bit displacement */
#define CHUNK		((int64_t)sizeof(__m128i))

/* A search of @code for jumps to the @width bytes from @base on. Offsets count from @code. */
struct search {
	const uint8_t *code;
	int64_t size;
	int64_t readable;	/* bytes that may be read, which can be more than @size */
	int64_t base;
	unsigned int width;
};

static uint64_t target_bit(const struct search *s, int64_t target)
{
	return (uint64_t)(target - s->base) < s->width ? 1ULL << (target - s->base) : 0;
}

/* These two take the offset of what may be a displacement. */
static uint64_t short_jump_at(const struct search *s, int64_t at)
{
	uint8_t opcode = s->code[at - 1];

	if (at >= s->size || ((opcode & 0xf0) != 0x70 && opcode != 0xeb && (opcode & 0xfc) != 0xe0))
		return 0;
	return target_bit(s, at + 1 + (int8_t)s->code[at]);
}

static uint64_t long_jump_at(const struct search *s, int64_t at)
{
	const uint8_t *opcode = s->code + at - 1;
	bool is_jcc = at > 1 && opcode[-1] == 0x0f && (*opcode & 0xf0) == 0x80;

	if (at + 4 > s->size || (*opcode != 0xe9 && !is_jcc))
		return 0;
	return target_bit(s, at + 4 + (int32_t)sym_load32(s->code + at));
}

static __m128i load_chunk(const uint8_t *bytes)
{
	return _mm_loadu_si128((const __m128i *)bytes);
}

static __m128i bytes_equal(__m128i bytes, char value)
{
	return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(value));
}

/*
 * Returns what to add to the 16 bytes from @at so that each, taken as the low byte of a
 * displacement of @length bytes, gives its target's distance from the base, less 128.
 */
static __m128i bias_at(const struct search *s, int64_t at, int length)
{
	return _mm_add_epi8(_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
			    _mm_set1_epi8((char)(at + length - s->base - 128)));
}

/*
 * The next two functions try 16 offsets at a time, by the opcode and by the target's low
 * byte, and look closer at the few that pass.
 */
static uint64_t search_short_jumps(const struct search *s)
{
	int64_t at = MAX(1, s->base - SHORT_REACH);
	int64_t end = MIN(s->size, s->base + s->width + SHORT_REACH);
	int64_t chunks_end = MIN(end, s->readable - CHUNK);
	__m128i limit = _mm_set1_epi8((char)(s->width - 128)), bias = bias_at(s, at, 1);
	uint64_t targets = 0;

	for (; at < chunks_end; at += CHUNK, bias = _mm_add_epi8(bias, _mm_set1_epi8(CHUNK))) {
		/* Every such opcode has the bits 0x60 set. */
		__m128i opcodes = bytes_equal(load_chunk(s->code + at - 1) & _mm_set1_epi8(0x60),
					      0x60);
		__m128i near = _mm_cmplt_epi8(_mm_add_epi8(load_chunk(s->code + at), bias), limit);

		for (unsigned int hits = _mm_movemask_epi8(opcodes & near); hits; hits &= hits - 1)
			targets |= short_jump_at(s, at + __builtin_ctz(hits));
	}
	for (; at < end; at++)
		targets |= short_jump_at(s, at);
	return targets;
}

static uint64_t search_long_jumps(const struct search *s)
{
	int64_t at = 2, end = s->size - 3, chunks_end = MIN(end, s->readable - CHUNK);
	__m128i limit = _mm_set1_epi8((char)(s->width - 128)), bias = bias_at(s, at, 4);
	uint64_t targets = long_jump_at(s, 1);

	for (; at < chunks_end; at += CHUNK, bias = _mm_add_epi8(bias, _mm_set1_epi8(CHUNK))) {
		__m128i opcodes = bytes_equal(load_chunk(s->code + at - 1), (char)0xe9) |
				  bytes_equal(load_chunk(s->code + at - 2), 0x0f);
		__m128i near = _mm_cmplt_epi8(_mm_add_epi8(load_chunk(s->code + at), bias), limit);

		for (unsigned int hits = _mm_movemask_epi8(opcodes & near); hits; hits &= hits - 1)
			targets |= long_jump_at(s, at + __builtin_ctz(hits));
	}
	for (; at < end; at++)
		targets |= long_jump_at(s, at);
	return targets;
}

static struct search new_search(const struct sym_file *file, const struct sym_range *range,
				uint64_t base, unsigned int width)
{
	size_t readable = 0;
	const uint8_t *code = sym_bytes(file, range->start, PF_X, &readable);

	return (struct search){
		code, range->end - range->start, readable, base - range->start, width
	};
}

uint64_t sym_possible_targets(const struct sym_file *file, const struct sym_range *range,
			      uint64_t base, unsigned int width)
{
	struct search s = new_search(file, range, base, width);

	return search_short_jumps(&s) | search_long_jumps(&s);
}

/* Two bytes can look like a short jump by chance, so these are decoded. Five hardly can. */
uint64_t sym_entry_targets(struct sym_file *file, const struct sym_range *range, uint64_t base)
{
	struct search s = new_search(file, range, base, 64);
	int64_t end = MIN(s.size, s.base + s.width + SHORT_REACH);
	uint64_t targets = search_long_jumps(&s);
	struct sym_form form;

	for (int64_t at = 0; at < end; at += form.length) {
		form = sym_form_of(file->ctx, s.code + at, s.readable - at);
		if (form.kind == SYM_FORM_INVALID)
			return targets | search_short_jumps(&s);
		if (form.offset && form.length - form.offset == 1)
			targets |= short_jump_at(&s, at + form.offset);
	}
	return targets;
}

/* The map also covers the bytes after the body that a window may take. */
static bool mark(struct sym_body *body, uint64_t address)
{
	uint64_t into = address - body->range.start;

	if (into >= body->range.end - body->range.start + TRACECTL_JUMP_SIZE)
		return false;
	body->targets[into / 8] |= 1 << into % 8;
	return true;
}

static void mark_branches_of(struct sym_body *body, const struct sym_body *from)
{
	for (size_t i = 0; i < from->nr_branches; i++)
		if (from->branches[i].target)
			mark(body, from->branches[i].target);
}

/* The first instruction after @address that is not padding is reached in some unseen way. */
static void mark_after_padding(struct sym_file *file, struct sym_body *body, uint64_t address)
{
	struct sym_form form;
	const uint8_t *code;
	size_t available;

	for (; address < body->range.end; address += form.length) {
		code = sym_bytes(file, address, PF_X, &available);
		form = sym_form_of(file->ctx, code, available);
		if (!sym_form_is_padding(form) || sym_marker_at(file, address)) {
			mark(body, address);
			return;
		}
	}
}

/* A table has no length. It is taken to end at the first entry that leads to no code. */
static void mark_table(struct sym_file *file, struct sym_body *body, uint64_t table, size_t size)
{
	size_t available = 0;
	const uint8_t *entries = sym_bytes(file, table, 0, &available);

	for (size_t at = 0; at + size <= available; at += size) {
		uint64_t target = size == 4 ? table + (int32_t)sym_load32(entries + at) :
					      sym_pointer_at(file, table + at);

		if (sym_starts_insn(body, target))
			mark(body, target);
		else if ((target >= body->range.start && target < body->range.end) ||
			 !sym_bytes(file, target, PF_X, NULL))
			return;
	}
}

/*
 * Position-independent code takes the address of a table, or of a label, with a lea.
 * Other code has the table's address as the displacement of an indexed operand, or in the
 * large code model as an immediate of 64 bits.
 */
static void mark_tables(struct sym_file *file, struct sym_body *body)
{
	ZydisDecodedInstruction insn;
	uint64_t address;

	for (uint64_t at = body->range.start; at < body->range.end; at++) {
		if (!sym_starts_insn(body, at) || !sym_decode(file, at, &insn))
			continue;
		address = sym_rip_target(&insn, at);
		if (address && insn.mnemonic == ZYDIS_MNEMONIC_LEA) {
			if (sym_starts_insn(body, address) && mark(body, address))
				continue;
			mark_table(file, body, address, 4);
			mark_table(file, body, address, 8);
		} else if (insn.attributes & ZYDIS_ATTRIB_HAS_SIB && !insn.raw.modrm.mod &&
			   insn.raw.sib.base == 5 && insn.raw.sib.scale == 3) {
			mark_table(file, body, insn.raw.disp.value, 8);
		} else if (insn.raw.imm[0].size == 64) {
			mark_table(file, body, insn.raw.imm[0].value.u, 8);
		}
	}
}

static void map_targets(struct sym_file *file, struct sym_body *body)
{
	const struct sym_body *other, *last = NULL;
	bool has_tables = false;

	mark_branches_of(body, body);
	for (size_t i = 0; i < body->nr_branches; i++) {
		const struct sym_branch *branch = &body->branches[i];

		has_tables |= branch->kind == SYM_BRANCH_SWITCH ||
			      branch->kind == SYM_BRANCH_REGISTER;
		if (branch->kind != SYM_BRANCH_IF && branch->kind != SYM_BRANCH_FORK)
			mark_after_padding(file, body, branch->address + branch->length);

		/* What the body jumps to, such as its cold part, may jump back. */
		if (!sym_leaves_body(body, branch) || sym_is_stub(file, branch->target))
			continue;
		other = sym_body_at(file, branch->target);
		if (other && other != last)
			mark_branches_of(body, other);
		last = other;
	}
	if (has_tables)
		mark_tables(file, body);
}

uint64_t sym_body_targets(struct sym_file *file, struct sym_body *body, uint64_t base)
{
	uint64_t into = base - body->range.start;
	const uint8_t *bits;

	if (!body->targets) {
		/* The spare bytes let the loads below start at any bit. */
		body->targets = sym_alloc(file->ctx,
					  (body->range.end - body->range.start) / 8 + 16);
		if (!body->targets)
			return ~0ULL;
		map_targets(file, body);
	}
	bits = body->targets + into / 8;
	return sym_load64(bits) >> into % 8 | (uint64_t)bits[8] << 1 << (63 - into % 8);
}
