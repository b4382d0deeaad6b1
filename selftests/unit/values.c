// SPDX-License-Identifier: GPL-2.0-only
/*
 * Rules with names, and probes on lines, against what the programs in programs/values print.
 * A hit must come once for each pass, and a value must be right, or else null.
 */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <cmocka.h>

#include "stepper.h"

#define SOURCES "../programs/values"

static struct sym_context *owner;
static const char *folder;

static int build(void **state)
{
	char *self = realpath("/proc/self/exe", NULL);

	owner = sym_context_new();
	folder = sym_format(owner, "%s.programs", self);
	free(self);
	return system(sym_format(owner, "MAKEFLAGS= make -s -j2 -C " SOURCES " O='%s' variants", folder));
}

static int clean_up(void **state)
{
	sym_context_free(owner);
	return 0;
}

static const char *path_of(const char *program)
{
	return *program == '/' ? program : sym_format(owner, "%s/%s", folder, program);
}

/* Adds a stop for each site of "KIND:REST" in @program. Returns the error, or else the notes. */
static const char *add_stops(struct stepper *s, const char *program, const char *text,
			     const struct stop *like)
{
	int kind = strcspn(text, ":");
	struct rule *rule = rule_parse(sym_format(owner, "%.*s:%s%s", kind, text, path_of(program),
						  text + kind));
	struct sym_context *ctx = sym_context_new();
	const char *remarks = "";
	struct sym_result result;

	assert_non_null(rule);
	rule->probe.flags = SYM_ENTRY_ONLY | (rule->prototype ? SYM_PROTOTYPE : 0) |
			    (rule->needs_values ? SYM_VALUES : 0);
	if (sym_resolve(ctx, &rule->probe, &result)) {
		remarks = sym_format(owner, "error: %s", sym_error(ctx));
		goto out;
	}
	rule_bind_names(ctx, rule, &result);
	for (size_t i = 0; i < result.targets->nr_sites; i++) {
		struct stop *stop = sym_copy(owner, like, sizeof(*like));

		stop->offset = result.targets->sites[i].address;
		if (rule_compile(ctx, rule, &result.targets->sites[i], TRACECTL_RULE_ENTRY_ONLY,
				 &stop->program)) {
			remarks = sym_format(owner, "error: %s", tctl_last_error()->message);
			break;
		}
		for (unsigned int j = 0; j < stop->program.nr_notes; j++)
			remarks = sym_format(owner, "%s%s: %s\n", remarks, stop->program.notes[j].nulls,
					     stop->program.notes[j].text);
		sym_append(owner, &s->stops, stop);
	}
out:
	sym_context_free(ctx);
	free(rule);
	return remarks;
}

/* Returns the rule of a comment as saw.h describes it, or NULL. */
static const char *rule_in(const char *text, const char *source, int line, char *name)
{
	const char *comment = strstr(text, "/* ") ?: strstr(text, "// ");
	char rule[256], *at;

	if (!comment || sscanf(comment + 3, "%31[a-z]: %255[^\n]", name, rule) != 2)
		return NULL;
	at = strstr(rule, " */");
	if (at)
		*at = '\0';
	at = strchr(rule, '@');
	return at ? sym_format(owner, "line:%s:%d%s", source, line, at + 1) :
		    sym_format(owner, "%s", rule);
}

static int line_of(const char *source, const char *words)
{
	FILE *in = fopen(sym_format(owner, SOURCES "/%s", source), "r");
	char text[256];
	int line = 1;

	for (; fgets(text, sizeof(text), in) && !strstr(text, words); line++)
		;
	assert_false(feof(in));
	fclose(in);
	return line;
}

static bool next_of(FILE *in, const char *name, char words[3][32])
{
	while (fscanf(in, "%31s %31s %31s", words[0], words[1], words[2]) == 3)
		if (!strcmp(words[0], name))
			return true;
	return false;
}

struct tally {
	unsigned int values, nulls, faults;
};

static void compare_hits(const char *program, const char *name, FILE *printed, FILE *seen,
			 struct tally *tally)
{
	char wanted[3][32], got[3][32];
	int hits = 0;

	rewind(printed);
	rewind(seen);
	for (; next_of(printed, name, wanted); hits++) {
		if (!next_of(seen, name, got))
			memcpy(got[1], "no hit", sizeof("no hit"));
		for (int i = 1; i < 3; i++) {
			bool null = !strcmp(got[i], "null"), wrong = !null && strcmp(got[i], wanted[i]);

			tally->values++;
			tally->nulls += null;
			tally->faults += wrong;
			if (wrong)
				print_error("%s, %s, hit %d: value %d is %s, not %s\n", program, name, hits,
					    i, got[i], wanted[i]);
		}
	}
	if (!hits || next_of(seen, name, got)) {
		print_error("%s, %s: more hits than the %d passes\n", program, name, hits);
		tally->faults++;
	}
}

