// SPDX-License-Identifier: GPL-2.0-only
/* How each format words events, whatever the traced program put in them. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>

#include "output/put.h"
#include "printed.h"

static const char *const all_formats[] = {
	"text", "tree", "json", "summary", "chrome", "folded", "flamegraph", "ctf", NULL,
};

static const struct frame stack[] = {
	{ { "ksys_read", NULL, 0xffffffff81000010, 0x10, TCTL_FRAME_KERNEL }, 0 },
	{ { NULL, "/lib/libc.so.6", 0x1234, 0, 0 }, 1 },
	{ { "main", "/bin/app", 0x1108, 8, 0 }, 2 },
};

static uint64_t bits_of(double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

/* One call with a field of each type, of which "gone" is unreadable and "s" is cut. */
static void emit_fields(void)
{
	struct tracectl_field fields[] = {
		FIELD("n", SIGNED, 8), FIELD("u", UNSIGNED, 8), FIELD("x", HEX, 2),
		FIELD("f", FLOAT, 8), FIELD("s", STR, 4), FIELD("b", BYTES, 2),
		FIELD("gone", STR, 4),
	};
	uint32_t probe = add_probe((struct probe){
		.pub = { .name = "vfs_read", .kind = TCTL_PROBE_KERNEL },
		.fields = fields, .nr_fields = 7, .ret_type = TRACECTL_TYPE_ERRNO | 4 << 8,
	});

	emit_words(TRACECTL_RECORD_ENTRY, TRACECTL_RECORD_F_MASKS, probe, 1000000200,
		   INT64_MIN, UINT64_MAX, 0xbeef, bits_of(0.1), 4, 2, 0, 1 << 6 | 1ULL << 36,
		   0xff0064636261);
	emit_words(TRACECTL_RECORD_EXIT, 0, probe, 1000001450, 1250, (uint32_t)-ENOENT);
}

static void emit_notices(void)
{
	struct tracectl_record_handover handover = { 9, "a", "b" };

	emit_words(TRACECTL_RECORD_FORK, 0, 0, 1, 8);
	emit(TRACECTL_RECORD_EXEC, 0, 0, 2, "/bin/sh", 8);
	emit_words(TRACECTL_RECORD_RULES, 0, 0, 3, 5);
	emit(TRACECTL_RECORD_HANDOVER, 0, 0, 4, &handover, sizeof(handover));
	emit_words(TRACECTL_RECORD_THROTTLE, 0, function("hot"), 5, 100);
	emit_words(TRACECTL_RECORD_TASK_EXIT, 0, 0, 6, 9);
	lose(7, 12);
}

static void emit_stack(void)
{
	source.stack = stack;
	source.depth = 3;
	enter(function("f"), 5);
}

DEFINE_TEST(text_has_columns_and_values)
{
	print_as("text");
	emit_fields();
	assert_string_equal(printed(),
			    "      1.000000200   0 app                   7/7       -> k:vfs_read(n=-9223372036854775808, u=18446744073709551615, x=0xbeef, f=0.1, s=\"abcd\"..., b=00ff, gone=null)\n"
			    "      1.000001450   0 app                   7/7       <- k:vfs_read = -ENOENT <1.250 us>\n");
}

DEFINE_TEST(text_words_notices_and_stacks)
{
	const char *text;

	print_as("text");
	emit_notices();
	emit_stack();
	text = printed();
	assert_has(text, "-- forked 8\n");
	assert_has(text, "-- executed /bin/sh\n");
	assert_has(text, "-- rules changed, generation 5\n");
	assert_has(text, "-- handed over from a to b\n");
	assert_has(text, "-- hot switched off: over 100 calls a second\n");
	assert_has(text, "-- killed by SIGKILL\n");
	assert_has(text, "   0 -                               -- LOST 12 events (full)\n");
	assert_has(text, "  ksys_read+0x10 [kernel]\n");
	assert_has(text, "  0x1234 (libc.so.6)\n");
	assert_has(text, "  main+0x8 (app)\n");
}

