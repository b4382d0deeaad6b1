// SPDX-License-Identifier: GPL-2.0-only
/* The planner of windows: on the assembly below, and on whole real programs. */
#include <errno.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>
#include <cmocka.h>

#include "symbols/process/process.h"
#include "windows.h"

/* An instruction that is no padding follows each function, or else what comes @after it. */
#define FUNCTION_AT(place, name, code, after)						\
	asm(".pushsection .text; " place "; .type " #name ", @function; " #name ": " code	\
	    "; .size " #name ", . - " #name "; " after "; clc; .popsection")
#define TIGHT(name, code)	FUNCTION_AT(".p2align 8", name, code, "")
#define PADDED(name, code)	FUNCTION_AT(".p2align 8", name, code, ".nops 8")

/* These are six and five bytes of instructions that mean nothing here. */
#define FILL	"inc %eax; inc %eax; inc %eax; "
#define FIVE	"mov $1, %eax; "

#define MARKER(name, nop, semaphore)							\
	"990: " nop "; .pushsection .note.stapsdt, \"\", @note; .balign 4;"		\
	".long 8, 992f - 991f, 3; .asciz \"stapsdt\"; 991: .quad 990b, 0, " semaphore ";"	\
	".asciz \"t\", \"" name "\", \"\"; 992: .balign 4; .popsection; "
#define XRAY(kind)									\
	"990: .pushsection xray_instr_map, \"a\"; .quad 990b - ., 0; .byte " #kind ", 0, 2;"	\
	".zero 13; .popsection; "
#define PATCHABLE									\
	"990: .fill 5, 1, 0x90; .pushsection __patchable_function_entries, \"aw\";"	\
	".quad 990b; .popsection; "

asm(".pushsection .data; .balign 2; semaphore: .short 0; .popsection");

TIGHT(tiny, "push %rbp; mov %rdi, %rax; pop %rbp; ret");
TIGHT(tiny_endbr, "endbr64; push %rbp; mov %rdi, %rax; pop %rbp; ret");
TIGHT(apart, FIVE FILL FILL "ret");
TIGHT(overlaps_entry, FIVE "inc %eax; ret");
PADDED(one_window, "inc %eax; ret");
TIGHT(too_small, "inc %eax; ret");
TIGHT(only_endbr_fits, "endbr64; inc %eax; ret");
PADDED(ret_is_target, FIVE "jz 1f; " FILL "1: ret");
TIGHT(ret_is_tight_target, FIVE "jz 1f; " FILL "1: ret");
FUNCTION_AT(".p2align 8", int3_padding, FIVE "jz 1f; inc %eax; 1: ret", ".fill 8, 1, 0xcc");
FUNCTION_AT(".p2align 8", aligned_data, FIVE "jz 1f; " FILL "inc %eax; 1: ret", ".fill 8, 1, 0xcc");
FUNCTION_AT(".p2align 8", before_function, FIVE "jz 1f; " FILL "1: ret",
	    ".type starts_with_nop, @function; starts_with_nop: .nops 8; ret");
FUNCTION_AT(".p2align 8", two_exits, FIVE FILL "jz 1f; ret", "clc; 1: jmp *(%rax)");
TIGHT(loop_in_prologue, "inc %eax; 1: dec %edi; jnz 1b; " FILL "ret");
TIGHT(far_loop_in_prologue, "inc %eax; 1: dec %edi; .fill 200, 1, 0xf8; jnz 1b; ret");
TIGHT(loop_at_entry, "1: dec %edi; inc %eax; jnz 1b; " FILL "ret");
TIGHT(looks_like_loop, "inc %eax; inc %eax; mov $0xfb74, %ecx; " FILL "ret");
TIGHT(skips_lock, FIVE FILL "jz 1f; lock; 1: incl (%rsi); inc %eax; ret");
TIGHT(call_too_early, "push %rax; call *%rax; " FILL "ret");
TIGHT(call_fits, "push %rax; call getpid@PLT; " FILL "ret");
TIGHT(after_call, FIVE "call getpid@PLT; pop %rax; ret");
TIGHT(case_of_switch, FIVE "lea 3f(%rip), %rdx; movslq (%rdx, %rdi, 4), %rax; add %rdx, %rax;"
	"jmp *%rax; 1: " FILL "2: inc %eax; ret;"
	".pushsection .rodata; 3: .long 1b - 3b, 2b - 3b, 0; .popsection");
TIGHT(landing_pad, FIVE "jmp *%rax; .nops 8; inc %eax; ret");
TIGHT(warm, FIVE "jz warm.cold; " FILL "warm_again: inc %eax; ret");
TIGHT(warm.cold, "inc %eax; jmp warm_again");
FUNCTION_AT(".p2align 12; .fill 4094, 1, 0xf8", page_end, FILL FILL "ret", "");

TIGHT(fixed_by_loop_insn, "inc %eax; loop 1f; " FILL "1: " FILL "ret");
TIGHT(fixed_by_jrcxz, "inc %eax; jrcxz 1f; " FILL "1: " FILL "ret");
TIGHT(fixed_by_xbegin, "inc %eax; xbegin 1f; 1: " FILL "ret");
TIGHT(fixed_by_syscall, "inc %eax; syscall; " FILL "ret");
TIGHT(fixed_by_sysenter, "inc %eax; sysenter; " FILL "ret");
TIGHT(fixed_by_int, "inc %eax; int $0x80; " FILL "ret");
TIGHT(fixed_by_int3, "inc %eax; int3; " FILL "ret");
TIGHT(fixed_by_far_call, "inc %eax; lcall *(%rax); " FILL "ret");
TIGHT(fixed_by_pushf, "inc %eax; pushf; " FILL "ret");
TIGHT(fixed_by_popf, "inc %eax; popf; " FILL "ret");
TIGHT(fixed_by_x87, "inc %eax; fld1; " FILL "ret");
TIGHT(fixed_by_eip, "inc %eax; lea 0(%eip), %eax; " FILL "ret");
TIGHT(fixed_by_hlt, "inc %eax; hlt; " FILL "ret");
TIGHT(fixed_by_ud2, "inc %eax; ud2; " FILL "ret");
TIGHT(fixed_by_mov_ss, "inc %eax; mov %eax, %ss; " FILL "ret");
TIGHT(fixed_by_wrpkru, "inc %eax; wrpkru; " FILL "ret");
TIGHT(fixed_by_word_call, "inc %eax; .byte 0x66; call *%rax; " FILL "ret");
TIGHT(fixed_by_call_rsp, "mov %rax, %rdx; call *%rsp; " FILL "ret");
TIGHT(fixed_by_call_below_rsp, "inc %eax; call *-8(%rsp); " FILL "ret");
TIGHT(fixed_by_rseq, "inc %eax; 1: " FILL "2: " FILL "ret; .pushsection __rseq_cs, \"aw\";"
	".quad 0, 1b, 2b - 1b, 0; .popsection");

TIGHT(xray, XRAY(0) "jmp 1f; .nops 9; 1: inc %eax; " XRAY(1) "ret; .nops 10");
TIGHT(xray_roomy, XRAY(0) "jmp 1f; .nops 9; 1: " FILL FILL XRAY(1) "ret; .nops 10");
TIGHT(patchable, PATCHABLE FILL FILL "ret");
TIGHT(patchable_small, PATCHABLE "inc %eax; ret");

TIGHT(marks_its_end, FIVE FILL MARKER("end", "nop", "0") "pop %rbp; ret");
TIGHT(marks_its_entry, "push %rbp; " MARKER("plain", "nop", "0") FILL FILL "ret");
TIGHT(guards_its_entry, "push %rbp; " MARKER("guarded", "nop", "semaphore") FILL FILL "ret");
TIGHT(marks_at_length, FIVE MARKER("long", ".nops 5", "0") FILL "ret");

/* Go's function table, with one function in it. */
TIGHT(in_go, FILL FILL "ret");
asm(".pushsection .gopclntab, \"aw\"; .long 0xfffffff1; .byte 0, 0, 1, 8;"
	".quad 1, 0, in_go, 0, 0, 0, 0, 72; .long 0, 16, 13, 0; .zero 64; .popsection");

static struct sym_context *ctx;
static const char self[] = "/proc/self/exe";

static const struct sym_target *resolve(struct sym_query query)
{
	struct sym_result result;

	query.kind = query.provider ? TRACECTL_KIND_MARKER : TRACECTL_KIND_USER;
	query.file = query.file ?: self;
	if (sym_resolve(ctx, &query, &result))
		fail_msg("%s", sym_error(ctx));
	return result.targets;
}

/* Each window as START-END from the start of @function, or as its reason. */
static const char *describe(const char *function, struct sym_query query)
{
	static const char *const reasons[] = {
		"", "room", "insn", "page", "sled", "go", "function"
	};
	const struct sym_target *target = resolve(query);
	const struct window *w = windows_of(target, target->sites);
	const char *text = "";
	uint64_t start;

	assert_true(sym_lookup(target->file, function, strlen(function), &start));
	for (size_t i = 0; i <= target->sites->nr_exits; i++, w++) {
		assert_null(check_window(target->file, w));
		text = sym_format(ctx, "%s %s", text,
				  w->header->reason ? reasons[w->header->reason] :
				  sym_format(ctx, "%d-%d", (int)(w->start - start),
					     (int)(w->end - start)));
	}
	return text + 1;
}

static void expect(const char *const cases[][2], size_t count)
{
	int wrong = 0;

	for (size_t i = 0; i < count; i++) {
		const char *got = describe(cases[i][0], (struct sym_query){ .name = cases[i][0] });

		if (strcmp(got, cases[i][1])) {
			print_error("%s has '%s', not '%s'\n", cases[i][0], got, cases[i][1]);
			wrong++;
		}
	}
	assert_int_equal(wrong, 0);
}

static void windows_are_the_same_apart_or_nested(void **state)
{
	static const char *const cases[][2] = {
		{ "tiny", "0-5 0-6" },
		{ "tiny_endbr", "4-9 4-10" },
		{ "apart", "0-5 13-18" },
		{ "overlaps_entry", "0-5 0-8" },
		{ "one_window", "0-11 0-11" },
		{ "only_endbr_fits", "0-6 0-7" },
		{ "two_exits", "0-5 9-14 9-14" },
	};

	expect(cases, ARRAY_SIZE(cases));
}

static void padding_gives_room(void **state)
{
	static const char *const cases[][2] = {
		{ "too_small", "room room" },
		{ "ret_is_target", "0-5 13-22" },
		{ "ret_is_tight_target", "0-5 room" },
		{ "int3_padding", "0-5 9-14" },
		{ "aligned_data", "0-5 room" },
		{ "before_function", "0-5 room" },
	};

	expect(cases, ARRAY_SIZE(cases));
}

static void no_branch_leads_into_a_window(void **state)
{
	static const char *const cases[][2] = {
		{ "loop_in_prologue", "room 8-13" },
		{ "far_loop_in_prologue", "room 204-211" },
		{ "loop_at_entry", "0-6 8-13" },
		{ "looks_like_loop", "0-9 11-16" },
		{ "skips_lock", "0-5 room" },
		{ "call_too_early", "room 5-10" },
		{ "call_fits", "0-6 8-13" },
		{ "after_call", "0-5 room" },
		{ "case_of_switch", "0-5 room" },
		{ "landing_pad", "0-5 0-7 room" },
		{ "warm", "0-5 room" },
	};

	expect(cases, ARRAY_SIZE(cases));
}

static void some_instructions_cannot_be_moved(void **state)
{
	const struct sym_target *all = resolve((struct sym_query){ .name = "fixed_by_*",
								   .flags = SYM_ENTRY_ONLY });

	assert_int_equal(all->nr_sites, 20);
	for (const struct sym_site *site = all->sites; site < all->sites + all->nr_sites; site++)
		if (windows_of(all, site)->header->reason != TRACECTL_TRAP_INSTRUCTION)
			fail_msg("%s is not refused for its instruction", site->name);
}

static void some_places_get_no_jump(void **state)
{
	static const char *const cases[][2] = {
		{ "page_end", "page 8-13" },
		{ "xray", "sled sled" },
		{ "xray_roomy", "11-17 17-23" },
		{ "patchable", "5-11 13-18" },
		{ "patchable_small", "3-8 3-8" },
		{ "in_go", "go go" },
	};
	struct sym_query inner = { .flags = SYM_ENTRY_ONLY };

	expect(cases, ARRAY_SIZE(cases));
	assert_true(sym_lookup(ctx->files.v[0], "apart", 5, &inner.address));
	assert_string_equal(describe("apart", inner), "0-5");
	inner.address += 5;
	assert_string_equal(describe("apart", inner), "function");
}

static const char *describe_marker(const char *function, const char *name)
{
	return describe(function, (struct sym_query){ .provider = "t", .name = name });
}

static void markers(void **state)
{
	static const char *const cases[][2] = {
		{ "marks_its_end", "0-5 9-14" },
		{ "marks_its_entry", "0-6 10-15" },
		{ "guards_its_entry", "room 10-15" },
	};

	expect(cases, ARRAY_SIZE(cases));
	assert_string_equal(describe_marker("marks_its_end", "end"), "9-14");
	assert_string_equal(describe_marker("marks_its_entry", "plain"), "0-6");
	assert_string_equal(describe_marker("guards_its_entry", "guarded"), "1-6");
	assert_string_equal(describe_marker("marks_at_length", "long"), "insn");
}

static void exits_stay_traps_when_room_runs_out(void **state)
{
	const struct sym_target *target = resolve((struct sym_query){ .name = "two_exits" });
	uint8_t *buffer = malloc(SYM_WINDOWS_ROOM(2));
	size_t size = sym_plan_windows(target, target->sites, buffer, SYM_WINDOWS_ROOM(2));
	const struct tracectl_window *entry = (void *)buffer, *exits = (void *)buffer + entry->size;

	assert_int_equal(entry->reason, 0);
	assert_int_equal(size, entry->size + 2 * sizeof(*exits));
	assert_int_equal(exits[0].reason, TRACECTL_TRAP_NO_ROOM);
	assert_int_equal(exits[1].reason, TRACECTL_TRAP_NO_ROOM);
	free(buffer);
}

static int take_reason(const struct sym_entry *entry, void *reason)
{
	*(int *)reason = entry->no_jump;
	return 0;
}

static void a_listing_gives_the_reason(void **state)
{
	static const struct {
		const char *name;
		int reason;
	} cases[] = {
		{ "tiny", 0 }, { "only_endbr_fits", 0 }, { "looks_like_loop", 0 }, { "t:end", 0 },
		{ "too_small", TRACECTL_TRAP_NO_ROOM },
		{ "loop_in_prologue", TRACECTL_TRAP_NO_ROOM },
		{ "fixed_by_x87", TRACECTL_TRAP_INSTRUCTION },
		{ "t:long", TRACECTL_TRAP_INSTRUCTION },
		{ "page_end", TRACECTL_TRAP_PAGE_END }, { "xray", TRACECTL_TRAP_SLED },
		{ "in_go", TRACECTL_TRAP_GO },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int reason = -1;

		assert_int_equal(sym_list_file(ctx, self, cases[i].name, take_reason, &reason), 0);
		assert_int_equal(reason, cases[i].reason);
	}
}

static int count_entry(const struct sym_entry *entry, void *count)
{
	return !++*(int *)count;
}

static int resolve_here(const char *name)
{
	struct sym_context *fresh = sym_context_new();
	pid_t pid = getpid();
	struct sym_query query = {
		.kind = TRACECTL_KIND_USER, .name = name, .scope = { .pids = &pid, .nr_pids = 1 },
	};
	struct sym_result result;
	int error = sym_resolve(fresh, &query, &result), count = 0;

	assert_int_equal(sym_list_process(fresh, pid, name, count_entry, &count), 0);
	assert_int_equal(count, 1);
	sym_context_free(fresh);
	return error;
}

static void write_jump(uint8_t *code, const uint8_t *target)
{
	int32_t displacement = target - (code + TRACECTL_JUMP_SIZE);

	code[0] = 0xe9;
	memcpy(code + 1, &displacement, sizeof(displacement));
}

/* Only the module can make a mapping of that name, so the process is told of a pretended one. */
static void a_jump_of_the_module_is_no_rewriting(void **state)
{
	char line[] = "7000-8000 r-xs 00000000 00:01 1234 /tracectl (deleted)";
	char program[] = "7000-8000 r-xp 00000000 08:01 1234 /tracectl (deleted)";
	uint8_t *code, saved[TRACECTL_JUMP_SIZE];
	pid_t pid = getpid();
	struct sym_query query = { .name = "apart", .scope = { .pids = &pid, .nr_pids = 1 } };
	struct sym_process *process;
	struct sym_mapping mapping;

	assert_true(sym_parse_mapping(line, true, &mapping) && sym_maps_stubs(&mapping));
	assert_true(sym_parse_mapping(program, true, &mapping) && !sym_maps_stubs(&mapping));

	asm("lea apart(%%rip), %0" : "=r" (code));
	assert_int_equal(mprotect(code - (uintptr_t)code % SYM_PAGE_SIZE, SYM_PAGE_SIZE,
				  PROT_READ | PROT_WRITE | PROT_EXEC), 0);
	memcpy(saved, code, sizeof(saved));
	write_jump(code, code - 0x33333333);
	assert_int_equal(resolve_here("apart"), -EOPNOTSUPP);

	assert_int_equal(sym_process_get(ctx, pid, &process), 0);
	sym_append(ctx, &process->stubs, (struct sym_span){
		(uintptr_t)code - 0x33334000, (uintptr_t)code - 0x33333000
	});
	assert_int_equal(resolve(query)->nr_sites, 1);
	code[0] = SYM_BREAKPOINT;
	assert_int_equal(resolve(query)->nr_sites, 1);

	memcpy(code, saved, sizeof(saved));
	assert_int_equal(resolve_here("apart"), 0);
}

struct extent {
	uint64_t start, end;
};

static void check_program(const char *file)
{
	const struct sym_target *target = resolve((struct sym_query){ .file = file, .name = "*" });
	DECLARE_VECTOR(struct extent, all) = { 0 };
	size_t entries = 0, whole = 0;

	for (size_t i = 0; i < target->nr_sites; i++) {
		const struct sym_site *site = &target->sites[i];
		const struct window *w = windows_of(target, site);
		bool jumps = true;

		entries += !w->header->reason;
		for (size_t j = 0; j <= site->nr_exits; j++, w++) {
			const char *fault = check_window(target->file, w);

			if (fault)
				fail_msg("the window of %" PRIx64 " in %s: %s",
					 w->site, file, fault);
			jumps &= !w->header->reason;
			sym_append(ctx, &all, (struct extent){ w->start, w->end });
		}
		whole += jumps;
	}

	sym_sort(ctx, &all);
	for (struct extent *a = all.v; a < all.v + all.n; a++)
		for (struct extent *b = a + 1; b < all.v + all.n && b->start < a->end; b++)
			if (overlap_in_part(a->start, a->end, b->start, b->end))
				fail_msg("windows overlap at %" PRIx64 " in %s", b->start, file);

	print_message("# %s: %zu functions; %.1f%% jump at the entry, %.1f%% at every exit too\n",
		      basename(file), target->nr_sites, 100.0 * entries / target->nr_sites,
		      100.0 * whole / target->nr_sites);
	assert_true(target->nr_sites > 1500);
	assert_true(whole >= 0.9 * target->nr_sites);
}

static void nine_in_ten_functions_of_redis_jump(void **state)
{
	check_program(find_redis());
}

static void nine_in_ten_functions_of_libc_jump(void **state)
{
	check_program("libc");
}

static void nine_in_ten_functions_of_postgres_jump(void **state)
{
	if (!find_postgres())
		skip();
	check_program(find_postgres());
}

/* A rule for one function sees few symbols and decodes little, but must get the same windows. */
static void windows_depend_on_no_rule(void **state)
{
	struct sym_query query = { .kind = TRACECTL_KIND_USER, .file = "libc", .name = "*" };
	const struct sym_target *all = resolve(query);
	static uint8_t together[ALL_WINDOWS_SIZE], alone[ALL_WINDOWS_SIZE];
	int compared = 0;

	for (size_t i = 0; i < all->nr_sites; i += 41) {
		size_t size = sym_plan_windows(all, &all->sites[i], together, sizeof(together));
		struct sym_context *fresh = sym_context_new();
		struct sym_result one;

		query.name = all->sites[i].name;
		query.flags = i % 2 ? SYM_ENTRY_ONLY : 0;
		if (!sym_resolve(fresh, &query, &one) &&
		    one.targets->sites->address == all->sites[i].address) {
			size_t got = sym_plan_windows(one.targets, one.targets->sites, alone,
						      sizeof(alone));

			assert_true(got == size || query.flags);
			assert_memory_equal(alone, together, got);
			compared++;
		}
		sym_context_free(fresh);
	}
	assert_true(compared > 30);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(windows_are_the_same_apart_or_nested),
		cmocka_unit_test(padding_gives_room),
		cmocka_unit_test(no_branch_leads_into_a_window),
		cmocka_unit_test(some_instructions_cannot_be_moved),
		cmocka_unit_test(some_places_get_no_jump),
		cmocka_unit_test(markers),
		cmocka_unit_test(exits_stay_traps_when_room_runs_out),
		cmocka_unit_test(a_listing_gives_the_reason),
		cmocka_unit_test(a_jump_of_the_module_is_no_rewriting),
		cmocka_unit_test(nine_in_ten_functions_of_redis_jump),
		cmocka_unit_test(nine_in_ten_functions_of_libc_jump),
		cmocka_unit_test(nine_in_ten_functions_of_postgres_jump),
		cmocka_unit_test(windows_depend_on_no_rule),
	};
	int failed;

	ctx = sym_context_new();
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	sym_context_free(ctx);
	return failed;
}
