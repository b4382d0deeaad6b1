// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: bad_client messages|windows|fields|labels|mutations|cursors|mappings|outlive|instruction
 *
 * A client of the module that gets everything wrong. A second, well-behaved
 * session traces the same function throughout, and must miss nothing. Prints "ok".
 */
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "../compat/raw.h"
#include "uapi/group.h"
#include "raw_windows.h"

#define PAGE 4096

static struct session bystander;
static long made, seen;

static void count(const struct tracectl_record *record)
{
	check(record->type != TRACECTL_RECORD_LOST);
	seen += record->type == TRACECTL_RECORD_EXIT;
}

static void work(int calls)
{
	for (int n = 0; n < calls; n++, made++)
		check(twice(n, "abc") == 2 * n);
	consume(&bystander, count);
	check(seen == made);
}

static bool exists(const char *session)
{
	begin(TRACECTL_CMD_SESSIONS, NLM_F_DUMP);
	put_string(TRACECTL_A_SESSION, session);
	return !call() && reply.header.nlmsg_len;
}

#define FIELD(member, size, byte) \
	{ TRACECTL_A_FIELDS, offsetof(struct tracectl_field, member), size, byte }
#define TEST(member, size, byte) \
	{ TRACECTL_A_TESTS, offsetof(struct tracectl_test, member), size, byte }
#define EXIT(member, size, byte) \
	{ TRACECTL_A_EXITS, offsetof(struct tracectl_exit, member), size, byte }

/* Each of these spoils a batch that is otherwise right. */
static void messages(void)
{
	static const struct {
		int type, offset, size, byte;
	} faults[] = {
		{ TRACECTL_A_DEVICE, 0, 4, 0 }, { TRACECTL_A_DEVICE, 0, 4, 0xff },
		{ TRACECTL_A_FLAGS, 3, 1, 0x80 }, { TRACECTL_A_OP_TYPE, 0, 1, 0 },
		{ TRACECTL_A_OP_TYPE, 0, 1, 99 }, { TRACECTL_A_SESSION, 0, 4, 'x' },
		{ TRACECTL_A_SESSION, 0, 1, 0 }, { TRACECTL_A_BUFFER, 0, 4, 0xff },
		{ TRACECTL_A_ON_FULL, 0, 1, 3 }, { TRACECTL_A_SCOPE, 0, 1, 99 },
		{ TRACECTL_A_PID, 0, 4, 0 }, { TRACECTL_A_PID, 0, 4, 0xff },
		{ TRACECTL_A_KIND, 0, 1, 99 }, { TRACECTL_A_KIND, 0, 1, TRACECTL_KIND_KERNEL },
		{ TRACECTL_A_FD, 0, 4, 0xff }, { TRACECTL_A_FD, 0, 4, 0 },
		{ TRACECTL_A_ADDRESS, 0, 8, 0xff }, { TRACECTL_A_NAME, 0, 6, 'x' },
		FIELD(base, 1, 17), FIELD(base, 1, 48), FIELD(index, 1, 32),
		FIELD(scale, 1, 4), FIELD(loads, 1, 5), FIELD(type, 1, __TRACECTL_TYPE_MAX),
		FIELD(flags, 1, 0x80), FIELD(size, 1, 0), FIELD(size, 1, 3),
		FIELD(size, 2, 0xff), FIELD(name, 32, 'x'),
		TEST(op, 1, 8), TEST(op, 1, TRACECTL_TEST_GLOB), TEST(left, 1, 2),
		TEST(left, 1, 1), TEST(right, 1, 2), TEST(if_true, 1, 0),
		TEST(if_false, 1, 1), TEST(reserved, 1, 1),
		EXIT(offset, 8, 0xff), EXIT(kind, 1, 6), EXIT(reserved, 1, 1),
		/* In the attribute's header: its length, then its type. */
		{ TRACECTL_A_SITE, -4, 2, 0xff }, { TRACECTL_A_OP, -4, 2, 0xff },
		{ TRACECTL_A_FIELDS, -4, 1, 131 }, { TRACECTL_A_TESTS, -4, 1, 19 },
		{ TRACECTL_A_EXITS, -4, 1, 27 }, { TRACECTL_A_PID, -4, 1, 5 },
		{ TRACECTL_A_PID, -4, 1, 0 }, { TRACECTL_A_TAG, -2, 1, 0xfe },
		{ TRACECTL_A_ADDRESS, -2, 1, TRACECTL_A_PAD }, { TRACECTL_A_FD, -2, 1, TRACECTL_A_PAD },
	};
	int device = open(TRACECTL_DEVICE, O_RDWR);
	bool refused = true;

	for (size_t i = 0; i < sizeof(faults) / sizeof(*faults); i++) {
		build_batch(device, "bad", PAGE, TRACECTL_ON_FULL_DROP);
		memset((char *)(find(faults[i].type) + 1) + faults[i].offset, faults[i].byte,
		       faults[i].size);
		if (!call() || exists("bad")) {
			fprintf(stderr, "fault %zu, in attribute %d, was let through\n", i,
				faults[i].type);
			refused = false;
			close(device);
			device = open(TRACECTL_DEVICE, O_RDWR);
		}
		work(1);
	}
	check(refused);
	for (int cmd = 0; cmd < 256; cmd++) {
		begin(cmd, 0);
		check(!call() == (cmd == TRACECTL_CMD_INFO));
		begin(cmd, NLM_F_DUMP);
		check(!call() == (cmd == TRACECTL_CMD_SESSIONS));
	}
	build_batch(device, "bad", PAGE, TRACECTL_ON_FULL_DROP);
	check(!call() && exists("bad"));
}

