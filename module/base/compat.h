/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The differences between kernels, so that the rest of the module is written for one
 * interface. Only those about x86 are elsewhere, in arch/x86.
 *
 * Stable and enterprise kernels backport interfaces, so the tests here are of features:
 * either a macro of the kernel, or a TL_HAS_* that features.mk has found by compiling.
 * The versions in the comments are those of mainline.
 */
#ifndef TRACECTL_BASE_COMPAT_H
#define TRACECTL_BASE_COMPAT_H

#include <linux/fprobe.h>
#include <linux/ftrace.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/rcupdate.h>
#include <linux/rethook.h>
#include <linux/sched/coredump.h>
#include <linux/sched/signal.h>
#include <linux/spinlock.h>
#include <linux/timer.h>
#include <linux/uprobes.h>
#include <linux/version.h>
#include <net/genetlink.h>

/*
 * This is only for a change of behaviour that left no trace in the headers. The code for
 * the older kernels must be right on the newer ones too, since the change may be backported.
 */
#define TL_SINCE(major, minor) (LINUX_VERSION_CODE >= KERNEL_VERSION(major, minor, 0))

#if !defined(VMA_ITERATOR) || !defined(TASK_FREEZABLE)
#error "tracectl needs Linux 6.1 or later"
#endif
#if !defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) || !defined(CONFIG_UPROBES) || \
	!defined(CONFIG_MEMCG) || !defined(CONFIG_TRACEPOINTS) || !defined(CONFIG_MMU_NOTIFIER)
#error "tracectl needs DYNAMIC_FTRACE_WITH_ARGS, UPROBES, MEMCG, TRACEPOINTS and MMU_NOTIFIER"
#endif
#ifdef CONFIG_PREEMPT_RT
#error "tracectl allocates with preemption off, which PREEMPT_RT forbids"
#endif

/*
 * guard() came in 6.5, and later to the stable series of 6.1. This stands in for it, for a few
 * kinds of lock. Each is taken by tl_guard_KIND(), and released at the end of the scope.
 */
#ifndef guard
#define TL_DEFINE_GUARD(kind, parameter, lock, value, unlock)		\
static __always_inline void *tl_guard_##kind(parameter)			\
{									\
	lock;								\
	return value;							\
}									\
static __always_inline void tl_unguard_##kind(void **held)		\
{									\
	unlock;								\
}

TL_DEFINE_GUARD(mutex, struct mutex *lock, mutex_lock(lock), lock, mutex_unlock(*held))
TL_DEFINE_GUARD(spinlock, spinlock_t *lock, spin_lock(lock), lock, spin_unlock(*held))
TL_DEFINE_GUARD(rcu, void, rcu_read_lock(), NULL, rcu_read_unlock())
TL_DEFINE_GUARD(preempt, void, preempt_disable(), NULL, preempt_enable())
TL_DEFINE_GUARD(preempt_notrace, void, preempt_disable_notrace(), NULL, preempt_enable_notrace())

