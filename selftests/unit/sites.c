// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tests of the entries, exits and refusals that are found for functions. The
 * functions are those in the assembly below, and all of libc, where objdump is the
 * reference.
 */
#include <errno.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <cmocka.h>

#include "symbols/elf/file.h"

#define FUNCTION(name, code)							\
	asm(".pushsection .text; .type " #name ", @function; " #name ": " code	\
	    "; .size " #name ", . - " #name "; .popsection")

FUNCTION(slides, "endbr64; push %rbx; pop %rbx; ret");
FUNCTION(loop_behind_endbr, "endbr64; 1: dec %edi; jnz 1b; ret");
FUNCTION(loop_at_entry, "1: dec %edi; .fill 200, 1, 0xf8; jnz 1b; ret");
FUNCTION(only_ret, "endbr64; ret");
FUNCTION(jumps_to_only_ret, "inc %eax; jmp only_ret");
FUNCTION(pops, "inc %eax; ret $8");
FUNCTION(falls, "inc %eax");
FUNCTION(fallen_into, "inc %eax; repz ret");
FUNCTION(holds_data, "inc %eax; ret; .byte 0xc3, 0xc3");
FUNCTION(skips_lock, "test %edi, %edi; jz 1f; lock; 1: incl (%rsi); ret");
FUNCTION(tail_if, "test %edi, %edi; {disp32} jne getpid@PLT; ret");
FUNCTION(tail_register, "mov %rdi, %r11; jmp *%r11");
FUNCTION(tail_virtual, "mov (%rdi), %rax; jmp *16(%rax)");
FUNCTION(jumps_to_rubbish, "inc %eax; {disp32} jmp rubbish");
FUNCTION(rubbish, "inc %eax; .byte 0x06; ret");
FUNCTION(holds_table, "inc %eax; jmp *%rax; .long 0xc3, 0xc3; nop; nop");
FUNCTION(overlaps, "jmp . + 3; mov $0xc3, %eax; ret");
FUNCTION(broadcasts, "vmovd %esi, %xmm0; mov %rdi, %rax; ret");
FUNCTION(endbr_then_store, "endbr64; vmovdqu %ymm0, (%rdi); ret");
FUNCTION(stores, "vmovdqu %ymm0, (%rdi); ret");
FUNCTION(stores_evex, "vmovdqu64 %zmm16, (%rdi); ret");
FUNCTION(locks, "lock incl 8(%rsp); ret");
FUNCTION(counts, "lock incl (%rdi); ret");
FUNCTION(fences, "lock orq $0, (%rsp); ret");
FUNCTION(exchanges, "lock xadd %esi, 4(%rdi); lock cmpxchg %ecx, (%rdx); mov %esi, %eax; ret");
FUNCTION(spins, "1: lock btsl $0, (%rdi); jc 1b; ret");
FUNCTION(takes_bits, "vmovd %xmm0, %edx; mov %edx, %eax; ret");
FUNCTION(untracked, "notrack jmp *%rdi");
FUNCTION(repeats, "rep movsb; ret");
FUNCTION(calls_kernel, "syscall; ret");
FUNCTION(saves_flags, "pushf; pop %rax; ret");
FUNCTION(swaps, "xchg %r8, %rax; ret");
FUNCTION(trampoline, "mov $15, %rax; syscall");

/* These symbols have no type. */
asm(".pushsection .text; untyped: inc %eax; local_label: ret; .globl untyped_data;"
	"untyped_data: .long 0xc3c3c3c3; .popsection");
FUNCTION(calls_untyped, "call untyped; inner_label: ret");

static struct sym_context *ctx;
static const char self[] = "/proc/self/exe";

static int resolve(struct sym_query query, struct sym_result *result)
{
	query.kind = TRACECTL_KIND_USER;
	query.file = query.file ?: self;
	return sym_resolve(ctx, &query, result);
}

static uint64_t address_of(const char *name)
{
	uint64_t address = 0;
	struct sym_result result;

	resolve((struct sym_query){ .name = "main" }, &result);
	assert_true(sym_lookup(ctx->files.v[0], name, strlen(name), &address));
	return address;
}

/* The entry, then each exit, as offsets from the function's start. */
static const char *describe(const char *name, unsigned int flags)
{
	static const char *const kinds[] = { "ret", "returning", "no-value", "tail", "if", "outside" };
	uint64_t address = address_of(name), start = sym_offset_of(ctx->files.v[0], address);
	struct sym_query query = { .name = name, .flags = flags };
	const struct sym_site *site;
	struct sym_result result;
	const char *text;

	if (resolve(query, &result))
		return sym_error(ctx);
	site = result.targets->sites;
	text = sym_format(ctx, "%d%s", (int)(site->address - start),
			  site->flags & TRACECTL_SITE_LOOP ? " loop" : "");
	for (size_t i = 0; i < site->nr_exits; i++)
		text = sym_format(ctx, "%s %s@%d", text, kinds[site->exits[i].kind],
				  (int)(site->exits[i].offset - start));
	return text;
}

static void entries_and_exits(void **state)
{
	static const char *const cases[][2] = {
		{ "slides", "4 ret@6" },
		{ "loop_behind_endbr", "0 ret@8" },
		{ "loop_at_entry", "0 loop ret@208" },
		{ "only_ret", "4 returning@4" },
		{ "jumps_to_only_ret", "0 returning@-1" },
		{ "pops", "0 returning@2" },
		{ "falls", "0 ret@4" },
		{ "holds_data", "0 ret@2" },
		{ "skips_lock", "0 ret@7" },
		{ "tail_if", "0 if@2 ret@8" },
		{ "tail_register", "0 outside@3" },
		{ "tail_virtual", "0 tail@3" },
		{ "jumps_to_rubbish", "0 tail@2" },
		{ "broadcasts", "4 ret@7" },
		{ "endbr_then_store", "0 ret@8" },
		{ "counts", "3 returning@3" },
		{ "fences", "6 returning@6" },
		{ "exchanges", "9 ret@11" },
		{ "spins", "5 loop ret@7" },
		{ "takes_bits", "4 ret@6" },
		{ "untyped", "0 ret@2" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_string_equal(describe(cases[i][0], 0), cases[i][1]);
		assert_int_equal(atoi(describe(cases[i][0], SYM_LOCATE)), atoi(cases[i][1]));
	}
	assert_string_equal(describe("slides", SYM_ENTRY_ONLY), "4");
	assert_string_equal(describe("loop_at_entry", SYM_ENTRY_ONLY), "0 loop ret@208");
	assert_string_equal(describe("rubbish", SYM_ENTRY_ONLY), "0");
}

static void assert_says(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("no '%s' in '%s'", part, text);
}

static void refusals(void **state)
{
	static const char *const cases[][2] = {
		{ "rubbish", "cannot be decoded" }, { "overlaps", "cannot be decoded" },
		{ "holds_table", "cannot be decoded" },
		{ "stores", "VEX" }, { "stores_evex", "EVEX" }, { "locks", "lock prefix" },
		{ "untracked", "notrack" }, { "repeats", "repetition" },
		{ "calls_kernel", "single-stepping" }, { "saves_flags", "single-stepping" },
		{ "swaps", "for a nop" }, { "trampoline", "signal trampoline" },
		{ "untyped_data", "may be data" }, { "inner_label", "label within a function" },
	};
	struct sym_result result;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_says(describe(cases[i][0], 0), cases[i][1]);
	assert_says(describe("_start", SYM_URETPROBE), "no return address");

	assert_int_equal(resolve((struct sym_query){ .name = "*store*" }, &result), 0);
	assert_int_equal(result.targets->nr_sites, 1);
	assert_says(result.notes[0], "skipped 2 functions");
}

static void addresses(void **state)
{
	uint64_t start = address_of("slides");
	struct sym_result result;

	(void)state;
	assert_int_equal(resolve((struct sym_query){ .address = start }, &result), 0);
	assert_int_equal(result.targets->sites->nr_exits, 1);
	assert_int_equal(resolve((struct sym_query){ .address = start + 1 }, &result), -EOPNOTSUPP);
	assert_says(sym_error(ctx), "inside an instruction");
	assert_int_equal(resolve((struct sym_query){ .address = start + 5 }, &result), -EOPNOTSUPP);
	assert_says(sym_error(ctx), "--entry-only");
	assert_int_equal(resolve((struct sym_query){ .address = start + 5, .flags = SYM_ENTRY_ONLY },
				 &result), 0);
	assert_int_equal(resolve((struct sym_query){ .address = 1ULL << 40 }, &result), -ENOENT);
}

static void overwritten_floats_are_unknown(void **state)
{
	struct tracectl_field field;
	struct sym_result result;

	(void)state;
	assert_int_equal(resolve((struct sym_query){ .name = "broadcasts" }, &result), 0);
	assert_true(sym_arg(result.targets->sites->args, 1, true, &field));
	assert_int_equal(field.base, TRACECTL_REG_UNKNOWN);
	assert_true(sym_arg(result.targets->sites->args, 2, false, &field));
	assert_int_equal(field.base, TRACECTL_REG_SI);
}

/* Returns a letter for each register argument: it is Lost, its Target has changed, or neither. */
static const char *fate_of_arguments(const char *name)
{
	struct tracectl_field field;
	struct sym_result result;
	static char fates[7];

	assert_int_equal(resolve((struct sym_query){ .name = name }, &result), 0);
	for (int i = 0; i < 6; i++) {
		assert_true(sym_arg(result.targets->sites->args, i + 1, false, &field));
		fates[i] = field.base == TRACECTL_REG_UNKNOWN ? 'L' : '-';
		field.loads = 1;
		sym_forget_changed(result.targets->sites->args, &field);
		if (fates[i] == '-' && field.base == TRACECTL_REG_UNKNOWN)
			fates[i] = 'T';
	}
	return fates;
}

static void only_what_a_passed_instruction_changes_is_unknown(void **state)
{
	struct tracectl_field field;
	struct sym_result result;

	assert_string_equal(fate_of_arguments("counts"), "T-----");
	assert_string_equal(fate_of_arguments("fences"), "------");
	assert_string_equal(fate_of_arguments("exchanges"), "TLT---");
	assert_string_equal(fate_of_arguments("takes_bits"), "--L---");
	assert_int_equal(resolve((struct sym_query){ .name = "takes_bits" }, &result), 0);
	assert_true(sym_arg(result.targets->sites->args, 1, true, &field));
	assert_int_equal(field.base, TRACECTL_REG_XMM0);
}

static bool has_site(const struct sym_result *result, const char *name)
{
	for (size_t i = 0; i < result->targets->nr_sites; i++)
		if (!strcmp(result->targets->sites[i].name, name))
			return true;
	return false;
}

static void excludes_and_aliases(void **state)
{
	struct sym_query query = { .file = "libc", .name = "*alloc", .nr_excludes = 2,
				   .excludes = (const char *const []){ "_*", "__libc_calloc" } };
	struct sym_result result;

	(void)state;
	assert_int_equal(resolve(query, &result), 0);
	assert_true(has_site(&result, "malloc"));
	assert_false(has_site(&result, "__libc_malloc"));
	assert_false(has_site(&result, "calloc"));
}

static void ifunc_is_what_the_process_chose(void **state)
{
	struct sym_query query = { .file = "libc", .name = "strlen" };
	struct sym_result result;
	pid_t pid = getpid();

	(void)state;
	assert_int_equal(resolve(query, &result), 0);
	assert_true(result.targets->nr_sites > 1);
	query.scope = (struct sym_scope){ .pids = &pid, .nr_pids = 1 };
	assert_int_equal(resolve(query, &result), 0);
	assert_int_equal(result.targets->nr_sites, 1);
}

/* For each address of a file, the first letter of the instruction there. */
static char *disassemble(const char *path, size_t size)
{
	FILE *objdump = popen(sym_format(ctx, "objdump -d --no-show-raw-insn %s", path), "r");
	char *letters = sym_alloc(ctx, size), line[512], *rest;

	while (fgets(line, sizeof(line), objdump)) {
		uint64_t address = strtoull(line, &rest, 16);

		if (sym_starts_with(rest, ":\t") && address < size)
			letters[address] = rest[2];
	}
	assert_int_equal(pclose(objdump), 0);
	return letters;
}

static void all_of_libc_is_on_instructions(void **state)
{
	const struct sym_target *libc;
	struct sym_result result;
	const char *letters;

	(void)state;
	assert_int_equal(resolve((struct sym_query){ .file = "libc", .name = "*" }, &result), 0);
	libc = result.targets;
	assert_true(libc->nr_sites > 1500);
	letters = disassemble(libc->path, lseek(libc->fd, 0, SEEK_END));
	for (const struct sym_site *site = libc->sites; site < libc->sites + libc->nr_sites; site++) {
		assert_true(letters[site->address]);
		for (size_t i = 0; i < site->nr_exits; i++)
			assert_int_equal(letters[site->exits[i].offset],
					 site->exits[i].kind <= TRACECTL_EXIT_RETURNING ? 'r' : 'j');
	}
}

/* A rule that names one function loads only the symbols near it, unless more are loaded. */
static void one_name_needs_no_other_symbols(void **state)
{
	struct sym_result all, whole, alone;

	(void)state;
	assert_int_equal(resolve((struct sym_query){ .file = "libc", .name = "*" }, &all), 0);
	for (size_t i = 0; i < all.targets->nr_sites; i += 97) {
		struct sym_query query = { .kind = TRACECTL_KIND_USER, .file = "libc",
					   .name = all.targets->sites[i].name };
		struct sym_context *fresh = sym_context_new();
		int error = sym_resolve(ctx, &query, &whole);

		assert_int_equal(sym_resolve(fresh, &query, &alone), error);
		if (!error)
			assert_int_equal(alone.targets->nr_sites, whole.targets->nr_sites);
		for (size_t j = 0; !error && j < whole.targets->nr_sites; j++) {
			const struct sym_site *a = &alone.targets->sites[j];
			const struct sym_site *b = &whole.targets->sites[j];

			assert_string_equal(a->name, b->name);
			assert_int_equal(a->address, b->address);
			assert_int_equal(a->nr_exits, b->nr_exits);
			assert_memory_equal(a->exits, b->exits, a->nr_exits * sizeof(*a->exits));
		}
		sym_context_free(fresh);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(entries_and_exits),
		cmocka_unit_test(refusals),
		cmocka_unit_test(addresses),
		cmocka_unit_test(overwritten_floats_are_unknown),
		cmocka_unit_test(only_what_a_passed_instruction_changes_is_unknown),
		cmocka_unit_test(excludes_and_aliases),
		cmocka_unit_test(ifunc_is_what_the_process_chose),
		cmocka_unit_test(all_of_libc_is_on_instructions),
		cmocka_unit_test(one_name_needs_no_other_symbols),
	};
	int failed;

	ctx = sym_context_new();
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	sym_context_free(ctx);
	return failed;
}
