// SPDX-License-Identifier: GPL-2.0-only
/*
 * How labels, addresses, system calls, tracepoints and times off the CPU are shown. Each
 * scene goes through a format directly and by way of a trace file, and the two must agree.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <sys/un.h>

#include "cli/cli.h"
#include "lib/read/address.h"
#include "printed.h"

#define AT_EXIT(label, kind, bytes) \
	{ .name = label, .type = TRACECTL_TYPE_##kind, .size = bytes, .flags = TRACECTL_FIELD_AT_EXIT }
#define ERRNO_RESULT	(TRACECTL_TYPE_ERRNO | 8 << 8)
#define HANDLER		0x401108

static struct tctl_writer *writer;
static struct {
	_Alignas(8) char data[TRACECTL_MAX_LABELS];
	uint32_t size;
} labels;

static void add_label(uint32_t fields, uint64_t value, uint64_t mask, int style, const char *name)
{
	struct tracectl_label *label = (void *)labels.data + labels.size;
	size_t size = sizeof(*label) + (strlen(name) + 8) / 8 * 8;

	memset(label, 0, size);
	*label = (struct tracectl_label){
		.value = value, .mask = mask, .fields = fields, .size = size, .style = style,
	};
	memcpy(label->name, name, strlen(name));
	labels.size += size;
}

static struct labels take_labels(void)
{
	struct labels taken = { .data = labels.data, .size = labels.size };

	labels.size = 0;
	return taken;
}

static const struct tctl_frame *name_handler(struct tctl_reader *reader, unsigned int index)
{
	static const struct frame frame = { { "on_read", "/bin/app", HANDLER, 8, 0 }, 3 };

	return index ? NULL : &frame.pub;
}

static void write_event(const struct tctl_event *event)
{
	assert_int_equal(tctl_writer_add(writer, event), 0);
}

static void record(void (*scene)(void))
{
	reset_source();
	writer = tctl_writer_open("trace", &source.reader, NULL);
	assert_non_null(writer);
	source.sink = write_event;
	scene();
	assert_int_equal(tctl_writer_close(writer), 0);
}

#define RUN_REPORT(...) run_report((char *[]){ "report", "-o", "out", "trace", __VA_ARGS__, NULL })

static int run_report(char **argv)
{
	int argc = 0;

	while (argv[argc])
		argc++;
	optind = 0;
	shell("rm -rf out");
	return cmd_report(argc, argv);
}

#define REPORT(...) (assert_int_equal(RUN_REPORT(__VA_ARGS__), 0), shell("cat out"))

static const char *show(void (*scene)(void), char *format)
{
	record(scene);
	assert_int_equal(RUN_REPORT("--format", format), 0);
	shell("rm -rf reported && mv out reported");
	reset_source();
	print_as(format);
	scene();
	printed();
	shell("diff -r out reported >&2");
	return shell("[ -d out ] && babeltrace2 --no-delta --clock-cycles out 2>&1 || cat out");
}

/* Two calls. The second has values that no label names. */
static void typed_values(void)
{
	struct tracectl_field fields[] = {
		{ .name = "hidden", .size = 8, .flags = TRACECTL_FIELD_HIDDEN },
		FIELD("kind", UNSIGNED, 4), FIELD("to", IPV4, 4), FIELD("fn", SYM, 8),
		FIELD("data", SYM, 8), FIELD("six", IPV6, 16),
		FIELD("peer", SOCKADDR, TRACECTL_SOCKADDR_SIZE), AT_EXIT("filled", STR, 16),
	};
	struct sockaddr_in peer = { AF_INET, htons(80), { htonl(INADDR_LOOPBACK) }, {} };
	uint64_t entry[] = { 2, htonl(0x0a000102), HANDLER, 0x10, 16, 16, 0, 1ULL << 56, 0, 0 };
	uint32_t probe;

	add_label(1 << 1, 2, 0, TRACECTL_LABEL_NAME, "PUT");
	add_label(0, 1, 0, TRACECTL_LABEL_NAME, "DONE");
	probe = add_probe((struct probe){
		.pub = { .name = "handle", .file = "/bin/app", .kind = TCTL_PROBE_USER },
		.fields = fields, .nr_fields = 8, .labels = take_labels(),
		.ret_type = TRACECTL_TYPE_UNSIGNED | 4 << 8,
	});
	source.reader.symbol = name_handler;
	memcpy(&entry[8], &peer, sizeof(peer));
	emit(TRACECTL_RECORD_ENTRY, 0, probe, 1000, entry, sizeof(entry));
	emit_words(TRACECTL_RECORD_EXIT, 0, probe, 2000, 1000, 1, 2, 'o' | 'k' << 8);
	entry[0] = 9;
	emit(TRACECTL_RECORD_ENTRY, 0, probe, 3000, entry, sizeof(entry));
	emit_words(TRACECTL_RECORD_EXIT, 0, probe, 4000, 1000, 2, 0);
}

