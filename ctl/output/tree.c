// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tree format: calls indented under their callers, thread by thread. Each stack has
 * its own indentation, and a comment says where a thread's lines change to another.
 *
 * It prints while events still come, but a line is held back while a later event may
 * change it. An entry waits for the thread's next event, and if that is its exit, the
 * two become one line. Under --slower-than a whole call comes as one event at its end,
 * so callees come before their callers. Such a call is an orphan until its caller
 * comes, whose opening line is then put before it. Lines are printed anyway once they
 * have waited too long, or take too much memory.
 *
 * With --fold, a line that is final is not printed yet, but goes to the stack's fold.
 */
#include <stdlib.h>
#include <time.h>

#include "output/calls.h"
#include "output/describe.h"
#include "output/fold.h"

#define HEADING		"# DURATION      TID   FUNCTION"
#define SPLIT_HEADING	"# DURATION     ON_CPU     ASLEEP   RUNNABLE      TID   FUNCTION"
#define TIME_WIDTH	10
#define MAX_INDENT	100

#define MILLISECOND	1000000ULL
#define HOLD_ENTRY	(100 * MILLISECOND)
#define HOLD_CALL	(2000 * MILLISECOND)
#define HOLD_RUN	(1000 * MILLISECOND)
#define MAX_HELD	(16U << 20)	/* bytes, in all threads */
#define MAX_FOLDED	4096		/* lines of one stack; then the older half is printed */

static const struct times no_times;

struct line {
	TAILQ_ENTRY(line) link;
	enum shape shape;
	pid_t tid;
	struct times times;
	size_t length;

	/* These are set only in the first line of an orphan. */
	TAILQ_ENTRY(line) orphans;
	uint64_t start, end;

	char text[];
};

TAILQ_HEAD(lines, line);

struct tree_thread {
	struct thread thread;
	struct lines held, orphans;
	struct line *entry;	/* held first, for the innermost open call */
	uint64_t printed;	/* when the last call that was printed began */
	struct fold fold;
	uint64_t folding_since;
	unsigned int indent;
	uint32_t shown;		/* the number of the stack that the thread's last line was on */
};

struct tree {
	struct calls calls;
	size_t held;
	bool headed;
	bool has_split;		/* the lines have the columns of --sched */
};

static char *put_split(char *p, const struct times *times)
{
	const uint64_t parts[] = { times->split.on_cpu, times->split.asleep, times->split.runnable };

	for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++) {
		*p++ = ' ';
		p = align_right(p, times->has_split ? put_duration(p, parts[i]) : p, TIME_WIDTH);
	}
	return p;
}

static char *put_columns(struct tree *tree, char *p, const struct tree_thread *t, pid_t tid,
			 const struct times *times)
{
	struct output *out = &tree->calls.out;
	uint64_t duration = times->duration;
	size_t indent;

	if (!times->has_duration) {
		p = align_right(p, p, TIME_WIDTH);
	} else {
		if (duration >= MILLISECOND)
			p = put_colour(out, p, duration >= 1000 * MILLISECOND ? RED : YELLOW);
		p = align_right(p, put_duration(p, duration), TIME_WIDTH);
		if (duration >= MILLISECOND)
			p = put_colour(out, p, PLAIN);
	}
	if (tree->has_split)
		p = put_split(p, times);
	if (!t)
		return put_literal(p, "           | ");

	p = put_literal(p, " [");
	p = put_literal(align_right(p, put_signed(p, tid), 7), "] | ");
	indent = 2 * (t->indent < MAX_INDENT ? t->indent : MAX_INDENT);
	return (char *)memset(p, ' ', indent) + indent;
}

static void end_line(struct tree *tree, char *p)
{
	output_advance(&tree->calls.out, put_literal(p, "\n"));
}

static char *open_comment(const struct tree *tree, char *p)
{
	return put_literal(put_colour(&tree->calls.out, p, DIM), "/* ");
}

static char *close_comment(const struct tree *tree, char *p)
{
	return put_colour(&tree->calls.out, put_literal(p, " */"), PLAIN);
}

static char *put_remark(const struct tree *tree, char *p, const char *text)
{
	return close_comment(tree, put_string(open_comment(tree, put_literal(p, " ")), text));
}

