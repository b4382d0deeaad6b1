/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A file that has sites, and whether it is still the file that they were made for.
 *
 * A file that is rewritten in place keeps its inode, but its offsets then mean something
 * else, and a breakpoint there would corrupt the program. Time stamps say only that this
 * may have happened. So the pages that hold sites are hashed, together with the first
 * page, which has the headers and the build id. When the stamps move, the file is
 * examined: those pages are read again and compared.
 *
 * Files are made, examined and dropped under the batch mutex, and found under RCU.
 */
#ifndef TRACECTL_MODEL_FILE_H
#define TRACECTL_MODEL_FILE_H

#include <linux/kref.h>
#include <linux/path.h>
#include <linux/xarray.h>

struct file;

struct tl_file {
	struct inode *inode;		/* the one that gets mapped; on overlayfs, the real one */
	struct path path;		/* keeps the inode and its file system */
	struct inode *path_inode;
	const struct cred *cred;	/* of the client that named it, to read it with */
	struct xarray pages;		/* the hash of each page that has had a site */
	u32 first_page;			/* its hash */
	loff_t size;
	unsigned int nr_sites;

	u64 stamp;			/* when it was last examined */
	bool had_name;			/* the path led to it when its first site was made */
	bool rewritten;			/* it differs, so no process may get a breakpoint */
	bool was_rewritten;		/* it has been so since the last review */
	bool replaced;			/* the path leads to another file, or to none */
	bool reported;			/* the sessions have been told of either */

	struct kref refs;
	struct hlist_node node;
	struct list_head list_node;
	struct rcu_head rcu;
};

/* This lists the files that have sites, and may be read under RCU. */
extern struct list_head tl_files;

/* These need the batch mutex. */
struct tl_file *tl_file_add_site(struct inode *inode, const struct path *path, u64 offset);
void tl_file_drop_site(struct tl_file *file);
void tl_file_examine(struct tl_file *file);
void tl_files_examine(void);
void tl_files_settle(void);

/* RCU is enough for these. */
struct tl_file *tl_file_find(const struct inode *inode);
bool tl_file_was_touched(const struct tl_file *file);
bool tl_file_has_sites_in(struct tl_file *file, u64 offset, u64 size);

/* These may sleep, and are not to be called under an mmap_lock. */
struct tl_file *tl_file_get(const struct inode *inode);
void tl_file_put(struct tl_file *file);
struct file *tl_file_open(const struct tl_file *file);
int tl_file_read_page(struct file *reader, unsigned long index, void *page);

static inline bool tl_file_is_rewritten(const struct tl_file *file)
{
	return READ_ONCE(file->rewritten);
}

#endif /* TRACECTL_MODEL_FILE_H */