#define WINDOW(member, byte) { #member, offsetof(struct windows, member), byte, 0 }

/* Each of these spoils the windows of a batch that is otherwise right. */
static void windows(void)
{
	static const struct {
		const char *what;
		int offset, byte, more_bytes;
	} faults[] = {
		WINDOW(entry.header.size, 0), WINDOW(entry.header.size, 3),
		WINDOW(entry.header.size, sizeof(struct window) - 1),
		WINDOW(entry.header.size, sizeof(struct window) + 1),
		WINDOW(exit.header.size, 255),
		WINDOW(entry.header.site, 2), WINDOW(exit.header.site, TWICE_SIZE),
		WINDOW(exit.header.site, 255),
		WINDOW(entry.header.nr_steps, 0), WINDOW(entry.header.nr_steps, 3),
		WINDOW(exit.header.nr_steps, TRACECTL_MAX_STEPS + 1),
		WINDOW(exit.header.nr_steps, 255),
		WINDOW(entry.header.reason, TRACECTL_TRAP_NO_ROOM),
		WINDOW(entry.steps[0].length, 0), WINDOW(entry.steps[1].length, 255),
		WINDOW(entry.steps[1].size, 0), WINDOW(exit.steps[3].size, 255),
		WINDOW(entry.steps[1].rel32, 1), WINDOW(exit.steps[3].rel32, 255),
		WINDOW(entry.steps[0].flags, 0x80),
		{ "one byte less", -1, 0, -1 }, { "one byte more", -1, 0, 1 },
		{ "no window for the exit", -1, 0, -(int)sizeof(struct window) },
		{ "a window too many", -1, 0, sizeof(struct window) },
	};
	/* Two pushes are too short for a jump, and the exit has neither steps nor a reason. */
	static const __u8 too_short[] = {
		16, 0, 2, 0, 1, 1, 0, 0, 1, 1, 0, 0, 0x53, 0x53, 0x53, 0x53,
		4, 0, 0, TRACECTL_TRAP_NO_ROOM,
	}, no_reason[] = { 4, 0, 0, TRACECTL_TRAP_NO_ROOM, 4, 0, 0, 0 };
	const struct windows right = windows_of_twice();
	int device = open(TRACECTL_DEVICE, O_RDWR);
	bool refused = true;

	for (size_t i = 0; i < sizeof(faults) / sizeof(*faults); i++) {
		struct windows spoilt[] = { right, right };

		if (faults[i].offset >= 0)
			((__u8 *)spoilt)[faults[i].offset] = faults[i].byte;
		build_batch(device, "bad", PAGE, TRACECTL_ON_FULL_DROP);
		add_windows(spoilt, sizeof(right) + faults[i].more_bytes);
		if (!call() || exists("bad")) {
			fprintf(stderr, "fault %zu, %s, was let through\n", i, faults[i].what);
			refused = false;
			close(device);
			device = open(TRACECTL_DEVICE, O_RDWR);
		}
		work(1);
	}
	check(refused);

	build_batch(device, "bad", PAGE, TRACECTL_ON_FULL_DROP);
	add_windows(too_short, sizeof(too_short));
	check(call() == EINVAL);
	build_batch(device, "bad", PAGE, TRACECTL_ON_FULL_DROP);
	add_windows(no_reason, sizeof(no_reason));
	check(call() == EINVAL);

	build_batch(device, "bad", PAGE, TRACECTL_ON_FULL_DROP);
	add_windows(&right, sizeof(right));
	check(!call() && exists("bad"));
}

