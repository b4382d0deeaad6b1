// SPDX-License-Identifier: GPL-2.0-only
/*
 * The file operations of /dev/tracectl; uapi/ring.h describes them for user
 * space. They run in the client's own context. Only closing a client that owns
 * sessions runs a batch, so a reader never waits for the batch mutex.
 */
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/security.h>
#include <linux/slab.h>

#include "base/compat.h"
#include "base/context.h"
#include "control/chardev.h"
#include "control/maintenance.h"
#include "control/running.h"
#include "event/drain.h"
#include "hooks/arm.h"

/*
 * Returns why the kernel's lockdown forbids tracing, or NULL if it does not.
 * The kernel checks that for its own tracers, but not in the functions that a
 * module calls.
 */
const char *tl_lockdown_reason(void)
{
	if (security_locked_down(LOCKDOWN_KPROBES))
		return "the kernel is in confidentiality lockdown, which forbids tracing";
	return NULL;
}

static int client_open(struct inode *inode, struct file *file)
{
	struct tl_client *client;

	if (!capable(CAP_SYS_ADMIN) || tl_lockdown_reason())
		return -EPERM;

	client = kzalloc(sizeof(*client), GFP_KERNEL);
	if (!client)
		return -ENOMEM;
	client->process = tl_process_add_client();
	if (!client->process) {
		kfree(client);
		return -ENOMEM;
	}
	mutex_init(&client->lock);
	INIT_LIST_HEAD(&client->ops);
	file->private_data = client;
	return nonseekable_open(inode, file);
}

/* Discards the staged batch. The caller holds the client's lock, or is closing the client. */
void tl_client_unstage(struct tl_client *client)
{
	struct tl_op *op, *next;

	tl_assert_may_sleep();
	list_for_each_entry_safe(op, next, &client->ops, node) {
		tl_op_free(op);
		cond_resched();
	}
	INIT_LIST_HEAD(&client->ops);
	client->nr_ops = 0;
	client->staged_bytes = 0;
}

static int client_release(struct inode *inode, struct file *file)
{
	struct tl_client *client = file->private_data;

	if (client->owns_sessions)
		tl_destroy_sessions_of(client);
	if (client->consumer)
		tl_buffer_release(&client->session->buffer);
	if (client->session)
		tl_session_put(client->session);
	tl_client_unstage(client);
	tl_process_drop_client(client->process);
	kvfree(client->last_batch);
	mutex_destroy(&client->lock);
	kfree(client);
	return 0;
}

static struct tl_session *session_of(struct tl_client *client)
{
	/* Pairs with attach_session(). */
	return smp_load_acquire(&client->session);
}

static int attach_session(struct tl_client *client, struct tl_session *session, bool consumer)
{
	int err;

	guard(mutex)(&client->lock);
	if (client->session)
		return -EALREADY;
	err = consumer ? tl_buffer_claim(&session->buffer) : 0;
	if (err)
		return err;
	client->consumer = consumer;
	/* mmap() reads this without our lock, as it holds mmap_lock, which batches need. */
	smp_store_release(&client->session, session);
	return 0;
}

static int open_session(struct tl_client *client, struct tracectl_open __user *user)
{
	struct tl_session *session;
	struct tracectl_open open;
	int err;

	if (copy_from_user(&open, user, sizeof(open)))
		return -EFAULT;
	if (open.flags & ~TRACECTL_OPEN_CONSUME ||
	    memchr_inv(open.reserved, 0, sizeof(open.reserved)))
		return -EINVAL;
	if (!capable(CAP_SYS_ADMIN) || tl_lockdown_reason())
		return -EPERM;

	session = tl_session_get(open.session);
	if (!session)
		return -ENOENT;
	tl_buffer_layout(&session->buffer, &open);
	err = copy_to_user(user, &open, sizeof(open)) ? -EFAULT :
	      attach_session(client, session, open.flags);
	if (err)
		tl_session_put(session);
	return err;
}

