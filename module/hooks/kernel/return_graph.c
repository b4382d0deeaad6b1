// SPDX-License-Identifier: GPL-2.0-only
/*
 * Hooks entries and exits of kernel functions from Linux 6.14 on, where an
 * fprobe is built on the function graph tracer and its set of functions cannot
 * be changed. Each batch gets one fprobe, called a group here, for the
 * functions that it adds, or several if memory is too fragmented for one.
 *
 * Moving a function to another fprobe would lose the exits of its calls in
 * progress. So a function that is no longer wanted stays in its group, to no
 * effect, until none of the others is wanted either. If it is wanted again
 * meanwhile, it is found there. The groups are protected by the batch mutex.
 *
 * A call costs less with a kretprobe than with the graph tracer. So a function
 * that is hooked alone, while no other is, gets a kretprobe, and keeps it for as
 * long as it is wanted. As no group exists then, it cannot fire twice.
 *
 * There is never a second kretprobe. Kprobes do not nest, so a busy function would
 * make another one miss the calls in its interrupts, even in another session. Each
 * would also need an update of ftrace and a pool of its own.
 */
#include "arch/arch.h"
#include "base/compat.h"
#include "hooks/kernel/ftrace.h"
#include "hooks/kernel/handler.h"
#include "hooks/kernel/kprobe_switch.h"
#include "hooks/kernel/return_kprobe.h"

#ifdef TL_KRETURN_GRAPH
#include <linux/fprobe.h>
#include <linux/hashtable.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

/*
 * These sizes are in words, and private to kernel/trace/fgraph.c. A call takes a frame,
 * a bitmap, two headers and our data on the task's shadow stack, of which the kernel
 * keeps the last 20 words back. A call stays there only if it leaves room for three
 * more to reach our handler: the next one, and two that interrupt it.
 */
#define CALL_WORDS	((sizeof(struct ftrace_ret_stack) + sizeof(struct tl_kcall)) / sizeof(long) + 3)
#define STACK_WORDS	(SZ_4K / sizeof(long) - 20)
#define USABLE_WORDS	(STACK_WORDS - 1 - 3 * CALL_WORDS)

static_assert(USABLE_WORDS / CALL_WORDS >= 50);

/* An fprobe of this many functions takes memory of a size that the allocator always finds. */
#define SMALL_GROUP	(((PAGE_SIZE << PAGE_ALLOC_COSTLY_ORDER) - sizeof(struct fprobe_hlist)) / \
			 sizeof(struct fprobe_hlist_node))

struct function {
	struct hlist_node node;
	unsigned long ip;
	struct group *group;
};

struct group {
	struct tl_return_hook head;
	struct fprobe fprobe;
	u64 began;		/* the time before it was registered */
	unsigned int wanted;
	unsigned int count;
	struct function functions[];
};

static DEFINE_HASHTABLE(functions, 12);

static bool is_kretprobe(const struct tl_return_hook *hook)
{
	return TL_KRETURN_SOME_KPROBES && hook->is_kretprobe;
}

static int on_fprobe_entry(struct fprobe *fp, unsigned long ip, unsigned long caller,
			   struct ftrace_regs *fregs, void *call)
{
	if (unlikely(current->curr_ret_stack > USABLE_WORDS))
		return tl_kernel_miss(ip);
	return tl_kernel_entry(ip, caller, tl_arch_ftrace_regs(fregs), call);
}

static void on_fprobe_exit(struct fprobe *fp, unsigned long ip, unsigned long caller,
			   struct ftrace_regs *fregs, void *data)
{
	const struct tl_kcall *call = data;

	/*
	 * The kernel knows an fprobe by its address. So a call may have begun under an
	 * earlier one in the same place, even in an earlier load of the module.
	 */
	if (likely(call->time >= container_of(fp, struct group, fprobe)->began))
		tl_kernel_exit(ip, caller, tl_arch_ftrace_regs(fregs), call);
}

static u32 read_group_misses(const void *hook)
{
	const struct group *group = hook;

	return READ_ONCE(group->fprobe.nmissed);
}

static struct group *group_of(unsigned long ip)
{
	struct function *function;

	hash_for_each_possible(functions, function, node, ip) {
		if (function->ip == ip)
			return function->group;
	}
	return NULL;
}

static int add_group(unsigned long *ips, unsigned int count)
{
	struct group *group = kvzalloc(struct_size(group, functions, count), GFP_KERNEL);
	unsigned int i;
	int err;

	if (!group)
		return -ENOMEM;
	group->fprobe.entry_handler = on_fprobe_entry;
	group->fprobe.exit_handler = on_fprobe_exit;
	group->fprobe.entry_data_size = sizeof(struct tl_kcall);
	group->began = ktime_get_mono_fast_ns();
	err = register_fprobe_ips(&group->fprobe, ips, count);
	if (err) {
		kvfree(group);
		return err;
	}

	group->head.misses = (struct tl_misses) {
		.hook = group, .ip = count == 1 ? ips[0] : 0, .read = read_group_misses,
	};
	tl_misses_watch(&group->head.misses);
	group->count = count;
	for (i = 0; i < count; i++) {
		group->functions[i].ip = ips[i];
		group->functions[i].group = group;
		hash_add(functions, &group->functions[i].node, ips[i]);
	}
	return 0;
}

