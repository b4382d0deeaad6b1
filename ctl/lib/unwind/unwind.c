// SPDX-License-Identifier: GPL-2.0-only
/*
 * Unwinds and names the stacks of events.
 *
 * The module walks the kernel's stack itself, and gives return addresses. It cannot
 * walk a user stack, because most programs keep no frame pointers. It copies some
 * registers and the top of the stack into the record instead, and the walk happens
 * here, later, when the process may have run another program or be gone.
 *
 * For each address, spaces.c says which file was mapped there at the time of the
 * event. image.c reads that file's call frame information and symbols, and cursor.c
 * applies the information to the copy, to reach the caller. Without such information,
 * the frame pointer is tried. The stack ends where the copy does. It counts as whole only
 * if its last frame is known to have no caller. Code in no file is named by jit.c.
 *
 * Those lookups are slow, and the same addresses recur. So each distinct frame is kept
 * with its name and its rules, by file and offset, for all processes.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/unwind/cursor.h"
#include "lib/unwind/frame.h"
#include "lib/unwind/spaces.h"
#include "lib/unwind/unwind.h"

/*
 * No file's size bounds the number of addresses that lie in no file, as JIT code does.
 * Beyond so many, they are given as 0.
 */
#define MAX_UNMAPPED 65536
/* Beyond so many that have a name, further ones count as having none. */
#define MAX_COMPILED 262144

/* The module records at most so many return addresses of the kernel. */
#define MAX_KERNEL_FRAMES 64

/* This bit is set in every address of the kernel, and in no other. */
#define KERNEL_BIT (1ULL << 63)

struct known_frame {
	struct frame frame;
	Dwarf_Frame *rules;
	bool outermost;
};

struct unwinder {
	struct sym_context *symbols;
	struct spaces spaces;
	int epoll;
	struct table kernel, user, compiled, unmapped;
	uint32_t nr_frames, nr_unmapped;

	/* These belong to the event whose addresses are being looked up. */
	const struct space *space;
	struct jit_event event;
	struct detour *detour;

	/* This is the stack that was unwound last. */
	unsigned int depth;
	const struct tctl_frame *stack[MAX_FRAMES];
};

static struct known_frame *new_frame(struct unwinder *unwinder, struct table *table, uint64_t key,
				     uint64_t address)
{
	struct known_frame *known = table_get(table, key, sizeof(*known));

	if (known) {
		known->frame.index = unwinder->nr_frames++;
		known->frame.pub.address = address;
	}
	return known;
}

/* A return address may lie just past its function, so the byte before it is looked up. */
static struct known_frame *kernel_frame(struct unwinder *unwinder, uint64_t address,
					bool after_call)
{
	uint64_t key = after_call ? address : address & ~KERNEL_BIT;
	struct known_frame *known = table_find(&unwinder->kernel, key);
	struct sym_name name;

	if (known)
		return known;
	known = new_frame(unwinder, &unwinder->kernel, key, address);
	if (!known)
		return NULL;
	known->frame.pub.flags = TCTL_FRAME_KERNEL;
	if (sym_kernel_name(unwinder->symbols, address - after_call, &name)) {
		known->frame.pub.function = name.name;
		known->frame.pub.file = name.module;
		known->frame.pub.offset = name.offset + after_call;
	}
	return known;
}

static struct known_frame *unmapped_frame(struct unwinder *unwinder, uint64_t address)
{
	if (unwinder->nr_unmapped >= MAX_UNMAPPED && !table_find(&unwinder->unmapped, address))
		address = 0;
	if (table_find(&unwinder->unmapped, address))
		return table_find(&unwinder->unmapped, address);
	unwinder->nr_unmapped++;
	return new_frame(unwinder, &unwinder->unmapped, address, address);
}

/* An address can have several names in turn, so the frame has its own copy of the name. */
static struct known_frame *compiled_frame(struct unwinder *unwinder, const struct cursor *cursor)
{
	uint64_t address = cursor->regs[CURSOR_IP], key;
	const struct perfmap_symbol *symbol;
	struct known_frame *known;
	const char *path;
	char *names;

	symbol = jits_find(&unwinder->spaces.jits, &unwinder->event, address - cursor->after_call,
			   &path);
	if (!symbol)
		return NULL;
	key = table_string_key((const char *)(uint64_t[]){
		symbol->name_key, symbol->start, address, unwinder->event.pid
	}, 4 * sizeof(uint64_t));
	known = table_find(&unwinder->compiled, key);
	if (known || unwinder->compiled.count == MAX_COMPILED)
		return known;

	if (!table_get(&unwinder->compiled, key,
		       sizeof(*known) + strlen(symbol->name) + strlen(path) + 2))
		return NULL;
	known = new_frame(unwinder, &unwinder->compiled, key, address);
	names = (char *)(known + 1);
	known->frame.pub.function = names;
	names = stpcpy(names, symbol->name) + 1;
	known->frame.pub.file = memcpy(names, path, strlen(path) + 1);
	known->frame.pub.offset = address - symbol->start;
	return known;
}

