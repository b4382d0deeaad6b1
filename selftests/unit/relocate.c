// SPDX-License-Identifier: GPL-2.0-only
/*
 * The relocator against the processor. Every distinct instruction in the windows of some
 * real programs is run twice in a ptraced child, from the same random registers and
 * memory: once at its own address, and once as its copy, which is placed and corrected
 * as uapi/jump.h tells the module to. The two outcomes must be the same.
 *
 * The child runs nothing else, one step at a time, in memory that it shares with the test.
 */
#include <Zydis/Zydis.h>
#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <cmocka.h>

#include "windows.h"

/* All of these are below the memory that the address sanitizer takes. */
#define DATA		((uint8_t *)0x01000000)
#define DATA_SIZE	8192
#define IMAGE		((uint8_t *)0x30000000)	/* the file, at its own addresses from here */
#define IMAGE_SIZE	(64 << 20)
#define LOW_STUB	((uint8_t *)0x18000000)
#define HIGH_STUB	((uint8_t *)0x70000000)
#define STUB_SIZE	4096

#define OPERAND_SIZE	64		/* the most that an instruction reads or writes */
#define STATUS_FLAGS	0x8d5
#define RESUME_FLAG	0x10000

#define FUNCTION(name, code)								\
	asm(".pushsection .text; .p2align 5; .type " #name ", @function; " #name ": "	\
	    "mov %rdi, %rax; " code "; 1: .nops 8; ret;"			\
	    ".size " #name ", . - " #name "; .popsection")

/* These are forms that a compiler seldom puts at an entry or an exit. */
FUNCTION(rare_call_register, "call *%rax");
FUNCTION(rare_call_r12, "call *%r12");
FUNCTION(rare_call_memory, "call *8(%rdi)");
FUNCTION(rare_call_r12_memory, "call *8(%r12)");
FUNCTION(rare_call_indexed, "call *(%rdi, %rcx, 8)");
FUNCTION(rare_call_notrack, "notrack call *%rdx");
FUNCTION(rare_call_thread_local, "call *%fs:16");
FUNCTION(rare_call_rip, "call *1f + 256(%rip)");
FUNCTION(rare_call_top_of_stack, "call *(%rsp)");
FUNCTION(rare_call_stack, "call *120(%rsp)");
FUNCTION(rare_call_far_up_the_stack, "call *1024(%rsp)");
FUNCTION(rare_call_stack_indexed, "call *8(%rsp, %rcx, 1)");
FUNCTION(rare_call_relaxed, ".byte 0x67; call 1f");
FUNCTION(rare_call_tls, ".byte 0x66, 0x66, 0x48; call 1f");
FUNCTION(rare_jump_hinted, "jz,pt 2f; .nops 16; 2:");
FUNCTION(rare_jump_bounded, "bnd jmp 2f; .nops 16; 2:");
FUNCTION(rare_jump_rip, "jmp *1f + 256(%rip)");
FUNCTION(rare_rip_immediate, "addl $0x12345678, 1f + 256(%rip)");
FUNCTION(rare_rip_r13, ".byte 0x49, 0x8b, 0x05; .long 256");
FUNCTION(rare_rip_push, "push 1f + 256(%rip)");
FUNCTION(rare_rip_sse, "pshufhw $27, 1f + 243(%rip), %xmm3");
FUNCTION(rare_rip_vex, "vpshufd $27, 1f + 256(%rip), %xmm3");
FUNCTION(rare_return_pops, "ret $16");

enum feature {
	RIP_READ, RIP_WRITTEN, RIP_BEFORE_IMMEDIATE, SHORT_JUMP, LONG_JUMP, SHORT_TAKEN,
	SHORT_NOT_TAKEN, LONG_TAKEN, LONG_NOT_TAKEN, CALL_DIRECT, CALL_REGISTER, CALL_MEMORY,
	CALL_RIP, CALL_STACK, CALL_FAULTS, RETURN, NOP, FAULT, NR_FEATURES
};

struct state {
	struct user_regs_struct regs;
	struct user_fpregs_struct vectors;
	uint8_t data[DATA_SIZE];
	uint8_t operand[OPERAND_SIZE];	/* what is at the address that is relative to RIP */
	int signal, code;
	uintptr_t fault_address;
};

/* One instruction under test. What is known of it comes from a decoding of the test's own. */
struct subject {
	uint8_t *address;
	const uint8_t *original, *copy;
	const struct tracectl_step *step;
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	uint8_t *operand;		/* relative to RIP, or NULL */
	bool uses_vectors;
};

static struct sym_context *ctx;
static pid_t child;
static struct state before, after_original, after_copy;
static unsigned long exercised[NR_FEATURES], nr_subjects;
static struct table seen;

static uint64_t random_bits(void)
{
	static uint64_t x = 88172645463325252;

	x ^= x << 13;
	x ^= x >> 7;
	x ^= x << 17;
	return x;
}

static uint64_t random_pointer(void)
{
	return (uintptr_t)DATA + DATA_SIZE / 4 + random_bits() % (DATA_SIZE / 4) / 16 * 16;
}

/* Most values are pointers or small numbers, so that most accesses succeed. */
static uint64_t random_value(void)
{
	unsigned int choice = random_bits() % 8;

	if (choice < 5)
		return random_pointer();
	return choice < 7 ? random_bits() % 32 * 8 : random_bits();
}

static void fill_randomly(void *memory, size_t size)
{
	for (size_t at = 0; at < size; at += 8)
		memcpy(memory + at, &(uint64_t){ random_value() }, 8);
}

static void choose_state(void)
{
	fill_randomly(&before.regs, offsetof(struct user_regs_struct, orig_rax));
	before.regs.rsp = random_pointer();
	before.regs.fs_base = random_pointer();
	before.regs.eflags = (before.regs.eflags & ~STATUS_FLAGS) | (random_bits() & STATUS_FLAGS);
	fill_randomly(before.operand, sizeof(before.operand));
	fill_randomly(before.vectors.xmm_space, sizeof(before.vectors.xmm_space));
}

static void request(int what, void *data)
{
	assert_int_equal(ptrace(what, child, NULL, data), 0);
}

static void load_state(const struct subject *s, struct state *state, const uint8_t *address)
{
	memcpy(DATA, before.data, DATA_SIZE);
	if (s->operand)
		memcpy(s->operand, before.operand, OPERAND_SIZE);
	state->regs = before.regs;
	state->regs.rip = (uintptr_t)address;
	state->signal = SIGTRAP;
	state->code = 0;
	state->fault_address = 0;
	if (s->uses_vectors)
		request(PTRACE_SETFPREGS, &before.vectors);
}

static void single_step(struct state *state)
{
	siginfo_t info;
	int status;

	request(PTRACE_SETREGS, &state->regs);
	request(PTRACE_SINGLESTEP, NULL);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFSTOPPED(status));
	request(PTRACE_GETREGS, &state->regs);
	state->regs.eflags &= ~RESUME_FLAG;
	state->regs.orig_rax = before.regs.orig_rax;
	state->signal = WSTOPSIG(status);
	if (state->signal == SIGTRAP)
		return;
	request(PTRACE_GETSIGINFO, &info);
	state->code = info.si_code;
	state->fault_address = (uintptr_t)info.si_addr;
}

