// SPDX-License-Identifier: GPL-2.0-only
/*
 * The memory that the module maps into a process for its jumps: pads and stubs,
 * which the process may read and run, and the directory and the buffers, which it
 * may read and write.
 *
 * Each region is a shared mapping of a tmpfs file of its own. The module reaches the
 * pages through that file and never through the process's addresses, so whatever the
 * process does to its map, the module cannot come to write to the program's memory.
 * A file also gives the mapping a name, keeps it from merging with its neighbours,
 * and unlike a device of ours does not keep the module loaded. Pages are allocated
 * when they are first used, and are charged to the process's memory cgroup.
 *
 * Regions are left out of forks and core dumps. All of this may sleep.
 */
#include <linux/file.h>
#include <linux/kthread.h>
#include <linux/mman.h>
#include <linux/sched/mm.h>
#include <linux/shmem_fs.h>
#include <linux/userfaultfd_k.h>
#include <linux/vmalloc.h>

#include "base/compat.h"
#include "hooks/jump/region.h"

/* Every region begins at a multiple of this, which is also the size of those that hold code. */
#define REGION_SIZE	TL_ARCH_BUFFER_ALIGN
#define MAX_CODE_REGIONS 512
#define STUB_UNIT	64
#define NR_STUB_UNITS	(REGION_SIZE / STUB_UNIT)

/* Stubs go this far beyond their pads, to leave the places of other pads free. */
#define STUB_DISTANCE	SZ_128M
#define SEARCH_RANGE	SZ_64M

/* The heap and the stack keep at least this much room to grow. */
#define GROWTH_ROOM	SZ_256M

enum region_kind {
	REGION_PADS,
	REGION_STUBS,
	REGION_DATA,
	REGION_ABANDONED,	/* a fork has copied the mapping, so it is never used */
};

struct tl_region {
	struct list_head node;
	struct file *file;
	unsigned long address;
	unsigned long size;
	enum region_kind kind;
	DECLARE_BITMAP(used, NR_STUB_UNITS);	/* if it holds stubs */
};

static struct workqueue_struct *free_queue;

static bool overlaps(unsigned long address, unsigned long size, unsigned long start,
		     unsigned long end)
{
	return address < end && address + size > start;
}

/* A program that has used half of a limit keeps the rest for itself. */
static bool is_near_limit(unsigned long pages, unsigned long size, unsigned int resource)
{
	return pages + (size >> PAGE_SHIFT) > rlimit(resource) / 2 >> PAGE_SHIFT;
}

/* Tells whether a mapping there would stay out of the program's way. */
static bool is_harmless(unsigned long address, unsigned long size)
{
	struct mm_struct *mm = current->mm;
	unsigned long stack = min_t(unsigned long, rlimit(RLIMIT_STACK), SZ_32G) + GROWTH_ROOM;
	unsigned long brk = READ_ONCE(mm->brk);

	if (is_near_limit(READ_ONCE(mm->total_vm), size, RLIMIT_AS) ||
	    (mm->def_flags & VM_LOCKED &&
	     is_near_limit(READ_ONCE(mm->locked_vm), size, RLIMIT_MEMLOCK)))
		return false;
	return address >= SZ_16M && address < TASK_SIZE - size &&
	       !overlaps(address, size, brk, brk + GROWTH_ROOM) &&
	       !overlaps(address, size, mm->start_stack - stack, mm->start_stack);
}

static bool is_mapping_of(const struct vm_area_struct *vma, const struct tl_region *region)
{
	return vma && vma->vm_file == region->file && vma->vm_start == region->address &&
	       vma->vm_end == region->address + region->size;
}

/* Fails with -EEXIST if the place is taken. */
static int map_region(struct tl_space *space, struct tl_region *region)
{
	bool data = region->kind == REGION_DATA;
	int forks = atomic_read(&space->nr_forks);
	struct vm_area_struct *vma;
	unsigned long address;

	address = vm_mmap(region->file, region->address, region->size,
			  PROT_READ | (data ? PROT_WRITE : PROT_EXEC),
			  MAP_SHARED | MAP_FIXED_NOREPLACE, 0);
	/* Here -EAGAIN is the limit on locked memory, and trying again would not help. */
	if (IS_ERR_VALUE(address))
		return address == -EAGAIN ? -ENOMEM : address;

	mmap_write_lock(space->mm);
	vma = vma_lookup(space->mm, address);
	if (is_mapping_of(vma, region))
		tl_vma_flags(vma, VM_DONTCOPY | VM_DONTDUMP | VM_DONTEXPAND,
			     data ? VM_MAYEXEC : VM_MAYWRITE);
	mmap_write_unlock(space->mm);

	if (atomic_read(&space->nr_forks) != forks)
		region->kind = REGION_ABANDONED;
	return 0;
}

