// SPDX-License-Identifier: GPL-2.0-only
/* The table of the files that have sites, and their examination; see file.h. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/slab.h>

#include "base/compat.h"
#include "base/context.h"
#include "model/file.h"

LIST_HEAD(tl_files);

static DEFINE_HASHTABLE(by_inode, 6);

/* A batch reads many pages of a file in turn, so the last file stays open until it settles. */
static const struct tl_file *file_being_read;
static struct file *open_reader;

/* This does not wait for the file's owner to give up a lease. */
struct file *tl_file_open(const struct tl_file *file)
{
	const struct cred *own = override_creds(file->cred);
	struct file *reader;

	reader = dentry_open(&file->path, O_RDONLY | O_LARGEFILE | O_NOATIME | O_NONBLOCK, file->cred);
	revert_creds(own);
	return reader;
}

/* What lies beyond the end of the file reads as zeroes. */
int tl_file_read_page(struct file *reader, unsigned long index, void *page)
{
	const struct cred *own = override_creds(reader->f_cred);
	loff_t position = (loff_t)index << PAGE_SHIFT;
	ssize_t got = kernel_read(reader, page, PAGE_SIZE, &position);

	revert_creds(own);
	if (got < 0)
		return got;
	memset(page + got, 0, PAGE_SIZE - got);
	return 0;
}

void tl_files_settle(void)
{
	tl_assert_batch();
	if (file_being_read)
		fput(open_reader);
	file_being_read = NULL;
}

static int hash_page(const struct tl_file *file, unsigned long index, u32 *hash)
{
	u32 *page;
	int err;

	if (file_being_read != file) {
		tl_files_settle();
		open_reader = tl_file_open(file);
		if (IS_ERR(open_reader))
			return PTR_ERR(open_reader);
		file_being_read = file;
	}
	page = kmalloc(PAGE_SIZE, GFP_KERNEL);
	if (!page)
		return -ENOMEM;
	err = tl_file_read_page(open_reader, index, page);
	if (!err)
		*hash = jhash2(page, PAGE_SIZE / sizeof(*page), 0);
	kfree(page);
	return err;
}

/* A dentry that never had a name, such as a memfd's, is not freed through RCU. */
static bool has_lost_name(const struct tl_file *file)
{
	return file->had_name && d_unlinked(file->path.dentry);
}

/* The path's own inode is the overlay's, if there is one, and that alone shows a copy-up. */
static u64 stamp_of(const struct tl_file *file)
{
	return tl_inode_mtime(file->inode) + tl_inode_ctime(file->inode) +
	       tl_inode_ctime(file->path_inode) + i_size_read(file->inode) +
	       has_lost_name(file);
}

/* Tells whether the file may have changed since it was last examined. */
bool tl_file_was_touched(const struct tl_file *file)
{
	/* Pairs with tl_file_examine(). */
	return smp_load_acquire(&file->stamp) != stamp_of(file);
}

/* These two return 0 for the same contents, 1 for others, or an error. */
static int compare_page(const struct tl_file *file, unsigned long index, u32 expected)
{
	u32 hash;

	return hash_page(file, index, &hash) ?: hash != expected;
}

static int compare_file(struct tl_file *file)
{
	unsigned long index;
	void *hash;
	int result;

	if (i_size_read(file->inode) != file->size)
		return 1;
	result = compare_page(file, 0, file->first_page);
	xa_for_each(&file->pages, index, hash) {
		if (result)
			break;
		result = compare_page(file, index, xa_to_value(hash));
		cond_resched();
	}
	tl_files_settle();
	return result;
}

/*
 * Brings ->rewritten and ->replaced up to date. This costs little unless the file was touched.
 * A file that cannot be read counts as rewritten, until another try shows that it is not.
 */