#define NONE		TRACECTL_REG_NONE
#define DI		TRACECTL_REG_DI
#define NTH(n)		(TRACECTL_REG_FIELD0 + (n))
#define AT_EXIT		TRACECTL_FIELD_AT_EXIT
#define BITS		TRACECTL_FIELD_BITS
#define LENGTH		TRACECTL_FIELD_LENGTH
#define SWAP		TRACECTL_FIELD_SWAP
#define VECTOR		TRACECTL_FIELD_VECTOR

#define VALUE(type_, size_, base_, index_, flags_, ...)				\
	{ .type = TRACECTL_TYPE_##type_, .size = size_, .base = base_,		\
	  .index = index_, .flags = flags_, __VA_ARGS__ }

/* Fields 0 to 2 of every rule below: a number, a string, and a number of the exit. */
static const struct tracectl_field first_fields[] = {
	VALUE(SIGNED, 8, DI, NONE, 0),
	VALUE(STR, 16, TRACECTL_REG_SI, NONE, 0),
	VALUE(SIGNED, 8, TRACECTL_REG_AX, NONE, AT_EXIT),
};

#define NR_FIRST	(sizeof(first_fields) / sizeof(*first_fields))

/* A rule for twice(). It has @copies of @field after the first fields, or else one. */
struct rule {
	struct tracectl_field field;
	unsigned int copies;
	const struct tracectl_test *test;
	const void *labels;
	size_t labels_size;
	__u32 flags;
	bool line;		/* it has @field alone, at the function's first instruction */
	bool exits;		/* even so, it has an exit */
	__u64 semaphore;
};

/* Enables the rule in a session of its own, and returns 0 or the errno. */
static int try_rule(const struct rule *rule)
{
	struct tracectl_exit exit = { .offset = twice_ret - __executable_start };
	struct tracectl_field all[TRACECTL_MAX_FIELDS + 1];
	size_t count = rule->line ? 0 : NR_FIRST;
	__u64 entry = (const char *)twice - __executable_start;
	static int device, self, serial;
	struct nlattr *op, *site;
	char name[16];
	int err;

	device = device ?: open(TRACECTL_DEVICE, O_RDWR);
	self = self ?: open("/proc/self/exe", O_RDONLY);
	snprintf(name, sizeof(name), "bad-%d", serial++);
	memcpy(all, first_fields, sizeof(first_fields));
	for (unsigned int n = rule->copies ?: 1; n; n--)
		all[count++] = rule->field;

	begin(TRACECTL_CMD_BATCH, 0);
	put_u32(TRACECTL_A_DEVICE, device);
	put_u32(TRACECTL_A_FLAGS, TRACECTL_BATCH_COMMIT);
	op = begin_op(TRACECTL_OP_CREATE, name);
	put_u32(TRACECTL_A_FLAGS, TRACECTL_SESSION_OWNED);
	put_u32(TRACECTL_A_BUFFER, 8 * PAGE);
	unnest(op);
	op = begin_op(TRACECTL_OP_ATTACH, name);
	put_u32(TRACECTL_A_SCOPE, TRACECTL_SCOPE_PROCESS);
	put_u32(TRACECTL_A_PID, getpid());
	unnest(op);

	op = begin_op(TRACECTL_OP_ENABLE, name);
	put_u32(TRACECTL_A_KIND, rule->line ? TRACECTL_KIND_LINE : TRACECTL_KIND_USER);
	put_u32(TRACECTL_A_FLAGS, rule->flags);
	put_u32(TRACECTL_A_FD, self);
	put(TRACECTL_A_FIELDS, all, count * sizeof(*all));
	if (rule->test)
		put(TRACECTL_A_TESTS, rule->test, sizeof(*rule->test));
	if (rule->labels)
		put(TRACECTL_A_LABELS, rule->labels, rule->labels_size);
	site = nest(TRACECTL_A_SITE);
	put(TRACECTL_A_ADDRESS, &entry, sizeof(entry));
	put_string(TRACECTL_A_NAME, "twice");
	if (rule->semaphore)
		put(TRACECTL_A_SEMAPHORE, &rule->semaphore, sizeof(rule->semaphore));
	if (!rule->line || rule->exits)
		put(TRACECTL_A_EXITS, &exit, sizeof(exit));
	unnest(site);
	unnest(op);

	err = call();
	if (err)
		check(!exists(name));
	work(1);
	return err;
}