static void save_state(const struct subject *s, struct state *state)
{
	memcpy(state->data, DATA, DATA_SIZE);
	memcpy(state->operand, s->operand ?: before.operand, OPERAND_SIZE);
	if (s->uses_vectors)
		request(PTRACE_GETFPREGS, &state->vectors);
}

static void run_original(const struct subject *s, struct state *state)
{
	uint64_t *slot = (uint64_t *)before.regs.rsp - 1;

	load_state(s, state, s->address);
	memcpy(s->address, s->original, s->step->length);
	single_step(state);
	/* Some processors store the return address before they find that the target is no address. */
	if (s->step->flags & TRACECTL_STEP_CALL && state->code == SI_KERNEL &&
	    *slot == (uintptr_t)s->address + s->step->length)
		*slot = sym_load64(before.data + ((uint8_t *)slot - DATA));
	save_state(s, state);
}

static uint8_t *place_copy(const struct subject *s)
{
	const struct tracectl_step *step = s->step;
	uint8_t *place = (random_bits() & 1 ? LOW_STUB : HIGH_STUB) +
			 random_bits() % (STUB_SIZE - 16);
	int32_t displacement;

	memcpy(place, s->copy, step->size);
	if (step->rel32) {
		displacement = (int32_t)sym_load32(place + step->rel32) +
			       ((s->address + step->length) - (place + step->size));
		memcpy(place + step->rel32, &displacement, sizeof(displacement));
	}
	return place;
}