DEFINE_TEST(json_has_the_promised_keys)
{
	print_as("json");
	emit_fields();
	emit_words(TRACECTL_RECORD_EXIT, TRACECTL_RECORD_F_TAIL, function("t"), 3, 0, 0);
	lone_exit(function("slow"), 1, 4);
	lose(2000, 12);
	assert_string_equal(printed(),
			    "{\"type\":\"entry\",\"ts\":1000000200,\"cpu\":0,\"pid\":7,\"tid\":7,\"comm\":\"app\",\"probe\":\"k:vfs_read\",\"name\":\"vfs_read\",\"args\":{\"n\":-9223372036854775808,\"u\":18446744073709551615,\"x\":\"0xbeef\",\"f\":0.1,\"s\":\"abcd\",\"b\":\"00ff\",\"gone\":null},\"truncated\":[\"s\"]}\n"
			    "{\"type\":\"exit\",\"ts\":1000001450,\"cpu\":0,\"pid\":7,\"tid\":7,\"comm\":\"app\",\"probe\":\"k:vfs_read\",\"name\":\"vfs_read\",\"duration\":1250,\"ret\":-2,\"errno\":{\"ret\":\"ENOENT\"}}\n"
			    "{\"type\":\"exit\",\"ts\":3,\"cpu\":0,\"pid\":7,\"tid\":7,\"comm\":\"app\",\"probe\":\"u:/bin/app:t\",\"name\":\"t\",\"tail\":true}\n"
			    "{\"type\":\"exit\",\"ts\":4,\"cpu\":0,\"pid\":7,\"tid\":7,\"comm\":\"app\",\"probe\":\"u:/bin/app:slow\",\"name\":\"slow\",\"args\":{},\"duration\":3,\"ret\":0}\n"
			    "{\"type\":\"lost\",\"ts\":2000,\"cpu\":0,\"count\":12,\"cause\":\"full\"}\n");
}

DEFINE_TEST(json_has_notices_stacks_and_no_bare_nan)
{
	struct tracectl_field fields[] = { FIELD("a", FLOAT, 8), FIELD("b", FLOAT, 8) };
	const char *text;

	print_as("json");
	emit_notices();
	emit_stack();
	emit_words(TRACECTL_RECORD_ENTRY, 0, add_probe((struct probe){ .fields = fields, .nr_fields = 2 }),
		   9, bits_of(NAN), bits_of(-INFINITY));
	text = printed();
	assert_has(text, "\"child\":8}");
	assert_has(text, "\"path\":\"/bin/sh\"}");
	assert_has(text, "\"generation\":9,\"from\":\"a\",\"to\":\"b\"}");
	assert_has(text, "\"name\":\"hot\",\"rate\":100}");
	assert_has(text, "\"status\":9}");
	assert_has(text, "\"stack\":[{\"function\":\"ksys_read\",\"offset\":16,\"file\":null,\"address\":\"0xffffffff81000010\",\"kernel\":true},{\"function\":null,\"file\":\"/lib/libc.so.6\",");
	assert_has(text, "{\"a\":\"NaN\",\"b\":\"-Infinity\"}");
}

