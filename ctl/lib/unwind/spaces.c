// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps a history of which process maps which file.
 *
 * The executable mappings of every process are read once, through symbols/. From then
 * on watch.c reports each fork, exec, exit and new mapping, with its time. A change
 * waits in a list, and is applied only when the reader reaches that time. If changes
 * were lost, or the kernel refuses to report them, the mappings are read from /proc
 * again, which is right only if they have not changed since the event.
 */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/unwind/spaces.h"
#include "lib/unwind/watch.h"

static void release_space(void *entry)
{
	free(((struct space *)entry)->mappings);
	free(entry);
}

static void forget_space(struct spaces *spaces, pid_t pid)
{
	struct space *space = table_remove(&spaces->by_pid, pid);

	if (space)
		release_space(space);
}

static struct space *new_space(struct spaces *spaces, pid_t pid)
{
	struct space *space;

	forget_space(spaces, pid);
	space = table_get(&spaces->by_pid, pid, sizeof(*space));
	if (space)
		space->pid = pid;
	return space;
}

/* The kernel does not report munmap(), so a mapping goes only when another covers it. */
static void add_mapping(struct spaces *spaces, struct space *space, const struct sym_mapping *new)
{
	struct mapping *mappings = space->mappings;
	size_t count = 0;

	for (size_t i = 0; i < space->count; i++) {
		if (mappings[i].start < new->start || mappings[i].end > new->end)
			mappings[count++] = mappings[i];
	}
	/* A mapping of no file is not kept, because a JIT compiler would fill the list. */
	space->count = count;
	if (!new->path)
		return;

	mappings = reallocarray(mappings, count + 1, sizeof(*mappings));
	if (!mappings)
		return;
	mappings[space->count++] = (struct mapping){
		new->start, new->end, new->offset, images_get(&spaces->images, space->pid, new),
	};
	space->mappings = mappings;
}

static void read_mappings(struct spaces *spaces, struct space *space)
{
	struct sym_context *context = sym_context_new();
	const struct sym_mapping *mappings;
	size_t count;

	if (context && !sym_mappings(context, space->pid, &mappings, &count)) {
		for (size_t i = 0; i < count; i++)
			add_mapping(spaces, space, &mappings[i]);
	}
	if (context)
		sym_context_free(context);
}

static struct space *read_space(struct spaces *spaces, pid_t pid)
{
	struct space *space = new_space(spaces, pid);

	if (space)
		read_mappings(spaces, space);
	return space;
}

static void copy_mappings(struct space *to, const struct space *from)
{
	free(to->mappings);
	to->mappings = calloc(from->count, sizeof(*to->mappings));
	to->count = to->mappings ? from->count : 0;
	if (to->count)
		memcpy(to->mappings, from->mappings, to->count * sizeof(*to->mappings));
}

static void fork_space(struct spaces *spaces, pid_t parent_pid, pid_t pid, uint64_t time)
{
	const struct space *parent;
	struct space *child;

	forget_space(spaces, pid);
	parent = table_find(&spaces->by_pid, parent_pid);
	child = parent && parent->count ? new_space(spaces, pid) : NULL;
	if (!child)
		return;
	child->began = time;
	copy_mappings(child, parent);
}

/* What is forgotten is read from /proc if it is needed again. */
static void apply_change(struct spaces *spaces, const struct change *change)
{
	struct space *space;

	if (change->kind != CHANGE_MAP && change->kind != CHANGE_UNKNOWN)
		jits_forget(&spaces->jits, change->pid);
	switch (change->kind) {
	case CHANGE_MAP:
		space = table_find(&spaces->by_pid, change->pid);
		if (space)
			add_mapping(spaces, space, &change->mapping);
		break;
	case CHANGE_FORK:
		fork_space(spaces, change->parent, change->pid, change->time);
		break;
	case CHANGE_EXEC:
		space = new_space(spaces, change->pid);
		if (space)
			space->began = change->time;
		break;
	case CHANGE_EXIT:
		forget_space(spaces, change->pid);
		break;
	case CHANGE_UNKNOWN:
		table_free(&spaces->by_pid, release_space);
		break;
	}
}

