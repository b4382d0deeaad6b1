// SPDX-License-Identifier: GPL-2.0-only
/*
 * Words the functions, values, frames and notices of events, so that all formats show
 * them alike.
 */
#include <sys/socket.h>
#include <sys/wait.h>

#include "output/describe.h"
#include "util/errnos.h"

#define MAX_ERRNO 4095

const char *event_type_name(const struct tctl_event *event)
{
	static const char *const names[] = {
		[TCTL_EVENT_ENTRY] = "entry",
		[TCTL_EVENT_EXIT] = "exit",
		[TCTL_EVENT_MARKER] = "marker",
		[TCTL_EVENT_LOST] = "lost",
		[TCTL_EVENT_FORK] = "fork",
		[TCTL_EVENT_EXEC] = "exec",
		[TCTL_EVENT_TASK_EXIT] = "task_exit",
		[TCTL_EVENT_RULES] = "rules",
		[TCTL_EVENT_HANDOVER] = "handover",
		[TCTL_EVENT_THROTTLE] = "throttle",
		[TCTL_EVENT_GAP] = "gap",
		[TCTL_EVENT_SPAN] = "span",
		[TCTL_EVENT_OPEN] = "open",
	};

	return names[event->type];
}

const char *value_errno_name(const struct tctl_value *value)
{
	if (value->type != TCTL_VALUE_ERRNO || value->flags & TCTL_VALUE_NULL || value->s >= 0 ||
	    value->s < -MAX_ERRNO)
		return NULL;
	return errno_name(-value->s);
}

const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* This runs for every event, so it makes no call. No prefix is shorter than "k:". */
static char *put_prefix(char *p, const struct probe_kind *kind)
{
	memcpy(p, kind->prefix, sizeof(kind->prefix));
	for (p += 2; *p;)
		p++;
	return p;
}

char *put_function(const struct output *out, char *p, const struct tctl_probe *probe)
{
	if (!kind_has(probe->kind, KIND_SHOWS_PREFIX))
		return put_name(p, probe->name);
	p = put_prefix(put_colour(out, p, CYAN), &probe_kinds[probe->kind]);
	return put_colour(out, put_name(p, probe->name), PLAIN);
}

/* These ranges are where Linux puts programs, their heaps and stacks, and itself. */
static bool looks_like_address(uint64_t n)
{
	return n >> 46 == 1 || (n >> 47 == 0x1ffff && n >> 31 != 0x1ffffffff);
}

/* The name of a local socket is the program's own text, and so is quoted. */
static char *put_value_text(char *p, const struct tctl_value *value)
{
	sa_family_t family = AF_UNSPEC;

	if (value->type == TCTL_VALUE_SOCKADDR && value->size > sizeof(family))
		memcpy(&family, value->data, sizeof(family));
	if (family == AF_UNIX)
		return put_quoted(p, value->text, strlen(value->text));
	return put_name(p, value->text);
}

char *put_value(char *p, const struct tctl_value *value)
{
	const char *name;

	if (value->flags & TCTL_VALUE_NULL)
		return put_literal(p, "null");
	if (value->text)
		return put_value_text(p, value);

	switch (value->type) {
	case TCTL_VALUE_ERRNO:
		name = value_errno_name(value);
		if (name)
			return put_string(put_literal(p, "-"), name);
		__attribute__((__fallthrough__));
	case TCTL_VALUE_SIGNED:
		/* A field without a type is often a pointer, and so is the result of mmap. */
		return looks_like_address(value->u) ? put_hex(p, value->u) : put_signed(p, value->s);
	case TCTL_VALUE_UNSIGNED:
		return put_unsigned(p, value->u);
	case TCTL_VALUE_FLOAT:
		return put_float(p, value->f, value->size);
	case TCTL_VALUE_STR:
		p = put_quoted(p, value->data, value->size);
		break;
	case TCTL_VALUE_BYTES:
		p = put_hex_bytes(p, value->data, value->size);
		break;
	default:
		return put_hex(p, value->u);
	}
	return value->flags & TCTL_VALUE_TRUNCATED ? put_literal(p, "...") : p;
}

static char *put_marked_value(char *p, const struct tctl_value *value)
{
	*p++ = VALUE_BEGINS;
	p = put_value(p, value);
	*p++ = VALUE_ENDS;
	return p;
}

/*
 * Functions fail with a negative number, with 0 or NULL, or with a named constant. Without a
 * prototype, a negative int is just below 2^32. Any other number is taken for a success.
 */
static bool may_be_failure(const struct tctl_value *ret)
{
	if (ret->flags & TCTL_VALUE_NULL || value_has_label(ret))
		return true;
	if (ret->type == TCTL_VALUE_STR || ret->type == TCTL_VALUE_BYTES || ret->text)
		return false;
	if (ret->type == TCTL_VALUE_FLOAT)
		return !(ret->f > 0);
	return !ret->u || ret->u >= -(uint64_t)MAX_ERRNO || UINT32_MAX - ret->u < MAX_ERRNO ||
	       (ret->s < 0 && ret->type == TCTL_VALUE_SIGNED && !looks_like_address(ret->u));
}

