// SPDX-License-Identifier: GPL-2.0-only
/*
 * The reader of a session.
 *
 * Events must come in time order, at a few dozen instructions each, from rings that
 * the module goes on filling. So the rings are mapped, and the reader makes a system
 * call for each round instead of each event. A round begins with the FLUSH ioctl,
 * which returns a time before which every record is visible. merge.c then gives the
 * records up to that time. The flush also says whether the session is empty or
 * destroyed, which becomes the reader's state once the round is over.
 *
 * A record names its probe by an id. The first time that an id turns up, the reader
 * asks the module for the description. The caller's event points into the ring, so the
 * merge moves past a record only on the caller's next call.
 *
 * The record of a gap can be lost or overwritten like any other, but the session
 * remembers the cause. So after such a loss the reader asks for the causes, and makes
 * up a record for each that it has not given.
 *
 * A round that finds the session frozen by a trigger ends with the trigger's record. What is
 * later waits in the rings for the next round.
 *
 * Trees, spans and open calls are the business of stage.c, which reads from read_for_stage()
 * once it is on. Until then, live_next() handles the common case, the next record of a
 * round with a probe that is known. next_slowly() handles all others.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/control/client.h"
#include "lib/control/query.h"
#include "lib/read/groups.h"
#include "lib/read/merge.h"
#include "lib/read/stage.h"
#include "lib/unwind/unwind.h"

/* Probes enabled together have neighbouring ids, and tend to fire together. */
#define PROBES_PER_LOOKUP 16

#define FIRST_LIST_SIZE	(256U << 10)

struct live {
	struct tctl_reader reader;
	struct merge merge;
	bool record_in_use;	/* the merge has yet to move past its first record */
	bool blocks;		/* writers wait when a ring is full */
	bool in_round;
	bool finishing, in_last_round;
	bool at_trigger;	/* the record in use ends the round */
	int device;		/* the reader's fd too, unless it waits for triggers */
	struct tracectl_trigger trigger;	/* of this round; its time is 0 if it has none */
	uint32_t round_flags;	/* of the flush that began it */
	enum tctl_read_mode mode;
	struct tctl *tctl;
	struct tracectl_open layout;
	void *rings;
	void *cursors;
	struct lost_record unnamed_hit;
	uint32_t session_gaps;	/* as the module last told them */
	struct {
		struct tracectl_record header;
		struct tracectl_record_gap gap;
	} lost_gap;
	char session[TRACECTL_MAX_SESSION + 1];
};

static bool knows_questions(const struct live *live)
{
	return live->tctl->features & TRACECTL_FEATURE_QUESTIONS;
}

static int flush_rings(struct live *live, struct tracectl_flush *result)
{
	*result = (struct tracectl_flush){};
	if (TEMP_FAILURE_RETRY(ioctl(live->device, TRACECTL_IOC_FLUSH, result)))
		return lib_error(errno, "cannot flush session '%s': %m", live->session);
	return 0;
}

/* Finds out whether the session is frozen, and if so flushes again for what led up to that. */
static int look_for_trigger(struct live *live)
{
	struct tctl_reader_info *info = &live->reader.info;

	live->trigger = (struct tracectl_trigger){};
	if ((live->mode != TCTL_READ_TRIGGERED && live->mode != TCTL_READ_SNAPSHOT) ||
	    !(live->merge.flags & MERGE_OVERWRITE) || !knows_questions(live))
		return 0;
	if (TEMP_FAILURE_RETRY(ioctl(live->device, TRACECTL_IOC_TRIGGER, &live->trigger)))
		return lib_error(errno, "cannot ask session '%s' for its trigger: %m", live->session);
	info->missed_triggers = live->trigger.missed;
	info->triggers += !!live->trigger.time;
	return live->trigger.time ? flush_rings(live, &(struct tracectl_flush){}) : 0;
}

