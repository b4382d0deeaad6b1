/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A site is one address that can be hooked. All sessions share it.
 *
 * The model only counts how many bindings need each site, and puts a site whose
 * counts change on the list of touched sites. The batch has hooks/arm.c bring the
 * kernel's hooks in line with that list. Sites are changed under the batch mutex; a
 * hook's handler gets its site from the hook, and changes nothing in it but the
 * reasons why it stays a trap.
 *
 * Some sources hook a site in each process separately, as uprobes do. For such
 * a site the model also records which sessions use it, since a process needs
 * the hook only if it is in the scope of one of those.
 */
#ifndef TRACECTL_MODEL_SITE_H
#define TRACECTL_MODEL_SITE_H

#include <linux/path.h>
#include <linux/rhashtable-types.h>

#include "model/source.h"
#include "uapi/rule.h"

/*
 * The roles say what a user site has ever been bound as, so that its handler
 * looks only for bindings that can exist. They are never cleared.
 */
#define TL_ROLE_ENTRY		BIT(0)
#define TL_ROLE_MARKER		BIT(1)
#define TL_ROLE_EXIT		BIT(2)
#define TL_ROLE_GO_ENTRY	BIT(3)
#define TL_ROLE_GO_EXIT		BIT(4)
#define TL_ROLE_READS		BIT(5)	/* a rule may find a page absent here */
#define TL_ROLE_CALLS		BIT(6)	/* an entry whose calls are remembered */
#define TL_ROLE_LINE		BIT(7)

#define TL_ROLES_ENTRY		(TL_ROLE_ENTRY | TL_ROLE_GO_ENTRY)
#define TL_ROLES_EXIT		(TL_ROLE_EXIT | TL_ROLE_GO_EXIT)
#define TL_ROLES_GO		(TL_ROLE_GO_ENTRY | TL_ROLE_GO_EXIT)

/* Processes have come to need, or have ceased to need, the hook of a per-process site. */
#define TL_TODO_INSERT		BIT(0)
#define TL_TODO_REMOVE		BIT(1)

struct tl_site_key {
	const struct tl_source *source;	/* the one that hooks the site */
	struct inode *inode;		/* NULL unless the source needs a file */
	u64 address;			/* with a file, the offset in it */
	bool returns;			/* the kernel is to hook the return too */
};

/* This records that one session uses a per-process site. */
struct tl_use {
	const struct tl_site *site;
	struct rhash_head node;
	unsigned int count;		/* of the session's bindings that use it */
	union {
		struct list_head list_node;
		struct rcu_head rcu;
	};
};

/* The per-process sites that one session uses. */
struct tl_uses {
	struct rhashtable by_site;	/* the uprobe filter reads it under RCU */
	struct list_head list;
};

struct tl_file;
struct tl_plan;

/* What it takes to turn a user site into a jump; see hooks/jump/promote.c. */
struct tl_site_jump {
	struct tl_plan *plan;		/* NULL while no client has found a window */
	struct hlist_head points;	/* its tl_log_point in each space */
	unsigned int nr_traps;		/* bindings that need it to stay a trap */
	u16 regs;			/* that its rules have wanted; none is ever removed */

	/* These are an enum tracectl_trap_reason each. */
	u8 rule_reason;			/* of the latest of those bindings */
	u8 refusal;			/* of the planner, or of the latest promotion */
};

struct tl_site {
	u8 roles;			/* TL_ROLE_* */
	u8 todo;			/* TL_TODO_*, in this batch */
	short refused;			/* the kernel's error, in this batch */
	unsigned int refs;		/* bindings that are alive, or about to be */
	unsigned int users;		/* those of them that need the hook */
	u8 veto;			/* why it can never be a jump, or 0; any context sets it */
	struct tracectl_exit exit;	/* valid with an exit role */
	struct tl_site_key key;
	struct tl_site_jump jump;
	u64 semaphore;
	struct tl_file *file;		/* NULL unless the source needs one */
	void *hook;			/* belongs to the source; NULL while not hooked */
	struct hlist_node node;
	struct list_head batch_node;	/* in tl_touched_sites; once dead, to be freed */

	/* Most sites serve one session, whose use is here instead of in its hash table. */
	struct tl_uses *first_user;
	struct tl_use first_use;
};

/* The sites whose hooks may have to change in this batch. */
extern struct list_head tl_touched_sites;

#define tl_for_each_touched_site(site) list_for_each_entry(site, &tl_touched_sites, batch_node)

int tl_sites_init(void);
void tl_sites_exit(void);
int tl_sites_open(void);
void tl_sites_close(void);
struct tl_site *tl_site_find(const struct tl_site_key *key);
struct tl_site *tl_site_get(const struct tl_site_key *key, const struct path *path, u64 semaphore);
bool tl_site_is_stale(const struct tl_site *site);
void tl_site_put(struct tl_site *site);
void tl_site_add_roles(struct tl_site *site, u8 roles, const struct tracectl_exit *exit);
int tl_site_add_window(struct tl_site *site, const struct tracectl_window *window,
		       unsigned long regs);
void tl_site_need_trap(struct tl_site *site, u8 reason);
void tl_site_unneed_trap(struct tl_site *site);
int tl_site_use(struct tl_site *site, struct tl_uses *uses, bool has_processes);
void tl_site_unuse(struct tl_site *site, struct tl_uses *uses, bool had_processes);
bool tl_site_used_by_others(const struct tl_site *site, struct tl_uses *uses);
void tl_sites_settle(void);
bool tl_sites_reap(void);

int tl_uses_init(struct tl_uses *uses);
void tl_uses_destroy(struct tl_uses *uses);
void tl_uses_touch(struct tl_uses *uses, u8 todo);
void tl_uses_hand_over(struct tl_uses *from, struct tl_uses *to);

/* RCU is enough for these. */
void tl_sites_veto_jumps(struct inode *inode, u64 offset, u8 reason);
u8 tl_site_trap_reason(const struct tl_site *site);
bool tl_site_exists(const struct inode *inode, u64 offset);
bool tl_site_used_by(const struct tl_site *site, struct tl_uses *uses);

#endif /* TRACECTL_MODEL_SITE_H */