/* This does what a stub does around the copy, and what the module does after a fault in it. */
static void run_copy(const struct subject *s, struct state *state)
{
	uint64_t next = (uintptr_t)s->address + s->step->length, overwritten = 0;
	bool is_call = s->step->flags & TRACECTL_STEP_CALL;
	uint8_t *place = place_copy(s);
	uint64_t *slot = (uint64_t *)before.regs.rsp - 1;

	load_state(s, state, place);
	if (is_call) {
		overwritten = *slot;
		*slot = next;
		state->regs.rsp -= 8;
	}
	if (s->step->size)
		single_step(state);
	if (is_call && state->signal != SIGTRAP) {
		*slot = overwritten;
		state->regs.rsp += 8;
	}
	save_state(s, state);

	if (state->regs.rip == (uintptr_t)place + s->step->size) {
		assert_int_equal(s->step->flags, 0);
		state->regs.rip = next;
	} else if (state->regs.rip == (uintptr_t)place) {
		state->regs.rip = (uintptr_t)s->address;
	}
	if (state->fault_address == (uintptr_t)place)
		state->fault_address = (uintptr_t)s->address;
}

static const char *difference(const struct subject *s, const struct state *a, const struct state *b)
{
	if (a->signal != b->signal || a->code != b->code || a->fault_address != b->fault_address)
		return "fault";
	if (a->regs.rip != b->regs.rip)
		return "place reached";
	if (memcmp(&a->regs, &b->regs, sizeof(a->regs)))
		return "registers";
	if (s->uses_vectors && memcmp(&a->vectors, &b->vectors, sizeof(a->vectors)))
		return "vector registers";
	if (memcmp(a->data, b->data, DATA_SIZE) || memcmp(a->operand, b->operand, OPERAND_SIZE))
		return "memory";
	return NULL;
}