static int flush_session(struct tl_client *client, struct tracectl_flush __user *user)
{
	struct tl_session *session = session_of(client);
	struct tracectl_flush flush = {};

	if (!session)
		return -ENXIO;

	/* This is fully ordered, so a notification that the flush misses stays pending. */
	if (client->consumer)
		xchg(&session->buffer.news, false);
	if (tl_scope_is_empty(&session->scope))
		flush.flags |= TRACECTL_FLUSH_EMPTY;
	if (tl_session_destroyed(session))
		flush.flags |= TRACECTL_FLUSH_DESTROYED;

	/* The hits that stubs have logged by this time must be in the rings before it is promised. */
	flush.time = ktime_get_mono_fast_ns();
	tl_drain_buffers();
	tl_hooks_count_missed();
	if (tl_buffer_flush(&session->buffer, flush.time))
		return -ENOMEM;
	return copy_to_user(user, &flush, sizeof(flush)) ? -EFAULT : 0;
}

static int tell_trigger(struct tl_client *client, struct tracectl_trigger __user *user)
{
	struct tl_session *session = session_of(client);
	struct tracectl_trigger trigger;

	if (!session)
		return -ENXIO;

	trigger = tl_buffer_trigger(&session->buffer);
	return copy_to_user(user, &trigger, sizeof(trigger)) ? -EFAULT : 0;
}

static int thaw_session(struct tl_client *client)
{
	struct tl_session *session = session_of(client);

	if (!session)
		return -ENXIO;
	if (!client->consumer)
		return -EPERM;

	tl_buffer_thaw(&session->buffer);
	return 0;
}

static int list_running(struct tl_client *client, struct tracectl_list_open __user *user)
{
	struct tl_session *session = session_of(client);

	return session ? tl_list_running(session, user) : -ENXIO;
}

static long client_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	switch (command) {
	case TRACECTL_IOC_OPEN:
		return open_session(file->private_data, (void __user *)arg);
	case TRACECTL_IOC_FLUSH:
		return flush_session(file->private_data, (void __user *)arg);
	case TRACECTL_IOC_TRIGGER:
		return tell_trigger(file->private_data, (void __user *)arg);
	case TRACECTL_IOC_THAW:
		return thaw_session(file->private_data);
	case TRACECTL_IOC_LIST_OPEN:
		return list_running(file->private_data, (void __user *)arg);
	}
	return -ENOTTY;
}

static int client_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct tl_client *client = file->private_data;
	struct tl_session *session = session_of(client);

	return session ? tl_buffer_mmap(&session->buffer, vma, client->consumer) : -ENXIO;
}

static __poll_t client_poll(struct file *file, poll_table *table)
{
	struct tl_session *session = session_of(file->private_data);
	__poll_t events = 0;

	if (!session)
		return EPOLLERR;

	poll_wait(file, &session->buffer.readers, table);
	if (tl_buffer_has_news(&session->buffer))
		events |= EPOLLIN | EPOLLRDNORM;
	if (READ_ONCE(session->buffer.has_had_trigger) &&
	    (tl_buffer_trigger(&session->buffer).time || tl_scope_is_empty(&session->scope)))
		events |= EPOLLPRI;
	if (tl_session_destroyed(session))
		events |= EPOLLHUP;
	return events;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = client_open,
	.release = client_release,
	.unlocked_ioctl = client_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = client_mmap,
	.poll = client_poll,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = TRACECTL_GENL_NAME,
	.fops = &operations,
	.mode = 0600,
};

/* Returns the file behind @fd if it is a client, or NULL. The caller calls fput(). */
struct file *tl_client_file(u32 fd)
{
	struct file *file = fget(fd);

	if (file && file->f_op != &operations) {
		fput(file);
		return NULL;
	}
	return file;
}

int __init tl_chardev_init(void)
{
	return misc_register(&device);
}

void tl_chardev_exit(void)
{
	misc_deregister(&device);
}
