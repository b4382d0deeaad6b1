// SPDX-License-Identifier: GPL-2.0-only
/* Traces itself through the installed library. Prints "ok". */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tracectl.h>
#include <unistd.h>

#define CALLS 500

#define check(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))

/* What binaries built against the first release have compiled in. */
_Static_assert(offsetof(struct tctl_event, probe) == 40 &&
	       offsetof(struct tctl_event, exit) == 56 &&
	       offsetof(struct tctl_value, u) == 16 &&
	       offsetof(struct tctl_probe, max_rate) == 68 &&
	       offsetof(struct tctl_rule_opts, flags) == 36 &&
	       offsetof(struct tctl_changes, moved) == 36 &&
	       offsetof(struct tctl_create_opts, flags) == 32 &&
	       offsetof(struct tctl_scope_opts, flags) == 24 &&
	       offsetof(struct tctl_session, nr_probes) == 52 &&
	       offsetof(struct tctl_error, column) == 16,
	       "layouts");

static struct tctl *tctl;

static void fail(int line, const char *condition)
{
	fprintf(stderr, "line %d: not so: %s (%s)\n", line, condition, tctl_last_error()->message);
	exit(1);
}

__attribute__((noipa)) int twice(int number, const char *text)
{
	return text ? 2 * number : 0;
}

static void start(void)
{
	struct tctl_create_opts create = { .size = sizeof(create), .flags = TCTL_SESSION_OWNED };
	struct tctl_scope_opts scope = { .size = sizeof(scope), .pid = getpid() };
	struct tctl_batch *batch = tctl_batch_new(tctl);

	check(tctl_batch_create(batch, "client", &create) == 0);
	check(tctl_batch_enable(batch, "client", "u:twice(arg1:q)", NULL) == -EINVAL);
	check(tctl_last_error()->op == 1 && tctl_last_error()->column == 14);
	check(tctl_batch_enable(batch, "client",
				"u:twice(n=arg1:s32, text=arg2:str, ret:s32) if n <= 0",
				NULL) == 1);
	check(tctl_batch_attach(batch, "client", &scope) == 2);

	check(!tctl_batch_commit(batch, TCTL_COMMIT_DRY_RUN));
	check(tctl_batch_changes(batch, 1)->enabled == 1 && !tctl_batch_changes(batch, 2)->enabled);
	check(!tctl_reader_open(tctl, "client", NULL) && tctl_last_error()->code == ENOENT);
	check(!tctl_batch_commit(batch, 0) &&
	      tctl_batch_changes(batch, TCTL_ALL_OPS)->attached == 1);
	check(tctl_batch_commit(batch, 0) == -EEXIST && tctl_last_error()->op == 0);
	tctl_batch_free(batch);
}

/* Reads the calls from @first up to @last. */
static void expect(struct tctl_reader *reader, int first, int last)
{
	const struct tctl_event *event;

	for (int n = 2 * first; n < 2 * last;) {
		check(tctl_reader_next(reader, &event) == 1);
		if (!event->probe)
			continue;
		check(event->pid == getpid() && !strcmp(event->probe->name, "twice"));
		if (n % 2) {
			check(event->type == TCTL_EVENT_EXIT &&
			      tctl_event_ret(event)->s == -(n - 1));
		} else {
			const struct tctl_value *text = tctl_event_arg(event, 1);

			check(event->type == TCTL_EVENT_ENTRY &&
			      tctl_event_arg(event, 0)->s == -n / 2);
			check(!strcmp(text->name, "text") && text->size == 5 &&
			      !memcmp(text->data, "hello", 5));
			check(!tctl_event_arg(event, 2));
		}
		n++;
	}
}

static int count_hits(void *hits, const struct tctl_probe_status *status)
{
	*(uint64_t *)hits += status->hits;
	return 0;
}

int main(void)
{
	struct tctl_reader_opts snapshot = { .size = sizeof(snapshot), .mode = TCTL_READ_SNAPSHOT };
	const struct tctl_event *event;
	struct tctl_reader *reader;
	struct tctl_writer *writer;
	struct tctl_batch *batch;
	uint64_t hits = 0;

	tctl = tctl_connect(NULL);
	check(tctl && tctl_module(tctl)->abi >= 1);
	start();
	for (int n = -10; n < CALLS; n++)
		twice(-n, "hello");
	check(!tctl_query_probes(tctl, "client", TCTL_QUERY_HITS, count_hits, &hits) &&
	      hits == CALLS);

	reader = tctl_reader_open(tctl, "client", &snapshot);
	check(reader);
	writer = tctl_writer_open("client.trace", reader, NULL);
	check(writer);
	while (tctl_reader_next(reader, &event) > 0)
		check(!tctl_writer_add(writer, event));
	check(tctl_reader_state(reader) == TCTL_READER_END && !tctl_writer_close(writer));
	tctl_reader_close(reader);
	reader = tctl_reader_open_file("client.trace", NULL);
	check(reader);
	expect(reader, 0, CALLS);
	tctl_reader_close(reader);

	reader = tctl_reader_open(tctl, "client", NULL);
	check(reader && !tctl_reader_open(tctl, "client", NULL) &&
	      tctl_last_error()->code == EBUSY);
	check(poll(&(struct pollfd){ .fd = tctl_reader_fd(reader), .events = POLLIN }, 1, -1) == 1);
	expect(reader, 0, 123);
	tctl_reader_close(reader);

	reader = tctl_reader_open(tctl, "client", NULL);
	batch = tctl_batch_new(tctl);
	check(reader && tctl_batch_destroy(batch, "client") == 0 && !tctl_batch_commit(batch, 0));
	expect(reader, 123, CALLS);
	while (tctl_reader_next(reader, &event) > 0)
		check(!event->probe);
	check(tctl_reader_state(reader) == TCTL_READER_DESTROYED);

	tctl_reader_close(reader);
	tctl_batch_free(batch);
	tctl_disconnect(tctl);
	puts("ok");
	return 0;
}
