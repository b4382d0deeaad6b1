// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writing a jump into the code of a running process, and taking it out.
 *
 * Other CPUs may be running the five bytes, so they change in three steps, with
 * those CPUs serialised between: traps where instructions start, then the bytes
 * between them, then the jump's opcode. Restoring takes the steps in reverse. At
 * every moment each instruction is either whole or begins with a trap, which
 * redirect.c sends on to its copy.
 *
 * The mmap_lock is held for writing throughout. So a fork, and the kernel's own
 * writing of breakpoints, find a window either patched or not, and never halfway.
 * The page is looked up once, beforehand, and no step can fail.
 *
 * The module is not told when a process unmaps or discards a page. So it never
 * assumes that a jump is still there, and compares the bytes first.
 */
#include <linux/oom.h>
#include <linux/uaccess.h>

#include "base/pages.h"
#include "event/drain.h"
#include "hooks/jump/patch.h"

#define FIRST_BYTE	BIT(0)
#define ALL_BYTES	GENMASK(TRACECTL_JUMP_SIZE - 1, 0)

/* Returns the set of the bytes under the jump at which an instruction starts. */
static unsigned long instruction_starts(const struct tl_window *window)
{
	unsigned long starts = 0;
	unsigned int i;

	for (i = 0; i < TRACECTL_JUMP_SIZE; i++)
		starts |= window->entries[i] >= 0 ? BIT(i) : 0;
	return starts;
}

static unsigned long current_address(const struct tl_window *window)
{
	return tl_window_address(window) + READ_ONCE(window->moved_by);
}

static u8 *code_in(struct page *page, const struct tl_window *window)
{
	return page_address(page) + offset_in_page(tl_window_address(window));
}

static void write_bytes(struct tl_window *window, const u8 *from, unsigned long bytes)
{
	unsigned long i;

	for_each_set_bit(i, &bytes, TRACECTL_JUMP_SIZE)
		WRITE_ONCE(code_in(window->page, window)[i], from[i]);
}

static void write_breakpoint(struct tl_window *window)
{
	WRITE_ONCE(*code_in(window->page, window), TL_ARCH_BREAKPOINT);
}

static void put_written_page(struct tl_window *window)
{
	if (!window->page)
		return;
	set_page_dirty_lock(window->page);
	put_page(window->page);
	window->page = NULL;
}

/* Tells whether @vma has the window's place in its file at @address, as uprobes would. */
static bool maps_window(const struct vm_area_struct *vma, const struct tl_window *window,
			unsigned long address)
{
	return vma && vma->vm_file && file_inode(vma->vm_file) == window->inode &&
	       ((u64)vma->vm_pgoff << PAGE_SHIFT) + (address - vma->vm_start) == window->offset;
}

/* Besides the file, a jump can be in a copy that the program has made of its code. */
static bool may_hold_jump(struct vm_area_struct *vma, const struct tl_window *window,
			  unsigned long address)
{
	if (!vma || !(vma->vm_flags & VM_MAYEXEC))
		return false;
	if (maps_window(vma, window, address))
		return !(vma->vm_flags & (VM_MAYSHARE | VM_IO | VM_PFNMAP));
	return tl_vma_may_be_copy(vma);
}

/*
 * Sets window->page to @mm's private copy of the page, if the window's @size first
 * bytes there are @expected. Otherwise it stays NULL, which is no error.
 */
static int get_page_if_equal(struct mm_struct *mm, struct tl_window *window, const u8 *expected,
			     unsigned int size)
{
	unsigned long address = current_address(window);
	struct vm_area_struct *vma;
	struct page *page;
	bool writing;

	mmap_assert_write_locked(mm);
	vma = check_stable_address_space(mm) ? NULL : vma_lookup(mm, address);
	if (!may_hold_jump(vma, window, address))
		return 0;

	/* Reading comes first, so as not to copy a page that is none of our business. */
	for (writing = false;; writing = true) {
		page = writing ? tl_writable_code_page(vma, address) : tl_code_page(vma, address);
		if (IS_ERR(page))
			return PTR_ERR(page) == -ENOMEM || PTR_ERR(page) == -EINTR ? PTR_ERR(page) : 0;
		if (memcmp(code_in(page, window), expected, size))
			break;
		if (writing) {
			window->page = page;
			return 0;
		}
		put_page(page);
	}
	put_page(page);
	return 0;
}

/*
 * Links @window into its space, and patches it. @expected is all of the window as the
 * process had it when the stub was built. Fails with -ESTALE if that has changed.
 */