static void expect(const struct rule *rules, size_t count, bool accepted)
{
	bool all_as_expected = true;

	for (size_t i = 0; i < count; i++) {
		int err = try_rule(&rules[i]);

		if (accepted ? err : err != EINVAL && err != ERANGE) {
			fprintf(stderr, "%s rule %zu: %s\n", accepted ? "good" : "bad", i,
				strerror(err));
			all_as_expected = false;
		}
	}
	check(all_as_expected);
}

#define RULE(...)	{ .field = VALUE(__VA_ARGS__) }
#define NUMBER		.field = VALUE(UNSIGNED, 8, DI, NONE, 0)

/* The good rules lie just within the bounds that the bad ones break. All of them get hit. */
static void fields(void)
{
	static const struct tracectl_test equal = {
		.left = NR_FIRST, .right = TRACECTL_TEST_CONSTANT,
		.if_true = TRACECTL_TEST_ACCEPT, .if_false = TRACECTL_TEST_REJECT,
	};
	static const struct rule good[] = {
		RULE(UNSIGNED, 8, NTH(0), NTH(0), 0, .scale = 3, .loads = TRACECTL_MAX_LOADS),
		RULE(UNSIGNED, 8, NTH(2), NTH(0), AT_EXIT),
		RULE(UNSIGNED, 4, TRACECTL_REG_PID, NONE, 0),
		RULE(UNSIGNED, 8, TRACECTL_REG_DURATION, NONE, AT_EXIT),
		RULE(STR, 1, TRACECTL_REG_COMM, NONE, 0),
		RULE(STR, 8, TRACECTL_REG_SI, NTH(2), LENGTH | AT_EXIT),
		RULE(STR, 8, TRACECTL_REG_SP, NONE, VECTOR),
		RULE(UNSIGNED, 8, DI, 0, BITS, .scale = 64),
		RULE(UNSIGNED, 2, DI, 15, BITS | SWAP, .scale = 1),
		RULE(SOCKADDR, TRACECTL_SOCKADDR_SIZE, TRACECTL_REG_SP, NTH(0), LENGTH),
		RULE(IPV6, 16, TRACECTL_REG_SP, NONE, 0),
		{ .field = VALUE(IPV4, 4, DI, NONE, 0), .test = &equal },
		{ .field = VALUE(SYM, 8, DI, NONE, 0), .test = &equal },
		{ NUMBER, .copies = TRACECTL_MAX_FIELDS - NR_FIRST, .flags = TRACECTL_RULE_SCHED },
		{ .field = VALUE(UNSIGNED, 8, TRACECTL_REG_XMM0 + 15, NONE, 0), .line = true },
	}, bad[] = {
		RULE(UNSIGNED, 8, NTH(1), NONE, 0), RULE(UNSIGNED, 8, DI, NTH(1), 0),
		RULE(UNSIGNED, 8, NTH(2), NONE, 0), RULE(UNSIGNED, 8, DI, NTH(2), 0),
		RULE(UNSIGNED, 8, NTH(3), NONE, 0), RULE(UNSIGNED, 8, DI, NTH(3), AT_EXIT),
		RULE(UNSIGNED, 8, NTH(31), NONE, 0), RULE(UNSIGNED, 8, NTH(32), NONE, 0),
		RULE(UNSIGNED, 8, NTH(-1), NONE, 0), RULE(UNSIGNED, 8, DI, NTH(0), 0, .scale = 4),
		RULE(UNSIGNED, 8, TRACECTL_REG_PID - 1, NONE, 0),
		RULE(UNSIGNED, 8, TRACECTL_REG_DURATION + 1, NONE, AT_EXIT),
		RULE(UNSIGNED, 8, DI, TRACECTL_REG_PID, 0),
		RULE(UNSIGNED, 8, TRACECTL_REG_DURATION, NONE, 0),
		RULE(UNSIGNED, 8, TRACECTL_REG_COMM, NONE, 0),
		RULE(BYTES, 8, TRACECTL_REG_COMM, NONE, 0), RULE(STR, 8, TRACECTL_REG_COMM, DI, 0),
		RULE(STR, 8, TRACECTL_REG_COMM, NONE, 0, .loads = 1),
		RULE(STR, 8, TRACECTL_REG_COMM, NONE, 0, .value = 1),
		RULE(STR, 8, TRACECTL_REG_COMM, NTH(0), LENGTH),
		RULE(STR, 8, TRACECTL_REG_COMM, NONE, VECTOR),
		RULE(IPV4, 8, DI, NONE, 0), RULE(IPV6, 17, DI, NONE, 0), RULE(SYM, 4, DI, NONE, 0),
		RULE(SOCKADDR, 16, DI, NONE, 0), RULE(STR, 8, DI, NONE, SWAP),
		RULE(STR, 8, DI, 0, BITS, .scale = 1), RULE(FLOAT, 8, DI, 0, BITS, .scale = 1),
		RULE(UNSIGNED, 8, DI, 0, BITS), RULE(UNSIGNED, 8, DI, 0, BITS, .scale = 65),
		RULE(UNSIGNED, 2, DI, 16, BITS, .scale = 1),
		RULE(UNSIGNED, 8, DI, NONE, BITS, .scale = 1),
		RULE(UNSIGNED, 8, DI, NTH(0), LENGTH), RULE(IPV6, 16, DI, NTH(0), LENGTH),
		RULE(STR, 8, DI, NONE, LENGTH), RULE(STR, 8, DI, DI, LENGTH),
		RULE(STR, 8, DI, NTH(1), LENGTH), RULE(STR, 8, DI, NTH(2), LENGTH),
		RULE(STR, 8, DI, NTH(0), LENGTH, .scale = 1),
		RULE(STR, 8, DI, NTH(0), LENGTH | VECTOR), RULE(BYTES, 8, DI, NONE, VECTOR),
		{ .field = VALUE(IPV6, 16, DI, NONE, 0), .test = &equal },
		{ .field = VALUE(SOCKADDR, TRACECTL_SOCKADDR_SIZE, DI, NONE, 0), .test = &equal },
		{ .field = VALUE(STR, TRACECTL_MAX_LENGTH, DI, NONE, 0), .copies = 4 },
		{ NUMBER, .copies = TRACECTL_MAX_FIELDS + 1 - NR_FIRST },
		{ NUMBER, .flags = 1U << 31 },
		{ NUMBER, .line = true, .exits = true }, { NUMBER, .line = true, .semaphore = 2 },
		{ NUMBER, .line = true, .flags = TRACECTL_RULE_URETPROBE },
		{ .field = VALUE(UNSIGNED, 8, DI, NONE, AT_EXIT), .line = true },
	};

	expect(bad, sizeof(bad) / sizeof(*bad), false);
	expect(good, sizeof(good) / sizeof(*good), true);
}

