// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tests of what is found in the programs of programs/symbols, as real toolchains build them.
 * To judge the exits, a program is single-stepped, and each exit that it comes to is applied
 * as the module would apply it.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <cmocka.h>

#include "windows.h"

#define MAX_STEPS 1000

static struct sym_context *ctx;
static const char *folder;

static const char *build(const char *name)
{
	const char *path = sym_format(ctx, "%s/%s", folder, name);

	assert_int_equal(system(sym_format(ctx, "MAKEFLAGS= make -s -C ../programs/symbols O=%s %s",
					   folder, path)), 0);
	return path;
}

static const struct sym_target *find(const char *path, const char *name, uint64_t address)
{
	struct sym_query query = {
		.kind = TRACECTL_KIND_USER, .file = path, .name = name, .address = address,
	};
	struct sym_result result;

	if (sym_resolve(ctx, &query, &result))
		fail_msg("%s", sym_error(ctx));
	return result.targets;
}

static pid_t start_stopped(const char *path)
{
	pid_t pid = fork();
	int status;

	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execl(path, path, NULL);
		_exit(127);
	}
	assert_true(waitpid(pid, &status, 0) == pid && WIFSTOPPED(status));
	return pid;
}

static struct user_regs_struct resume(pid_t pid, int how)
{
	struct user_regs_struct regs;
	int status;

	assert_int_equal(ptrace(how, pid, 0, 0), 0);
	assert_true(waitpid(pid, &status, 0) == pid && WIFSTOPPED(status));
	assert_int_equal(WSTOPSIG(status), SIGTRAP);
	assert_int_equal(ptrace(PTRACE_GETREGS, pid, 0, &regs), 0);
	return regs;
}

static struct user_regs_struct run_to(pid_t pid, uint64_t address)
{
	long word = ptrace(PTRACE_PEEKTEXT, pid, address, 0);
	struct user_regs_struct regs;

	assert_int_equal(ptrace(PTRACE_POKETEXT, pid, address, (word & ~0xffL) | SYM_BREAKPOINT), 0);
	regs = resume(pid, PTRACE_CONT);
	regs.rip = address;
	ptrace(PTRACE_POKETEXT, pid, address, word);
	ptrace(PTRACE_SETREGS, pid, 0, &regs);
	return regs;
}

static uint64_t load_bias(pid_t pid, const struct sym_file *file)
{
	const char *maps = sym_read_all(ctx, open(sym_format(ctx, "/proc/%d/maps", pid), O_RDONLY),
					NULL);

	return file->header.e_type == ET_EXEC ? 0 : strtoull(maps, NULL, 16);
}

/* Returns what the module would report at @exit, or NULL if the call goes on. */
static const char *apply_exit(const struct tracectl_exit *exit, const struct user_regs_struct *r)
{
	const uint64_t values[] = {
		r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi,
		r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15,
	};
	int64_t target = values[exit->arg] - r->rip;

	if (exit->kind <= TRACECTL_EXIT_RETURNING)
		return sym_format(ctx, "%lld", r->rax);
	assert_true(exit->kind == TRACECTL_EXIT_TAIL || exit->kind == TRACECTL_EXIT_TAIL_OUTSIDE);
	return exit->kind == TRACECTL_EXIT_TAIL || target < exit->low || target >= exit->high ?
	       "tail" : NULL;
}