static int begin_round(struct live *live)
{
	struct tctl_reader *reader = &live->reader;
	struct tracectl_flush now;
	/* In this order, no trigger from before the session became empty is missed. */
	int err = flush_rings(live, &now) ?: look_for_trigger(live);
	uint64_t trigger = live->trigger.time;
	bool only_copy;

	if (err)
		return err;
	/*
	 * A drain or a snapshot of a ring that overwrites takes all that is there,
	 * because a small ring may soon hold nothing from before the flush.
	 */
	only_copy = live->mode != TCTL_READ_LIVE && (live->merge.flags & MERGE_OVERWRITE);
	if (trigger)
		merge_begin(&live->merge, trigger + 1, trigger - 1);
	else if (live->mode != TCTL_READ_TRIGGERED)
		merge_begin(&live->merge, only_copy ? UINT64_MAX : now.time, now.time - 1);
	stage_begin_round(reader, trigger ?: now.time, trigger);
	live->round_flags = now.flags;
	live->in_round = true;
	live->in_last_round = live->finishing;

	/* The merge has its copy, so the session can record again. */
	if (trigger && live->mode == TCTL_READ_TRIGGERED &&
	    TEMP_FAILURE_RETRY(ioctl(live->device, TRACECTL_IOC_THAW, NULL)))
		return lib_error(errno, "cannot restart session '%s': %m", live->session);
	if (reader->unwinder) {
		unwinder_poll(reader->unwinder);
		groups_poll(reader);
	}
	return 0;
}

/*
 * Blocked writers look for room only when a flush wakes them. A flush also resets what
 * poll() reports, so this returns 1 if the state of the session has changed, which the
 * caller would otherwise not hear of.
 */
static int wake_writers(struct live *live)
{
	struct tracectl_flush now;

	live->merge.released = false;
	return flush_rings(live, &now) ?: now.flags != live->round_flags;
}

/* Returns 1 if another round must follow at once. */
static int end_round(struct live *live)
{
	live->in_round = false;
	/* Each trigger has a round of its own. */
	if (live->finishing && !live->in_last_round && live->mode != TCTL_READ_TRIGGERED)
		return 1;
	if (live->mode == TCTL_READ_DRAIN || live->mode == TCTL_READ_SNAPSHOT)
		live->reader.state = TCTL_READER_END;
	else if (live->round_flags & TRACECTL_FLUSH_DESTROYED)
		live->reader.state = TCTL_READER_DESTROYED;
	else if (live->in_last_round)
		live->reader.state = TCTL_READER_END;
	else if (live->round_flags & TRACECTL_FLUSH_EMPTY)
		live->reader.state = TCTL_READER_EMPTY;
	else
		live->reader.state = TCTL_READER_LIVE;

	if (live->merge.damaged) {
		live->merge.damaged = false;
		return lib_error(EBADMSG,
				 "a ring of session '%s' made no sense and was skipped: %s",
				 live->session, "its last reader left a wrong position");
	}
	if (live->blocks && live->in_last_round)
		return MIN(wake_writers(live), 0);
	return live->blocks ? wake_writers(live) : 0;
}

static int learn_probe(void *context, const struct tctl_probe_status *status)
{
	return reader_add_probe(context, probe_of(status->probe));
}

static void live_fetch_probe(struct tctl_reader *reader, uint32_t id)
{
	struct live *live = (struct live *)reader;

	query_probes(live->tctl, live->layout.session, id, 1, 0, learn_probe, reader);
}

static int keep_gaps(void *context, const struct tctl_session *session)
{
	struct live *live = context;

	if (session->id == live->layout.session)
		live->session_gaps = session->gaps;
	return 0;
}

/* Returns 1 if it has made an event of a gap whose record was lost. */
static int give_lost_gap(struct live *live)
{
	struct tctl_reader *reader = &live->reader;
	uint32_t untold;

	/* This fails once the session is destroyed, and then only the loss can be told. */
	if (reader->lost_notices)
		tctl_query_sessions(live->tctl, live->session, 0, keep_gaps, live);
	reader->lost_notices = false;
	untold = live->session_gaps & ~reader->gaps;
	if (!untold)
		return 0;
	live->lost_gap.header = (struct tracectl_record){
		.size = sizeof(live->lost_gap), .type = TRACECTL_RECORD_GAP,
		.time = reader->event.pub.time - reader->time_offset,
	};
	live->lost_gap.gap.cause = __builtin_ctz(untold);
	return event_decode(reader, &live->lost_gap.header, 0);
}

/*
 * Looks up the probe of a record, and decodes the record. The module forgets a
 * disabled probe once its last record has been overwritten, but the merge may still
 * have a copy of that record. It can then only be counted as overwritten too.
 */
