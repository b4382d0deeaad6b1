// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runtime verification, with one monitor for each worker of a forking server:
 *
 *	sleep 1 | monitor ./server
 *
 * The root monitor runs the server and follows its children. For each worker it
 * starts a monitor, which takes the worker over into a session of its own. What
 * the worker did until then is in the root's stream, so the root passes it on
 * through a pipe, up to the HANDOVER event that marks the cut. The monitor thus
 * sees every call once and in order, and the worker is never stopped.
 *
 * The property: a worker releases each lock that it acquires before it exits.
 * The exit status is 0 if it held, 1 if a worker broke it, 2 after an error.
 */
#define _GNU_SOURCE
#include <err.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <tracectl.h>
#include <unistd.h>

#define MAX_WORKERS	256	/* that are still in the root's session */
#define MAX_LOCKS	64

enum status { HELD, BROKEN, FAILED };

/* What a monitor needs of an event. */
struct step {
	enum { OTHER, ACQUIRE, RELEASE, CUT, EXIT } kind;
	unsigned int lock;
};

static struct worker {
	pid_t pid;
	int pipe;
} workers[MAX_WORKERS];

static char root_session[32];

static void check(bool ok)
{
	if (!ok)
		errx(FAILED, "%s", tctl_last_error()->message);
}

/* Waits for the next event; NULL once the session has no process left. */
static const struct tctl_event *next_event(struct tctl_reader *reader)
{
	struct pollfd ready = { .fd = tctl_reader_fd(reader), .events = POLLIN };
	const struct tctl_event *event;
	int found;

	while (!(found = tctl_reader_next(reader, &event))) {
		if (tctl_reader_state(reader) != TCTL_READER_LIVE)
			return NULL;
		poll(&ready, 1, -1);
	}
	check(found > 0);
	if (event->type == TCTL_EVENT_LOST || event->type == TCTL_EVENT_GAP)
		errx(FAILED, "events were lost, so there can be no verdict");
	return event;
}

static struct step to_step(const struct tctl_event *event)
{
	switch (event->type) {
	case TCTL_EVENT_ENTRY:
		return (struct step){
			.kind = strcmp(event->probe->name, "acquire") ? RELEASE : ACQUIRE,
			.lock = tctl_event_arg(event, 0)->u,
		};
	case TCTL_EVENT_HANDOVER:
		return (struct step){
			.kind = strcmp(event->handover.from, root_session) ? OTHER : CUT,
		};
	case TCTL_EVENT_TASK_EXIT:
		return (struct step){ .kind = EXIT };
	default:
		return (struct step){ .kind = OTHER };
	}
}

/* Returns 1 for a call. */
static int follow(long *held, struct step step)
{
	if (step.kind != ACQUIRE && step.kind != RELEASE)
		return 0;
	if (step.lock >= MAX_LOCKS)
		errx(FAILED, "lock %u is out of range", step.lock);
	held[step.lock] += step.kind == ACQUIRE ? 1 : -1;
	return 1;
}

/* NULL if the worker has already gone; then the root has seen all of it. */
static struct tctl_reader *take_over(struct tctl *tctl, pid_t worker)
{
	struct tctl_create_opts create = {
		.size = sizeof(create), .like = root_session, .flags = TCTL_SESSION_OWNED,
	};
	struct tctl_batch *batch = tctl_batch_new(tctl);
	struct tctl_reader *reader = NULL;
	char session[32];
	int handover;

	snprintf(session, sizeof(session), "monitor-%d", getpid());
	check(batch && tctl_batch_create(batch, session, &create) >= 0);
	handover = tctl_batch_handover(batch, root_session, session, worker);
	check(handover >= 0);
	if (tctl_batch_commit(batch, 0)) {
		check(tctl_last_error()->op == handover);
	} else {
		reader = tctl_reader_open(tctl, session, NULL);
		check(reader);
		printf("monitor: took over process %d\n", worker);
	}
	tctl_batch_free(batch);
	return reader;
}

static enum status watch(pid_t worker)
{
	struct tctl *tctl = tctl_connect(NULL);
	long held[MAX_LOCKS] = {}, before = 0, after = 0;
	struct step step = { .kind = OTHER };
	enum status status = HELD;
	struct tctl_reader *reader;

	check(tctl);
	reader = take_over(tctl, worker);
	while (step.kind != CUT && step.kind != EXIT) {
		if (read(STDIN_FILENO, &step, sizeof(step)) != sizeof(step))
			errx(FAILED, "the root monitor has gone");
		before += follow(held, step);
	}
	while (step.kind != EXIT) {
		const struct tctl_event *event = reader ? next_event(reader) : NULL;

		if (!event)
			errx(FAILED, "process %d was taken away", worker);
		if (event->pid != worker)
			continue;
		step = to_step(event);
		after += follow(held, step);
	}