/* Returns the faults. At most @percent of the values may be null. */
static unsigned int check_program(const char *program, const char *source, unsigned int percent)
{
	FILE *in = fopen(sym_format(owner, SOURCES "/%s", source), "r"), *printed = tmpfile();
	static struct stop like;
	DECLARE_VECTOR(const char *, names) = { 0 };
	struct stepper s = { 0 };
	struct tally tally = { 0 };
	char text[256], name[32];
	const char **each;

	like.out = tmpfile();
	for (int line = 1; fgets(text, sizeof(text), in); line++) {
		const char *rule = rule_in(text, source, line, name), *remarks;

		if (!rule || (!strcmp(name, "before") && (strstr(program, "clang-O2") || strstr(program, "dwp"))))
			continue;
		like.name = sym_format(owner, "%s", name);
		remarks = add_stops(&s, program, rule, &like);
		if (sym_starts_with(remarks, "error"))
			print_error("%s in %s: %s\n", rule, program, remarks);
		sym_append(owner, &names, like.name);
	}
	run_with_stops(&s, path_of(program), printed);
	sym_for_each(each, &names)
		compare_hits(program, *each, printed, like.out, &tally);
	fclose(in);
	fclose(printed);
	fclose(like.out);
	print_message("# %s: %u values, %u null\n", program, tally.values, tally.nulls);
	return tally.faults + !tally.values + (100 * tally.nulls > percent * tally.values);
}

static void check_servers(const char *level, unsigned int percent)
{
	unsigned int faults = 0;

	for (int i = 0; i < 4; i++)
		faults += check_program(sym_format(owner, "server-%s-%s-%d", i / 2 ? "clang" : "gcc", level,
						   4 + i % 2), "server.c", percent);
	assert_int_equal(faults, 0);
}

static void unoptimized_c_has_every_value(void **state)
{
	check_servers("O0", 0);
}

static void optimized_c_has_no_wrong_value(void **state)
{
	check_servers("O2", 30);
}

static void other_forms_of_dwarf_do_too(void **state)
{
	assert_int_equal(check_program("server-lto", "server.c", 15) +
			 check_program("server-split", "server.c", 15) +
			 check_program("server-dwp", "server.c", 30) +
			 check_program("server-dwz", "server.c", 15) +
			 check_program("server-zlib", "server.c", 15), 0);
}

static void cxx_has_bases_and_namespaces(void **state)
{
	assert_int_equal(check_program("shapes-g++-O2-5", "shapes.cc", 15) +
			 check_program("shapes-clang++-O0-4", "shapes.cc", 0), 0);
}

static void rust_and_go_have_structures_and_lines(void **state)
{
	assert_int_equal(check_program("orders-O0", "orders.rs", 0) +
			 check_program("orders-O2", "orders.rs", 30) +
			 check_program("jobs", "jobs.go", 30), 0);
}

static void check_remark(const char *program, const char *rule, const char *expected)
{
	static const struct stop like;
	struct stepper s = { 0 };
	const char *remarks = add_stops(&s, program, rule, &like);

	if (!strstr(remarks, expected))
		fail_msg("%s in %s gave '%s', without '%s'", rule, program, remarks, expected);
}

static const char *on_line(const char *words, const char *fields)
{
	return sym_format(owner, "line:server.c:%d%s", line_of("server.c", words), fields);
}

static void a_line_without_code_names_the_nearest(void **state)
{
	int line = line_of("server.c", "This line has no code");

	check_remark("server-gcc-O0-5", on_line("This line has no code", ""),
		     sym_format(owner, "the nearest lines that have some are %d and %d", line - 2, line + 1));
	check_remark("server-clang-O2-4", "line:server.c:9999", "the nearest line that has some is");
	check_remark("server-gcc-O2-5", "line:sever.c:1", "did you mean server.c?");
	check_remark("server-gcc-O2-5", "line:rver.c:50", "has no code from a source file");
	check_remark("server-gcc-O2-5", "line:other/server.c:50", "has no code from a source file");
	check_remark("server-gcc-O2-5", "line:values/server.c:9999", "the nearest line");
}

static void what_is_missing_says_so(void **state)
{
	check_remark("server-stripped", on_line("loop:", ""), "no DWARF; install its debug package");
	check_remark("server-stripped", "u:handle(count)", "no DWARF; install its debug package");
	check_remark("server-stripped", "u:handle(exported)", "has only a symbol");
	check_remark("server-stripped", "u:handle(twice:s32)", "several variables called 'twice'");
	check_remark("server-gcc-O2-5", "u:handle(state->phse)", "did you mean phase?");
	check_remark("server-gcc-O2-5", "u:handle(state->nmae)", "did you mean name?");
	check_remark("server-gcc-O2-5", "u:handle(cont)", "did you mean count?");
	check_remark("server-gcc-O2-5", on_line("loop:", "(totl)"), "did you mean total?");
	check_remark("server-gcc-O2-5", "u:handle(((struct stat_ *)arg1)->x)", "did you mean state?");
	check_remark("server-gcc-O0-5", on_line("int total = 0", "(total)"), "gets its value on this line");
	check_remark("server-gcc-O0-5", on_line("return total", "(n)"), "not in scope");
	check_remark("server-clang-O2-5", on_line("getpgid(*text)", "(size)"), "optimized it out");
	check_remark("shapes-g++-O2-5", "u:geo::Box::grow(this->tag)", "several base classes");
	check_remark("shapes-g++-O2-5", "u:geo::Box::grow(this->count)", "virtual base class");
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(unoptimized_c_has_every_value),
		cmocka_unit_test(optimized_c_has_no_wrong_value),
		cmocka_unit_test(other_forms_of_dwarf_do_too),
		cmocka_unit_test(cxx_has_bases_and_namespaces),
		cmocka_unit_test(rust_and_go_have_structures_and_lines),
		cmocka_unit_test(a_line_without_code_names_the_nearest),
		cmocka_unit_test(what_is_missing_says_so),
	};

	return cmocka_run_group_tests(tests, build, clean_up);
}