#define TYPED_ARGS "to=10.0.1.2, fn=on_read+0x8, data=0x10, six=::1, peer=127.0.0.1:80)"
#define TYPED_JSON "\"to\":\"10.0.1.2\",\"fn\":\"on_read+0x8\",\"data\":\"0x10\",\"six\":\"::1\",\"peer\":\"127.0.0.1:80\"}"

DEFINE_TEST(text_and_tree_name_values)
{
	const char *text = show(typed_values, "text");

	assert_has(text, "-> handle(kind=PUT, " TYPED_ARGS "\n");
	assert_has(text, "<- handle = DONE (filled=\"ok\") <1.000 us>\n");
	assert_has(text, "-> handle(kind=9, " TYPED_ARGS "\n");
	assert_has(text, "<- handle = 2 (filled=\"\") <1.000 us>\n");
	assert_has(show(typed_values, "tree"),
		   "| handle(kind=PUT, " TYPED_ARGS " = DONE (filled=\"ok\");\n");
}

DEFINE_TEST(json_keeps_an_enum_a_number)
{
	const char *text = show(typed_values, "json");

	assert_has(text, "\"args\":{\"kind\":2," TYPED_JSON ",\"labels\":{\"kind\":\"PUT\"}}\n");
	assert_has(text, "\"args\":{\"filled\":\"ok\"},\"duration\":1000,\"ret\":1,\"labels\":{\"ret\":\"DONE\"}}\n");
	assert_has(text, "\"args\":{\"kind\":9," TYPED_JSON "}\n");
}

DEFINE_TEST(exports_name_values)
{
	const char *text = show(typed_values, "chrome");

	assert_has(text, "\"args\":{\"kind\":\"PUT\"," TYPED_JSON);
	assert_has(text, "\"filled\":\"ok\",\"ret\":\"DONE\"}");
	text = show(typed_values, "ctf");
	assert_has(text, "{ kind = 2, kind_label = \"PUT\", to = \"10.0.1.2\", fn = \"on_read+0x8\", data = \"0x10\", six = \"::1\", peer = \"127.0.0.1:80\" }");
	assert_has(text, "{ kind = 9, to = ");
	assert_has(text, "ret = 1, ret_label = \"DONE\"");
}

static const char *name_of(uint64_t number)
{
	struct labels all = { .data = labels.data, .size = labels.size };
	static char text[80];

	assert_true(labels_check(&all));
	return labels_name(&all, 1, number, 4, text, sizeof(text)) ? text : "none";
}