static enum feature call_feature(const struct subject *s)
{
	if (s->operands->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return CALL_DIRECT;
	if (s->operands->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return CALL_REGISTER;
	if (s->operands->mem.base == ZYDIS_REGISTER_RSP)
		return CALL_STACK;
	return s->operand ? CALL_RIP : CALL_MEMORY;
}

static void count_features(const struct subject *s, const struct state *after)
{
	bool taken = after->regs.rip != (uintptr_t)s->address + s->step->length;
	bool is_short = s->insn.raw.imm[0].size == 8;
	ZydisInstructionCategory category = s->insn.meta.category;

	if (after->signal != SIGTRAP)
		exercised[category == ZYDIS_CATEGORY_CALL ? CALL_FAULTS : FAULT]++;
	else if (category == ZYDIS_CATEGORY_CALL)
		exercised[call_feature(s)]++;
	else if (category == ZYDIS_CATEGORY_COND_BR)
		exercised[(is_short ? SHORT_TAKEN : LONG_TAKEN) + !taken]++;
	else if (category == ZYDIS_CATEGORY_UNCOND_BR && s->insn.raw.imm[0].size)
		exercised[is_short ? SHORT_JUMP : LONG_JUMP]++;
	else if (category == ZYDIS_CATEGORY_RET)
		exercised[RETURN]++;
	else if (!s->step->size)
		exercised[NOP]++;
	else if (s->operand && s->insn.raw.imm[0].size)
		exercised[RIP_BEFORE_IMMEDIATE]++;
	else if (s->operand)
		exercised[memcmp(after->operand, before.operand, OPERAND_SIZE) ?
			  RIP_WRITTEN : RIP_READ]++;
}

static void decode_subject(struct subject *s)
{
	ZydisDecoder decoder;
	uint64_t address;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	assert_true(ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, s->original, s->step->length,
							&s->insn, s->operands)));
	assert_int_equal(s->insn.length, s->step->length);
	for (int i = 0; i < s->insn.operand_count; i++) {
		const ZydisDecodedOperand *o = &s->operands[i];

		if (o->type == ZYDIS_OPERAND_TYPE_REGISTER)
			s->uses_vectors |= o->reg.value >= ZYDIS_REGISTER_XMM0 &&
					   o->reg.value <= ZYDIS_REGISTER_ZMM31;
		if (o->type != ZYDIS_OPERAND_TYPE_MEMORY || o->mem.base != ZYDIS_REGISTER_RIP ||
		    o->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
			continue;
		ZydisCalcAbsoluteAddress(&s->insn, o, (uintptr_t)s->address, &address);
		assert_in_range(address, (uintptr_t)IMAGE,
				(uintptr_t)IMAGE + IMAGE_SIZE - OPERAND_SIZE);
		s->operand = (uint8_t *)address;
	}
}

/* A stub's push changes what these read, but no program calls through dead stack. */
static bool calls_through_return_slot(const struct subject *s)
{
	const uint8_t *slot = (uint8_t *)before.regs.rsp - 8;

	return s->step->flags & TRACECTL_STEP_CALL &&
	       s->operands->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       s->operands->mem.base != ZYDIS_REGISTER_RSP && !s->operand &&
	       after_original.regs.rip == sym_load64(before.data + (slot - DATA));
}

static void try_subject(struct subject *s, int trials)
{
	const char *what;

	decode_subject(s);
	if (s->insn.mnemonic == ZYDIS_MNEMONIC_RDTSC || s->insn.mnemonic == ZYDIS_MNEMONIC_CPUID)
		return;
	if (s->insn.meta.category == ZYDIS_CATEGORY_COND_BR)
		trials *= 2;
	if (!(nr_subjects++ % 64))
		fill_randomly(before.data, DATA_SIZE);
	while (trials--) {
		choose_state();
		run_original(s, &after_original);
		if (calls_through_return_slot(s))
			continue;
		run_copy(s, &after_copy);
		what = difference(s, &after_original, &after_copy);
		if (what)
			fail_msg("the copy of the %s at %tx differs in its %s",
				 ZydisMnemonicGetString(s->insn.mnemonic), s->address - IMAGE,
				 what);
		count_features(s, &after_original);
	}
}

static void try_window(const struct window *w, int trials)
{
	size_t at = 0, copy_at = 0;

	for (int i = 0; i < w->header->nr_steps; i++) {
		struct subject s = {
			.address = IMAGE + w->start + at, .step = &w->steps[i],
			.original = w->originals + at, .copy = w->copies + copy_at,
		};
		uint64_t key = table_string_key((const char *)s.original, s.step->length) ^
			       table_string_key((const char *)s.copy, s.step->size) << 1 ^
			       (uint64_t)sym_load32(s.step) << 32;

		assert_true(w->end < IMAGE_SIZE);
		if (!table_find(&seen, key)) {
			assert_true(table_put(&seen, key, &seen));
			try_subject(&s, trials);
		}
		at += s.step->length;
		copy_at += s.step->size;
	}
}

static const struct sym_target *try_functions(const char *file, const char *glob, int trials)
{
	struct sym_query query = { .kind = TRACECTL_KIND_USER, .file = file, .name = glob };
	unsigned long first = nr_subjects;
	struct sym_result result;

	assert_int_equal(sym_resolve(ctx, &query, &result), 0);
	for (size_t i = 0; i < result.targets->nr_sites; i++) {
		const struct sym_site *site = &result.targets->sites[i];
		const struct window *windows = windows_of(result.targets, site);

		for (size_t j = 0; j <= site->nr_exits; j++)
			try_window(&windows[j], trials);
	}
	print_message("# %s: %lu new instructions\n", basename(file), nr_subjects - first);
	assert_true(nr_subjects - first > result.targets->nr_sites / 4);
	return result.targets;
}

static void rare_forms(void **state)
{
	const struct sym_target *target = try_functions("/proc/self/exe", "rare_[cjr]*", 64);

	assert_int_equal(target->nr_sites, 23);
	for (size_t i = 0; i < target->nr_sites; i++)
		if (windows_of(target, &target->sites[i])->header->nr_steps != 2)
			fail_msg("%s has no window", target->sites[i].name);
}

static void windows_of_redis(void **state)
{
	try_functions(find_redis(), "*", 2);
}

static void windows_of_libc(void **state)
{
	try_functions("libc", "*", 2);
}

static void windows_of_postgres(void **state)
{
	if (!find_postgres())
		skip();
	try_functions(find_postgres(), "*", 2);
}

static void every_feature_was_exercised(void **state)
{
	for (int i = 0; i < NR_FEATURES; i++)
		if (!exercised[i])
			fail_msg("feature %d was never exercised", i);
}

static bool share(void *address, size_t size)
{
	return mmap(address, size, PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == address;
}

static int start_child(void **state)
{
	int status;

	assert_true(share(DATA, DATA_SIZE) && share(IMAGE, IMAGE_SIZE) &&
		    share(LOW_STUB, STUB_SIZE) && share(HIGH_STUB, STUB_SIZE));
	child = fork();
	if (!child) {
		if (!ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			asm volatile("int3");
		_exit(1);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFSTOPPED(status));
	request(PTRACE_SETOPTIONS, (void *)PTRACE_O_EXITKILL);
	request(PTRACE_GETREGS, &before.regs);
	request(PTRACE_GETFPREGS, &before.vectors);
	ctx = sym_context_new();
	return 0;
}

static int end_child(void **state)
{
	if (child > 0) {
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}
	table_free(&seen, NULL);
	sym_context_free(ctx);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rare_forms),
		cmocka_unit_test(windows_of_redis),
		cmocka_unit_test(windows_of_libc),
		cmocka_unit_test(windows_of_postgres),
		cmocka_unit_test(every_feature_was_exercised),
	};

	return cmocka_run_group_tests(tests, start_child, end_child);
}
