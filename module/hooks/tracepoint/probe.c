// SPDX-License-Identifier: GPL-2.0-only
/*
 * The probe that serves every tracepoint, and its registration.
 *
 * A tracepoint calls its probes with their private data, and then its own arguments. The
 * module does not know how many those are, or their types. So one function takes all that
 * can come in registers, and a rule finds the rest on the stack. From there on a hit is
 * served as the entry of a kernel function is (hooks/kernel/handler.h).
 *
 * The probe runs in any context and under any of the kernel's locks. Newer kernels leave
 * preemption on, and some of their tracepoints may even fault, but the event path turns
 * preemption off before it looks at anything that can be freed. A tracepoint that the
 * event path itself reaches, as when it wakes a reader or reads a bad pointer, is stopped
 * by the recursion guard and counted as lost.
 */
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/tracepoint.h>

#include "base/compat.h"
#include "hooks/hook.h"
#include "hooks/kernel/handler.h"
#include "hooks/tracepoint/probe.h"

struct tracepoint_hook {
	struct tl_hook hook;
	unsigned long key;		/* of its bindings */
	atomic_t missed;		/* hits that RCU did not watch, not yet charged */
	struct list_head node;		/* in @hooks */
};

static DEFINE_MUTEX(hooks_lock);
static LIST_HEAD(hooks);
static atomic_t some_missed;
static atomic_t some_unhooked;

static void tracepoint_probe(void *data, u64 arg1, u64 arg2, u64 arg3, u64 arg4, u64 arg5)
{
	struct tracepoint_hook *hook = data;
	struct pt_regs regs __uninitialized;

	if (unlikely(!tl_rcu_watching())) {
		atomic_inc(&hook->missed);
		/* Pairs with tl_tracepoint_count_missed(). */
		atomic_set_release(&some_missed, 1);
		return;
	}
	tl_arch_tracepoint_regs(&regs, arg1, arg2, arg3, arg4, arg5);
	handle_entry(hook->key, _RET_IP_, &regs, false, NULL);
}

int tl_tracepoint_hook(struct tl_site *site)
{
	struct tracepoint_hook *hook = kzalloc(sizeof(*hook), GFP_KERNEL);
	int err;

	tl_assert_batch();
	if (!hook)
		return -ENOMEM;
	hook->key = site->key.source->binding_key(site);
	err = tracepoint_probe_register(tl_site_tracepoint(site), tracepoint_probe, hook);
	if (err) {
		kfree(hook);
		return err;
	}

	site->hook = hook;
	guard(mutex)(&hooks_lock);
	list_add_tail(&hook->node, &hooks);
	return 0;
}

void tl_tracepoint_unhook(struct tl_site *site)
{
	struct tracepoint_hook *hook = site->hook;

	tl_assert_batch();
	tracepoint_probe_unregister(tl_site_tracepoint(site), tracepoint_probe, hook);
	site->hook = NULL;
	tl_hook_retire(&hook->hook);
	atomic_set(&some_unhooked, 1);

	guard(mutex)(&hooks_lock);
	list_del(&hook->node);
}

/* Waits for the probes that were running when their tracepoints were unhooked. */
void tl_tracepoint_sync(void)
{
	if (atomic_xchg(&some_unhooked, 0))
		tracepoint_synchronize_unregister();
}

/*
 * RCU does not watch parts of the idle loop of older kernels, so a hit there cannot look at
 * any session. It is charged later, to those that hold the idle task.
 */
static void charge_idle_hits(unsigned long key, u32 count)
{
	struct tl_member *member;
	struct tl_walk walk;
	u64 gen;

	guard(preempt_notrace)();
	gen = tl_gen();
	if (!tl_walk_init(&walk, &init_task))
		return;
	tl_for_each_holder(member, &walk, gen) {
		struct tl_binding *binding = tl_binding_find(key, member->session, gen);

		if (!binding)
			continue;
		atomic64_add(count, &binding->probe->missed);
		tl_ring_lose_many(tl_buffer_ring(&member->session->buffer), TRACECTL_LOST_MISSED,
				  count);
	}
}

void tl_tracepoint_count_missed(void)
{
	struct tracepoint_hook *hook;

	/* The lock comes first: no caller may return while another is still charging. */
	guard(mutex)(&hooks_lock);
	/* Pairs with tracepoint_probe(). */
	if (!atomic_xchg(&some_missed, 0))
		return;
	list_for_each_entry(hook, &hooks, node) {
		if (atomic_read(&hook->missed))
			charge_idle_hits(hook->key, atomic_xchg(&hook->missed, 0));
	}
}
