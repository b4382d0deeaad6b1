/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The records that a reader derives from others, and that trace files hold. Each has the
 * probe, the task and the CPU of a first hit, then one of these payloads, and then the
 * fields and the stack of that hit, laid out as in uapi/record.h.
 *
 * With F_ARGS the first hit was an exit. The record then has the fields of both the entry
 * and the exit, and @value is the result unless it has F_NO_VALUE. Without F_ARGS it has the
 * fields of an entry or a marker.
 */
#ifndef LIB_READ_DERIVED_H
#define LIB_READ_DERIVED_H

#include <stdint.h>

/* The time of a SPAN record is that of the span's end. It has no frame. */
struct span_payload {
	uint64_t duration;
	uint64_t value;
};

/* A reader turns the shorter OPEN records that the module lists into these. */
struct open_payload {
	uint64_t age;
	uint64_t value;
	uint64_t count;
	uint64_t total;
	uint32_t flags;		/* OPEN_FLAGS; with NO_ARGS no fields follow */
	uint32_t reserved;
};

#define OPEN_FLAGS \
	(TCTL_EVENT_NO_ENTRY | TCTL_EVENT_INEXACT | TCTL_EVENT_NO_ARGS | TCTL_EVENT_HAS_TOTAL)

#endif /* LIB_READ_DERIVED_H */