int tl_patch_apply(struct tl_window *window, const u8 *expected)
{
	unsigned long address = tl_window_address(window), starts = instruction_starts(window);
	struct tl_space *space = window->space;
	struct vm_area_struct *vma = vma_lookup(space->mm, address);
	int err;

	if (!maps_window(vma, window, address) ||
	    (vma->vm_flags & (VM_READ | VM_WRITE | VM_EXEC)) != (VM_READ | VM_EXEC))
		return -ESTALE;
	err = get_page_if_equal(space->mm, window, expected, window->ranges[TL_RANGE_TEXT].size);
	if (!window->page)
		return err ?: -ESTALE;

	window->state = TL_WINDOW_PATCHING;
	tl_window_link(window);
	/* Whoever runs into one of the traps finds the window. */
	smp_wmb();

	write_breakpoint(window);
	write_bytes(window, window->jump, starts & ~FIRST_BYTE);
	tl_drain_space(space);
	write_bytes(window, window->jump, ALL_BYTES & ~starts);
	tl_drain_space(space);
	write_bytes(window, window->jump, FIRST_BYTE);
	/* Pairs with is_our_trap(). */
	smp_store_release(&window->state, TL_WINDOW_PATCHED);

	put_written_page(window);
	return 0;
}

/*
 * Gives the instructions of a window their first bytes back. Where uprobes counts on
 * a breakpoint, that is what they get, and uprobes removes it in its own time. It
 * would not do so in a copy that the program has made of its code.
 */
static void write_instruction_starts(struct mm_struct *mm, struct tl_window *window)
{
	unsigned long address = current_address(window), breakpoints = 0, i;
	u8 code[TRACECTL_JUMP_SIZE];

	if (maps_window(vma_lookup(mm, address), window, address))
		breakpoints = window->breakpoints;
	memcpy(code, window->original, sizeof(code));
	for_each_set_bit(i, &breakpoints, TRACECTL_JUMP_SIZE)
		code[i] = TL_ARCH_BREAKPOINT;
	write_bytes(window, code, instruction_starts(window));
}

static void disable_jump(struct mm_struct *mm, struct tl_window *window)
{
	WRITE_ONCE(window->state, TL_WINDOW_RESTORING);
	/* Pairs with is_our_trap(). */
	smp_wmb();
	write_breakpoint(window);
}

static void write_between_starts(struct mm_struct *mm, struct tl_window *window)
{
	write_bytes(window, window->original, ALL_BYTES & ~instruction_starts(window));
}

/* Takes one step in each of the windows that still have their jump. */
static void step_together(struct tl_space *space, struct list_head *windows,
			  void (*step)(struct mm_struct *mm, struct tl_window *window))
{
	struct tl_window *window;

	list_for_each_entry(window, windows, demote_node) {
		if (window->page)
			step(space->mm, window);
	}
	tl_drain_space(space);
}

/*
 * Takes the jumps out of @windows, all together. Afterwards no thread is in their
 * stubs or can get there, and their hits have been drained. After an error nothing
 * has changed.
 */
int tl_patch_restore(struct tl_space *space, struct list_head *windows)
{
	struct tl_window *window;
	int err = 0;

	list_for_each_entry(window, windows, demote_node) {
		err = get_page_if_equal(space->mm, window, window->jump, sizeof(window->jump));
		if (err)
			goto out;
		cond_resched();
	}

	step_together(space, windows, disable_jump);
	step_together(space, windows, write_between_starts);
	step_together(space, windows, write_instruction_starts);
out:
	list_for_each_entry(window, windows, demote_node)
		put_written_page(window);
	return err;
}

/* Takes the jump out of the copy that a child has of @window. The child has not run yet. */
int tl_patch_restore_copy(struct mm_struct *mm, struct tl_window *window)
{
	int err = get_page_if_equal(mm, window, window->jump, sizeof(window->jump));

	if (window->page) {
		write_between_starts(mm, window);
		write_instruction_starts(mm, window);
		put_written_page(window);
	}
	return err;
}

/* Tells whether the bytes of @window are known to be other than its jump. */
bool tl_patch_is_gone(const struct tl_window *window)
{
	u8 code[TRACECTL_JUMP_SIZE];

	return !copy_from_user_nofault(code, (void __user *)tl_window_address(window),
				       sizeof(code)) &&
	       memcmp(code, window->jump, sizeof(code));
}

static bool has_jump(struct page *page, const void *data)
{
	const struct tl_window *window = data;

	return !memcmp(code_in(page, window), window->jump, TRACECTL_JUMP_SIZE);
}

/*
 * Tells whether @mm still has the jump of @window, in a mapping of a file. A patched
 * page there is small and private, so it is either mapped or swapped out.
 */
bool tl_patch_is_present(struct mm_struct *mm, const struct tl_window *window)
{
	return tl_test_page(mm, tl_window_address(window), has_jump, window);
}
