// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads a trace file into one of the formats, and into a new trace file.
 *
 * A fuzzer cannot guess checksums. So the input is a file as it is only if it
 * begins like one; else its first byte picks the format and the weight of paths,
 * and the rest is the items of one sound chunk.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <tracectl.h>
#include <unistd.h>

#include "lib/file/tracefile.h"
#include "output/output.h"

static void check(bool condition)
{
	if (!condition)
		abort();
}

static void write_chunk(int fd, const uint8_t *items, uint32_t size)
{
	struct chunk_header *chunk = malloc(sizeof(*chunk) + size);
	struct file_header header = { .version = FILE_VERSION };

	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	*chunk = (struct chunk_header){ .stored_size = size, .size = size };
	for (uint32_t at = 0; at < size; at += 8)
		if (items[at + offsetof(struct item, type)] == ITEM_POSITIONS)
			chunk->positions = at;
	memcpy(chunk->magic, CHUNK_MAGIC, sizeof(chunk->magic));
	memcpy(chunk + 1, items, size);
	chunk->checksum = chunk_checksum(chunk, size);
	check(write(fd, &header, sizeof(header)) > 0 && write(fd, chunk, sizeof(*chunk) + size) > 0);
	free(chunk);
}

static struct tctl_reader *open_descriptor(int fd)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return tctl_reader_open_file(path, NULL);
}

static void convert(struct tctl_reader *reader, const char *format, enum path_weight weight, int fd)
{
	struct tctl_writer *writer = tctl_writer_open("/dev/null", reader, NULL);
	bool directory = !strcmp(format, "ctf");
	const struct tctl_event *event;
	struct output *out = NULL;

	check(writer && !output_open(&out, output_format(format), fd,
				     directory ? "/tmp/tracectl-fuzz-ctf" : NULL));
	output_set_options(out, &(struct output_options){ .weight = weight });
	while (tctl_reader_next(reader, &event) > 0)
		check(!output_event(out, event) && !tctl_writer_add(writer, event));
	check(!tctl_writer_close(writer));
	if (directory)
		output_discard(out);
	else
		check(!output_close(out));
}

/* No input may bring a control character to a terminal. */
static void check_printable(int fd)
{
	uint8_t text[4096];
	ssize_t size;

	lseek(fd, 0, SEEK_SET);
	while ((size = read(fd, text, sizeof(text))) > 0) {
		while (size--)
			check(text[size] == '\n' || (text[size] >= ' ' && text[size] != 0x7f));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const formats[] = {
		"text", "tree", "json", "summary", "chrome", "folded", "flamegraph", "ctf",
	};
	struct tctl_reader *reader;
	const char *format;
	int input, output;

	if (!size)
		return 0;
	format = formats[data[0] % 8];
	input = memfd_create("input", 0);
	output = memfd_create("output", 0);
	if (data[0] == (uint8_t)FILE_MAGIC[0])
		check(write(input, data, size) > 0);
	else
		write_chunk(input, data + 1, (size - 1) / 8 * 8);

	reader = open_descriptor(input);
	if (reader)
		convert(reader, format,
			strcmp(format, "summary") ? data[0] / 8 % (WEIGHT_RUNNABLE + 1) : WEIGHT_TIME, output);
	tctl_reader_close(reader);
	check_printable(output);
	close(input);
	close(output);
	return 0;
}