#define LABEL(member, byte)	{ offsetof(struct tracectl_label, member), byte, 0 }
#define LABEL_SIZE		(sizeof(struct tracectl_label) + 8)

/* Each of these spoils the second of two labels. */
static void labels(void)
{
	static const struct {
		int offset, byte, more_bytes;
	} faults[] = {
		LABEL(size, 0), LABEL(size, LABEL_SIZE - 8), LABEL(size, LABEL_SIZE - 1),
		LABEL(size, LABEL_SIZE + 8), LABEL(style, TRACECTL_LABEL_HEX + 1),
		LABEL(fields, 1 << 1), LABEL(fields, 1 << (NR_FIRST + 1)),
		LABEL(name[7], 'x'), LABEL(name[0], 0),
		{ -1, 0, -1 }, { -1, 0, -8 }, { -1, 0, 1 }, { -1, 0, 8 },
	};
	const struct tracectl_label label = { .value = 7, .fields = 1, .size = LABEL_SIZE };
	char right[3][LABEL_SIZE] = {}, spoilt[3][LABEL_SIZE];
	struct rule rule = { NUMBER, .labels = spoilt };
	__u32 session;

	for (int i = 0; i < 2; i++) {
		memcpy(right[i], &label, sizeof(label));
		memcpy(right[i] + sizeof(label), "SEVENTH", 8);
	}
	for (size_t i = 0; i < sizeof(faults) / sizeof(*faults); i++) {
		memcpy(spoilt, right, sizeof(right));
		if (faults[i].offset >= 0)
			spoilt[1][faults[i].offset] = faults[i].byte;
		rule.labels_size = 2 * LABEL_SIZE + faults[i].more_bytes;
		check(try_rule(&rule) == EINVAL);
	}

	rule.labels = right;
	rule.labels_size = 2 * LABEL_SIZE;
	check(!try_rule(&rule));
	session = *(const __u32 *)get(TRACECTL_A_SESSION_ID);
	begin(TRACECTL_CMD_PROBES, NLM_F_DUMP);
	put_u32(TRACECTL_A_SESSION_ID, session);
	check(!call() && !memcmp(get(TRACECTL_A_LABELS), right, rule.labels_size));
}

