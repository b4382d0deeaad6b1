// SPDX-License-Identifier: GPL-2.0-only
/*
 * The rare cases of event/user_hit.h, which are kept out of line. They run inside the
 * recursion guard.
 */
#include "event/user_hit.h"

/* Counts the exit of a call that cannot be kept as lost, in the session that wanted it. */
void tl_call_lose_exit(const struct tl_call *call)
{
	struct tl_session *session = call->session ? tl_session_peek(call->session) : NULL;

	if (session && !tl_session_destroyed(session))
		tl_event_lose(session, TRACECTL_LOST_DEPTH);
}

/* Frees a list of calls, and counts their exits as lost. */
void tl_calls_lose(struct tl_call *call)
{
	struct tl_call *next;

	for (; call; call = next) {
		next = call->next;
		tl_call_lose_exit(call);
		tl_call_free(call);
	}
}

/*
 * Sorts out the calls that are still open at the slot of a new entry. It keeps
 * those that can have jumped here, which have the same caller, and frees the
 * others, which were skipped. An open call of this very function is kept only
 * if the function loops back to its entry.
 */
struct tl_call *tl_calls_keep_tail_callers(struct tl_call *list, const struct tl_member *member,
					   const struct tl_binding *binding,
					   unsigned long return_address)
{
	struct tl_call **link = &list, *call;

	while ((call = *link)) {
		bool keep = tl_call_same_caller(call, return_address);

		if (call->function == binding->key)
			keep = keep && binding->flags & TRACECTL_SITE_LOOP &&
			       tl_event_may_end(binding, member->life.born, call->gen);
		if (keep) {
			link = &call->next;
		} else {
			*link = call->next;
			tl_call_free(call);
		}
	}
	return list;
}
