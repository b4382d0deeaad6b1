// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds, checks and decompresses the chunks of a trace file, and does all of the
 * reader's input. Where no valid chunk begins, it moves on by one byte and tries
 * again, so damage costs only the chunks that it touches. It knows nothing of items.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/file/chunks.h"

/* Returns 1 once the window holds @size bytes, or 0 if the file has fewer left. */
static int fill_window(struct chunks *chunks, size_t size)
{
	if (chunks->start + size > sizeof(chunks->window)) {
		chunks->end -= chunks->start;
		memmove(chunks->window, chunks->window + chunks->start, chunks->end);
		chunks->start = 0;
	}
	while (chunks->end - chunks->start < size && !chunks->at_end) {
		ssize_t got = read(chunks->fd, chunks->window + chunks->end,
				   sizeof(chunks->window) - chunks->end);

		if (got < 0 && errno != EINTR)
			return lib_error(errno, "cannot read %s: %s", chunks->name,
					 strerror(errno));
		if (got > 0)
			chunks->end += got;
		chunks->at_end = !got;
	}
	return chunks->end - chunks->start >= size;
}

static void consume(struct chunks *chunks, size_t size)
{
	chunks->start += size;
	chunks->position += size;
}

static int unpack_chunk(struct chunks *chunks, const struct chunk_header *header,
			const char *stored)
{
	if (header->flags & ~CHUNK_ZSTD)
		return lib_error(EPROTO, "%s uses an encoding that needs a newer tracectl",
				 chunks->name);
	if (!(header->flags & CHUNK_ZSTD)) {
		memcpy(chunks->items, stored, header->stored_size);
		return header->stored_size == header->size;
	}
	if (!chunks->zstd)
		chunks->zstd = ZSTD_createDCtx();
	if (!chunks->zstd)
		return lib_no_memory();
	return ZSTD_decompressDCtx(chunks->zstd, chunks->items, header->size, stored,
				   header->stored_size) == header->size;
}

/* Takes the chunk at the start of the window. Returns its size, or 0 if it is not valid. */
static int take_chunk(struct chunks *chunks)
{
	struct chunk_header header;
	const char *chunk;
	int ret;

	memcpy(&header, chunks->window + chunks->start, sizeof(header));
	if (memcmp(header.magic, CHUNK_MAGIC, sizeof(header.magic)) || !header.size ||
	    header.size % 8 || header.size > CHUNK_MAX || header.stored_size > CHUNK_MAX)
		return 0;
	ret = fill_window(chunks, sizeof(header) + header.stored_size);
	if (ret <= 0)
		return ret;

	chunk = chunks->window + chunks->start;
	if (chunk_checksum(chunk, header.stored_size) != header.checksum)
		return 0;
	ret = unpack_chunk(chunks, &header, chunk + sizeof(header));
	if (ret <= 0)
		return ret;
	consume(chunks, sizeof(header) + header.stored_size);
	chunks->positions = header.positions;
	return header.size;
}

int chunks_next(struct chunks *chunks)
{
	int ret;

	chunks->skipped = 0;
	while ((ret = fill_window(chunks, sizeof(struct chunk_header))) > 0) {
		ret = take_chunk(chunks);
		if (ret)
			return ret;
		consume(chunks, 1);
		chunks->skipped++;
	}
	chunks->skipped += chunks->end - chunks->start;
	consume(chunks, chunks->end - chunks->start);
	return ret;
}

int chunks_open(struct chunks *chunks, const char *path)
{
	bool from_stdin = !strcmp(path, "-");
	struct file_header header;
	struct stat st;
	int ret;

	chunks->name = strdup(from_stdin ? "standard input" : path);
	if (!chunks->name)
		return lib_no_memory();
	chunks->fd = from_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
				  open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	if (chunks->fd < 0)
		return lib_error(errno, "cannot open %s: %s%s", path, strerror(errno),
				 errno == EACCES ? " (a trace file is private to its owner)" : "");
	if (!fstat(chunks->fd, &st) && S_ISREG(st.st_mode))
		chunks->file_size = st.st_size;

	ret = fill_window(chunks, sizeof(header));
	if (ret < 0)
		return ret;
	if (!chunks->end)
		return lib_error(EBADMSG, "%s is empty", chunks->name);
	memcpy(&header, chunks->window, sizeof(header));
	if (!ret || memcmp(header.magic, FILE_MAGIC, sizeof(header.magic)))
		return lib_error(EBADMSG, "%s is not a trace file; 'tracectl record' makes one",
				 chunks->name);
	if (header.version != FILE_VERSION)
		return lib_error(EPROTO, "%s has format version %u, which needs a newer tracectl",
				 chunks->name, header.version);
	consume(chunks, sizeof(header));
	return 0;
}

void chunks_close(struct chunks *chunks)
{
	if (chunks->name && chunks->fd >= 0)
		close(chunks->fd);
	ZSTD_freeDCtx(chunks->zstd);
	free(chunks->name);
	memset(chunks, 0, offsetof(struct chunks, window));
}