enum variant { PLAIN, GROUPED, ROOT, TRIGGER, SPAN, NR_VARIANTS };

/* Adds to the rule that build_batch() has made last. */
static void add_variant(enum variant variant)
{
	const struct {
		struct tracectl_label label;
		char name[8];
	} label = { { .value = 7, .fields = 1, .size = LABEL_SIZE }, "SEVENTH" };
	const struct tracectl_span span = { .pair = 1, .flags = TRACECTL_SPAN_BEGINS };
	struct nlattr *op = find(TRACECTL_A_OP);

	if (variant == GROUPED) {
		put_u32(TRACECTL_A_FLAGS, TRACECTL_RULE_STAT | TRACECTL_RULE_GROUP);
		put_u32(TRACECTL_A_VALUE, 0);
		put_u32(TRACECTL_A_STACK, 256);
		put(TRACECTL_A_LABELS, &label, sizeof(label));
	} else if (variant == SPAN) {
		put_u32(TRACECTL_A_ROLE, TRACECTL_ROLE_SPAN);
		put(TRACECTL_A_SPAN, &span, sizeof(span));
	} else if (variant != PLAIN) {
		put_u32(TRACECTL_A_ROLE, variant == ROOT ? TRACECTL_ROLE_ROOT : TRACECTL_ROLE_TRIGGER);
	}
	unnest(op);
}

/* If the session has a group, this gives a random rule for the first frame of its stack. */
static void send_random_frame_rule(__u32 session)
{
	struct tracectl_frame_rule rule = {
		.ip = (unsigned long)twice, .caller_sp = random() % 2 ? random() % 40 * 8 : random() << 1,
		.saved_bp = random() % 2 ? random() % 8 * -8 : random(), .base = random() % 4,
	};

	begin(TRACECTL_CMD_GROUPS, NLM_F_DUMP);
	put_u32(TRACECTL_A_SESSION_ID, session);
	if (call() || !reply.header.nlmsg_len)
		return;
	rule.space = ((const struct tracectl_group *)get(TRACECTL_A_GROUP))->space;
	begin(TRACECTL_CMD_FRAMES, 0);
	put_u32(TRACECTL_A_SESSION_ID, session);
	put(TRACECTL_A_FRAMES, &rule, sizeof(rule));
	call();
}

/*
 * Random damage. Some of it makes a valid batch, so what says where breakpoints
 * go and who is traced is left alone: the module has to trust that.
 */
static void mutations(void)
{
	static const int kept[] = {
		TRACECTL_A_ADDRESS, TRACECTL_A_EXITS, TRACECTL_A_PID, TRACECTL_A_SCOPE,
		TRACECTL_A_BUFFER, TRACECTL_A_FD,
	};
	int accepted[NR_VARIANTS] = {}, rounds = 600;

	for (int round = 0; round < rounds; round++) {
		int device = open(TRACECTL_DEVICE, O_RDWR);
		bool fixed[sizeof(request.attrs)] = {};
		enum variant variant = round % NR_VARIANTS;
		size_t size;
		char name[16];

		snprintf(name, sizeof(name), "bad-%d", round);
		build_batch(device, name, PAGE, round % 2);
		add_variant(variant);
		for (size_t i = 0; i < sizeof(kept) / sizeof(*kept); i++)
			memset(fixed + ((char *)find(kept[i]) - request.attrs), true,
			       find(kept[i])->nla_len);
		size = request.header.nlmsg_len - NLMSG_LENGTH(GENL_HDRLEN);
		for (int n = 1 + random() % 8; n; n--) {
			size_t at = random() % size;

			if (!fixed[at])
				request.attrs[at] = random() % 2 ? random() : random() % 9;
		}
		if (random() % 8 == 0)
			request.header.nlmsg_len -= random() % size;
		if (!call() && exists(name)) {
			__u32 session = *(const __u32 *)get(TRACECTL_A_SESSION_ID);

			accepted[variant]++;
			work(1);
			send_random_frame_rule(session);
		}
		work(1);
		close(device);
	}
	for (int i = 0; i < NR_VARIANTS; i++)
		check(accepted[i] > 0 && accepted[i] < rounds / NR_VARIANTS);
}

