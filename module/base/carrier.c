// SPDX-License-Identifier: GPL-2.0-only
/*
 * Task work by exported means. This is built only if task_work_add() is not exported.
 *
 * The last fput() of a file does not sleep, and has the current task call the file's
 * ->release() as task work. So the module keeps some anonymous files that nothing else refers
 * to, called carriers. A request takes one, and puts it.
 *
 * That works only for the current task. The request of a new child waits in a preempt
 * notifier, which the child calls as it is first switched in.
 *
 * A worker replaces the carriers. Once half are gone, each task that has used one waits for
 * the worker before it goes on, so that no rate of requests can use up the rest. Many tasks
 * at once still can, so the last quarter is kept for vital requests.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "base/carrier.h"

#define NR_CARRIERS	256
#define NR_RESERVED	(NR_CARRIERS / 4)

/* Anyone may empty a slot, and only the worker fills one. */
static struct file *spares[NR_CARRIERS];
static atomic_t nr_spares;
static atomic_t nr_waiting_children;
static bool notifiers_are_on;
static bool closing;

/* It is unbound, because a real-time task may keep the CPU of a request for itself. */
static struct workqueue_struct *restock_queue;
static DECLARE_WAIT_QUEUE_HEAD(restocked);
static unsigned int failures;	/* of the worker, to make a file */

static void restock(struct work_struct *work);
static DECLARE_WORK(restock_work, restock);

static void queue_restock(struct irq_work *irq_work)
{
	queue_work(restock_queue, &restock_work);
}

/* A request may be made under the locks that queue_work() takes. */
static DEFINE_IRQ_WORK(restock_irq_work, queue_restock);

static bool stock_is_low(void)
{
	return atomic_read(&nr_spares) < NR_CARRIERS / 2;
}

static void wait_for_stock(void)
{
	unsigned int before = READ_ONCE(failures);

	queue_restock(NULL);
	wait_event_killable(restocked, !stock_is_low() || READ_ONCE(failures) != before);
}

static int release_carrier(struct inode *inode, struct file *file)
{
	struct callback_head *head = file->private_data;

	if (!head)
		return 0;
	if (stock_is_low())
		wait_for_stock();
	head->func(head);
	return 0;
}

/* It has no owner, as spare carriers must not keep the module loaded. Each request does that. */
static const struct file_operations carrier_fops = {
	.release = release_carrier,
};

/*
 * A worker makes the files so that they have no traced process's credentials or cgroup. It also
 * closes them, because Linux 6.1 lets only a kernel thread call __fput_sync().
 */
static void restock(struct work_struct *work)
{
	struct file **slot, *file;

	for (slot = spares; slot < spares + NR_CARRIERS; slot++) {
		if (READ_ONCE(closing)) {
			file = xchg(slot, NULL);
			if (file)
				__fput_sync(file);
		} else if (!READ_ONCE(*slot)) {
			file = anon_inode_getfile("[tracectl]", &carrier_fops, NULL, O_RDONLY);
			if (IS_ERR(file)) {
				WRITE_ONCE(failures, failures + 1);
				break;
			}
			/* Pairs with take_carrier(). */
			smp_store_release(slot, file);
			atomic_inc(&nr_spares);
		}
	}
	wake_up_all(&restocked);
}

static struct file *take_carrier(struct callback_head *head, bool vital)
{
	bool allowed = vital || atomic_read(&nr_spares) > NR_RESERVED;
	struct file **slot, *file = NULL;

	for (slot = spares; allowed && !file && slot < spares + NR_CARRIERS; slot++)
		file = READ_ONCE(*slot) ? xchg(slot, NULL) : NULL;
	if (file) {
		atomic_dec(&nr_spares);
		file->private_data = head;
	}
	if (stock_is_low())
		irq_work_queue(&restock_irq_work);
	return file;
}

/* In any other case fput() would leave the file to a kernel thread. */
static bool can_carry(const struct task_struct *task)
{
	return !in_interrupt() && !(task->flags & (PF_KTHREAD | PF_EXITING));
}

static void on_first_run(struct preempt_notifier *notifier, int cpu)
{
	struct tl_task_work *work = container_of(notifier, struct tl_task_work, notifier);

	/* The scheduler goes on from this link, so it must not be poisoned. */
	__hlist_del(&notifier->link);
	fput(work->carrier);
	atomic_dec(&nr_waiting_children);
}

static struct preempt_ops child_ops = {
	.sched_in = on_first_run,
};

/* Nothing else touches the notifiers of a task that has not run. They fire in the order added. */
static void add_notifier(struct task_struct *child, struct preempt_notifier *notifier)
{
	struct hlist_node *last = child->preempt_notifiers.first;

	preempt_notifier_init(notifier, &child_ops);
	while (last && last->next)
		last = last->next;
	if (last)
		hlist_add_behind(&notifier->link, last);
	else
		hlist_add_head(&notifier->link, &child->preempt_notifiers);
}

static void put_module(struct callback_head *head)
{
	module_put(THIS_MODULE);
}

/* Has the current task wait for the worker, and do nothing else. */
static void slow_down_parent(void)
{
	static struct callback_head nothing = { .func = put_module };
	struct file *file = can_carry(current) ? take_carrier(&nothing, true) : NULL;

	if (file) {
		__module_get(THIS_MODULE);
		fput(file);
	}
}

bool tl_task_work_add(struct task_struct *task, struct tl_task_work *work, bool vital)
{
	if (!can_carry(task) || WARN_ON_ONCE(task != current && READ_ONCE(task->__state) != TASK_NEW))
		return false;
	work->carrier = take_carrier(&work->head, vital);
	if (!work->carrier)
		return false;
	if (task == current) {
		fput(work->carrier);
		return true;
	}

	/* A child may get several requests, and one wait is enough for them all. */
	if (stock_is_low() && hlist_empty(&task->preempt_notifiers))
		slow_down_parent();
	atomic_inc(&nr_waiting_children);
	add_notifier(task, &work->notifier);
	return true;
}

void tl_carriers_admit_children(void)
{
	if (!notifiers_are_on)
		preempt_notifier_inc();
	notifiers_are_on = true;
}

/*
 * A real-time parent can keep its child from ever running, so this does not wait for one. The
 * notifiers then stay on until the next call. The module's exit finds no child waiting, because
 * each request holds a reference to the module.
 */
void tl_carriers_end_children(void)
{
	if (!notifiers_are_on || atomic_read(&nr_waiting_children))
		return;
	preempt_notifier_dec();
	notifiers_are_on = false;
}

int tl_carriers_init(void)
{
	restock_queue = alloc_workqueue("tracectl_carriers", WQ_UNBOUND | WQ_HIGHPRI, 1);
	if (!restock_queue)
		return -ENOMEM;
	queue_restock(NULL);
	flush_work(&restock_work);
	if (!stock_is_low())
		return 0;
	tl_carriers_exit();
	return -ENOMEM;
}

void tl_carriers_exit(void)
{
	tl_carriers_end_children();
	irq_work_sync(&restock_irq_work);
	flush_work(&restock_work);
	WRITE_ONCE(closing, true);
	queue_restock(NULL);
	destroy_workqueue(restock_queue);
}
