// SPDX-License-Identifier: GPL-2.0-only
/*
 * Loading and removing the module. Loading registers the device and the netlink
 * family, and hooks nothing: that waits for the first session.
 */
#include <linux/module.h>
#include <linux/rcupdate.h>

#include "base/resume.h"
#include "control/chardev.h"
#include "control/maintenance.h"
#include "control/netlink.h"
#include "hooks/jump/review.h"
#include "hooks/lifecycle.h"
#include "hooks/sources.h"
#include "hooks/syscall/table.h"
#include "uapi/version.h"

static int __init tracectl_init(void)
{
	int err;

	tl_rule_init();
	tl_sources_init();
	err = tl_lifecycle_init() ?: tl_resume_init();
	if (err)
		return err;
	err = tl_sites_init();
	if (err)
		goto exit_resume;
	err = tl_jumps_init();
	if (err)
		goto exit_sites;
	err = tl_maintenance_init();
	if (err)
		goto exit_jumps;
	err = tl_syscall_table_init();
	if (err)
		goto exit_maintenance;
	err = tl_chardev_init();
	if (err)
		goto exit_syscalls;
	err = genl_register_family(&tl_family);
	if (err)
		goto exit_chardev;
	return 0;

exit_chardev:
	tl_chardev_exit();
exit_syscalls:
	tl_syscall_table_exit();
exit_maintenance:
	tl_maintenance_exit();
exit_jumps:
	tl_jumps_exit();
exit_sites:
	tl_sites_exit();
exit_resume:
	tl_resume_exit();
	return err;
}

/* Every session, client and waiting thread holds a reference to the module, so none is left. */
static void __exit tracectl_exit(void)
{
	genl_unregister_family(&tl_family);
	tl_chardev_exit();
	tl_syscall_table_exit();
	tl_maintenance_exit();
	tl_jumps_exit();
	tl_sites_exit();
	rcu_barrier();
	/* A task may still be returning from the work in base/resume.c. */
	synchronize_rcu_tasks();
	tl_resume_exit();
}

module_init(tracectl_init);
module_exit(tracectl_exit);

MODULE_DESCRIPTION("Function tracer for live processes");
MODULE_LICENSE("GPL");
MODULE_VERSION(TRACECTL_VERSION);
MODULE_ALIAS_GENL_FAMILY(TRACECTL_GENL_NAME);