DEFINE_TEST(chrome_has_names_slices_and_instants)
{
	uint32_t marker = add_probe((struct probe){ .pub = { "p:m", .kind = TCTL_PROBE_MARKER } });
	const char *text;

	print_as("chrome");
	emit_notices();
	emit_fields();
	source.tid = 8;
	set_comm("worker");
	enter(function("forever"), 2000000000);
	emit(TRACECTL_RECORD_MARKER, 0, marker, 2000000500, NULL, 0);
	text = printed();
	assert_has(text, "\"tid\":7,\"name\":\"process_name\",\"args\":{\"name\":\"app\"}}");
	assert_has(text, "\"tid\":8,\"name\":\"thread_name\",\"args\":{\"name\":\"worker\"}}");
	assert_has(text, "\"B\",\"pid\":7,\"tid\":7,\"ts\":1000000.200,\"name\":\"vfs_read\",\"cat\":\"kernel\",\"args\":{\"n\":");
	assert_has(text, "\"E\",\"pid\":7,\"tid\":7,\"ts\":1000001.450,\"name\":\"vfs_read\",\"cat\":\"kernel\",\"args\":{\"file\":\"\",\"ret\":-2}}");
	assert_has(text, "\"name\":\"p:m\",\"cat\":\"marker\",\"s\":\"t\"");
	assert_has(text, "\"name\":\"forever\",\"cat\":\"user\"}");
	assert_has(text, "\"ts\":2000000.500,\"name\":\"forever\",\"cat\":\"user\",\"args\":{\"file\":\"app\",\"unfinished\":true}");
	shell("python3 -m json.tool out");
}

DEFINE_TEST(babeltrace_reads_every_kind_of_event)
{
	struct tracectl_field fields[] = {
		FIELD("*(arg1)", SIGNED, 8), FIELD("*(arg1]", SIGNED, 8), FIELD("struct", SIGNED, 8),
	};
	const char *text;

	print_as("ctf");
	emit_notices();
	source.cpu = 1;
	emit_stack();
	emit_words(TRACECTL_RECORD_ENTRY, 0, add_probe((struct probe){ .fields = fields, .nr_fields = 3 }),
		   9, 1, 2, 3);
	emit_fields();
	text = printed();
	assert_has(text, "[00000000000000000001] fork: { cpu_id = 0 }, { pid = 7, tid = 7, procname = \"app\" }, { child = 8 }");
	assert_has(text, "{ generation = 9, from = \"a\", to = \"b\" }");
	assert_has(text, "Tracer discarded 12 events");
	assert_has(text, "[2] = \"main+0x8 (app)\" ]");
	assert_has(text, "{ __arg1_ = 1, __arg1__2 = 2, struct = 3 }");
	assert_has(text, "entry:k:vfs_read: { cpu_id = 1 }");
	assert_has(text, "x = 0xBEEF, f = 0.1, s = \"abcd...\", b = \"00ff\", gone = ( \"null\"");
	assert_has(text, "{ ret = -2, duration = 1250 }");
}

DEFINE_TEST(ctf_spans_packets_and_spares_other_directories)
{
	uint32_t f = function("f");

	print_as("ctf");
	for (uint64_t i = 0; i < 30000; i++) {
		source.cpu = i % 3;
		call(f, 2 * i, 2 * i + 1);
	}
	assert_int_equal(output_close(output), 0);
	assert_string_equal(shell("babeltrace2 out | wc -l"), "60000\n");
	assert_int_equal(output_open(&output, output_format("ctf"), -1, "out"), -ENOTEMPTY);
	assert_int_equal(output_open(&output, output_format("ctf"), 1, NULL), -EDESTADDRREQ);
	assert_string_equal(shell("ls -A . out | xargs"), ".: out out: cpu0 cpu1 cpu2 metadata\n");
}

/* Judged by Python, which also insists on UTF-8. */
static void check_syntax(const char *format)
{
	shell("[ -d out ] || python3 -c 'open(\"out\", encoding=\"utf-8\").read()'");
	if (!strcmp(format, "json"))
		shell("python3 -m json.tool --json-lines out");
	if (!strcmp(format, "chrome"))
		shell("python3 -m json.tool out");
	if (!strcmp(format, "flamegraph"))
		shell("python3 -c 'import xml.dom.minidom as x; x.parse(\"out\")'");
}