static int decode_new_probe(struct live *live, const struct ring *ring)
{
	struct tctl_reader *reader = &live->reader;
	int err;

	err = query_probes(live->tctl, live->layout.session, ring->record->probe, PROBES_PER_LOOKUP,
			   0, learn_probe, reader) ?:
	      event_decode(reader, ring->record, ring->cpu);
	if (err != -ENOKEY)
		return err;
	live->unnamed_hit = (struct lost_record){
		.header = {
			.size = sizeof(live->unnamed_hit), .type = TRACECTL_RECORD_LOST,
			.time = ring->record->time,
		},
		.lost = {
			.count = 1,
			.cause = ring->record->type == TRACECTL_RECORD_THROTTLE ?
				 TRACECTL_LOST_NOTICE : TRACECTL_LOST_OVERWRITTEN,
		},
	};
	return event_decode(reader, &live->unnamed_hit.header, ring->cpu);
}

static bool is_trigger(const struct live *live, const struct ring *ring)
{
	const struct tracectl_trigger *trigger = &live->trigger;

	return trigger->time && ring->record->time == trigger->time && ring->cpu == trigger->cpu &&
	       ring->record->probe == trigger->probe && ring->record->type == trigger->type;
}

/* Handles the start and the end of a round, new probes, skipped records and blocked writers. */
static __attribute__((noinline)) int next_slowly(struct live *live)
{
	if (live->record_in_use)
		merge_advance(&live->merge);
	live->record_in_use = false;
	if (live->at_trigger)
		merge_stop(&live->merge);
	live->at_trigger = false;
	/* If this fails, so will the flush that ends the round. */
	if (live->blocks && live->merge.released && merge_first(&live->merge))
		wake_writers(live);

	for (;;) {
		struct ring *ring = merge_first(&live->merge);
		int ret;

		if (ring) {
			/* Nothing may follow a trigger. */
			if (is_trigger(live, ring) && give_lost_gap(live))
				return 1;
			ret = event_decode(&live->reader, ring->record, ring->cpu);
			if (ret == -ENOKEY)
				ret = decode_new_probe(live, ring);
			/* Keep a record whose look-up failed, but not a malformed one. */
			live->record_in_use = ret > 0 || ret == -EBADMSG;
			live->at_trigger = ret == 1 && is_trigger(live, ring);
			if (ret)
				return live->at_trigger ? DECODED_TRIGGER : ret;
			merge_advance(&live->merge);
		} else if (live->in_round) {
			if (give_lost_gap(live))
				return 1;
			ret = end_round(live);
			if (ret <= 0)
				return ret;
		} else if (live->reader.state == TCTL_READER_END) {
			return 0;
		} else if (begin_round(live)) {
			return lib_last_error();
		}
	}
}

static int live_next(struct tctl_reader *reader, const struct tctl_event **event);

/* This is next_slowly() for a reader whose stage is off, but may be needed from here on. */
static __attribute__((noinline)) int next_or_stage(struct live *live)
{
	int ret = next_slowly(live);

	return ret > 1 || live->reader.next != live_next ? stage_take_over(&live->reader, ret) : ret;
}

static int read_for_stage(struct tctl_reader *reader, const struct tctl_event **event)
{
	struct live *live = (struct live *)reader;
	struct ring *ring = live->record_in_use ? merge_step(&live->merge) : NULL;

	*event = &reader->event.pub;
	if (ring) {
		int ret = event_decode(reader, ring->record, ring->cpu);

		if (ret > 0)
			return ret;
		live->record_in_use = !ret;
	}
	return next_slowly(live);
}

static int live_next(struct tctl_reader *reader, const struct tctl_event **event)
{
	struct live *live = (struct live *)reader;
	struct ring *ring = live->record_in_use ? merge_step(&live->merge) : NULL;

	*event = &reader->event.pub;
	if (ring) {
		int ret = event_decode(reader, ring->record, ring->cpu);

		if (ret == 1)
			return 1;
		/* A record that was skipped has been counted, and must not be decoded again. */
		live->record_in_use = !ret;
	}
	return next_or_stage(live);
}

static int note_state(void *context, const struct tctl_probe_status *status)
{
	struct tctl_probe_status *wanted = context;

	if (status->probe->id == wanted->probe->id)
		wanted->state = status->state;
	return 0;
}

static bool is_enabled(struct tctl_reader *reader, uint32_t id)
{
	struct live *live = (struct live *)reader;
	struct tctl_probe_status status = {
		.probe = &(struct tctl_probe){ .id = id }, .state = TCTL_STATE_DISABLED,
	};

	return query_probes(live->tctl, live->layout.session, id, 1, 0, note_state, &status) ||
	       status.state == TCTL_STATE_ENABLED;
}