DEFINE_TEST(flags_are_named_part_by_part)
{
	add_label(1, 0, 3, TRACECTL_LABEL_NAME, "RDONLY");
	add_label(1, 2, 3, TRACECTL_LABEL_NAME, "RDWR");
	add_label(1, 0x30, 0x30, TRACECTL_LABEL_NAME, "SYNC");
	add_label(1, 0x10, 0x10, TRACECTL_LABEL_NAME, "DSYNC");
	add_label(2, 0x40, 0x40, TRACECTL_LABEL_NAME, "OF_ANOTHER_FIELD");
	add_label(1, 0x80, 0x80, TRACECTL_LABEL_NAME,
		  "A_NAME_THAT_IS_TOO_LONG_FOR_THE_ROOM_THAT_IS_LEFT_IN_THE_TEXT");
	add_label(1, -100, 0, TRACECTL_LABEL_NAME, "CWD");
	assert_string_equal(name_of(0), "RDONLY");
	assert_string_equal(name_of(0x12), "RDWR|DSYNC");
	assert_string_equal(name_of(0x32), "RDWR|SYNC");
	assert_string_equal(name_of(0xc2), "RDWR|0xc0");
	assert_string_equal(name_of(-100), "CWD");
	assert_string_equal(name_of(INT32_MIN + 1), "0x80000001");

	take_labels();
	add_label(1, 0100000, 0170000, TRACECTL_LABEL_NAME, "REG");
	add_label(1, 0, 07777, TRACECTL_LABEL_OCTAL, "");
	assert_string_equal(name_of(0100644), "REG|0644");
	take_labels();
	assert_string_equal(name_of(1), "none");
}

DEFINE_TEST(malformed_labels_are_refused)
{
	struct tracectl_label *label = (void *)labels.data;
	struct probe probe = { .pub.name = "f" };

	add_label(1, 1, 0, TRACECTL_LABEL_NAME, "1234567");
	probe.labels = take_labels();
	probe.labels.size -= 8;
	assert_null(probe_copy(&probe));
	probe.labels.size += 8;
	label->name[7] = '8';
	assert_null(probe_copy(&probe));
	label->size = 0;
	assert_null(probe_copy(&probe));
}

static const char *socket_text(const void *data, size_t size)
{
	struct tctl_value value = { .type = TCTL_VALUE_SOCKADDR, .size = size, .data = data };
	static char text[ADDRESS_TEXT_SIZE];

	return address_text(&value, text) ? text : "none";
}

DEFINE_TEST(socket_addresses_of_every_family)
{
	struct sockaddr_in6 inet6 = { AF_INET6, htons(443), 0, IN6ADDR_LOOPBACK_INIT, 2 };
	struct sockaddr_nl netlink = { AF_NETLINK, 0, 12, 1 };
	struct sockaddr_un local = { AF_UNIX, "/run/a" };

	assert_string_equal(socket_text(&inet6, sizeof(inet6)), "[::1%2]:443");
	assert_string_equal(socket_text(&inet6, 4), "family10:01bb");
	assert_string_equal(socket_text(&inet6, 1), "none");
	assert_string_equal(socket_text(&netlink, sizeof(netlink)), "netlink:12/0x1");
	assert_string_equal(socket_text(&local, sizeof(local)), "/run/a");
	assert_string_equal(socket_text(&local, 2), "(unnamed)");
	local.sun_path[0] = '\0';
	assert_string_equal(socket_text(&local, 2 + 7), "@run/a@");
	memset(local.sun_path, 'x', sizeof(local.sun_path));
	assert_int_equal(strlen(socket_text(&local, sizeof(local))), sizeof(local.sun_path));
	local.sun_family = UINT16_MAX;
	assert_int_equal(strlen(socket_text(&local, sizeof(local))),
			 strlen("family65535:") + 2 * sizeof(local.sun_path));
}

static void hostile_names(void)
{
	struct tracectl_field fields[] = {
		FIELD("kind", SIGNED, 8), FIELD("peer", SOCKADDR, TRACECTL_SOCKADDR_SIZE),
	};
	struct {
		uint64_t slots[2];
		struct sockaddr_un address;
	} entry = { { 1, 8 }, { AF_UNIX, "\", \033\n" } };

	add_label(1, 1, 0, TRACECTL_LABEL_NAME, "A\"\033\n");
	emit(TRACECTL_RECORD_ENTRY, 0,
	     add_probe((struct probe){
		.pub.name = "f", .fields = fields, .nr_fields = 2, .labels = take_labels(),
	     }), 1, &entry, 24);
}

DEFINE_TEST(labels_and_socket_paths_stay_text)
{
	assert_has(show(hostile_names, "text"), "(kind=A\"\\x1b\\n, peer=\"\\\", \\x1b\\n\")\n");
	show(hostile_names, "json");
	assert_string_equal(shell("jq -j '.labels.kind, .args.peer' out"), "A\"\033\n\", \033\n");
}

