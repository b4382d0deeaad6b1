/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Works out which calls are running at a reader's end, from their records and from the list
 * that the module or a file gives.
 */
#ifndef LIB_READ_CALLS_H
#define LIB_READ_CALLS_H

#include "lib/read/open.h"

/* At most so many calls are followed, and they take at most so much with their threads. */
#define MAX_CALLS	(1UL << 20)
#define MAX_CALL_BYTES	(512UL << 20)

/* All but the first two members start as zeroes. */
struct calls {
	struct tctl_reader *reader;
	struct name_pool *pool;
	bool keep_entries;		/* follow all calls, with their fields and stacks */
	bool from_file;

	struct table threads, processes;
	struct call_thread *current;	/* that of the last record, or NULL */
	struct table loose;		/* the calls on stacks that may move between threads */
	struct ended_call *ended;	/* the calls whose process ended in them */
	size_t nr_ended, ended_capacity;
	size_t count, bytes, sweep_at;
	struct {
		uint32_t tid;
		uint64_t time;
	} exited[256];

	bool has_list;
	uint64_t list_time;		/* 0 for the list of a file, which is at its end */
	struct table listed;
	struct listed_call *all_listed;

	uint64_t lost;			/* calls that had no room; the caller clears it */
	uint64_t full_time;		/* of the last of those */
	uint64_t loss_time;		/* an exit before this may have been missed */
};

/* Returns whether the module cannot list the calls of @probe, so that they must be followed. */
static inline bool calls_must_follow(const struct probe *probe)
{
	return probe->pub.kind == TCTL_PROBE_KERNEL && !probe->span.flags &&
	       !(probe->pub.flags & (TCTL_RULE_ENTRY_ONLY | TCTL_RULE_STAT));
}

/* Takes an ENTRY or an EXIT. With @keep_entries it must be the record of the reader's event. */
void calls_take(struct calls *calls, const struct tracectl_record *record, const struct probe *probe,
		unsigned int cpu);
/*
 * Takes the hits after @record in its ring, up to and including @last. They are all of its task.
 * This is not for use with @keep_entries, or once there is a list.
 */
void calls_take_run(struct calls *calls, const struct tracectl_record *record,
		    const struct tracectl_record *last, unsigned int cpu);
/* Takes an EXEC or a TASK_EXIT. */
void calls_end_task(struct calls *calls, const struct tracectl_record *record);

/* Takes the records that TRACECTL_IOC_LIST_OPEN has given at @time. */
int calls_take_list(struct calls *calls, const void *records, size_t size, uint64_t time);
/* Takes the reader's event, which is an OPEN of a file, as a part of the list. */
int calls_take_open(struct calls *calls);
/* Takes the calls of a tree that was dropped off the list. */
void calls_drop_tree(struct calls *calls, uint32_t tid, uint64_t from, uint64_t to);
/* Forgets the followed calls of the probes for which @is_enabled is false. */
void calls_check_probes(struct calls *calls, bool (*is_enabled)(struct tctl_reader *, uint32_t));

/* Adds the running calls to @list. They last until calls_free(). */
int calls_list(struct calls *calls, struct open_list *list);
void calls_free(struct calls *calls);

#endif /* LIB_READ_CALLS_H */