DEFINE_TEST(hostile_text_stays_text_and_losses_show)
{
	static const char hostile[] = "\"\\<b>&;]]>\033[2J\n\r\xff\xc2\x9b\xe2\x80\xae\xef\xbf\xbf\xc3";
	struct frame frame = { { hostile, hostile, 1, 1, 0 }, 0 };
	struct tracectl_field field = FIELD("\033\"", STR, 64);
	uint32_t probe = add_probe((struct probe){
		.pub = { .name = hostile, .file = hostile, .kind = TCTL_PROBE_USER },
		.fields = &field, .nr_fields = 1,
	});

	set_comm(hostile + 4);
	source.stack = &frame;
	for (const char *const *format = all_formats; *format; format++) {
		const char *text;

		print_as(*format);
		output_set_options(output, &(struct output_options){ .title = hostile });
		source.depth = 1;
		enter_with_text(probe, 10, hostile);
		leave(probe, 10, 20);
		emit(TRACECTL_RECORD_EXEC, 0, 0, 30, hostile, sizeof(hostile));
		lose(40, 4242);
		text = printed();
		assert_has(text, "[2J");
		assert_has(text, "4242");
		assert_null(strpbrk(text, "\033\r\xff\x9b\xae"));
		assert_null(strstr(text, "[2J\n"));
		check_syntax(*format);
		shell("rm -r out");
	}
}

DEFINE_TEST(an_empty_trace_is_valid_in_every_format)
{
	for (const char *const *format = all_formats; *format; format++) {
		print_as(*format);
		assert_int_equal(output_close(output), 0);
		check_syntax(*format);
		shell("[ -f out ] || babeltrace2 out; rm -r out");
	}
}

DEFINE_TEST(output_is_private_and_replaces_only_when_whole)
{
	shell("echo old >out; chmod 644 out");
	print_as("json");
	lose(1, 1);
	output_discard(output);
	assert_string_equal(shell("ls -A; cat out"), "out\nold\n");

	print_as("json");
	assert_string_equal(printed(), "");
	assert_string_equal(shell("stat -c %a out"), "600\n");

	assert_int_equal(output_open(&output, output_format("chrome"), -1, "/dev/full"), 0);
	assert_int_equal(output_close(output), -ENOSPC);
}

static const char *escaped(void (*put)(const char *, FILE *), const char *text)
{
	static char result[4096];
	FILE *file = fmemopen(result, sizeof(result), "w");

	put(text, file);
	fclose(file);
	return result;
}

/* In packet mode, a read shows each place where another writer could have come between. */
DEFINE_TEST(a_pipe_gets_whole_lines)
{
	uint32_t probe = function("f");
	char packet[PIPE_BUF];
	int ends[2], lines = 0;
	ssize_t size;

	assert_int_equal(pipe2(ends, O_DIRECT), 0);
	assert_true(fcntl(ends[1], F_SETPIPE_SZ, 1 << 20) > 0);
	assert_int_equal(output_open(&output, output_format("json"), ends[1], NULL), 0);
	source.sink = print_event;
	source.stack = stack;
	source.depth = 3;
	for (int i = 0; i < 1000; i++)
		enter(probe, i);
	assert_int_equal(output_close(output), 0);
	close(ends[1]);

	while ((size = read(ends[0], packet, sizeof(packet))) > 0) {
		assert_int_equal(packet[size - 1], '\n');
		while (size--)
			lines += packet[size] == '\n';
	}
	close(ends[0]);
	assert_int_equal(lines, 1000);
}

DEFINE_TEST(escaping_keeps_valid_utf8_only)
{
	char across[600] = "a";

	assert_string_equal(escaped(fputs_terminal, "caf\xc3\xa9 \"\\\t\x7f"), "caf\xc3\xa9 \"\\\\t\\x7f");
	assert_string_equal(escaped(fputs_terminal, "\xc0\xaf\xed\xa0\x80"), "\\xc0\\xaf\\xed\\xa0\\x80");
	assert_string_equal(escaped(fputs_terminal, "\xf4\x90\x80\x80"), "\\xf4\\x90\\x80\\x80");
	assert_string_equal(escaped(fputs_json, "\"\\\001\xff\xe2\x80\xa8"),
			    "\"\\\"\\\\\\u0001\\ufffd\\u2028\"");

	for (size_t i = 1; i < 590; i += 4)
		memcpy(across + i, "\xf0\x9f\x98\x80", 4);
	assert_string_equal(escaped(fputs_terminal, across), across);
}