#define guard(kind) \
	void *__UNIQUE_ID(guard) __attribute__((cleanup(tl_unguard_##kind))) __maybe_unused = \
		tl_guard_##kind
#endif

/* The new name came in 6.2, and later to the stable series of 6.1. */
#ifndef TL_HAS_TIMER_DELETE_SYNC
#define timer_delete_sync	del_timer_sync
#endif

/*
 * Exactly one of these hooks the returns of kernel functions. An fprobe is of use from 6.5,
 * when its handlers learn the return address. From 6.14 it runs on the graph tracer, whose
 * shadow stack limits the size of its data.
 */
#if defined(CONFIG_FPROBE) && defined(MAX_FPROBE_DATA_SIZE)
#define TL_KRETURN_GRAPH
#elif defined(CONFIG_FPROBE) && defined(TL_HAS_FPROBE_RETURN_IP)
#define TL_KRETURN_POOL
#else
#define TL_KRETURN_KPROBE
#endif

/* Beside the graph tracer a kretprobe is the cheaper hook, provided that it takes no trap. */
#if defined(TL_KRETURN_KPROBE) || (defined(TL_KRETURN_GRAPH) && \
	defined(CONFIG_KRETPROBES) && defined(CONFIG_KPROBES_ON_FTRACE))
#define TL_KRETURN_SOME_KPROBES	1
#else
#define TL_KRETURN_SOME_KPROBES	0
#endif

/*
 * In 7.3 the sysctl kernel.ftrace_enabled can no longer be cleared. Only the sysctl's
 * handler has changed, so there is nothing to test but the version.
 */
#define TL_FTRACE_CAN_STOP	(!TL_SINCE(7, 3))

/*
 * tl_rethook_is_low() tells whether the pool of a kretprobe or an fprobe is down to its
 * reserve. It works in any context, with preemption off, and the answer is a snapshot.
 */
#ifdef OBJPOOL_NR_OBJECT_MAX
#define TL_RETHOOK_RESERVE	64

static __always_inline s32 tl_rethook_free_on(const struct rethook *rethook, unsigned int cpu)
{
	const struct objpool_slot *slot = rethook->pool.cpu_slots[cpu];

	return READ_ONCE(slot->last) - READ_ONCE(slot->head);
}

static __always_inline bool tl_rethook_is_low(const struct rethook *rethook)
{
	unsigned int cpu;
	s32 left = 0;

	if (likely(tl_rethook_free_on(rethook, raw_smp_processor_id()) >= TL_RETHOOK_RESERVE))
		return false;
	for_each_possible_cpu(cpu) {
		left += tl_rethook_free_on(rethook, cpu);
		if (left >= TL_RETHOOK_RESERVE)
			return false;
	}
	return true;
}
#else
/* Before 6.7 the pool is a list that has to be walked, so its reserve is small. */
#define TL_RETHOOK_RESERVE	4

static __always_inline bool tl_rethook_is_low(const struct rethook *rethook)
{
	const struct freelist_node *node = READ_ONCE(rethook->pool.head);
	unsigned int left;

	for (left = 1; node && left < TL_RETHOOK_RESERVE; left++) {
		node = READ_ONCE(node->next);
		/* Once the hook has lost its handler, that word may be part of an rcu_head. */
		smp_rmb();
		if (!rcu_access_pointer(rethook->handler))
			return true;
	}
	return !node;
}
#endif

/* With CFI an indirect call checks the type of its callee. The option was renamed in 6.18. */
#define TL_CHECKS_CALL_TYPES	(IS_ENABLED(CONFIG_CFI) || IS_ENABLED(CONFIG_CFI_CLANG))

/*
 * Until 6.3 the idle path has traceable functions that RCU does not watch. That is a matter
 * of how they were compiled, so there is nothing to test but the version.
 */
static __always_inline bool tl_rcu_watching(void)
{
	return TL_SINCE(6, 3) || rcu_is_watching();
}

/*
 * The interface of uprobes changed in 6.12 and 6.13 by several patches, of which a kernel
 * may have only some. This is the value by which a handler declines a uretprobe, or 0 if
 * there is none.
 */
#ifdef UPROBE_HANDLER_IGNORE
#define TL_UPROBE_NO_RETURN	UPROBE_HANDLER_IGNORE
#else
#define TL_UPROBE_NO_RETURN	0
#endif

/* These are the parameters of a uprobe consumer's callbacks. */
#ifdef TL_HAS_UPROBE_SHORT_FILTER
#define TL_UPROBE_FILTER_ARGS	struct uprobe_consumer *consumer, struct mm_struct *mm
#else
#define TL_UPROBE_FILTER_ARGS	struct uprobe_consumer *consumer, enum uprobe_filter_ctx ctx, \
				struct mm_struct *mm
#endif

#ifdef TL_HAS_UPROBE_DATA
#define TL_UPROBE_HANDLER_ARGS	struct uprobe_consumer *consumer, struct pt_regs *regs, u64 *data
#define TL_UPROBE_RETURN_ARGS	struct uprobe_consumer *consumer, unsigned long func, \
				struct pt_regs *regs, u64 *data
#else
#define TL_UPROBE_HANDLER_ARGS	struct uprobe_consumer *consumer, struct pt_regs *regs
#define TL_UPROBE_RETURN_ARGS	struct uprobe_consumer *consumer, unsigned long func, \
				struct pt_regs *regs
#endif

/*
 * tl_uprobe_register() returns a handle for tl_uprobe_unregister(), or an
 * ERR_PTR. The consumer may be freed after the next tl_uprobe_sync().
 */
#ifdef TL_HAS_UPROBE_NOSYNC
#define tl_uprobe_register	uprobe_register
#define tl_uprobe_sync		uprobe_unregister_sync

static inline void tl_uprobe_unregister(void *handle, loff_t offset,
					struct uprobe_consumer *consumer)
{
	uprobe_unregister_nosync(handle, consumer);
}
#else
static inline void *tl_uprobe_register(struct inode *inode, loff_t offset, loff_t semaphore,
				       struct uprobe_consumer *consumer)
{
	int err = uprobe_register_refctr(inode, offset, semaphore, consumer);

	return err ? ERR_PTR(err) : inode;
}

static inline void tl_uprobe_unregister(void *handle, loff_t offset,
					struct uprobe_consumer *consumer)
{
	uprobe_unregister(handle, offset, consumer);
}

static inline void tl_uprobe_sync(void)
{
}
#endif

/*
 * tl_uprobe_has_others() tells whether a consumer shares its uprobe. Before 6.12 the
 * list of consumers is singly linked, and shows only those that came earlier.
 */
#ifdef TL_HAS_UPROBE_LIST
#define TL_UPROBE_HIDES_NEWER	0

static inline bool tl_uprobe_has_others(const struct uprobe_consumer *consumer)
{
	return READ_ONCE(consumer->cons_node.next) != READ_ONCE(consumer->cons_node.prev);
}
#else
#define TL_UPROBE_HIDES_NEWER	1

static inline bool tl_uprobe_has_others(const struct uprobe_consumer *consumer)
{
	return READ_ONCE(consumer->next);
}
#endif

/* Returns the mm that the second argument of uprobe_write_opcode() stands for. */
static inline struct mm_struct *tl_uprobe_write_mm(unsigned long argument)
{
	if (__same_type(uprobe_write_opcode,
			int (struct arch_uprobe *, struct mm_struct *, unsigned long,
			     uprobe_opcode_t)))
		return (struct mm_struct *)argument;
	return ((struct vm_area_struct *)argument)->vm_mm;
}

/* This is get_user_pages_remote() for one page. The caller holds the mmap_lock. */
static inline long tl_get_user_page(struct mm_struct *mm, unsigned long address,
				    unsigned int flags, struct page **page)
{
#ifdef TL_HAS_GUP_WITHOUT_VMAS
	return get_user_pages_remote(mm, address, 1, flags, page, NULL);
#else
	return get_user_pages_remote(mm, address, 1, flags, page, NULL, NULL);
#endif
}

#ifdef mk_vma_flags
#define TL_SHMEM_NORESERVE	mk_vma_flags(VMA_NORESERVE_BIT)
#else
#define TL_SHMEM_NORESERVE	VM_NORESERVE
#endif

#ifdef TL_HAS_SYSTEM_DFL_WQ
#define TL_UNBOUND_WQ		system_dfl_wq
#else
#define TL_UNBOUND_WQ		system_unbound_wq
#endif

/*
 * Before 6.16 the exit tracepoint does not say whether the thread is the last
 * of its process. Several threads that exit together may then each seem to be
 * the last.
 */
#ifdef TL_HAS_EXIT_GROUP_DEAD
#define TL_EXIT_ARGS		struct task_struct *task, bool group_dead
#define TL_EXIT_GROUP_DEAD	group_dead
#else
#define TL_EXIT_ARGS		struct task_struct *task
#define TL_EXIT_GROUP_DEAD	(!atomic_read(&task->signal->live))
#endif

static inline u64 tl_inode_mtime(const struct inode *inode)
{
#ifdef TL_HAS_INODE_GET_MTIME
	struct timespec64 time = inode_get_mtime(inode);
#else
	struct timespec64 time = inode->i_mtime;
#endif

	return timespec64_to_ns(&time);
}

static inline u64 tl_inode_ctime(const struct inode *inode)
{
#ifdef TL_HAS_INODE_GET_CTIME
	struct timespec64 time = inode_get_ctime(inode);
#else
	struct timespec64 time = inode->i_ctime;
#endif

	return timespec64_to_ns(&time);
}

/* The kernel takes a breakpoint for a uprobe's only in an mm that has this flag. */
#ifdef TL_HAS_MM_FLAGS_TEST
#define tl_mm_has_uprobes(mm)	mm_flags_test(MMF_HAS_UPROBES, mm)
#define tl_mm_clear_uprobes(mm)	mm_flags_clear(MMF_HAS_UPROBES, mm)
#else
#define tl_mm_has_uprobes(mm)	test_bit(MMF_HAS_UPROBES, &(mm)->flags)
#define tl_mm_clear_uprobes(mm)	clear_bit(MMF_HAS_UPROBES, &(mm)->flags)
#endif

static inline void tl_vma_flags(struct vm_area_struct *vma, vm_flags_t set, vm_flags_t clear)
{
#ifdef TL_HAS_VM_FLAGS_MOD
	vm_flags_mod(vma, set, clear);
#else
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
#endif
}

static inline struct nlattr **tl_dump_attrs(struct netlink_callback *cb)
{
#ifdef TL_HAS_GENL_INFO_DUMP
	return genl_info_dump(cb)->attrs;
#else
	return genl_dumpit_info(cb)->attrs;
#endif
}

#endif /* TRACECTL_BASE_COMPAT_H */