/* The caller frees *@buffer, even if this fails. */
static int list_running(struct live *live, struct tracectl_list_open *list, void **buffer)
{
	for (uint32_t size = FIRST_LIST_SIZE;; size *= 4) {
		free(*buffer);
		*buffer = malloc(size);
		if (!*buffer)
			return lib_no_memory();
		*list = (struct tracectl_list_open){ .buffer = (uintptr_t)*buffer, .size = size };
		if (TEMP_FAILURE_RETRY(ioctl(live->device, TRACECTL_IOC_LIST_OPEN, list)))
			return lib_error(errno, "cannot list the running calls of session '%s': %m",
					 live->session);
		if (!list->left_out || size >= TRACECTL_MAX_LIST)
			return 0;
	}
}

/*
 * A drain or a snapshot gets another round, for the exits between its first one and the list.
 * Nothing follows a trigger.
 */
static int live_finish(struct tctl_reader *reader)
{
	struct live *live = (struct live *)reader;
	struct tracectl_list_open list = {};
	struct tracectl_flush now;
	void *buffer = NULL;
	int err = 0;

	if (live->finishing)
		return 0;
	live->finishing = true;
	live->in_last_round = live->mode == TCTL_READ_SNAPSHOT && live->trigger.time;
	if (live->mode == TCTL_READ_TRIGGERED || live->in_last_round)
		return 0;
	if (reader->state == TCTL_READER_END)
		reader->state = TCTL_READER_LIVE;

	if (knows_questions(live))
		err = list_running(live, &list, &buffer);
	/* What a destroyed session says, or fails to say, means nothing. */
	if (!flush_rings(live, &now) && now.flags & TRACECTL_FLUSH_DESTROYED && knows_questions(live))
		err = stage_finish(reader, NULL, NULL);
	else if (err)
		stage_finish(reader, NULL, NULL);
	else
		err = stage_finish(reader, &list, is_enabled);
	free(buffer);
	return err;
}

static void live_release(struct tctl_reader *reader)
{
	struct live *live = (struct live *)reader;

	if (live->record_in_use)
		merge_advance(&live->merge);
	merge_release(&live->merge);
	merge_free(&live->merge);
	groups_free(reader->groups);
	if (live->rings)
		munmap(live->rings, live->layout.rings_size);
	if (live->cursors)
		munmap(live->cursors, live->layout.cursors_size);
	if (reader->fd >= 0 && reader->fd != live->device)
		close(reader->fd);
	if (live->device >= 0)
		close(live->device);
	free(live);
}

static int open_session(struct live *live, bool consume)
{
	int err = query_session_id(live->tctl, live->session, &live->layout.session);

	if (err)
		return err;
	live->device = client_open_device();
	if (live->device < 0)
		return live->device;
	live->reader.fd = live->device;
	live->layout.flags = consume ? TRACECTL_OPEN_CONSUME : 0;
	if (!ioctl(live->device, TRACECTL_IOC_OPEN, &live->layout))
		return 0;
	if (errno == EBUSY)
		return lib_error(EBUSY,
				 "session '%s' already has a reader: stop it, or take a snapshot",
				 live->session);
	return lib_error(errno, "cannot read session '%s': %m", live->session);
}

static int map_area(struct live *live, void **to, uint64_t offset, uint64_t size, int protection)
{
	void *area = mmap(NULL, size, protection, MAP_SHARED, live->device, offset);

	if (area == MAP_FAILED)
		return lib_error(errno, "cannot map the rings of session '%s': %m", live->session);
	*to = area;
	return 0;
}

static int note_scope(void *context, const struct tctl_scope *scope)
{
	struct tctl_reader_info *info = context;

	if (scope->kind == TCTL_SCOPE_ALL)
		info->flags |= TCTL_INFO_ALL_PROCESSES;
	return 0;
}

static int note_sched(void *context, const struct tctl_probe_status *status)
{
	struct tctl_reader_info *info = context;

	if (status->probe->flags & TCTL_RULE_SCHED)
		info->flags |= TCTL_INFO_SCHED;
	return 0;
}