static char *put_heading(struct tree *tree, char *p)
{
	const struct output *out = &tree->calls.out;

	tree->headed = true;
	tree->has_split |= out->options.expects_sched;
	p = put_string(put_colour(out, p, BOLD), tree->has_split ? SPLIT_HEADING : HEADING);
	return put_literal(put_colour(out, p, PLAIN), "\n");
}

/* Begins a line of @t, which may be NULL, for an event in thread @tid. */
static char *put_margin(struct tree *tree, struct tree_thread *t, pid_t tid,
			const struct times *times)
{
	struct output *out = &tree->calls.out;
	struct tree_thread *own = t;
	char *p = out->position;

	if (!tree->headed)
		p = put_heading(tree, p);

	if (t && t->thread.number)
		own = (struct tree_thread *)calls_find_thread(&tree->calls, t->thread.pid, tid);
	if (t && (!own || own->shown != t->thread.number)) {
		p = open_comment(tree, put_columns(tree, p, t, tid, &no_times));
		p = t->thread.number ? put_unsigned(put_literal(p, "stack "), t->thread.number) :
				       put_literal(p, "the thread's own stack");
		p = put_literal(close_comment(tree, p), "\n");
	}
	if (own)
		own->shown = t->thread.number;
	return put_columns(tree, p, t, tid, times);
}

/* Prints the first @count lines of the fold. */
static void print_folded(struct tree *tree, struct tree_thread *t, int count)
{
	unsigned int indent = t->indent;

	for (int i = 0; i < count; i++) {
		const struct folded_line *line = t->fold.lines[i];
		char *p;

		t->indent = line->indent;
		p = put_folded(put_margin(tree, t, line->tid, &line->times), line);
		if (line->count > 1 && (line->shape == FLAT || line->shape == OPENING)) {
			p = put_unsigned(open_comment(tree, put_literal(p, " ")), line->count);
			p = close_comment(tree, put_literal(p, " times"));
		}
		end_line(tree, p);
	}
	t->indent = indent;
	fold_remove(&t->fold, count);
}

static void flush_fold(struct tree *tree, struct tree_thread *t)
{
	if (!t->fold.count)
		return;
	tree->held -= t->fold.size;
	fold_settle(&t->fold);
	print_folded(tree, t, t->fold.count);
}

static void fold_line(struct tree *tree, struct tree_thread *t, const struct folded_line *line)
{
	if (!t->fold.count)
		t->folding_since = t->thread.last ?: t->thread.first;
	tree->held -= t->fold.size;
	if (!fold_add(&t->fold, line, tree->calls.out.position))
		output_fail(&tree->calls.out, -ENOMEM);
	if (t->fold.count >= MAX_FOLDED)
		print_folded(tree, t, MAX_FOLDED / 2);
	tree->held += t->fold.size;
}

/* Returns where the text of a call's line goes. end_call_line() must follow. */
static inline char *begin_call_line(struct tree *tree, struct tree_thread *t, pid_t tid,
				    const struct times *times)
{
	return tree->calls.out.options.folds ? tree->calls.out.position :
					       put_margin(tree, t, tid, times);
}

static inline void end_call_line(struct tree *tree, struct tree_thread *t, char *p, pid_t tid,
				 enum shape shape, const struct times *times)
{
	if (!tree->calls.out.options.folds) {
		end_line(tree, p);
		return;
	}
	fold_line(tree, t, &(struct folded_line){
		.shape = shape,
		.tid = tid,
		.indent = t->indent,
		.times = *times,
		.length = p - tree->calls.out.position,
	});
}

static void drop_line(struct tree *tree, struct tree_thread *t, struct line *line)
{
	TAILQ_REMOVE(&t->held, line, link);
	tree->held -= sizeof(*line) + line->length;
	if (line == t->entry)
		t->entry = NULL;
	free(line);
}

/* Prints the lines held before @stop, which is NULL for all. */
static void print_held(struct tree *tree, struct tree_thread *t, const struct line *stop)
{
	struct line *line;

	while ((line = TAILQ_FIRST(&t->held)) != stop) {
		char *p;

		t->indent -= line->shape == CLOSING;
		p = begin_call_line(tree, t, line->tid, &line->times);
		p = mempcpy(p, line->text, line->length);
		end_call_line(tree, t, line == t->entry ? put_literal(p, " {") : p, line->tid,
			      line->shape, &line->times);
		t->indent += line->shape == OPENING;

		if (line == TAILQ_FIRST(&t->orphans)) {
			TAILQ_REMOVE(&t->orphans, line, orphans);
			t->printed = line->start;
		}
		drop_line(tree, t, line);
	}
}