	for (int lock = 0; lock < MAX_LOCKS; lock++) {
		if (held[lock] <= 0)
			continue;
		printf("monitor: process %d never released lock %d\n", worker, lock);
		status = BROKEN;
	}
	printf("monitor: process %d %s, in %ld calls before the hand-over and %ld after\n", worker,
	       status == HELD ? "is right" : "is WRONG", before, after);
	tctl_reader_close(reader);
	tctl_disconnect(tctl);
	return status;
}

static struct worker *find_worker(pid_t pid)
{
	for (int i = 0; i < MAX_WORKERS; i++)
		if (workers[i].pid == pid)
			return &workers[i];
	return NULL;
}

/* As fork(), with a pipe: the parent writes to its @end, and the child reads from its own. */
static pid_t fork_with_pipe(int *end)
{
	int ends[2];
	pid_t pid = pipe(ends) ? -1 : fork();

	if (pid < 0)
		err(FAILED, "cannot start a process");
	close(ends[!pid]);
	*end = ends[!!pid];
	return pid;
}

static void start_monitor(pid_t pid)
{
	struct worker *worker = find_worker(0);

	if (!worker)
		errx(FAILED, "too many workers at once");
	worker->pid = pid;
	if (fork_with_pipe(&worker->pipe))
		return;
	/* The root's descriptors would keep its session alive. */
	dup2(worker->pipe, STDIN_FILENO);
	closefrom(STDERR_FILENO + 1);
	exit(watch(pid));
}

static void pass_on(struct worker *worker, struct step step)
{
	if (step.kind == OTHER)
		return;
	if (write(worker->pipe, &step, sizeof(step)) < 0 || step.kind == CUT || step.kind == EXIT) {
		close(worker->pipe);
		worker->pid = 0;
	}
}

/* The server starts when a byte is written to @go. */
static pid_t prepare_server(char **command, int *go)
{
	pid_t pid = fork_with_pipe(go);
	char byte;

	if (pid)
		return pid;
	if (read(*go, &byte, 1) != 1)
		_exit(FAILED);
	close(*go);
	execvp(command[0], command);
	err(FAILED, "%s", command[0]);
}

static void trace_server(struct tctl *tctl, pid_t server, const char *program)
{
	struct tctl_create_opts create = {
		.size = sizeof(create), .on_full = TCTL_FULL_BLOCK, .flags = TCTL_SESSION_OWNED,
	};
	struct tctl_scope_opts scope = {
		.size = sizeof(scope), .pid = server, .path = program,
		.flags = TCTL_SCOPE_FOLLOW | TCTL_SCOPE_ON_EXEC,
	};
	struct tctl_rule_opts rule = { .size = sizeof(rule), .flags = TCTL_RULE_ENTRY_ONLY };
	struct tctl_batch *batch = tctl_batch_new(tctl);

	check(batch &&
	      tctl_batch_create(batch, root_session, &create) >= 0 &&
	      tctl_batch_attach(batch, root_session, &scope) >= 0 &&
	      tctl_batch_enable(batch, root_session, "u:acquire(lock=arg1:u32)", &rule) >= 0 &&
	      tctl_batch_enable(batch, root_session, "u:release(lock=arg1:u32)", &rule) >= 0 &&
	      !tctl_batch_commit(batch, 0));
	tctl_batch_free(batch);
}

int main(int argc, char **argv)
{
	const struct tctl_event *event;
	struct tctl_reader *reader;
	int go, status, worst = HELD;
	struct tctl *tctl;
	pid_t server, pid;

	if (argc < 2)
		errx(FAILED, "usage: monitor SERVER [ARGUMENT...]");
	setlinebuf(stdout);
	snprintf(root_session, sizeof(root_session), "monitor-%d", getpid());
	server = prepare_server(argv + 1, &go);
	signal(SIGPIPE, SIG_IGN);

	tctl = tctl_connect(NULL);
	check(tctl);
	trace_server(tctl, server, argv[1]);
	reader = tctl_reader_open(tctl, root_session, NULL);
	check(reader);
	if (write(go, "", 1) != 1)
		err(FAILED, "cannot start the server");

	while ((event = next_event(reader))) {
		if (event->type == TCTL_EVENT_FORK && event->pid == server)
			start_monitor(event->fork.child);
		else if (event->pid && find_worker(event->pid))
			pass_on(find_worker(event->pid), to_step(event));
	}

	/* A monitor that is slow to start still needs our session, to copy its rules. */
	while ((pid = wait(&status)) > 0) {
		if (status)
			status = pid != server && WIFEXITED(status) ? WEXITSTATUS(status) : FAILED;
		worst = status > worst ? status : worst;
	}
	tctl_reader_close(reader);
	tctl_disconnect(tctl);
	return worst;
}
