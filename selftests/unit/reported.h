/* SPDX-License-Identifier: GPL-2.0-only */
/* Records synthetic events in trace files, and runs "tracectl report" on those. */
#ifndef REPORTED_H
#define REPORTED_H

#include <fcntl.h>
#include <wordexp.h>

#include "cli/cli.h"
#include "printed.h"

static struct tctl_writer *writer;

static inline void write_event(const struct tctl_event *event)
{
	assert_int_equal(tctl_writer_add(writer, event), 0);
}

static inline void record_with(const char *path, struct tctl_writer_opts opts)
{
	opts.size = sizeof(opts);
	writer = tctl_writer_open(path, &source.reader, &opts);
	assert_non_null(writer);
	source.sink = write_event;
}

static inline void record(const char *path)
{
	record_with(path, (struct tctl_writer_opts){});
}

static inline void stop_recording(void)
{
	if (writer)
		assert_int_equal(tctl_writer_close(writer), 0);
	writer = NULL;
}

/* Ends the recording, and returns the status of a report into "out". Its notes are in "err". */
static inline int report_status(const char *arguments)
{
	int saved = dup(STDERR_FILENO), err = creat("err", 0600), status;
	wordexp_t words;

	stop_recording();
	shell("rm -rf out");
	assert_int_equal(wordexp("report -o out", &words, 0), 0);
	assert_int_equal(wordexp(arguments, &words, WRDE_APPEND), 0);
	dup2(err, STDERR_FILENO);
	optind = 0;
	status = cmd_report(words.we_wordc, words.we_wordv);
	dup2(saved, STDERR_FILENO);
	close(saved);
	close(err);
	wordfree(&words);
	return status;
}

/* Returns what @command prints after a report that must succeed. */
static inline const char *reported(const char *arguments, const char *command)
{
	if (report_status(arguments))
		fail_msg("report %s: %s", arguments, shell("cat err"));
	return shell(command);
}

/* Returns the FUNCTION column of the tree of "trace", without the names of threads. */
static inline const char *tree_of(const char *options)
{
	char arguments[256];

	snprintf(arguments, sizeof(arguments), "--format tree %s trace", options);
	return reported(arguments, "tail -n +2 out | sed '/, PID /d' | cut -d '|' -f 2- | cut -c 2-");
}

static inline uint32_t function_of(const char *name, const char *field, uint32_t flags)
{
	struct tracectl_field number = FIELD("", SIGNED, 8);

	snprintf(number.name, sizeof(number.name), "%s", field);
	return add_probe((struct probe){
		.pub = { .name = name, .file = "/bin/app", .kind = TCTL_PROBE_USER, .flags = flags },
		.fields = &number,
		.nr_fields = 1,
	});
}

/* An entry with a position, as a user call has that is @depth calls down its stack. */
static inline void enter_at(uint32_t probe, uint64_t time, unsigned int depth)
{
	emit_words(TRACECTL_RECORD_ENTRY, TRACECTL_RECORD_F_FRAME, probe, time, 0x70000 - 64 * depth);
}

static inline void emit_span(uint32_t probe, uint64_t start, uint64_t end, uint64_t field)
{
	emit_words(TRACECTL_RECORD_SPAN, 0, probe, end, end - start, 0, field);
}

static inline void emit_open(uint32_t probe, uint64_t start, uint64_t now, uint32_t flags,
			     uint64_t field)
{
	emit_words(TRACECTL_RECORD_OPEN, 0, probe, now, now - start, 0, 1, 0, flags, field);
}

#endif /* REPORTED_H */
