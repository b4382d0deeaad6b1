// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: raw_client none|right|stale
 *
 * Traces the registers of its own twice() over the bare ABI. It sends no windows,
 * as a client of ABI 1 does; or the right ones; or those of other code. Prints the
 * probe's hits, those that came by jump, and the reason why it is a trap.
 */
#include "../raw_windows.h"

#define CALLS 200

static long entries, exits;
static __u32 probe;

static void take(const struct tracectl_record *record)
{
	const struct tracectl_record_exit *exit = (const void *)(record + 1);

	check(record->type != TRACECTL_RECORD_LOST);
	if (record->type == TRACECTL_RECORD_ENTRY) {
		probe = record->probe;
		check(*(const long *)(record + 1) == entries++);
	} else if (record->type == TRACECTL_RECORD_EXIT) {
		check((long)exit->value == 2 * exits++);
	}
}

/* Replaces the rule of open_session(), which reads a string, with one that could be a jump. */
static void enable(const struct session *s, const char *windows)
{
	struct windows sent = windows_of_twice();
	struct tracectl_field *fields;
	struct nlattr *op;
	size_t size;

	build_batch(s->owner, "raw", 0, 0);
	fields = (void *)(find(TRACECTL_A_FIELDS) + 1);
	fields[1].type = TRACECTL_TYPE_PTR;
	fields[1].size = 8;
	if (!strcmp(windows, "stale"))
		sent.entry.originals[4] = sent.exit.originals[4] = 0x37;
	if (strcmp(windows, "none"))
		add_windows(&sent, sizeof(sent));

	/* Only the last operation is wanted, so it is moved to the front. */
	op = find(TRACECTL_A_OP);
	size = op->nla_len;
	begin(TRACECTL_CMD_BATCH, 0);
	put_u32(TRACECTL_A_DEVICE, s->owner);
	put_u32(TRACECTL_A_FLAGS, TRACECTL_BATCH_COMMIT);
	memmove((char *)&request + request.header.nlmsg_len, op, size);
	request.header.nlmsg_len += size;
	check(!call());
}

int main(int argc, char **argv)
{
	struct tracectl_flush flush;
	struct session s;

	check(argc == 2);
	connect_to_module();
	open_session(&s, "raw", 65536, TRACECTL_ON_FULL_DROP);
	enable(&s, argv[1]);
	for (long n = 0; n < CALLS; n++) {
		check(twice(n, "") == 2 * n);
		check(!ioctl(s.reader, TRACECTL_IOC_FLUSH, &flush));
		consume(&s, take);
		check(entries == n + 1 && exits == n + 1);
		/* The clean-up after the batch may keep a site from being promoted. */
		usleep(2000);
	}

	begin(TRACECTL_CMD_PROBES, NLM_F_DUMP);
	put_u32(TRACECTL_A_SESSION_ID, s.layout.session);
	put_u32(TRACECTL_A_PROBE_ID, probe);
	put_u32(TRACECTL_A_FLAGS, TRACECTL_QUERY_HITS);
	check(!call());
	printf("%llu %llu %u\n", *(const __u64 *)get(TRACECTL_A_HITS),
	       *(const __u64 *)get(TRACECTL_A_JUMPS), *(const __u32 *)get(TRACECTL_A_TRAP_REASON));
	return 0;
}