static void cursors(void)
{
	for (int on_full = 0; on_full < 2; on_full++) {
		struct tracectl_flush flush;
		struct session s;

		open_session(&s, on_full ? "overwrite" : "drop", PAGE, on_full);
		for (int round = 0; round < 200; round++) {
			__u64 *words = (void *)s.cursors;

			/* Near the head, where it is almost plausible, and anywhere. */
			for (size_t i = 0; i < s.layout.cursors_size / 8; i++) {
				__u64 head = ring_of(&s, i / 8 % s.layout.nr_rings)->head;

				words[i] = round % 2 ? head + random() % (4 * PAGE) - 3 * PAGE :
					   (__u64)random() << random() % 34;
			}
			work(20);
			check(!ioctl(s.reader, TRACECTL_IOC_FLUSH, &flush));
		}
		for (__u32 i = 0; i < s.layout.nr_rings; i++) {
			const struct tracectl_ring *ring = ring_of(&s, i);

			check(ring->data_size == PAGE && ring->head % 8 == 0);
			s.cursors[i].position = ring->head;
		}
		/* With its position mended, the session works again. */
		work(1);
		check(!ioctl(s.reader, TRACECTL_IOC_FLUSH, &flush));
		for (__u32 i = 0, moved = 0; !moved; i++) {
			check(i < s.layout.nr_rings);
			moved = ring_of(&s, i)->head != s.cursors[i].position;
		}
	}
}

static bool maps(int fd, __u64 offset, __u64 size, int protection, int flags)
{
	return mmap(NULL, size, protection, flags, fd, offset) != MAP_FAILED;
}

static void mappings(void)
{
	int other = open(TRACECTL_DEVICE, O_RDWR), rw = PROT_READ | PROT_WRITE;
	struct tracectl_open l, look;
	struct tracectl_flush flush;
	struct session s;
	void *cursors;

	open_session(&s, "bad", 4 * PAGE, TRACECTL_ON_FULL_DROP);
	l = s.layout;
	check(!maps(s.reader, l.rings_offset, l.rings_size + PAGE, PROT_READ, MAP_SHARED));
	check(!maps(s.reader, l.rings_offset, l.rings_size - PAGE, PROT_READ, MAP_SHARED));
	check(!maps(s.reader, l.rings_offset + PAGE, l.rings_size, PROT_READ, MAP_SHARED));
	check(!maps(s.reader, l.rings_offset, l.rings_size, rw, MAP_SHARED));
	check(!maps(s.reader, l.rings_offset, l.rings_size, PROT_READ | PROT_EXEC, MAP_SHARED));
	check(!maps(s.reader, l.rings_offset, l.rings_size, PROT_READ, MAP_PRIVATE));
	check(!maps(s.reader, l.cursors_offset, l.cursors_size + PAGE, rw, MAP_SHARED));
	check(!maps(s.reader, l.cursors_offset + PAGE, l.cursors_size, rw, MAP_SHARED));
	check(!maps(s.reader, l.cursors_offset, l.cursors_size, rw | PROT_EXEC, MAP_SHARED));
	check(mprotect((void *)s.rings, l.rings_size, rw));
	check(mprotect(s.cursors, l.cursors_size, rw | PROT_EXEC));
	check(mremap((void *)s.rings, l.rings_size, l.rings_size + PAGE, MREMAP_MAYMOVE) ==
	      MAP_FAILED);

	check(!maps(other, l.rings_offset, l.rings_size, PROT_READ, MAP_SHARED));
	check(ioctl(other, TRACECTL_IOC_FLUSH, &flush));
	check(ioctl(other, TRACECTL_IOC_OPEN, NULL) && errno == EFAULT);
	check(ioctl(other, TRACECTL_IOC_OPEN, &(struct tracectl_open){ .session = ~0U }));
	check(ioctl(other, TRACECTL_IOC_OPEN,
		    &(struct tracectl_open){ .session = l.session, .flags = 2 }));
	look = (struct tracectl_open){ .session = l.session, .flags = TRACECTL_OPEN_CONSUME };
	check(ioctl(other, TRACECTL_IOC_OPEN, &look) && errno == EBUSY);
	look.flags = 0;
	check(!ioctl(other, TRACECTL_IOC_OPEN, &look));
	check(ioctl(other, TRACECTL_IOC_OPEN,
		    &(struct tracectl_open){ .session = bystander.layout.session }));
	check(!maps(other, l.cursors_offset, l.cursors_size, rw, MAP_SHARED));
	cursors = mmap(NULL, l.cursors_size, PROT_READ, MAP_SHARED, other, l.cursors_offset);
	check(cursors != MAP_FAILED && mprotect(cursors, l.cursors_size, rw));

	/* Nothing but the header and the records has ever been written. */
	work(10);
	for (size_t at = 0; at < l.cursors_size; at++)
		check(!((char *)cursors)[at]);
	for (__u32 i = 0; i < l.nr_rings; i++) {
		const char *bytes = s.rings + i * l.ring_stride;
		const struct tracectl_ring *ring = (const void *)bytes;

		for (size_t at = sizeof(*ring); at < l.ring_stride; at++)
			check(!bytes[at] || at - ring->data_offset < ring->head);
	}
}

