// SPDX-License-Identifier: GPL-2.0-only
/* Traces itself, and reads the mapped rings, with nothing but uapi/. Prints "ok". */
#include <poll.h>

#include "raw.h"

#define CALLS 2000

/* What binaries built against the first release have compiled in. */
_Static_assert(sizeof(struct tracectl_record) == 40 && sizeof(struct tracectl_field) == 64 &&
	       sizeof(struct tracectl_test) == 16 && sizeof(struct tracectl_exit) == 24 &&
	       sizeof(struct tracectl_cursor) == 64 &&
	       __builtin_offsetof(struct tracectl_ring, head) == 64,
	       "layouts");
_Static_assert(TRACECTL_IOC_OPEN == 0xc058b7c0 && TRACECTL_IOC_FLUSH == 0x8010b7c1, "ioctls");
_Static_assert(TRACECTL_CMD_PROBES == 6 && TRACECTL_OP_HANDOVER == 7 && TRACECTL_A_STAT == 45 &&
	       TRACECTL_RECORD_THROTTLE == 10, "numbers");

static char entries[CALLS], exits[CALLS];
static __u32 probe;

static void take(const struct tracectl_record *record)
{
	const struct tracectl_record_exit *exit = (const void *)(record + 1);
	const __u64 *slots = (const void *)(record + 1);

	check(record->type != TRACECTL_RECORD_LOST);
	if (record->type == TRACECTL_RECORD_ENTRY) {
		const __u64 *data = slots + (record->flags & TRACECTL_RECORD_F_MASKS ? 3 : 2);

		check(slots[0] < CALLS && slots[1] == 5 && !memcmp(data, "hello", 5));
		entries[slots[0]]++;
	} else if (record->type == TRACECTL_RECORD_EXIT) {
		check(exit->value < 2 * CALLS);
		exits[exit->value / 2]++;
	} else {
		return;
	}
	check(record->pid == (__u32)getpid() && !strcmp(record->comm, "raw_reader"));
	probe = record->probe;
}

int main(void)
{
	struct tracectl_flush flush;
	struct pollfd ready;
	struct session s;

	connect_to_module();
	begin(TRACECTL_CMD_INFO, 0);
	check(!call() && *(const __u32 *)get(TRACECTL_A_ABI) >= 1);
	open_session(&s, "raw", 32768, TRACECTL_ON_FULL_DROP);
	ready = (struct pollfd){ .fd = s.reader, .events = POLLIN };

	for (long n = -100; n < CALLS; n++) {
		check(twice(n, "hello") == 2 * n);
		if (n < 0 || n % 100 != 99)
			continue;
		check(poll(&ready, 1, -1) == 1 && !ioctl(s.reader, TRACECTL_IOC_FLUSH, &flush));
		consume(&s, take);
	}
	for (int n = 0; n < CALLS; n++)
		check(entries[n] == 1 && exits[n] == 1);

	begin(TRACECTL_CMD_PROBES, NLM_F_DUMP);
	put_u32(TRACECTL_A_SESSION_ID, s.layout.session);
	put_u32(TRACECTL_A_PROBE_ID, probe);
	check(!call() && !strcmp(get(TRACECTL_A_NAME), "twice"));
	check(!strcmp((const char *)get(TRACECTL_A_FIELDS) + 64 + 32, "text"));

	close(s.owner);
	ready.events = 0;
	check(poll(&ready, 1, -1) == 1 && (ready.revents & POLLHUP));
	check(!ioctl(s.reader, TRACECTL_IOC_FLUSH, &flush) &&
	      (flush.flags & TRACECTL_FLUSH_DESTROYED));
	puts("ok");
	return 0;
}