/* Threads and fibers begin with a call from these functions, whose rules may not say so. */
static bool begins_stacks(const char *function)
{
	static const char *const names[] = {
		"_start", "__clone", "__start_context", "libc_start_main_stage2",
		"runtime.goexit", "runtime.mstart", "runtime.rt0_go",
	};

	for (size_t i = 0; function && i < sizeof(names) / sizeof(*names); i++) {
		size_t length = strlen(names[i]);

		if (!strncmp(function, names[i], length) &&
		    (!function[length] || !strcmp(function + length, ".abi0")))
			return true;
	}
	return false;
}

/* One frame serves every process that maps the file, wherever it does. */
static struct known_frame *file_frame(struct unwinder *unwinder, const struct mapping *mapping,
				      const struct cursor *cursor)
{
	uint64_t inside = cursor->regs[CURSOR_IP] - cursor->after_call, offset, address, key;
	struct image *image = mapping->image;
	struct known_frame *known;
	struct sym_name name;

	offset = inside - mapping->start + mapping->offset;
	key = (uint64_t)image->id << 40 ^ offset << 1 ^ cursor->after_call;
	known = table_find(&unwinder->user, key);
	if (known)
		return known;

	address = image_address(image, offset);
	known = new_frame(unwinder, &unwinder->user, key, address + cursor->after_call);
	if (!known)
		return NULL;
	known->rules = image_rules(image, address);
	known->frame.pub.file = image->path;
	if (image->symbols && sym_file_name(image->symbols, offset, &name)) {
		known->frame.pub.function = name.name;
		known->frame.pub.offset = name.offset + cursor->after_call;
	}
	known->outermost = (known->rules && cursor_rules_end_stack(known->rules)) ||
			   (cursor->after_call && begins_stacks(known->frame.pub.function));
	return known;
}

/*
 * Returns NULL for an address that is in no file and has no name. Some compilers keep their
 * code in a file in memory, which is no ELF file.
 */
static struct known_frame *user_frame(struct unwinder *unwinder, const struct cursor *cursor)
{
	const struct mapping *mapping = space_find(unwinder->space,
						   cursor->regs[CURSOR_IP] - cursor->after_call);
	struct known_frame *known = NULL;

	if (mapping)
		image_load(unwinder->symbols, unwinder->event.pid, mapping);
	if (!mapping || !mapping->image->symbols)
		known = compiled_frame(unwinder, cursor);
	return known || !mapping ? known : file_frame(unwinder, mapping, cursor);
}

/* Prepares for user_frame(). Returns false if memory is short. */
static bool select_process(struct unwinder *unwinder, const struct tctl_event *event, uint64_t time)
{
	if (unwinder->detour)
		unwinder->space = spaces_ahead(&unwinder->spaces, event->pid, time);
	else
		unwinder->space = spaces_at(&unwinder->spaces, event->pid, time);
	if (!unwinder->space)
		return false;
	unwinder->event = (struct jit_event){
		.pid = event->pid,
		.tid = event->tid,
		.time = time,
		.began = unwinder->space->began,
		.clock_offset = unwinder->spaces.clock_offset,
	};
	return true;
}

static bool push_frame(struct unwinder *unwinder, const struct known_frame *known)
{
	if (!known || unwinder->depth == MAX_FRAMES)
		return false;
	unwinder->stack[unwinder->depth++] = &known->frame.pub;
	return true;
}

/* Notes the step that unwind_user() is about to take, whether or not the copy is long enough. */
static void note_rule(struct detour *detour, const struct known_frame *known,
		      const struct cursor *cursor, bool in_probed)
{
	struct tracectl_frame_rule *rule = &detour->rules[detour->nr_rules];

	if (known->outermost)
		*rule = (struct tracectl_frame_rule){ .base = TRACECTL_FRAME_OUTERMOST };
	else if (!known->rules)
		*rule = in_probed ? cursor_frameless_rule : cursor_frame_pointer_rule;
	else if (!cursor_simplify(cursor, known->rules, rule))
		return;
	rule->ip = cursor->regs[CURSOR_IP];
	detour->nr_rules++;
}

/* Returns whether it has reached the outermost frame. */
static bool unwind_user(struct unwinder *unwinder, const struct tctl_event *event, uint64_t time,
			const struct tracectl_record_stack *stack)
{
	bool more = select_process(unwinder, event, time);
	bool in_probed = event->probe->kind == TCTL_PROBE_USER;
	unsigned int least = unwinder->depth + 1;
	struct known_frame *known;
	struct cursor cursor;

	cursor_start(&cursor, stack);
	/* A uretprobe fires when the function has already returned. */
	if (in_probed && event->type == TCTL_EVENT_EXIT && event->probe->flags & TCTL_RULE_URETPROBE) {
		in_probed = false;
		cursor.after_call = true;
	}
	for (; more; in_probed = false) {
		known = user_frame(unwinder, &cursor) ?:
			unmapped_frame(unwinder, cursor.regs[CURSOR_IP]);
		if (!known || (!in_probed && !push_frame(unwinder, known)))
			break;
		if (unwinder->detour)
			note_rule(unwinder->detour, known, &cursor, in_probed);
		if (known->outermost)
			return true;
		if (known->rules)
			more = cursor_step(&cursor, known->rules);
		else if (in_probed)
			more = cursor_step_frameless(&cursor);
		else
			more = cursor_step_by_frame_pointer(&cursor);
	}

	/*
	 * Drop the outer frames that never lead back into a file. They come from a BP
	 * that was no frame pointer.
	 */
	while (unwinder->depth > least && !unwinder->stack[unwinder->depth - 1]->file) {
		unwinder->depth--;
		if (unwinder->detour)
			unwinder->detour->nr_rules--;
	}
	return false;
}