DEFINE_TEST(numbers_agree_with_printf)
{
	char ours[64], theirs[64];

	for (uint64_t power = 1, i = 0; i < 20; i++, power *= 10) {
		for (uint64_t n = power - 1; n <= power; n++) {
			*put_hex(put_signed(put_unsigned(ours, n), -n), n) = '\0';
			snprintf(theirs, sizeof(theirs), "%lu%ld0x%lx", n, (long)-n, n);
			assert_string_equal(ours, theirs);
		}
	}
	*put_float(ours, 0.1f, sizeof(float)) = '\0';
	assert_string_equal(ours, "0.1");
	*put_float(ours, 0.1 + 0.2, sizeof(double)) = '\0';
	assert_string_equal(ours, "0.30000000000000004");
	assert_string_equal(format_duration(ours, 750), "0.750 us");
	assert_string_equal(format_duration(ours, 999999999), "999.999 ms");
	assert_string_equal(format_duration(ours, 61500000000), "61.500 s");
}

static const char *print_stat(const struct stat_options *options)
{
	/* 1,024 to 1,151 ns, and 4,096 to 4,607 ns. */
	uint64_t buckets[TRACECTL_STAT_BUCKETS] = { [64] = 90, [80] = 10 };
	struct stat_row rows[] = {
		{ "u:app:idle", "idle", 0, 0, UINT64_MAX, 0, NULL, .unfinished = 0 },
		{ "k:read", "read", 100, 140000, 1024, 4100, buckets, .unfinished = 0 },
		{ "u:app:untimed", "untimed", 500, 0, UINT64_MAX, 0, NULL, .unfinished = 0 },
	};
	int fd = creat("out", 0600);

	assert_int_equal(stat_print(fd, rows, 3, options), 0);
	close(fd);
	return shell("cat out");
}

DEFINE_TEST(stat_prints_a_table_bars_and_json)
{
	const char *text = print_stat(&(struct stat_options){ .histograms = 2, .lost = 3 });

	assert_has(text, "       CALLS       TOTAL         MIN         P50         P99         MAX  FUNCTION\n"
			 "         500           -           -           -           -           -  untimed\n"
			 "         100  140.000 us    1.024 us    1.0");
	assert_has(text, "    1.024 us ..    1.280 us          90 |########################################|\n");
	assert_has(text, "    4.096 us ..    5.120 us          10 |#####                                   |\n");
	assert_has(text, "LOST 3 calls");
	assert_null(strstr(text, "idle"));

	text = print_stat(&(struct stat_options){ .order = STAT_BY_TOTAL, .top = 1 });
	assert_has(text, "  k:read\n");
	assert_has(text, "and 1 more\n");

	text = print_stat(&(struct stat_options){ .json = true });
	assert_has(text, "\"count\":500,\"total\":null,\"min\":null,");
	assert_has(text, "{\"name\":\"read\",\"probe\":\"k:read\",\"count\":100,\"total\":140000,\"min\":1024,\"max\":4100,\"p50\":10");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(text_has_columns_and_values),
		TEST(text_words_notices_and_stacks),
		TEST(json_has_the_promised_keys),
		TEST(json_has_notices_stacks_and_no_bare_nan),
		TEST(chrome_has_names_slices_and_instants),
		TEST(babeltrace_reads_every_kind_of_event),
		TEST(ctf_spans_packets_and_spares_other_directories),
		TEST(hostile_text_stays_text_and_losses_show),
		TEST(an_empty_trace_is_valid_in_every_format),
		TEST(output_is_private_and_replaces_only_when_whole),
		TEST(a_pipe_gets_whole_lines),
		TEST(escaping_keeps_valid_utf8_only),
		TEST(numbers_agree_with_printf),
		TEST(stat_prints_a_table_bars_and_json),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
