/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A site: one hooked address, shared by all sessions. Under the batch mutex.
 *
 * Operations only count who needs a site, and leave it on a list. The batch
 * then brings the kernel's hooks in line with the counts, once before its
 * commit (adding) and once after it (removing).
 */
#ifndef TRACECTL_SITE_H
#define TRACECTL_SITE_H

#include <linux/path.h>
#include <linux/rhashtable-types.h>

#include "uapi/rule.h"

struct file;
struct mm_struct;
struct tl_session;

/* What a user site has been wanted for. Hints for the event path; never cleared. */
#define TL_ROLE_ENTRY		BIT(0)
#define TL_ROLE_MARKER		BIT(1)
#define TL_ROLE_EXIT		BIT(2)
#define TL_ROLE_GO_ENTRY	BIT(3)
#define TL_ROLE_GO_EXIT		BIT(4)
#define TL_ROLE_READS		BIT(5)	/* a rule may find a page absent here */
#define TL_ROLE_CALLS		BIT(6)	/* an entry whose calls are remembered */

#define TL_ROLES_ENTRY		(TL_ROLE_ENTRY | TL_ROLE_GO_ENTRY)
#define TL_ROLES_EXIT		(TL_ROLE_EXIT | TL_ROLE_GO_EXIT)
#define TL_ROLES_GO		(TL_ROLE_GO_ENTRY | TL_ROLE_GO_EXIT)

struct tl_site_key {
	struct inode *inode;	/* NULL for a kernel function */
	u64 address;		/* of its call to ftrace; or the offset in the file */
	bool returns;		/* the kernel is to hook the return too */
};

/* What a hook allocates starts with this, and is freed with kvfree(). */
struct tl_hook {
	struct list_head grave_node;
};

/* A session's need of a user site. */
struct tl_use {
	const struct tl_site *site;
	struct rhash_head node;
	unsigned int count;
	union {
		struct list_head list_node;
		struct rcu_head rcu;
	};
};

struct tl_site {
	u8 roles;
	u8 todo;
	short refused;		/* by the kernel, in this batch: the error */
	unsigned int holders;	/* bindings that are alive, or about to be */
	unsigned int users;	/* those of them that need the hook */
	struct tracectl_exit exit;	/* valid with an exit role */
	struct tl_site_key key;
	u64 semaphore;
	u64 version;		/* of the file, when the offset was right */
	struct path path;	/* keeps the inode and its file system */
	void *hook;		/* the hook's own; NULL while not hooked */
	struct hlist_node node;
	struct list_head batch_node;	/* touched, then in the grave */

	/* Most sites serve one session. Any other has its use in its own table. */
	struct tl_session *first_user;
	struct tl_use first_use;
};

int tl_sites_open(void);
void tl_sites_close(void);
void tl_site_key_init(struct tl_site_key *key, struct file *file, u64 address, bool returns);
struct tl_site *tl_site_find(const struct tl_site_key *key);
struct tl_site *tl_site_get(const struct tl_site_key *key, const struct path *path, u64 semaphore);
bool tl_site_clashes(struct tl_site_key key, struct tl_session *session);
void tl_site_put(struct tl_site *site);
void tl_site_add_roles(struct tl_site *site, u8 roles, const struct tracectl_exit *exit);
int tl_site_use(struct tl_site *site, struct tl_session *session);
void tl_site_unuse(struct tl_site *site, struct tl_session *session);
void tl_sites_hand_over(struct tl_session *from, struct tl_session *to);
int tl_sites_hook(void);
bool tl_sites_refused_late(void);
void tl_sites_unhook(bool committed);
bool tl_sites_reap(void);

int tl_uses_init(struct tl_session *session);
void tl_uses_destroy(struct tl_session *session);

/* Under RCU. */
bool tl_site_is_stale(const struct tl_site *site);
bool tl_site_used_by(const struct tl_site *site, struct tl_session *session);
u64 tl_site_missed(const struct tl_site *site);

#endif /* TRACECTL_SITE_H */