static void print_all(struct tree *tree, struct tree_thread *t)
{
	print_held(tree, t, NULL);
	flush_fold(tree, t);
}

/* Holds the text from the output's position to @end, before @next or last. */
static struct line *hold_line(struct tree *tree, struct tree_thread *t, struct line *next,
			      const char *end, enum shape shape, const struct times *times)
{
	struct output *out = &tree->calls.out;
	size_t length = end - out->position;
	struct line *line = output_need(out, malloc(sizeof(*line) + length));

	if (!line)
		return NULL;
	*line = (struct line){
		.shape = shape, .tid = t->thread.tid, .times = *times, .length = length,
	};
	memcpy(line->text, out->position, length);
	if (next)
		TAILQ_INSERT_BEFORE(next, line, link);
	else
		TAILQ_INSERT_TAIL(&t->held, line, link);
	tree->held += sizeof(*line) + length;
	return line;
}

/* Under an opening line the frames are indented already. */
static void hold_frame(struct tree *tree, struct tree_thread *t, struct line *next,
		       const struct tctl_frame *frame, enum shape under)
{
	char *p = put_string(tree->calls.out.position, under == FLAT ? "  " : "");

	p = put_frame(put_string(open_comment(tree, p), frame == &cut_mark ? "" : "from "), frame);
	hold_line(tree, t, next, close_comment(tree, p), FRAME, &no_times);
}

static void hold_frames(struct tree *tree, struct tree_thread *t, struct line *next,
			const struct call *call, enum shape under)
{
	for (unsigned int i = 0; i < call->nr_frames; i++)
		hold_frame(tree, t, next, call->frames[i], under);
}

static inline char *put_call(struct tree *tree, char *p, const struct tctl_event *event)
{
	p = put_function(&tree->calls.out, p, event->probe);
	if (event->flags & TCTL_EVENT_NO_ARGS)
		return put_literal(p, "(...)");
	return put_args(&tree->calls.out, p, event);
}

/* Returns the times of @event, which may be NULL. They may be kept in @times. */
static inline const struct times *times_of(const struct tctl_event *event, struct times *times)
{
	if (!event || event->type == TCTL_EVENT_ENTRY || event->type == TCTL_EVENT_MARKER ||
	    event->flags & TCTL_EVENT_TAIL)
		return &no_times;
	*times = (struct times){
		.has_duration = true,
		.has_split = event->flags & TCTL_EVENT_HAS_SCHED,
		.duration = event_length(event),
		.split = split_of(event),
	};
	return times;
}

/* Ends the line of a call. With @named it is a closing line, which must name its function. */
static char *put_ending(struct tree *tree, char *p, const struct call *call,
			const struct tctl_event *event, bool named)
{
	const char *remark = NULL, *start = p;
	char state[OPEN_STATE_SIZE];

	if (call->fate == CALL_RUNNING) {
		*put_open_state(state, event) = '\0';
		remark = state;
	} else if (call->fate == CALL_UNFINISHED) {
		remark = "no return seen";
	} else if (call->fate == CALL_FORGOTTEN) {
		remark = "exit may be lost";
	} else if (event->flags & TCTL_EVENT_TAIL) {
		remark = "tail call";
	}

	if (event)
		p = put_result(&tree->calls.out, p, event);
	/* The exit of a trigger has fields that the opening line may lack. */
	if (named && call->entered && call->fate == CALL_RETURNED &&
	    event->flags & TCTL_EVENT_NO_ENTRY && event_arg(event, 0))
		p = put_args(&tree->calls.out, put_literal(p, " "), event);
	if (!named || (!remark && p > start))
		*p++ = ';';
	if (!named)
		return remark ? put_remark(tree, p, remark) : p;

	p = open_comment(tree, put_literal(p, " "));
	if (kind_has(call->probe->kind, KIND_SHOWS_PREFIX))
		p = put_string(p, kind_prefix(call->probe->kind));
	p = put_name(p, call->probe->name);
	return close_comment(tree, remark ? put_string(put_literal(p, ": "), remark) : p);
}

static void tree_enter(struct calls *calls, struct thread *thread, struct call *call,
		       const struct tctl_event *event)
{
	struct tree_thread *t = (struct tree_thread *)thread;
	struct tree *tree = (struct tree *)calls;

	print_held(tree, t, NULL);
	t->entry = hold_line(tree, t, NULL, put_call(tree, calls->out.position, event), OPENING,
			     &no_times);
	hold_frames(tree, t, NULL, call, OPENING);
}

