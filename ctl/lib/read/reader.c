// SPDX-License-Identifier: GPL-2.0-only
/*
 * The public functions that are the same for every kind of reader. They dispatch to
 * the live reader or the file reader, and to the reader's unwinder.
 */
#include <errno.h>

#include "lib/base/error.h"
#include "lib/read/stage.h"
#include "lib/unwind/unwind.h"

int tctl_reader_next(struct tctl_reader *reader, const struct tctl_event **event)
{
	return reader->next(reader, event);
}

int tctl_reader_finish(struct tctl_reader *reader)
{
	if (!reader->finish)
		return lib_error(EINVAL, "a trace file has no running calls to ask for");
	return reader->finish(reader);
}

enum tctl_reader_state tctl_reader_state(const struct tctl_reader *reader)
{
	return reader->state;
}

int tctl_reader_fd(const struct tctl_reader *reader)
{
	int fd = reader->unwinder ? unwinder_fd(reader->unwinder) : -1;

	return fd >= 0 ? fd : reader->fd;
}

const struct tctl_reader_info *tctl_reader_info(const struct tctl_reader *reader)
{
	return &reader->info;
}

void tctl_reader_close(struct tctl_reader *reader)
{
	if (!reader)
		return;
	stage_free(reader->stage);
	if (reader->unwinder)
		unwinder_free(reader->unwinder);
	probe_table_free(&reader->probes);
	reader->release(reader);
}
