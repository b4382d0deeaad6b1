// SPDX-License-Identifier: GPL-2.0-only
/*
 * Lists the calls of a session that are running, for its reader. The calls go on meanwhile, and
 * no batch is held up: each source looks at its own in a way that is safe against their ends.
 */
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "control/running.h"
#include "event/drain.h"
#include "event/listing.h"
#include "hooks/sources.h"

static void fill_listing(struct tl_listing *listing)
{
	unsigned int i;

	tl_listing_add_threads(listing);
	for (i = 0; i < tl_nr_sources; i++) {
		if (tl_sources[i]->list_running)
			tl_sources[i]->list_running(listing);
	}
}

int tl_list_running(struct tl_session *session, struct tracectl_list_open __user *user)
{
	struct tl_listing listing = { .session = session };
	struct tracectl_list_open request;

	if (copy_from_user(&request, user, sizeof(request)))
		return -EFAULT;
	if (request.size > TRACECTL_MAX_LIST)
		return -EINVAL;

	listing.size = request.size;
	listing.buffer = kvmalloc(request.size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!listing.buffer)
		return -ENOMEM;

	/* A call that has ended by this time must not be listed because its exit is in a buffer. */
	listing.time = ktime_get_mono_fast_ns();
	tl_drain_buffers();
	fill_listing(&listing);

	request.size = listing.used;
	request.left_out = listing.left_out;
	request.time = listing.time;
	if (copy_to_user(u64_to_user_ptr(request.buffer), listing.buffer, listing.used) ||
	    copy_to_user(user, &request, sizeof(request)))
		listing.err = -EFAULT;
	kvfree(listing.buffer);
	return listing.err;
}
