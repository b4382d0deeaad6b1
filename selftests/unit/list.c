// SPDX-License-Identifier: GPL-2.0-only
/* Tests tctl_list() and tctl_list_type() on this program itself, through the public header alone. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/sdt.h>
#include <tracectl.h>
#include <unistd.h>

#include <cmocka.h>

#define SELF "/proc/self/exe"
#define LIST(...) list(&(struct tctl_list_opts){ sizeof(struct tctl_list_opts), __VA_ARGS__ })

static struct {
	int count, result;
	struct tctl_site site;	/* the last one, whose strings are gone */
	char spec[4096], name[256];
} seen;

static __attribute__((used, noipa)) int listed_function(int n)
{
	DTRACE_PROBE1(listed, step, n);
	return n + 1;
}

static int keep_site(void *context, const struct tctl_site *site)
{
	assert_ptr_equal(context, &seen);
	assert_int_equal(tctl_rule_check(site->spec), 0);
	snprintf(seen.spec, sizeof(seen.spec), "%s", site->spec);
	snprintf(seen.name, sizeof(seen.name), "%s", site->name);
	seen.site = *site;
	seen.count++;
	return seen.result;
}

static int list(const struct tctl_list_opts *opts)
{
	seen.count = 0;
	return tctl_list(opts, keep_site, &seen);
}

static void a_function_comes_with_its_rule(void **state)
{
	assert_int_equal(LIST(.file = SELF, .pattern = "listed_f*"), 0);
	assert_int_equal(seen.count, 1);
	assert_string_equal(seen.name, "listed_function");
	assert_memory_equal(seen.spec, "u:", 2);
	assert_string_equal(strrchr(seen.spec, ':'), ":listed_function");
	assert_int_equal(seen.site.kind, TCTL_PROBE_USER);
	assert_true(seen.site.size && !seen.site.refusal);
	assert_int_equal(seen.site.address % 4096, (uintptr_t)listed_function % 4096);
}

static void a_marker_has_its_provider_in_its_name(void **state)
{
	assert_int_equal(LIST(.source = TCTL_LIST_PROCESS, .pid = getpid(),
			      .pattern = "listed:*"), 0);
	assert_int_equal(seen.count, 1);
	assert_string_equal(seen.name, "listed:step");
	assert_memory_equal(seen.spec, "usdt:", 5);
	assert_string_equal(strstr(seen.spec, ":listed:"), ":listed:step");
	assert_int_equal(seen.site.kind, TCTL_PROBE_MARKER);
}

static void the_callback_can_end_the_listing(void **state)
{
	for (seen.result = -7; seen.result <= 7; seen.result += 14) {
		assert_int_equal(LIST(.file = SELF, .pattern = "tctl_*"), seen.result);
		assert_int_equal(seen.count, 1);
	}
	seen.result = 0;
	assert_int_equal(LIST(.file = SELF, .pattern = "no such name"), 0);
	assert_int_equal(seen.count, 0);
}

static void a_line_comes_with_its_function(void **state)
{
	assert_int_equal(LIST(.file = SELF, .pattern = "listed_function", .flags = TCTL_LIST_LINES), 0);
	assert_in_range(seen.count, 2, 5);
	assert_memory_equal(seen.spec, "line:", 5);
	assert_memory_equal(seen.name, "list.c:", 7);
	assert_int_equal(seen.site.kind, TCTL_PROBE_LINE);
	assert_non_null(seen.site.function);
}

enum listed_level { LOW = -1, HIGH = 7 };

struct listed_type {
	char first;
	union {
		long whole;
		struct { unsigned int low : 11, high : 9; };
	};
	enum listed_level levels[2];
} listed_variable;

static int describe_member(void *text, const struct tctl_member *m)
{
	if (m->kind == TCTL_MEMBER_CONSTANT)
		sprintf(strchr(text, 0), " %s=%ld", m->name, m->value);
	else
		sprintf(strchr(text, 0), " %s@%lu.%u+%lu.%u", m->name, m->offset, m->bit_offset, m->size,
			m->bit_size);
	return 0;
}

static const char *describe_type(struct tctl_list_opts opts)
{
	static char text[256];

	*text = '\0';
	opts.size = sizeof(opts);
	return tctl_list_type(&opts, describe_member, text) ? tctl_last_error()->message : text;
}

#define TYPE(...) describe_type((struct tctl_list_opts){ __VA_ARGS__ })

static void a_type_has_members_or_constants(void **state)
{
	assert_string_equal(TYPE(.file = SELF, .pattern = "listed_type"),
			    " struct listed_type@0.0+24.0 first@0.0+1.0 whole@8.0+8.0 low@8.0+4.11 high@9.3+4.9 levels@16.0+8.0");
	assert_string_equal(TYPE(.source = TCTL_LIST_PROCESS, .pid = getpid(), .pattern = "enum listed_level"),
			    " enum listed_level@0.0+4.0 LOW=-1 HIGH=7");
	assert_non_null(strstr(TYPE(.file = SELF, .pattern = "struct listed_tipe"), "mean listed_type?"));
	assert_string_equal(TYPE(.file = SELF), "no type to list was given");
}

static void bad_options_are_refused(void **state)
{
	assert_int_equal(list(NULL), -EINVAL);
	assert_int_equal(LIST(.source = TCTL_LIST_KERNEL + 1), -EINVAL);
	assert_int_equal(LIST(.source = TCTL_LIST_PROCESS), -EINVAL);
	assert_int_equal(LIST(.source = TCTL_LIST_KERNEL, .flags = TCTL_LIST_LINES), -EINVAL);
	assert_int_equal(LIST(.file = SELF, .flags = 1ULL << 40), -EINVAL);
	assert_int_equal(LIST(.file = SELF, .pid = 1), -EINVAL);
	assert_int_equal(LIST(.file = "/no/such/file"), -ENOENT);
	assert_non_null(strstr(tctl_last_error()->message, "/no/such/file"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_function_comes_with_its_rule),
		cmocka_unit_test(a_marker_has_its_provider_in_its_name),
		cmocka_unit_test(the_callback_can_end_the_listing),
		cmocka_unit_test(a_line_comes_with_its_function),
		cmocka_unit_test(a_type_has_members_or_constants),
		cmocka_unit_test(bad_options_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