static void leave_entered(struct tree *tree, struct tree_thread *t, const struct call *call,
			  const struct tctl_event *event)
{
	struct times room;
	const struct times *times = times_of(event, &room);
	bool leaf = t->entry;
	char *p;

	if (!leaf) {
		print_held(tree, t, NULL);
		t->indent -= call->entered;
	}
	p = begin_call_line(tree, t, t->thread.tid, times);
	if (!leaf)
		p = put_literal(p, "}");
	else if (call->fate == CALL_RETURNED && event->flags & TCTL_EVENT_NO_ENTRY)
		p = put_call(tree, p, event);
	else
		p = mempcpy(p, t->entry->text, t->entry->length);
	/* A closing line that has no opening one stands by itself. */
	end_call_line(tree, t, put_ending(tree, p, call, event, !leaf), t->thread.tid,
		      call->entered && !leaf ? CLOSING : FLAT, times);
	if (leaf) {
		drop_line(tree, t, t->entry);
		/* The lines that are still held are the frames of its stack. */
		t->indent++;
		print_held(tree, t, NULL);
		t->indent--;
	}
	t->printed = call->start;
}

/* Holds a call that came as one event, around the orphans that began within it. */
static void hold_whole_call(struct tree *tree, struct tree_thread *t, const struct call *call,
			    const struct tctl_event *event)
{
	bool late = call->start < t->printed;
	struct line *inner = NULL, *line;
	char *p = put_call(tree, tree->calls.out.position, event);
	struct times times;

	while (call->fate != CALL_INSTANT && (line = TAILQ_LAST(&t->orphans, lines)) &&
	       line->start >= call->start) {
		TAILQ_REMOVE(&t->orphans, line, orphans);
		inner = line;
	}

	p = inner ? put_literal(p, " {") : put_ending(tree, p, call, event, false);
	if (late)
		p = put_remark(tree, p, "began before lines above");
	line = hold_line(tree, t, inner, p, inner ? OPENING : FLAT,
			 inner ? &no_times : times_of(event, &times));
	if (!line)
		return;
	line->start = call->start;
	line->end = call->end;
	TAILQ_INSERT_TAIL(&t->orphans, line, orphans);

	hold_frames(tree, t, inner, call, line->shape);
	if (inner) {
		p = put_ending(tree, put_literal(tree->calls.out.position, "}"), call, event, true);
		hold_line(tree, t, NULL, p, CLOSING, times_of(event, &times));
	}
}

/* An instant has nothing to wait for, unless the calls around it come only at their end. */
static void print_instant(struct tree *tree, struct tree_thread *t, const struct tctl_probe *probe)
{
	if (!probe->slower_than && !tree->calls.out.options.expects_whole_calls &&
	    TAILQ_FIRST(&t->orphans) == TAILQ_LAST(&t->orphans, lines))
		print_held(tree, t, NULL);
}

static void tree_leave(struct calls *calls, struct thread *thread, struct call *call,
		       const struct tctl_event *event)
{
	struct tree_thread *t = (struct tree_thread *)thread;
	struct tree *tree = (struct tree *)calls;

	if (!call->entered && t->entry)
		print_held(tree, t, NULL);
	if (call->entered || (call->fate == CALL_RETURNED && !(event->flags & TCTL_EVENT_NO_ENTRY))) {
		leave_entered(tree, t, call, event);
		return;
	}

	hold_whole_call(tree, t, call, event);
	if (call->fate == CALL_INSTANT)
		print_instant(tree, t, call->probe);
}

/*
 * A span need not nest with the calls, so it is one line at its end, as a marker is. One that
 * has no end goes before the orphans, where no call that is still running takes it in.
 */
