// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: tally PREFIX SESSION...
 *
 * Accounts for the numbered calls of workload.c in long streams of JSON events.
 * Each SESSION is a file named after its session. The files are merged by time,
 * and the functions whose names start with PREFIX are counted. Their rule must
 * have the field n, and may have who, the caller's own idea of its thread id.
 * Prints one JSON object: see struct totals.
 */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define MAX_PID		(1 << 22)
#define MAX_SESSIONS	8
#define MAX_SEGMENTS	64
#define MAX_EXAMPLES	12

static struct totals {
	long entries, exits, threads;
	long migrations;	/* a thread's event on another CPU than its last */
	long split;		/* calls that entered in one session and left in another */
	long lost;		/* hits, by the lost events */
	long late;		/* threads whose first call is not number 0 */
	long gaps;		/* entries that skip numbers */
	long repeats;		/* entries that are not after the thread's last one */
	long unpaired;		/* exits that do not follow their entry */
	long wrong;		/* wrong thread ids and durations */
	long unsorted;		/* events earlier than the one before in their file */
	long stray;		/* calls in a session that, by its marks, lacks the process */
} total;

struct event {
	const char *line, *type, *name, *from, *cause;
	long ts, cpu, pid, tid, n, who, ret, duration, count, child;
};

enum hold { UNMARKED, SEEN, HELD, GONE };

struct session {
	const char *name, *next, *end;
	struct event event;	/* the next to be merged; no type at the end */
	unsigned char *hold;	/* enum hold, by PID */
	long calls, handovers;
	long segments[MAX_SEGMENTS];	/* events of calls, split at each rules event */
	int segment;
};

struct thread {
	const struct session *session;
	long n, ts, cpu;
	bool seen, open, returns_n;
};

static struct thread *threads;

static void fault(long *counter, const char *what, const struct event *event)
{
	static int examples;

	if ((*counter)++ < 3 && examples++ < MAX_EXAMPLES)
		fprintf(stderr, "%s: %.*s\n", what, (int)strcspn(event->line, "\n"), event->line);
}

/* Whether the JSON string whose text starts at @p is @word. */
static inline bool is(const char *p, const char *word)
{
	if (!p)
		return false;
	while (*word && *p == *word)
		p++, word++;
	return !*word && *p == '"';
}

static long number(const char *p)
{
	long n = 0;

	if (*p < '0' || *p > '9')
		return -1;
	while (*p >= '0' && *p <= '9')
		n = n * 10 + *p++ - '0';
	return n;
}

static void set_member(struct event *event, const char *key, const char *value)
{
	if (is(key, "type"))
		event->type = value + 1;
	else if (is(key, "ts"))
		event->ts = number(value);
	else if (is(key, "cpu"))
		event->cpu = number(value);
	else if (is(key, "pid"))
		event->pid = number(value);
	else if (is(key, "tid"))
		event->tid = number(value);
	else if (is(key, "name"))
		event->name = value + 1;
	else if (is(key, "n"))
		event->n = number(value);
	else if (is(key, "who"))
		event->who = number(value);
	else if (is(key, "ret"))
		event->ret = number(value);
	else if (is(key, "duration"))
		event->duration = number(value);
	else if (is(key, "count"))
		event->count = number(value);
	else if (is(key, "cause"))
		event->cause = value + 1;
	else if (is(key, "child"))
		event->child = number(value);
	else if (is(key, "from"))
		event->from = value + 1;
}

/* No string in these streams has an escaped quote. */
static void advance(struct session *session)
{
	struct event *event = &session->event;
	const char *p = session->next, *string = NULL;
	long previous = event->ts;

	*event = (struct event){ .line = p, .n = -1 };
	if (p == session->end)
		return;
	for (; *p != '\n'; p++) {
		if (*p != '"')
			continue;
		if (string && p[1] == ':')
			set_member(event, string, p + 2);
		string = string ? NULL : p + 1;
	}
	session->next = p + 1;
	if (!event->type || event->ts <= 0 || (unsigned long)event->pid >= MAX_PID ||
	    (unsigned long)event->tid >= MAX_PID || (unsigned long)event->child >= MAX_PID)
		errx(1, "%s: not an event: %.*s", session->name, (int)(p - event->line),
		     event->line);
	if (event->ts < previous)
		fault(&total.unsorted, "unsorted", event);
}

static void count_entry(struct thread *thread, const struct event *event)
{
	total.entries++;
	total.threads += !thread->seen;
	if (event->n < 0 || (event->who && event->who != event->tid))
		fault(&total.wrong, "wrong", event);
	if (!thread->seen && event->n)
		fault(&total.late, "late", event);
	else if (thread->seen && event->n <= thread->n)
		fault(&total.repeats, "repeat", event);
	else if (thread->seen && event->n > thread->n + 1)
		fault(&total.gaps, "gap", event);
	thread->seen = true;
	thread->open = true;
	thread->returns_n = event->who;
	thread->n = event->n;
	thread->ts = event->ts;
}