static struct tl_region *add_region(struct tl_space *space, enum region_kind kind,
				    unsigned long address, unsigned long size)
{
	struct tl_region *region;
	int err;

	lockdep_assert_held(&space->lock);
	if (space->nr_regions >= MAX_CODE_REGIONS + (kind == REGION_DATA))
		return ERR_PTR(-ENOSPC);
	if (!is_harmless(address, size))
		return ERR_PTR(-EEXIST);
	region = kzalloc(sizeof(*region), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!region)
		return ERR_PTR(-ENOMEM);
	region->address = address;
	region->size = size;
	region->kind = kind;

	region->file = shmem_file_setup("tracectl", size, TL_SHMEM_NORESERVE);
	err = PTR_ERR_OR_ZERO(region->file);
	if (err)
		goto free_region;
	err = map_region(space, region);
	if (err)
		goto put_file;
	list_add(&region->node, &space->regions);
	space->nr_regions += region->kind != REGION_DATA;
	return region->kind == kind ? region : ERR_PTR(-EAGAIN);

put_file:
	fput(region->file);
free_region:
	kfree(region);
	return ERR_PTR(err);
}

/* Adds a region at the first free place from @hint upwards. */
static struct tl_region *add_region_near(struct tl_space *space, enum region_kind kind,
					 unsigned long hint, unsigned long size)
{
	unsigned long address = round_up(hint, REGION_SIZE);
	struct vm_area_struct *vma;

	mmap_read_lock(space->mm);
	while (address - hint < SEARCH_RANGE &&
	       (vma = find_vma_intersection(space->mm, address, address + size)))
		address = round_up(vma->vm_end, REGION_SIZE);
	mmap_read_unlock(space->mm);

	if (address - hint >= SEARCH_RANGE)
		return ERR_PTR(-EEXIST);
	return add_region(space, kind, address, size);
}

static struct tl_region *region_at(struct tl_space *space, unsigned long address)
{
	struct tl_region *region;

	lockdep_assert_held(&space->lock);
	list_for_each_entry(region, &space->regions, node) {
		if (address - region->address < region->size)
			return region;
	}
	return NULL;
}

/* Sees to it that a pad can be written at @pad. Fails with -EEXIST if the place is taken. */
int tl_region_reserve_pad(struct tl_space *space, unsigned long pad)
{
	unsigned long address = round_down(pad, REGION_SIZE);

	if (pad >= TASK_SIZE)
		return -EEXIST;
	for (; address < pad + TRACECTL_JUMP_SIZE; address += REGION_SIZE) {
		struct tl_region *region = region_at(space, address) ?:
					   add_region(space, REGION_PADS, address, REGION_SIZE);

		if (IS_ERR(region))
			return PTR_ERR(region);
		if (region->kind != REGION_PADS)
			return -EEXIST;
	}
	return 0;
}

static unsigned long take_stub(struct tl_region *region, unsigned int size)
{
	unsigned int units = DIV_ROUND_UP(size, STUB_UNIT);
	unsigned long first = bitmap_find_next_zero_area(region->used, NR_STUB_UNITS, 0, units, 0);

	if (first >= NR_STUB_UNITS)
		return 0;
	bitmap_set(region->used, first, units);
	return region->address + first * STUB_UNIT;
}

static bool is_within_reach(unsigned long address, unsigned long from)
{
	return abs((long)(address - from)) < TL_ARCH_STUB_REACH;
}

/* Returns the address of room for a stub of the window at @text, or an error. */
unsigned long tl_region_alloc_stub(struct tl_space *space, unsigned long text, unsigned long pad,
				   unsigned int size)
{
	unsigned long stub, hint = pad > text ? pad + STUB_DISTANCE : pad - STUB_DISTANCE;
	struct tl_region *region;

	list_for_each_entry(region, &space->regions, node) {
		if (region->kind != REGION_STUBS || !is_within_reach(region->address, text) ||
		    !is_within_reach(region->address, pad))
			continue;
		stub = take_stub(region, size);
		if (stub)
			return stub;
	}
	region = add_region_near(space, REGION_STUBS, hint, REGION_SIZE);
	return IS_ERR(region) ? PTR_ERR(region) : take_stub(region, size);
}

void tl_region_free_stub(struct tl_space *space, unsigned long stub, unsigned int size)
{
	struct tl_region *region = region_at(space, stub);

	bitmap_clear(region->used, (stub - region->address) / STUB_UNIT,
		     DIV_ROUND_UP(size, STUB_UNIT));
}

/* Returns the address of the directory, or an error. The first call maps it, above @near. */
unsigned long tl_region_directory(struct tl_space *space, unsigned long near)
{
	if (!space->directory) {
		struct tl_region *region = add_region_near(space, REGION_DATA, near,
							   tl_arch_nr_slots() *
							   sizeof(struct tl_arch_slot));

		if (IS_ERR(region))
			return PTR_ERR(region);
		space->directory = region;
	}
	return space->directory->address;
}