static void apply_changes_until(struct spaces *spaces, uint64_t time)
{
	while (spaces->pending && spaces->pending->time <= time) {
		struct change *change = spaces->pending;

		spaces->pending = change->next;
		apply_change(spaces, change);
		free(change);
	}
}

static void take_changes(struct spaces *spaces)
{
	spaces->taken = clock_nanoseconds(CLOCK_MONOTONIC) - spaces->clock_offset;
	spaces->pending = watch_take(spaces->watch, spaces->pending);
}

void spaces_follow(struct spaces *spaces, unsigned int nr_cpus, int epoll)
{
	struct dirent *entry;
	DIR *proc;

	spaces->clock_offset = clock_namespace_offset();
	spaces->watch = watch_open(nr_cpus, epoll);
	proc = spaces->watch ? opendir("/proc") : NULL;
	if (!proc)
		return;
	while ((entry = readdir(proc))) {
		if (atoi(entry->d_name) > 0)
			read_space(spaces, atoi(entry->d_name));
	}
	closedir(proc);
}

void spaces_poll(struct spaces *spaces)
{
	if (!spaces->watch) {
		table_free(&spaces->by_pid, release_space);
		return;
	}
	/*
	 * Every event from before the start of the second last round has been read, so
	 * the changes until then can be applied and freed.
	 */
	take_changes(spaces);
	apply_changes_until(spaces, spaces->rounds[0]);
	spaces->rounds[0] = spaces->rounds[1];
	spaces->rounds[1] = spaces->taken;
}

const struct space *spaces_at(struct spaces *spaces, pid_t pid, uint64_t time)
{
	if (spaces->watch && time >= spaces->taken)
		take_changes(spaces);
	apply_changes_until(spaces, time);
	return table_find(&spaces->by_pid, pid) ?: read_space(spaces, pid);
}

/*
 * Gives @space the mappings that process @pid has once the pending changes before @end have
 * happened. Returns false if those do not tell.
 */
static bool replay_changes(struct spaces *spaces, struct space *space, pid_t pid,
			   const struct change *end)
{
	const struct change *change, *origin = NULL;
	const struct space *present;

	for (change = spaces->pending; change != end; change = change->next) {
		if (change->kind == CHANGE_UNKNOWN ||
		    (change->pid == pid && (change->kind == CHANGE_FORK || change->kind == CHANGE_EXEC)))
			origin = change;
	}
	if (!origin) {
		present = table_find(&spaces->by_pid, pid) ?: read_space(spaces, pid);
		if (!present)
			return false;
		copy_mappings(space, present);
		space->began = present->began;
	} else if (origin->kind == CHANGE_EXEC ||
		   (origin->kind == CHANGE_FORK && replay_changes(spaces, space, origin->parent, origin))) {
		space->began = origin->time;
	} else {
		return false;
	}
	for (change = origin ?: spaces->pending; change != end; change = change->next) {
		if (change->kind == CHANGE_MAP && change->pid == pid)
			add_mapping(spaces, space, &change->mapping);
	}
	return space->count;
}

const struct space *spaces_ahead(struct spaces *spaces, pid_t pid, uint64_t time)
{
	struct space *space = &spaces->ahead;
	const struct change *end;

	if (spaces->watch && time >= spaces->taken)
		take_changes(spaces);
	for (end = spaces->pending; end && end->time <= time;)
		end = end->next;
	free(space->mappings);
	*space = (struct space){ .pid = pid };
	if (!replay_changes(spaces, space, pid, end))
		read_mappings(spaces, space);
	return space;
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
	for (size_t i = space->count; i--;) {
		const struct mapping *mapping = &space->mappings[i];

		if (address >= mapping->start && address < mapping->end)
			return mapping->image ? mapping : NULL;
	}
	return NULL;
}

void spaces_free(struct spaces *spaces)
{
	while (spaces->pending) {
		struct change *change = spaces->pending;

		spaces->pending = change->next;
		free(change);
	}
	watch_close(spaces->watch);
	free(spaces->ahead.mappings);
	table_free(&spaces->by_pid, release_space);
	images_free(&spaces->images);
	jits_free(&spaces->jits);
}
