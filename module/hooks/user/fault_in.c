// SPDX-License-Identifier: GPL-2.0-only
/*
 * Fields are read with preemption off, where an absent page makes a field
 * unreadable. A uprobe's handler may sleep, so before it records a hit it tries
 * the fields of every rule that applies, and faults in each page that was absent.
 * One page can lead to the next, through a pointer or a long string, so this is
 * repeated. It takes mmap_lock for reading, and writes no record.
 */
#include <linux/magic.h>
#include <linux/pagemap.h>

#include "event/user_hit.h"
#include "hooks/user/fault_in.h"

/* One hit tries to bring in at most this many pages. */
#define MAX_FAULTS	32

static unsigned long find_absent_page_at_exit(struct tl_user_hit *hit,
					      const struct tl_member *member, unsigned int *skip)
{
	bool go = hit->roles & TL_ROLE_GO_EXIT;
	struct tl_call_key key = tl_hit_call_key(hit, go, member->lineage);
	struct tl_call *open = tl_calls_take(hit->calls, key), *call;
	unsigned long fault = 0;

	for (call = open; call && !fault; call = call->next) {
		struct tl_binding *binding = tl_hit_ending_binding(hit, member, call);

		if (binding)
			fault = tl_event_absent_page_at_exit(binding->rule, call, hit->event.regs,
							     skip);
	}
	if (open)
		tl_calls_put_or_lose(hit->calls, open);
	return fault;
}

/* Does what tl_event_absent_page() does, for all the rules that apply to the hit. */
static unsigned long find_absent_page(struct tl_user_hit *hit, unsigned int skip)
{
	static const u8 roles[] = {
		[TL_AS_FUNCTION] = TL_ROLES_ENTRY,
		[TL_AS_MARKER] = TL_ROLE_MARKER,
		[TL_AS_LINE] = TL_ROLE_LINE,
	};
	u32 outer = tl_guard_begin();
	struct tl_binding *binding;
	struct tl_member *member;
	unsigned long fault = 0;
	struct tl_walk walk;
	int as;

	tl_walk_init(&walk, current);
	tl_hit_set_process(hit, walk.process, tl_gen());
	tl_for_each_holder(member, &walk, hit->gen) {
		for (as = 0; as < ARRAY_SIZE(roles) && !fault; as++) {
			if (!(hit->roles & roles[as]))
				continue;
			binding = tl_binding_find(tl_user_key(hit->site, as), member->session,
						  hit->gen);
			if (binding)
				fault = tl_event_absent_page(binding->rule, binding->rule->at_entry,
							     hit->event.regs, &skip);
		}
		if (!fault && hit->leaves && hit->calls && !hit->exit_flags)
			fault = find_absent_page_at_exit(hit, member, &skip);
	}
	tl_guard_end(outer);
	return fault;
}

/*
 * Tells whether a fault in @vma is answered by a process, through userfaultfd
 * or FUSE. Such a fault is not waited for: the process may be this very thread,
 * or may never answer, which would hold up batches.
 */
static bool is_served_by_user(const struct vm_area_struct *vma)
{
	return vma->vm_flags & (VM_UFFD_MISSING | VM_UFFD_MINOR) ||
	       (vma->vm_file && file_inode(vma->vm_file)->i_sb->s_magic == FUSE_SUPER_MAGIC);
}

static bool fault_in_page(unsigned long address)
{
	struct vm_area_struct *vma;
	bool safe;

	if (mmap_read_lock_killable(current->mm))
		return false;
	vma = vma_lookup(current->mm, address);
	safe = vma && !(vma->vm_flags & (VM_IO | VM_PFNMAP)) && !is_served_by_user(vma);
	mmap_read_unlock(current->mm);
	return safe && !fault_in_readable((const char __user *)address, 1);
}

void tl_fault_in_fields(struct tl_user_hit *hit)
{
	unsigned int tries, hopeless = 0;

	tl_assert_may_sleep();
	for (tries = 0; tries < MAX_FAULTS; tries++) {
		unsigned long fault = find_absent_page(hit, hopeless);

		if (!fault)
			break;
		if (!fault_in_page(fault - 1))
			hopeless++;
	}
}