static uint32_t probe_of_kind(unsigned int kind, const char *name, uint32_t flags)
{
	return add_probe((struct probe){
		.pub = {
			.name = name, .kind = kind, .flags = flags,
			.file = kind == TCTL_PROBE_USER || kind == TCTL_PROBE_LINE ? "/bin/app" : "",
		},
		.ret_type = ERRNO_RESULT,
	});
}

static void finish(uint32_t probe, uint64_t start, uint64_t end, int64_t result)
{
	emit_words(TRACECTL_RECORD_EXIT, 0, probe, end, end - start, result);
}

static void new_kinds(void)
{
	uint32_t handle = probe_of_kind(TCTL_PROBE_USER, "handle", 0);
	uint32_t line = probe_of_kind(TCTL_PROBE_LINE, "server.c:120", 0);
	uint32_t wait = probe_of_kind(TCTL_PROBE_SYSCALL, "wait4", 0);
	uint32_t map = probe_of_kind(TCTL_PROBE_SYSCALL, "mmap", 0);
	uint32_t change = probe_of_kind(TCTL_PROBE_TRACEPOINT, "sched:sched_switch", 0);

	enter(handle, 1000);
	emit(TRACECTL_RECORD_MARKER, 0, line, 2000, NULL, 0);
	enter(wait, 3000);
	emit(TRACECTL_RECORD_MARKER, 0, change, 4000, NULL, 0);
	finish(wait, 3000, 5000, -512);
	enter(map, 6000);
	finish(map, 6000, 7000, 0x7f0000001000);
	finish(handle, 1000, 9000, 0);
}

DEFINE_TEST(new_kinds_nest_in_a_tree)
{
	show(new_kinds, "tree");
	assert_string_equal(shell("cut -s -d '|' -f 2- out"),
			    " /* app, PID 7 */\n"
			    " handle() {\n"
			    "   server.c:120();\n"
			    "   sys:wait4() {\n"
			    "     sched:sched_switch();\n"
			    "   } = -ERESTARTSYS; /* sys:wait4 */\n"
			    "   sys:mmap() = 0x7f0000001000;\n"
			    " } = 0; /* handle */\n");
}

DEFINE_TEST(new_kinds_are_exported)
{
	const char *text;

	show(new_kinds, "json");
	assert_string_equal(shell("jq -r '[.type, .probe, .errno.ret // empty] | join(\" \")' out"),
			    "entry u:/bin/app:handle\n"
			    "marker line:/bin/app:server.c:120\n"
			    "entry sys:wait4\n"
			    "marker t:sched:sched_switch\n"
			    "exit sys:wait4 ERESTARTSYS\n"
			    "entry sys:mmap\n"
			    "exit sys:mmap\n"
			    "exit u:/bin/app:handle\n");
	show(new_kinds, "chrome");
	assert_string_equal(shell("jq -j '.traceEvents[] | select(.cat) | .ph, .cat, \" \"' out"),
			    "Buser iline Bsyscall itracepoint Esyscall Bsyscall Esyscall Euser ");
	text = show(new_kinds, "ctf");
	assert_has(text, " marker:server.c:120: ");
	assert_has(text, " exit:sys:wait4: ");
	assert_has(text, " marker:sched:sched_switch: ");
	assert_string_equal(show(new_kinds, "folded"),
			    "app;handle 5000\napp;handle;sys:wait4_[k] 2000\napp;handle;sys:mmap_[k] 1000\n");
	assert_has(show(new_kinds, "flamegraph"), "<title>sys:wait4 ");
	assert_has(show(new_kinds, "summary"), "  2.000 us  sys:wait4\n");
}

DEFINE_TEST(filters_know_the_new_prefixes)
{
	record(new_kinds);
	REPORT("--format", "json", "--name", "sys:w*", "--name", "t:*", "--name", "line:*:120");
	assert_string_equal(shell("jq -r .name out | xargs"),
			    "server.c:120 wait4 sched:sched_switch wait4\n");
	REPORT("--format", "json", "--exclude", "sys:*", "--exclude", "sched:*");
	assert_string_equal(shell("jq -r .name out | xargs"), "handle server.c:120 handle\n");
}