/* Tells how the call that follows @skipped others ends: by its value, "tail" or "lost". */
static const char *follow_call(const char *path, const struct sym_target *target, int skipped)
{
	const struct sym_site *site = target->sites;
	pid_t pid = start_stopped(path);
	uint64_t bias = load_bias(pid, target->file), slot;
	uint64_t entry = bias + sym_address_of(target->file, site->address);
	struct user_regs_struct regs = run_to(pid, entry);
	const char *ending = NULL;

	while (skipped--) {
		resume(pid, PTRACE_SINGLESTEP);
		regs = run_to(pid, entry);
	}
	slot = regs.rsp;
	for (int step = 0; !ending && regs.rsp <= slot && step < MAX_STEPS; step++) {
		uint64_t offset = sym_offset_of(target->file, regs.rip - bias);

		for (size_t i = 0; i < site->nr_exits; i++)
			if (site->exits[i].offset == offset &&
			    regs.rsp + site->exits[i].sp_offset == slot)
				ending = apply_exit(&site->exits[i], &regs);
		regs = resume(pid, PTRACE_SINGLESTEP);
	}
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	return ending ?: "lost";
}

static void assert_sound_windows(const struct sym_target *target)
{
	const struct window *windows = windows_of(target, target->sites);

	for (size_t i = 0; i <= target->sites->nr_exits; i++) {
		assert_null(check_window(target->file, &windows[i]));
		for (size_t j = 0; j < i; j++)
			assert_false(overlap_in_part(windows[i].start, windows[i].end,
						     windows[j].start, windows[j].end));
	}
}

/* A stripped program's function is found by the address that it has in the unstripped one. */
static void assert_ends(const char *program, const char *name, int skipped, const char *expected)
{
	const char *path = build(program), *stripped = strstr(path, "-stripped"), *ending;
	const struct sym_target *target;
	uint64_t address;

	target = find(stripped ? sym_strndup(ctx, path, stripped - path) : path, name, 0);
	if (stripped) {
		assert_true(sym_lookup(target->file, name, strlen(name), &address));
		target = find(path, NULL, address);
	}
	ending = follow_call(path, target, skipped);
	if (strcmp(ending, expected))
		fail_msg("%s in %s: %s, and not %s", name, program, ending, expected);
	assert_sound_windows(target);
}

static void exits_behind_jump_tables(void **state)
{
	static const char *const builds[] = {
		"", "-fixed", "-large", "-largepie", "-clang", "-sections", "-thunk", "-inline",
		"-returns", "-bolt", "-stripped", "-large-stripped", "-thunk-stripped",
		"-inline-stripped",
	};

	for (size_t i = 0; i < ARRAY_SIZE(builds); i++) {
		const char *tables = sym_format(ctx, "jump_tables%s", builds[i]);
		const char *switches = sym_format(ctx, "switches%s", builds[i]);

		assert_ends(tables, "pick", 0, "102");
		assert_ends(tables, "interpret", 0, "6");
		/* There, the piece that takes the table's address is not one that jumps. */
		if (strcmp(builds[i], "-sections"))
			assert_ends(switches, "threaded", 1, "6");
		assert_ends(switches, "rare_case", 0, "77");
		assert_ends(switches, "dispatch", 0, "tail");
	}
}

static const char *names_of(const char *path, const char *pattern)
{
	const struct sym_target *target = find(path, pattern, 0);
	const char *names = target->sites[0].name;

	for (size_t i = 1; i < target->nr_sites; i++)
		names = sym_format(ctx, "%s %s", names, target->sites[i].name);
	return names;
}

static void a_coroutine_is_called_once(void **state)
{
	assert_string_equal(names_of(build("coroutine-gcc"), "serve"), "serve");
	assert_string_equal(names_of(build("coroutine-gcc"), "serve.a*"), "serve.actor");
	assert_string_equal(names_of(build("coroutine-clang"), "serve"), "serve");
	assert_string_equal(names_of(build("coroutine-clang"), "serve.*"),
			    "serve.resume serve.destroy");
}

static void generics_go_by_their_names_in_the_source(void **state)
{
	const char *rust = build("v0_names"), *go = build("generic");

	assert_int_equal(find(rust, "v0_names::pick", 0)->nr_sites, 2);
	assert_string_equal(names_of(rust, "v0_names::Account::total"), "<v0_names::Account>::total");
	assert_true(sym_starts_with(names_of(go, "main.Pick"), "main.Pick["));
	assert_true(sym_starts_with(names_of(go, "main.(?Box).Get"), "main.(*Box["));
}