static void remove_group(struct group *group)
{
	unsigned int i;

	tl_misses_unwatch(&group->head.misses);
	unregister_fprobe(&group->fprobe);
	for (i = 0; i < group->count; i++)
		hash_del(&group->functions[i].node);
	tl_hook_retire(&group->head.hook);
}

/*
 * The kernel keeps an fprobe's functions in one physically contiguous array, of over a
 * megabyte for all of the kernel's. It warns if there is no such piece of memory, so this
 * looks for one first. Returns how many of @count functions are likely to fit.
 */
static unsigned int fitting_in_one_fprobe(unsigned int count)
{
	struct fprobe_hlist *array = NULL;

	for (; count > SMALL_GROUP; count = DIV_ROUND_UP(count, 2)) {
		array = kmalloc(struct_size(array, array, count), GFP_KERNEL | __GFP_NOWARN);
		if (array)
			break;
	}
	kfree(array);
	return count;
}

/*
 * Hooks all of the functions or none. Each group costs an update of ftrace, so they are as
 * large as memory allows.
 */
static int add_groups(unsigned long *ips, unsigned int count)
{
	unsigned int done = 0, size = count;
	struct group *group;
	int err = 0;

	while (done < count && !err) {
		size = fitting_in_one_fprobe(min(size, count - done));
		err = add_group(ips + done, size);
		if (!err) {
			done += size;
		} else if (err == -ENOMEM && size > SMALL_GROUP) {
			size /= 2;
			err = 0;
		}
	}
	while (err && done) {
		group = group_of(ips[done - 1]);
		done -= group->count;
		remove_group(group);
	}
	return err;
}

static int hook_in_groups(struct tl_site_set *set)
{
	unsigned long *fresh = kvmalloc_array(set->count, sizeof(*fresh), GFP_KERNEL);
	unsigned int i, count = 0;
	int err;

	tl_assert_batch();
	if (!fresh)
		return -ENOMEM;
	for (i = 0; i < set->count; i++) {
		if (!group_of(set->ips[i]))
			fresh[count++] = set->ips[i];
	}
	err = add_groups(fresh, count);
	kvfree(fresh);
	if (err)
		return err;

	for (i = 0; i < set->count; i++) {
		struct group *group = group_of(set->ips[i]);

		group->wanted++;
		WRITE_ONCE(set->sites[i]->hook, group);
	}
	return 0;
}

/* Returns false if kprobes refuses the function or is switched off. It can still have an fprobe. */
static bool hook_by_kretprobe(struct tl_site *site)
{
	return !tl_kprobe_switch_watch() && !tl_kprobes_are_off() &&
	       !tl_kretprobe_hook(site, tl_max_kernel_calls());
}

int tl_kreturn_hook(struct tl_site_set *set)
{
	int err;

	tl_assert_batch();
	if (TL_KRETURN_SOME_KPROBES && set->count == 1 && !tl_misses_are_watched()) {
		/* Kprobes would put a breakpoint at an address that ftrace does not know. */
		err = tl_ftrace_refuse_unknown(set);
		if (err || !set->count || hook_by_kretprobe(set->sites[0]))
			return err;
	}

	/* The graph tracer's hook is not permanent, but the watch on the switch is. */
	err = TL_KRETURN_SOME_KPROBES && TL_FTRACE_CAN_STOP ? tl_kprobe_switch_watch() : 0;
	return err ?: hook_in_groups(set);
}

void tl_kreturn_unhook(struct tl_site_set *set)
{
	struct tl_site *lone = NULL;
	unsigned int i;

	tl_assert_batch();
	for (i = 0; i < set->count; i++) {
		struct group *group = set->sites[i]->hook;

		if (is_kretprobe(set->sites[i]->hook)) {
			lone = set->sites[i];
			continue;
		}
		WRITE_ONCE(set->sites[i]->hook, NULL);
		if (!--group->wanted)
			remove_group(group);
	}

	if (lone) {
		set->sites[0] = lone;
		set->count = 1;
		tl_kretprobes_unhook(set);
	}
}

/* Forgets a module's functions, which the kernel takes out of their fprobes when it goes. */
void tl_kreturn_forget(const struct module *module)
{
	struct function *function;
	struct hlist_node *next;
	unsigned int bucket;

	tl_assert_batch();
	hash_for_each_safe(functions, bucket, next, function, node) {
		if (within_module(function->ip, module))
			hash_del(&function->node);
	}
}

bool tl_kreturn_is_kprobe(const void *hook)
{
	return is_kretprobe(hook);
}
#endif