static void count_exit(struct thread *thread, const struct session *session)
{
	const struct event *event = &session->event;

	total.exits++;
	if (!thread->open || (thread->returns_n && event->ret != thread->n))
		fault(&total.unpaired, "unpaired", event);
	else if (event->duration != event->ts - thread->ts)
		fault(&total.wrong, "wrong", event);
	total.split += thread->open && thread->session != session;
	thread->open = false;
}

static void count_call(struct session *session)
{
	const struct event *event = &session->event;
	struct thread *thread = &threads[event->tid];
	unsigned char *hold = &session->hold[event->pid];

	if (*hold == GONE)
		fault(&total.stray, "after the hand-over", event);
	else if (*hold == UNMARKED)
		*hold = SEEN;
	total.migrations += thread->seen && thread->cpu != event->cpu;
	if (is(event->type, "entry"))
		count_entry(thread, event);
	else
		count_exit(thread, session);
	thread->cpu = event->cpu;
	thread->session = session;
	session->calls++;
	session->segments[session->segment]++;
}

static void count_handover(struct session *session)
{
	const struct event *event = &session->event;
	unsigned char *hold = &session->hold[event->pid];
	bool leaves = is(event->from, session->name);

	if (leaves ? *hold == GONE : *hold == SEEN || *hold == HELD)
		fault(&total.stray, "before the hand-over", event);
	*hold = leaves ? GONE : HELD;
	session->handovers++;
}

static void count(struct session *session, const char *prefix)
{
	const struct event *event = &session->event;

	if (is(event->type, "entry") || is(event->type, "exit")) {
		if (event->name && !strncmp(event->name, prefix, strlen(prefix)))
			count_call(session);
	} else if (is(event->type, "handover")) {
		count_handover(session);
	} else if (is(event->type, "rules")) {
		session->segment += session->segment < MAX_SEGMENTS - 1;
	} else if (is(event->type, "lost") && !is(event->cause, "notice")) {
		total.lost += event->count;
	} else if (is(event->type, "fork")) {
		/* The PID may have been used before. */
		threads[event->child] = (struct thread){};
	} else if (is(event->type, "exec")) {
		threads[event->pid] = (struct thread){};
	}
}

static void open_session(struct session *session, const char *path)
{
	int fd = open(path, O_RDONLY);
	struct stat st;

	if (fd < 0 || fstat(fd, &st))
		err(1, "%s", path);
	session->name = path;
	session->hold = calloc(MAX_PID, 1);
	if (st.st_size)
		session->next = mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE,
				     fd, 0);
	if (session->next == MAP_FAILED || !session->hold)
		err(1, "%s", path);
	session->end = session->next + st.st_size;
	if (st.st_size && session->end[-1] != '\n')
		errx(1, "%s: the last line is cut", path);
	advance(session);
}

static void print(const struct session *sessions, int nr)
{
	printf("{\"entries\":%ld,\"exits\":%ld,\"threads\":%ld,\"migrations\":%ld,\"split\":%ld,",
	       total.entries, total.exits, total.threads, total.migrations, total.split);
	printf("\"lost\":%ld,\"late\":%ld,\"gaps\":%ld,\"repeats\":%ld,\"unpaired\":%ld,",
	       total.lost, total.late, total.gaps, total.repeats, total.unpaired);
	printf("\"wrong\":%ld,\"unsorted\":%ld,\"stray\":%ld,\"sessions\":{",
	       total.wrong, total.unsorted, total.stray);
	for (const struct session *s = sessions; s < sessions + nr; s++) {
		printf("%s\"%s\":{\"calls\":%ld,\"handovers\":%ld,\"segments\":[",
		       s == sessions ? "" : ",", s->name, s->calls, s->handovers);
		for (int i = 0; i <= s->segment; i++)
			printf("%s%ld", i ? "," : "", s->segments[i]);
		printf("]}");
	}
	printf("}}\n");
}

int main(int argc, char **argv)
{
	static struct session sessions[MAX_SESSIONS];
	int nr = argc - 2;

	if (nr < 1 || nr > MAX_SESSIONS)
		errx(2, "usage: tally PREFIX SESSION...");
	threads = calloc(MAX_PID, sizeof(*threads));
	if (!threads)
		err(1, "calloc");
	for (int i = 0; i < nr; i++)
		open_session(&sessions[i], argv[i + 2]);

	for (;;) {
		struct session *first = NULL;

		for (struct session *s = sessions; s < sessions + nr; s++)
			if (s->event.type && (!first || s->event.ts < first->event.ts))
				first = s;
		if (!first)
			break;
		count(first, argv[1]);
		advance(first);
	}
	print(sessions, nr);
	return 0;
}