/* The device is readable whenever the rings hold something, which must not wake this reader. */
static int wait_for_triggers(struct live *live)
{
	struct epoll_event frozen = { .events = EPOLLPRI };

	if (!knows_questions(live))
		return lib_error(EOPNOTSUPP, "the loaded module has no triggers: load a newer one");
	if (live->layout.on_full != TRACECTL_ON_FULL_OVERWRITE)
		return lib_error(EINVAL, "session '%s' cannot have a trigger, as it does not overwrite",
				 live->session);
	live->reader.fd = epoll_create1(EPOLL_CLOEXEC);
	if (live->reader.fd < 0 || epoll_ctl(live->reader.fd, EPOLL_CTL_ADD, live->device, &frozen))
		return lib_error(errno, "cannot wait for the triggers of session '%s': %m",
				 live->session);
	return 0;
}

static int map_session(struct live *live)
{
	const struct tracectl_open *layout = &live->layout;
	bool consume = live->mode != TCTL_READ_SNAPSHOT;
	int err;

	err = open_session(live, consume) ?:
	      map_area(live, &live->rings, layout->rings_offset, layout->rings_size, PROT_READ) ?:
	      map_area(live, &live->cursors, layout->cursors_offset, layout->cursors_size,
		       consume ? PROT_READ | PROT_WRITE : PROT_READ) ?:
	      merge_init(&live->merge, layout, live->rings, live->cursors,
			 (consume ? 0 : MERGE_SNAPSHOT) |
			 (layout->on_full == TRACECTL_ON_FULL_OVERWRITE ? MERGE_OVERWRITE : 0));
	if (err)
		return err;

	live->reader.groups = groups_new(live->tctl, layout->session);
	if (!live->reader.groups)
		return lib_last_error();
	live->blocks = consume && layout->on_full == TRACECTL_ON_FULL_BLOCK;
	live->reader.info = (struct tctl_reader_info){
		.session = live->session,
		.arch = live->tctl->module.arch,
		.nr_cpus = layout->nr_rings,
		.clock_offset = clock_nanoseconds(CLOCK_REALTIME) -
				clock_nanoseconds(CLOCK_MONOTONIC),
	};
	tctl_query_scope(live->tctl, live->session, note_scope, &live->reader.info);
	query_probes(live->tctl, layout->session, 1, 1, 0, note_sched, &live->reader.info);
	/* An event from before the namespace's clock began gets the time 0. */
	live->reader.time_offset = clock_namespace_offset();
	live->reader.earliest = live->reader.time_offset < 0 ? -live->reader.time_offset : 0;
	if (live->mode == TCTL_READ_TRIGGERED)
		return wait_for_triggers(live);
	return live->mode == TCTL_READ_LIVE ? 0 : begin_round(live);
}

/* An unwinder that is there before the first stack also sees processes that soon exit. */
static int follow_mappings(struct tctl_reader *reader)
{
	if (!unwinder_supports(reader->info.arch))
		return 0;
	reader->unwinder = unwinder_new(reader->info.nr_cpus, reader->fd);
	return reader->unwinder ? 0 : lib_last_error();
}

struct tctl_reader *tctl_reader_open(struct tctl *tctl, const char *session,
				     const struct tctl_reader_opts *given)
{
	struct tctl_reader_opts opts;
	struct live *live;

	if (lib_copy_opts(&opts, sizeof(opts), given) || client_check_session(session))
		return NULL;
	if (opts.mode > TCTL_READ_TRIGGERED ||
	    (opts.flags & ~(TCTL_READER_STACKS | TCTL_READER_OPEN | TCTL_READER_FINISHES))) {
		lib_unknown_option();
		return NULL;
	}
	if (opts.mode == TCTL_READ_TRIGGERED && opts.flags & TCTL_READER_OPEN) {
		lib_error(EINVAL, "a reader that waits for triggers cannot list what is open");
		return NULL;
	}
	live = calloc(1, sizeof(*live));
	if (!live) {
		lib_no_memory();
		return NULL;
	}
	live->reader.next = live_next;
	live->reader.finish = live_finish;
	live->reader.has_tree_records = true;
	live->reader.release = live_release;
	live->reader.fetch_probe = live_fetch_probe;
	live->reader.note_probe = stage_note_probe;
	live->reader.merge = &live->merge;
	live->reader.fd = -1;
	live->device = -1;
	live->reader.message = tctl->opts.message;
	live->reader.context = tctl->opts.context;
	live->tctl = tctl;
	live->mode = opts.mode;
	memcpy(live->session, session, strlen(session));

	if (!stage_new(&live->reader, read_for_stage, opts.flags) && !map_session(live) &&
	    !(opts.flags & TCTL_READER_STACKS && follow_mappings(&live->reader)))
		return &live->reader;
	tctl_reader_close(&live->reader);
	return NULL;
}