/* The main thread is killed in its system call, and the other takes over its TID. */
static void exec_in_a_thread(void)
{
	uint32_t pause = probe_of_kind(TCTL_PROBE_SYSCALL, "pause", 0);
	uint32_t execve = probe_of_kind(TCTL_PROBE_SYSCALL, "execve", 0);
	uint32_t brk = probe_of_kind(TCTL_PROBE_SYSCALL, "brk", 0);

	enter(pause, 1000);
	source.tid = 8;
	enter(execve, 2000);
	source.tid = 7;
	emit(TRACECTL_RECORD_EXEC, 0, 0, 3000, "/bin/sh", 8);
	finish(execve, 2000, 4000, 0);
	call(brk, 5000, 6000);
}

DEFINE_TEST(an_exec_ends_in_the_thread_that_began_it)
{
	const char *text = show(exec_in_a_thread, "tree");

	assert_has(text, "  2.000 us [      8] | sys:execve() = 0;\n");
	assert_has(text, "[      7] | } /* sys:pause: no return seen */\n  1.000 us [      7] | sys:brk() = 0;\n");
	show(exec_in_a_thread, "chrome");
	assert_string_equal(shell("jq -j '.traceEvents[] | select(.name == \"execve\") | .ph, .tid' out"),
			    "B8E8");
}

static void finish_split(uint32_t probe, uint64_t start, uint64_t end, uint64_t asleep,
			 uint64_t runnable)
{
	emit_words(TRACECTL_RECORD_EXIT, TRACECTL_RECORD_F_SCHED, probe, end, end - start, 0,
		   asleep, runnable);
}

static void split_times(void)
{
	uint32_t handle = probe_of_kind(TCTL_PROBE_USER, "handle", TCTL_RULE_SCHED);
	uint32_t read = probe_of_kind(TCTL_PROBE_SYSCALL, "read", TCTL_RULE_SCHED);
	uint32_t plain = function("plain");

	enter(handle, 1000);
	enter(plain, 2000);
	enter(read, 3000);
	finish_split(read, 3000, 9000, 4000, 500);
	leave(plain, 2000, 10000);
	finish_split(handle, 1000, 21000, 4000, 7500);
}

DEFINE_TEST(each_exit_has_its_three_times)
{
	const char *text = show(split_times, "text");

	assert_has(text, "<- sys:read = 0 <6.000 us, on_cpu 1.500 us, asleep 4.000 us, runnable 0.500 us>\n");
	assert_has(text, "<- plain = 0 <8.000 us>\n");
	assert_has(show(split_times, "json"),
		   "\"duration\":20000,\"on_cpu\":8500,\"asleep\":4000,\"runnable\":7500,\"ret\":0}");
	assert_has(show(split_times, "chrome"), "\"on_cpu\":8500,\"asleep\":4000,\"runnable\":7500,");
	assert_has(show(split_times, "ctf"), "on_cpu = 8500, asleep = 4000, runnable = 7500");
}

DEFINE_TEST(tree_and_summary_have_three_more_columns)
{
	const char *text = show(split_times, "tree");

	assert_has(text, "# DURATION     ON_CPU     ASLEEP   RUNNABLE      TID   FUNCTION\n");
	assert_has(text, "  6.000 us   1.500 us   4.000 us   0.500 us [      7] |     sys:read() = 0;\n");
	assert_has(text, "  8.000 us                                  [      7] |   } = 0; /* plain */\n");
	text = show(split_times, "summary");
	assert_has(text, "MAX      ON_CPU      ASLEEP    RUNNABLE  FUNCTION\n");
	assert_has(text, "    8.500 us    4.000 us    7.500 us  handle (app)\n");
	assert_has(text, "           -           -           -  plain (app)\n");
	REPORT("--format", "summary", "--sort", "runnable");
	assert_string_equal(shell("grep -o 'handle\\|read\\|plain' out | xargs"), "handle read plain\n");
}