/* This takes the start of the text out of the table's header, as Go 1.26 does. */
static void go_text_is_found_in_the_module_data(void **state)
{
	const char *path = build("cgo_stripped"), *copy = sym_format(ctx, "%s-headless", path);
	const struct sym_target *whole = find(path, "main.Work", 0);
	const uint64_t zero = 0;
	GElf_Shdr table;
	int fd;

	assert_non_null(sym_section(whole->file->elf, ".gopclntab", &table));
	assert_int_equal(system(sym_format(ctx, "cp %s %s", path, copy)), 0);
	fd = open(copy, O_WRONLY);
	assert_int_equal(pwrite(fd, &zero, sizeof(zero), table.sh_offset + 24), sizeof(zero));
	close(fd);
	assert_int_equal(find(copy, "main.Work", 0)->sites->address, whole->sites->address);
}

static void a_function_needs_no_section_and_no_type(void **state)
{
	assert_ends("debug_formats-bare", "work", 0, "41");
	assert_ends("untyped_symbol", "add", 0, "3");
}

static void each_marker_with_a_null_has_a_note(void **state)
{
	struct sym_query query = {
		.kind = TRACECTL_KIND_MARKER, .file = build("marker_operands"), .provider = "app",
		.name = "*",
	};
	struct sym_result result;

	assert_int_equal(sym_resolve(ctx, &query, &result), 0);
	assert_int_equal(result.targets->nr_sites, 3);
	assert_int_equal(result.nr_notes, 2);
	assert_true(sym_starts_with(result.notes[0], "arg1 of app:constant cannot be located"));
	assert_true(sym_starts_with(result.notes[1], "arg2 of app:second cannot be located"));
}

/* Versions, IFUNCs, relocations and the unwind table are all found without sections. */
static void a_library_is_the_same_without_sections(void **state)
{
	static const char *const patterns[] = { "*", "*@GLIBC_2.2.5" };
	const char *with = sym_format(ctx, "%s/with.so", folder);
	const char *without = sym_format(ctx, "%s/without.so", folder);

	/* Without its build ID and its link, the copy has no debug file either. */
	assert_int_equal(system(sym_format(ctx,
		"llvm-objcopy -R .gnu_debuglink -R .note.gnu.build-id %s %s && llvm-objcopy --strip-sections %s %s",
		find("libm", "cos", 0)->path, with, with, without)), 0);
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		const struct sym_target *a = find(with, patterns[i], 0);
		const struct sym_target *b = find(without, patterns[i], 0);

		assert_true(a->nr_sites > 100);
		assert_int_equal(a->nr_sites, b->nr_sites);
		for (const struct sym_site *site = a->sites; site < a->sites + a->nr_sites; site++) {
			const struct sym_site *twin = b->sites;

			while (twin < b->sites + b->nr_sites - 1 && twin->address != site->address)
				twin++;
			assert_int_equal(twin->address, site->address);
			assert_string_equal(twin->name, site->name);
			assert_int_equal(twin->nr_exits, site->nr_exits);
		}
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(exits_behind_jump_tables),
		cmocka_unit_test(a_coroutine_is_called_once),
		cmocka_unit_test(generics_go_by_their_names_in_the_source),
		cmocka_unit_test(go_text_is_found_in_the_module_data),
		cmocka_unit_test(a_function_needs_no_section_and_no_type),
		cmocka_unit_test(each_marker_with_a_null_has_a_note),
		cmocka_unit_test(a_library_is_the_same_without_sections),
	};
	char *self = realpath(argv[0], NULL);
	int failed;

	ctx = sym_context_new();
	folder = sym_format(ctx, "%s/symbols", dirname(self));
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	sym_context_free(ctx);
	free(self);
	return failed;
}