void tl_file_examine(struct tl_file *file)
{
	u64 stamp = stamp_of(file);
	bool copied_up;
	int result = 0;

	tl_assert_batch();
	if (stamp == file->stamp)
		return;

	/* After a copy-up the path reads the copy, and nothing can write to the original. */
	copied_up = d_real_inode(file->path.dentry) != file->inode;
	WRITE_ONCE(file->replaced, copied_up || has_lost_name(file));
	if (!copied_up) {
		result = compare_file(file);
		WRITE_ONCE(file->rewritten, result);
		WRITE_ONCE(file->was_rewritten, file->was_rewritten || result);
	}
	if (result < 0)
		return;
	/* Pairs with tl_file_was_touched(). */
	smp_store_release(&file->stamp, stamp);
}

void tl_files_examine(void)
{
	struct tl_file *file;

	list_for_each_entry(file, &tl_files, list_node)
		tl_file_examine(file);
}

/* An inode has one for each of its contents that has sites. This finds the latest. */
struct tl_file *tl_file_find(const struct inode *inode)
{
	struct tl_file *file;

	tl_assert_rcu_or_batch();
	hash_for_each_possible_rcu_notrace(by_inode, file, node, (unsigned long)inode) {
		if (file->inode == inode)
			return file;
	}
	return NULL;
}

/* Tells whether any page among @size bytes at @offset has had a site. */
bool tl_file_has_sites_in(struct tl_file *file, u64 offset, u64 size)
{
	unsigned long index = offset >> PAGE_SHIFT;

	return xa_find(&file->pages, &index, (offset + size - 1) >> PAGE_SHIFT, XA_PRESENT);
}

struct tl_file *tl_file_get(const struct inode *inode)
{
	struct tl_file *file;

	rcu_read_lock();
	file = tl_file_find(inode);
	if (file && !kref_get_unless_zero(&file->refs))
		file = NULL;
	rcu_read_unlock();
	return file;
}

static void release_file(struct kref *refs)
{
	struct tl_file *file = container_of(refs, struct tl_file, refs);

	/* What a reader may still look at is freed through RCU too. */
	xa_destroy(&file->pages);
	path_put(&file->path);
	put_cred(file->cred);
	kfree_rcu(file, rcu);
}

void tl_file_put(struct tl_file *file)
{
	tl_assert_may_sleep();
	kref_put(&file->refs, release_file);
}

void tl_file_drop_site(struct tl_file *file)
{
	tl_assert_batch();
	if (--file->nr_sites)
		return;
	tl_files_settle();
	hash_del_rcu(&file->node);
	list_del_rcu(&file->list_node);
	tl_file_put(file);
}

static struct tl_file *new_file(struct inode *inode, const struct path *path)
{
	struct tl_file *file = kzalloc(sizeof(*file), GFP_KERNEL);

	if (!file)
		return NULL;
	file->inode = inode;
	file->path = *path;
	file->path_inode = d_inode(path->dentry);
	path_get(path);
	file->cred = get_current_cred();
	file->had_name = !d_unlinked(path->dentry) && !IS_ROOT(path->dentry);
	file->stamp = stamp_of(file);
	file->size = i_size_read(inode);
	xa_init(&file->pages);
	kref_init(&file->refs);
	hash_add_rcu(by_inode, &file->node, (unsigned long)inode);
	list_add_tail_rcu(&file->list_node, &tl_files);
	return file;
}

static int remember_page(struct tl_file *file, unsigned long index)
{
	u32 hash;

	if (xa_load(&file->pages, index))
		return 0;
	return hash_page(file, index, &hash) ?:
	       xa_err(xa_store(&file->pages, index, xa_mk_value(hash), GFP_KERNEL));
}

/* Counts a new site at @offset, and returns its file as that is now. */
struct tl_file *tl_file_add_site(struct inode *inode, const struct path *path, u64 offset)
{
	struct tl_file *file = tl_file_find(inode);
	int err = 0;

	tl_assert_batch();
	if (file)
		tl_file_examine(file);
	if (!file || file->rewritten) {
		file = new_file(inode, path);
		if (!file)
			return ERR_PTR(-ENOMEM);
		err = hash_page(file, 0, &file->first_page);
	}
	file->nr_sites++;
	err = err ?: remember_page(file, offset >> PAGE_SHIFT);
	if (!err)
		return file;
	tl_files_settle();
	tl_file_drop_site(file);
	return ERR_PTR(err);
}