DEFINE_TEST(paths_are_weighed_by_a_part_of_the_time)
{
	record(split_times);
	assert_string_equal(REPORT("--format", "folded", "--weight", "off-cpu"),
			    "app;handle 7000\napp;handle;plain;sys:read_[k] 4500\n");
	assert_string_equal(REPORT("--format", "folded", "--weight", "asleep"),
			    "app;handle;plain;sys:read_[k] 4000\n");
	assert_string_equal(REPORT("--format", "folded", "--weight", "runnable"),
			    "app;handle 7000\napp;handle;plain;sys:read_[k] 500\n");
	assert_string_equal(REPORT("--format", "folded", "--weight", "on-cpu"),
			    "app;handle 7000\napp;handle;plain;sys:read_[k] 1500\n");
	assert_has(REPORT("--format", "flamegraph", "--weight", "off-cpu"),
		   "11.500 us off the CPU in traced calls");

	record(new_kinds);
	assert_int_equal(RUN_REPORT("--format", "folded", "--weight", "off-cpu"), 1);
	assert_int_equal(access("out", F_OK), -1);
}

static void impossible_times(void)
{
	uint32_t probe = probe_of_kind(TCTL_PROBE_USER, "f", TCTL_RULE_SCHED);

	finish_split(probe, 1000, 2000, 600, 600);
	finish_split(probe, 3000, 4000, 1, UINT64_MAX);
	emit_words(TRACECTL_RECORD_EXIT, TRACECTL_RECORD_F_SCHED, probe, 6000, 1000, 0, 5);
	leave(probe, 7000, 8000);
}

DEFINE_TEST(times_that_do_not_add_up_are_null)
{
	show(impossible_times, "json");
	assert_string_equal(shell("grep -c '\"on_cpu\":null,\"asleep\":null,\"runnable\":null' out"), "4\n");
	assert_has(show(impossible_times, "summary"), "           -           -  f (app)\n");
}

static const char *stat_as(bool json)
{
	static const uint64_t buckets[STAT_BUCKETS] = { [80] = 2 };
	struct stat_row rows[] = {
		{ "sys:read", "read", 2, 9000, 4000, 5000, buckets, 0, true, 5000, 1000, false, NULL },
		{ "u:go", "go", 2, 8000, 4000, 4000, buckets, 0, true, 0, 0, true, NULL },
		{ .probe = "t:sched:sched_switch", .name = "sched:sched_switch", .count = 1 },
	};
	int fd = creat("out", 0600);

	assert_int_equal(stat_print(fd, rows, 3, &(struct stat_options){ .json = json }), 0);
	close(fd);
	return shell("cat out");
}

DEFINE_TEST(stat_has_the_three_times)
{
	const char *text = stat_as(false);

	assert_has(text, "    3.000 us    5.000 us    1.000 us  sys:read\n");
	assert_has(text, "           -  go\n");
	assert_has(text, "           -  sched:sched_switch\n");
	stat_as(true);
	assert_string_equal(shell("jq -c '[.total, .on_cpu, .asleep, .runnable]' out"),
			    "[8000,null,null,null]\n[9000,3000,5000,1000]\n[null,null,null,null]\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(text_and_tree_name_values),
		TEST(json_keeps_an_enum_a_number),
		TEST(exports_name_values),
		TEST(flags_are_named_part_by_part),
		TEST(malformed_labels_are_refused),
		TEST(socket_addresses_of_every_family),
		TEST(labels_and_socket_paths_stay_text),
		TEST(new_kinds_nest_in_a_tree),
		TEST(new_kinds_are_exported),
		TEST(filters_know_the_new_prefixes),
		TEST(an_exec_ends_in_the_thread_that_began_it),
		TEST(each_exit_has_its_three_times),
		TEST(tree_and_summary_have_three_more_columns),
		TEST(paths_are_weighed_by_a_part_of_the_time),
		TEST(times_that_do_not_add_up_are_null),
		TEST(stat_has_the_three_times),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
