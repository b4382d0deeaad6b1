// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding the tracepoint that a client's address stands for.
 *
 * A client names a tracepoint by the address of its function __traceiter_NAME. That is
 * code, so every kernel lists it in kallsyms, and it tells apart the tracepoints of two
 * modules that use one name. The address is only ever compared with those in the kernel's
 * own lists of tracepoints.
 */
#include <linux/module.h>
#include <linux/tracepoint.h>

#include "arch/arch.h"
#include "base/context.h"
#include "hooks/tracepoint/find.h"

struct search {
	struct notifier_block block;
	unsigned long address;
	struct tracepoint *found;
};

/* Where kallsyms hides its addresses, a client has that of the function's ftrace site. */
static void compare_iterator(struct tracepoint *tracepoint, void *data)
{
	unsigned long iterator = (unsigned long)tracepoint->iterator;
	struct search *search = data;

	if (search->address == iterator ||
	    (search->address - iterator < sizeof(long) &&
	     search->address == tl_arch_ftrace_address(iterator)))
		search->found = tracepoint;
}

static int search_module(struct notifier_block *block, unsigned long state, void *data)
{
	struct search *search = container_of(block, struct search, block);
	const struct module *module = ((struct tp_module *)data)->mod;
	unsigned int i;

	if (state != MODULE_STATE_COMING || READ_ONCE(module->state) != MODULE_STATE_LIVE ||
	    !within_module(search->address, module))
		return NOTIFY_DONE;
	for (i = 0; i < module->num_tracepoints; i++)
		compare_iterator(tracepoint_ptr_deref(&module->tracepoints_ptrs[i]), search);
	return NOTIFY_OK;
}

/*
 * Returns the tracepoint, or NULL. It stays valid until the batch ends, and after that for
 * as long as it has a binding: a module that was seen to be live has yet to pass the
 * notifier in control/maintenance.c, which waits for the batch mutex and ends its bindings.
 */
struct tracepoint *tl_tracepoint_at(unsigned long address)
{
	struct search search = { .block.notifier_call = search_module, .address = address };

	tl_assert_batch();
	for_each_kernel_tracepoint(compare_iterator, &search);

	/* The only exported way to visit the modules is that a new notifier is told of each. */
	if (!search.found && !register_tracepoint_module_notifier(&search.block))
		unregister_tracepoint_module_notifier(&search.block);
	return search.found;
}