static void outlive(void)
{
	struct session s, next;
	char *copy;

	open_session(&s, "bad", 16 * PAGE, TRACECTL_ON_FULL_DROP);
	work(100);
	close(s.owner);
	close(s.reader);
	while (exists("bad"))
		usleep(1000);
	copy = malloc(s.layout.rings_size);
	check(copy);
	memcpy(copy, s.rings, s.layout.rings_size);

	/* If the pages had been freed, these sessions would get them. */
	for (int round = 0; round < 10; round++) {
		char name[16];

		snprintf(name, sizeof(name), "next-%d", round);
		open_session(&next, name, 16 * PAGE, TRACECTL_ON_FULL_OVERWRITE);
		memset(s.cursors, 0xa5, s.layout.cursors_size);
		work(50);
		usleep(20000);
	}
	check(!memcmp(copy, s.rings, s.layout.rings_size));
	check(syscall(SYS_delete_module, "tracectl", O_NONBLOCK) && errno == EWOULDBLOCK);
	free(copy);
}

extern const char locked[];
asm(".pushsection .text; locked: lock incl (%rdi); ret; .popsection");

/* The kernel refuses a lock prefix, but not before a process in scope maps it. */
static void instruction(void)
{
	int device = open(TRACECTL_DEVICE, O_RDWR);
	__u64 offset = locked - __executable_start;
	struct nlattr *op;

	build_batch(device, "bad", PAGE, TRACECTL_ON_FULL_DROP);
	memcpy(find(TRACECTL_A_ADDRESS) + 1, &offset, sizeof(offset));
	*(__u32 *)(find(TRACECTL_A_PID) + 1) = getppid();
	check(!call());

	begin(TRACECTL_CMD_BATCH, 0);
	put_u32(TRACECTL_A_DEVICE, device);
	put_u32(TRACECTL_A_FLAGS, TRACECTL_BATCH_COMMIT);
	op = begin_op(TRACECTL_OP_ATTACH, "bad");
	put_u32(TRACECTL_A_SCOPE, TRACECTL_SCOPE_PROCESS);
	put_u32(TRACECTL_A_PID, getpid());
	unnest(op);
	check(call() == EOPNOTSUPP && !strcmp(get(TRACECTL_A_NAME), "twice"));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "messages", messages }, { "mutations", mutations }, { "cursors", cursors },
		{ "mappings", mappings }, { "outlive", outlive }, { "instruction", instruction },
		{ "windows", windows }, { "fields", fields }, { "labels", labels },
	};
	size_t i = 0;

	check(argc == 2);
	while (strcmp(argv[1], modes[i].name))
		check(++i < sizeof(modes) / sizeof(*modes));
	connect_to_module();
	open_session(&bystander, "bystander", 64 * PAGE, TRACECTL_ON_FULL_DROP);
	modes[i].run();
	work(10);
	puts("ok");
	return 0;
}