bool unwinder_unwind(struct unwinder *unwinder, const struct tctl_event *event, uint64_t time,
		     const struct tracectl_record_stack *stack)
{
	unwinder->depth = 0;
	if (unwinder->detour)
		unwinder->detour->nr_rules = 0;
	if (!stack)
		return false;
	for (uint32_t i = 0; i < stack->nr_kernel; i++)
		push_frame(unwinder, kernel_frame(unwinder, ((const uint64_t *)(stack + 1))[i], true));
	if (stack->ip && !unwind_user(unwinder, event, time, stack))
		return false;
	return stack->nr_kernel < MAX_KERNEL_FRAMES;
}

const struct tctl_frame *unwinder_frame(const struct unwinder *unwinder, unsigned int index)
{
	return index < unwinder->depth ? unwinder->stack[index] : NULL;
}

/* A value may be any number, so a frame is kept only for one that lies in some code. */
const struct tctl_frame *unwinder_symbol(struct unwinder *unwinder, const struct tctl_event *event,
					 uint64_t time, uint64_t address)
{
	const struct known_frame *known = NULL;
	struct sym_name name;

	if (address & KERNEL_BIT) {
		if (sym_kernel_name(unwinder->symbols, address, &name))
			known = kernel_frame(unwinder, address, false);
	} else if (select_process(unwinder, event, time)) {
		known = user_frame(unwinder, &(struct cursor){ .regs[CURSOR_IP] = address });
	}
	return known && known->frame.pub.function ? &known->frame.pub : NULL;
}

void unwinder_begin_detour(struct unwinder *unwinder, struct detour *detour)
{
	unwinder->detour = detour;
	detour->depth = unwinder->depth;
	memcpy(detour->stack, unwinder->stack, detour->depth * sizeof(*detour->stack));
}

void unwinder_end_detour(struct unwinder *unwinder)
{
	const struct detour *detour = unwinder->detour;

	unwinder->detour = NULL;
	unwinder->depth = detour->depth;
	memcpy(unwinder->stack, detour->stack, detour->depth * sizeof(*detour->stack));
}

const char *unwinder_take_warning(struct unwinder *unwinder)
{
	struct jits *jits = &unwinder->spaces.jits;

	if (!jits->has_warning)
		return NULL;
	jits->has_warning = false;
	return jits->warning;
}

bool unwinder_supports(const char *arch)
{
	return !strcmp(arch, CURSOR_ARCH);
}

static int open_epoll(struct unwinder *unwinder, int reader_fd)
{
	struct epoll_event readable = { .events = EPOLLIN };

	unwinder->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (unwinder->epoll < 0 || epoll_ctl(unwinder->epoll, EPOLL_CTL_ADD, reader_fd, &readable))
		return lib_error(errno, "cannot follow mappings for stacks: %m");
	return 0;
}

struct unwinder *unwinder_new(unsigned int nr_cpus, int reader_fd)
{
	struct unwinder *unwinder = calloc(1, sizeof(*unwinder));

	if (unwinder)
		unwinder->symbols = sym_context_new();
	if (!unwinder || !unwinder->symbols) {
		free(unwinder);
		lib_no_memory();
		return NULL;
	}
	unwinder->epoll = -1;
	if (reader_fd >= 0 && open_epoll(unwinder, reader_fd)) {
		unwinder_free(unwinder);
		return NULL;
	}
	spaces_follow(&unwinder->spaces, nr_cpus, unwinder->epoll);
	return unwinder;
}

int unwinder_fd(const struct unwinder *unwinder)
{
	return unwinder->epoll;
}

void unwinder_poll(struct unwinder *unwinder)
{
	spaces_poll(&unwinder->spaces);
}

static void release_frame(void *entry)
{
	free(((struct known_frame *)entry)->rules);
	free(entry);
}

void unwinder_free(struct unwinder *unwinder)
{
	table_free(&unwinder->kernel, free);
	table_free(&unwinder->compiled, free);
	table_free(&unwinder->unmapped, free);
	table_free(&unwinder->user, release_frame);
	spaces_free(&unwinder->spaces);
	sym_context_free(unwinder->symbols);
	if (unwinder->epoll >= 0)
		close(unwinder->epoll);
	free(unwinder);
}