char *put_args(const struct output *out, char *p, const struct tctl_event *event)
{
	const struct tctl_value *value;

	*p++ = '(';
	for (unsigned int i = 0; (value = event_arg(event, i)); i++) {
		if (i)
			p = put_literal(p, ", ");
		p = put_name(p, value->name);
		*p++ = '=';
		if (out->options.folds && !value_errno_name(value))
			p = put_marked_value(p, value);
		else
			p = put_value(p, value);
	}
	*p++ = ')';
	return p;
}

char *put_result(const struct output *out, char *p, const struct tctl_event *event)
{
	const struct tctl_value *ret = event_ret(event);

	if (!ret)
		return p;
	if (out->colour && value_errno_name(ret))
		p = put_literal(put_value(put_literal(p, " = " RED), ret), PLAIN);
	else if (out->options.folds && !may_be_failure(ret))
		p = put_marked_value(put_literal(p, " = "), ret);
	else if (!(ret->flags & TCTL_VALUE_VOID))
		p = put_value(put_literal(p, " = "), ret);
	if (event->type == TCTL_EVENT_EXIT && !(event->flags & TCTL_EVENT_NO_ENTRY) &&
	    event_arg(event, 0))
		p = put_args(out, put_literal(p, " "), event);
	return p;
}

char *put_sched(char *p, const struct tctl_event *event)
{
	p = put_literal(p, ", on_cpu ");
	p += strlen(format_duration(p, event->exit.on_cpu));
	p = put_literal(p, ", asleep ");
	p += strlen(format_duration(p, event->exit.asleep));
	p = put_literal(p, ", runnable ");
	return p + strlen(format_duration(p, event->exit.runnable));
}

char *put_open_state(char *p, const struct tctl_event *event)
{
	if (event->open.count > 1)
		p = put_literal(put_unsigned(put_literal(p, "oldest of "), event->open.count), " ");
	p = put_string(p, open_is_span(event) ? "unfinished" : "still running");
	if (event->flags & TCTL_EVENT_HAS_TOTAL)
		p = put_unsigned(put_literal(p, ", total size "), event->open.total);
	return event->flags & TCTL_EVENT_INEXACT ? put_literal(p, ", unless its end was lost") : p;
}

static char *put_status(char *p, int status)
{
	const char *signal = sigabbrev_np(WTERMSIG(status));

	if (!WIFSIGNALED(status))
		return put_unsigned(put_literal(p, "exited with "), WEXITSTATUS(status));
	if (signal)
		return put_string(put_literal(p, "killed by SIG"), signal);
	return put_unsigned(put_literal(p, "killed by signal "), WTERMSIG(status));
}

char *put_notice(const struct output *out, char *p, const struct tctl_event *event)
{
	switch (event->type) {
	case TCTL_EVENT_LOST:
		p = put_literal(put_colour(out, p, RED), "LOST ");
		p = put_unsigned(p, event->lost.count);
		p = put_string(p, event->lost.count == 1 ? " event" : " events");
		if (event->lost.probe) {
			p = put_string(put_literal(p, " of "),
				       kind_shown_prefix(event->lost.probe->kind));
			p = put_name(p, event->lost.probe->name);
		}
		p = put_string(put_literal(p, " ("), tctl_lost_cause_name(event->lost.cause));
		return put_colour(out, put_literal(p, ")"), PLAIN);
	case TCTL_EVENT_GAP:
		p = put_literal(put_colour(out, p, RED), "GAP: ");
		return put_colour(out, put_gap(p, event->gap.cause, event->probe, event->pid), PLAIN);
	case TCTL_EVENT_FORK:
		return put_signed(put_literal(p, "forked "), event->fork.child);
	case TCTL_EVENT_EXEC:
		return put_name(put_literal(p, "executed "), event->exec.path);
	case TCTL_EVENT_TASK_EXIT:
		return put_status(p, event->task_exit.status);
	case TCTL_EVENT_RULES:
		return put_unsigned(put_literal(p, "rules changed, generation "),
				    event->rules.generation);
	case TCTL_EVENT_HANDOVER:
		p = put_name(put_literal(p, "handed over from "), event->handover.from);
		return put_name(put_literal(p, " to "), event->handover.to);
	case TCTL_EVENT_THROTTLE:
		p = put_literal(put_function(out, p, event->probe), " switched off: over ");
		return put_literal(put_unsigned(p, event->throttle.rate), " calls a second");
	default:
		return p;
	}
}

const struct tctl_frame cut_mark = { .function = "[stack cut short]" };

const struct tctl_frame *event_frame(const struct tctl_event *event, unsigned int index)
{
	const struct tctl_frame *frame = event_caller(event, index);

	if (frame || (index && !event_caller(event, index - 1)))
		return frame;
	return event_stack_is_cut(event) ? &cut_mark : NULL;
}

char *put_frame(char *p, const struct tctl_frame *frame)
{
	if (frame == &cut_mark)
		return put_string(p, frame->function);
	if (frame->function)
		p = put_hex(put_literal(put_name(p, frame->function), "+"), frame->offset);
	else
		p = put_hex(p, frame->address);

	if (frame->flags & TCTL_FRAME_KERNEL)
		return put_literal(put_name(put_literal(p, " ["), frame->file ?: "kernel"), "]");
	if (frame->file)
		p = put_literal(put_name(put_literal(p, " ("), base_name(frame->file)), ")");
	return p;
}
