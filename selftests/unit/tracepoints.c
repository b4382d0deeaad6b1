// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tests how the kernel's functions and the events of tracefs are paired into tracepoints,
 * and what is suggested for a near miss.
 */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "symbols/kernel/tracepoints.h"

static struct sym_kernel_function functions[] = {
	{ .address = 1, .name = "__traceiter_sched_switch" },
	{ .address = 2, .name = "__traceiter_sched_switch.cold" },
	{ .address = 3, .name = "__pfx___traceiter_sched_switch" },
	{ .address = 4, .name = "__traceiter_pelt_cfs_tp" },
	{ .address = 5, .name = "__traceiter_twice" },
	{ .address = 6, .name = "__traceiter_twice", .module = "later" },
	{ .address = 7, .name = "__traceiter_bare", .module = "later" },
	{ .address = 8, .name = "__traceiter_twice", .module = "earlier" },
	{ .address = 9, .name = "__x64_sys_openat" },
};

static int make_kernel(void **state)
{
	const char *events = "kprobes:sched_switch\nsecond:twice\nfirst:twice\ncore:twice\n"
			     "sched:sched_switch\nsyscalls:sys_enter_read\nmine:bare\n";
	static struct sym_kernel_list list = {
		.v = functions, .n = sizeof(functions) / sizeof(*functions),
	};
	const char *dynamic = "p:kprobes/sched_switch __schedule\np:mine/bare vfs_read\n";
	struct sym_context *ctx = sym_context_new();

	list.tracepoints = sym_pair_tracepoints(ctx, &list, (char *)sym_format(ctx, "%s", events),
						dynamic);
	ctx->kallsyms = &list;
	ctx->hookable = &list;
	*state = ctx;
	return 0;
}

static int free_kernel(void **state)
{
	sym_context_free(*state);
	return 0;
}

static void systems_come_from_tracefs(void **state)
{
	struct sym_context *ctx = *state;
	const struct sym_tracepoint *tracepoint;
	char text[256], *end = text;

	sym_for_each(tracepoint, ctx->hookable->tracepoints)
		end += sprintf(end, "%d %s:%s, ", (int)tracepoint->address, tracepoint->system,
			       tracepoint->name);
	assert_string_equal(text,
			    "1 sched:sched_switch, 4 vmlinux:pelt_cfs_tp, 5 core:twice, 6 second:twice, 7 later:bare, 8 first:twice, ");
}

static void near_misses_get_the_right_spelling(void **state)
{
	static const struct {
		enum tracectl_kind kind;
		const char *system, *name, *ending;
	} cases[] = {
		{ TRACECTL_KIND_TRACEPOINT, NULL, "sched_switch", "mean t:sched:sched_switch?" },
		{ TRACECTL_KIND_TRACEPOINT, NULL, "sched", "mean t:sched:*?" },
		{ TRACECTL_KIND_TRACEPOINT, NULL, "twice", "mean t:*:twice?" },
		{ TRACECTL_KIND_TRACEPOINT, "shed", "*", "mean t:sched:*?" },
		{ TRACECTL_KIND_TRACEPOINT, "core", "sched_switch", "mean t:sched:sched_switch?" },
		{ TRACECTL_KIND_TRACEPOINT, "sched", "sched_swich", "mean t:sched:sched_switch?" },
		{ TRACECTL_KIND_TRACEPOINT, "syscalls", "sys_enter_read", "mean sys:read?" },
		{ TRACECTL_KIND_TRACEPOINT, "kvm", "kvm_exit", "or load its module" },
		{ TRACECTL_KIND_KERNEL, NULL, "sys_openat", "mean sys:openat?" },
		{ TRACECTL_KIND_KERNEL, NULL, "sched_switch", "mean t:sched:sched_switch?" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct sym_query query = {
			.kind = cases[i].kind, .provider = cases[i].system, .name = cases[i].name,
		};
		struct sym_result result;

		assert_int_equal(sym_resolve(*state, &query, &result), -ENOENT);
		assert_string_equal(strstr(sym_error(*state), cases[i].ending) ?: sym_error(*state),
				    cases[i].ending);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(systems_come_from_tracefs),
		cmocka_unit_test(near_misses_get_the_right_spelling),
	};

	return cmocka_run_group_tests(tests, make_kernel, free_kernel);
}