static void tree_span(struct calls *calls, struct thread *thread, const struct tctl_event *event)
{
	struct tree_thread *t = (struct tree_thread *)thread;
	struct tree *tree = (struct tree *)calls;
	const struct tctl_frame *frame;
	struct times times;
	struct line *line, *next;
	char *p;

	if (t->entry)
		print_held(tree, t, NULL);
	next = event->type == TCTL_EVENT_OPEN ? TAILQ_FIRST(&t->held) : NULL;
	p = put_result(&calls->out, put_call(tree, calls->out.position, event), event);
	p = open_comment(tree, put_literal(p, "; "));
	p = event->type == TCTL_EVENT_SPAN ? put_literal(p, "span") : put_open_state(p, event);
	line = hold_line(tree, t, next, close_comment(tree, p), FLAT, times_of(event, &times));
	for (unsigned int i = 0; (frame = event_frame(event, i)); i++)
		hold_frame(tree, t, next, frame, FLAT);
	if (!line || event->type == TCTL_EVENT_OPEN) {
		print_held(tree, t, next);
		return;
	}
	line->start = event->time;
	line->end = event->time;
	TAILQ_INSERT_TAIL(&t->orphans, line, orphans);
	print_instant(tree, t, event->probe);
}

static void tree_name(struct calls *calls, struct thread *thread)
{
	struct tree_thread *t = (struct tree_thread *)thread;
	struct tree *tree = (struct tree *)calls;
	char *p;

	if (!t->held.tqh_last) {
		TAILQ_INIT(&t->held);
		TAILQ_INIT(&t->orphans);
	}
	if (thread->number)
		return;
	print_all(tree, t);
	p = open_comment(tree, put_margin(tree, t, thread->tid, &no_times));
	p = put_name(p, thread->comm);
	end_line(tree, close_comment(tree, put_signed(put_literal(p, ", PID "), thread->pid)));
}

static void tree_notice(struct calls *calls, struct thread *thread, const struct tctl_event *event)
{
	struct tree_thread *t = (struct tree_thread *)thread;
	struct tree *tree = (struct tree *)calls;
	char *p;

	if (t) {
		print_all(tree, t);
	} else if (calls->out.options.folds) {
		TAILQ_FOREACH(thread, &calls->threads, link)
			flush_fold(tree, (struct tree_thread *)thread);
	}
	p = open_comment(tree, put_margin(tree, t, event->tid, &no_times));
	end_line(tree, close_comment(tree, put_notice(&calls->out, p, event)));
}

static void tree_retire(struct calls *calls, struct thread *thread)
{
	print_all((struct tree *)calls, (struct tree_thread *)thread);
}

/* Prints what has waited long enough at @now. */
static void print_old(struct tree *tree, uint64_t now)
{
	struct thread *thread;

	TAILQ_FOREACH(thread, &tree->calls.threads, link) {
		struct tree_thread *t = (struct tree_thread *)thread;
		struct line *young = TAILQ_FIRST(&t->orphans);

		while (young && young->end + HOLD_CALL <= now)
			young = TAILQ_NEXT(young, orphans);
		if (!t->entry)
			print_held(tree, t, young);
		else if (thread->last + HOLD_ENTRY <= now)
			print_held(tree, t, NULL);
		if (t->folding_since + HOLD_RUN <= now)
			flush_fold(tree, t);
	}
}

static void tree_event(struct output *out, const struct tctl_event *event)
{
	struct tree *tree = (struct tree *)out;

	/* If a rule with --sched comes later, the columns are added under a new heading. */
	if (event->probe && event->probe->flags & TCTL_RULE_SCHED && !tree->has_split) {
		tree->has_split = true;
		tree->headed = false;
	}
	calls_event(out, event);
	if (tree->held > MAX_HELD)
		print_old(tree, UINT64_MAX);
	out->holding = tree->held;
}

static void tree_flush(struct output *out)
{
	struct tree *tree = (struct tree *)out;
	struct timespec now;

	if (!tree->held)
		return;
	clock_gettime(CLOCK_MONOTONIC, &now);
	print_old(tree, now.tv_sec * 1000 * MILLISECOND + now.tv_nsec);
	out->holding = tree->held;
}

static void tree_begin(struct output *out)
{
	static const struct calls_ops ops = {
		.thread_size = sizeof(struct tree_thread),
		.name = tree_name,
		.enter = tree_enter,
		.leave = tree_leave,
		.span = tree_span,
		.notice = tree_notice,
		.retire = tree_retire,
	};

	calls_begin(out, &ops);
}

const struct output_format tree_format = {
	.name = "tree",
	.size = sizeof(struct tree),
	.live = true,
	.for_people = true,
	.can_fold = true,
	.begin = tree_begin,
	.event = tree_event,
	.flush = tree_flush,
	.restart = calls_end,
	.end = calls_end,
	.release = calls_release,
};
