// SPDX-License-Identifier: GPL-2.0-only
/*
 * A pipe promises to keep a write in one piece only up to PIPE_BUF bytes, so lines are
 * gathered into writes of at most that. Linux also keeps a longer write whole as long
 * as it need not wait for room. A longer line therefore goes by itself, once the pipe
 * has room to spare.
 */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>

#include "output/pipe.h"

#define WIDE_PIPE	(1 << 20)	/* what any user may ask for, by default */
#define MAX_PAUSE_MS	32
#define MAX_REFILLS	50

/* Any two neighbouring pages of a pipe hold at least the bytes of one. */
static bool has_room(const struct pipe_state *state, size_t used, size_t size)
{
	return !used || 2 * used + size + 3 * PIPE_BUF <= (size_t)state->capacity / 2;
}

/* Gives up if another writer keeps taking the room, because that could last for ever. */
static void wait_for_room(struct newfile *file, struct pipe_state *state, size_t size)
{
	struct pollfd reader_gone = { .fd = file->fd };
	int used, before = INT_MAX, refills = 0, pause = 1;

	if (!state->capacity && fcntl(file->fd, F_GETPIPE_SZ) < WIDE_PIPE)
		fcntl(file->fd, F_SETPIPE_SZ, WIDE_PIPE);
	state->capacity = state->capacity ?: fcntl(file->fd, F_GETPIPE_SZ);

	for (; state->capacity > 0 && !ioctl(file->fd, FIONREAD, &used); before = used) {
		if (has_room(state, used, size)) {
			state->flooded = false;
			return;
		}
		refills += used > before;
		state->flooded |= refills > MAX_REFILLS;
		if (state->flooded)
			return;
		pause = used != before ? 1 : pause < MAX_PAUSE_MS ? 2 * pause : pause;
		switch (poll(&reader_gone, 1, pause)) {
		case 1:
			return;
		case -1:
			if (file->interrupted)
				file->interrupted(file->context);
		}
	}
}

static size_t next_piece(const char *text, size_t size)
{
	const char *end;

	if (size <= PIPE_BUF)
		return size;
	end = memrchr(text, '\n', PIPE_BUF) ?: memchr(text, '\n', size);
	return end ? (size_t)(end + 1 - text) : size;
}

int pipe_write_lines(struct newfile *file, struct pipe_state *state, const char *text, size_t size)
{
	int err = 0;

	while (size && !err) {
		size_t piece = next_piece(text, size);

		if (piece > PIPE_BUF)
			wait_for_room(file, state, piece);
		err = newfile_write(file, text, piece);
		text += piece;
		size -= piece;
	}
	return err;
}
