// SPDX-License-Identifier: GPL-2.0-only
/* The stage between the records that a reader reads and the events that it gives. */
#include <errno.h>

#include "lib/base/error.h"
#include "lib/read/reader.h"

int reader_list_open_only(struct tctl_reader *reader __attribute__((unused)))
{
	return lib_error(EOPNOTSUPP, "this reader cannot list what is open");
}

int tctl_reader_finish(struct tctl_reader *reader __attribute__((unused)))
{
	return 0;
}