/* A page stays where it is, and in memory, for as long as the caller keeps the reference. */
static struct page *get_region_page(const struct tl_region *region, unsigned long offset)
{
	struct page *page = shmem_read_mapping_page_gfp(region->file->f_mapping,
							offset >> PAGE_SHIFT,
							GFP_HIGHUSER | __GFP_NOWARN);

	if (!IS_ERR(page))
		set_page_dirty_lock(page);
	return page;
}

/* Writes a pad or a stub, for which room has been made. */
int tl_region_write(struct tl_space *space, unsigned long address, const void *from,
		    unsigned int size)
{
	while (size) {
		unsigned int piece = min_t(unsigned int, size, PAGE_SIZE - offset_in_page(address));
		struct tl_region *region = region_at(space, address);
		struct page *page = get_region_page(region, address - region->address);

		if (IS_ERR(page))
			return PTR_ERR(page);
		memcpy(page_address(page) + offset_in_page(address), from, piece);
		set_page_dirty_lock(page);
		put_page(page);
		address += piece;
		from += piece;
		size -= piece;
	}
	return 0;
}

static void free_buffer(struct tl_hit_buffer *buffer)
{
	unsigned int i;

	if (!buffer)
		return;
	if (buffer->data)
		vunmap(buffer->data);
	for (i = 0; i < ARRAY_SIZE(buffer->pages) && !IS_ERR_OR_NULL(buffer->pages[i]); i++)
		put_page(buffer->pages[i]);
	if (!IS_ERR_OR_NULL(buffer->slot_page))
		put_page(buffer->slot_page);
	kfree(buffer);
}

static int map_buffer(struct tl_space *space, struct tl_hit_buffer *buffer, int cpu)
{
	unsigned long slot = tl_arch_slot_index(cpu) * sizeof(struct tl_arch_slot);
	struct tl_region *region;
	unsigned int i;

	buffer->slot_page = get_region_page(space->directory, slot);
	if (IS_ERR(buffer->slot_page))
		return PTR_ERR(buffer->slot_page);
	buffer->slot = page_address(buffer->slot_page) + offset_in_page(slot);

	region = add_region_near(space, REGION_DATA, space->directory->address, TL_HIT_BUFFER_SIZE);
	if (IS_ERR(region))
		return PTR_ERR(region);
	buffer->address = region->address;
	for (i = 0; i < ARRAY_SIZE(buffer->pages); i++) {
		buffer->pages[i] = get_region_page(region, i * PAGE_SIZE);
		if (IS_ERR(buffer->pages[i]))
			return PTR_ERR(buffer->pages[i]);
	}
	buffer->data = vmap(buffer->pages, ARRAY_SIZE(buffer->pages), VM_MAP, PAGE_KERNEL);
	return buffer->data ? 0 : -ENOMEM;
}

/* Gives the space a buffer for @cpu, unless it has one. */
int tl_region_add_buffer(struct tl_space *space, int cpu)
{
	struct tl_hit_buffer *buffer;
	int err;

	if (space->buffers[cpu] || !space->directory)
		return 0;
	buffer = kzalloc(sizeof(*buffer), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!buffer)
		return -ENOMEM;
	err = map_buffer(space, buffer, cpu);
	if (err) {
		free_buffer(buffer);
		return err;
	}
	/* Pairs with open_buffer(). */
	smp_store_release(&space->buffers[cpu], buffer);
	return 0;
}

/* A region that the process has moved, split or given to a userfaultfd is left to it. */
static void unmap_regions(struct tl_space *space)
{
	struct vm_area_struct *vma;
	struct tl_region *region;
	bool ours;

	kthread_use_mm(space->mm);
	list_for_each_entry(region, &space->regions, node) {
		mmap_read_lock(space->mm);
		vma = vma_lookup(space->mm, region->address);
		ours = is_mapping_of(vma, region) && !userfaultfd_armed(vma);
		mmap_read_unlock(space->mm);
		if (ours)
			vm_munmap(region->address, region->size);
	}
	kthread_unuse_mm(space->mm);
}

static void free_regions(struct work_struct *work)
{
	struct tl_space *space = container_of(work, struct tl_space, free_work);
	struct tl_region *region, *next;
	int cpu;

	if (!space->keep_mappings && mmget_not_zero(space->mm)) {
		unmap_regions(space);
		mmput_async(space->mm);
	}
	for_each_possible_cpu(cpu)
		free_buffer(space->buffers[cpu]);
	list_for_each_entry_safe(region, next, &space->regions, node) {
		fput(region->file);
		kfree(region);
	}
	tl_space_put(space);
}

/* A process can make an munmap() wait, so that is done by a worker that holds no lock. */
void tl_regions_free(struct tl_space *space)
{
	INIT_WORK(&space->free_work, free_regions);
	queue_work(free_queue, &space->free_work);
}

int __init tl_regions_init(void)
{
	free_queue = alloc_workqueue("tracectl_unmap", WQ_UNBOUND, 0);
	return free_queue ? 0 : -ENOMEM;
}

void tl_regions_exit(void)
{
	destroy_workqueue(free_queue);
}
