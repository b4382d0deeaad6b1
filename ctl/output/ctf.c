// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ctf format: the Common Trace Format 1.8, laid out as LTTng does it. That is a
 * directory with a binary stream for each CPU, and with the metadata as text.
 *
 * CTF declares the fields of each class of event in advance, and has no null. So the
 * shape of an event, which is all that decides its fields, selects its class, and the
 * metadata gains a class whenever a new shape comes. The metadata is the output's own
 * file. The directory has a temporary name until it is complete.
 *
 * Time must never go back within a stream, but a tree of --under comes after later events
 * of other threads. Such an event goes to a further stream of its CPU.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/describe.h"
#include "util/table.h"

#define PACKET_MAGIC	0xc1fc1fc1
#define ALL_PACKETS	(8U << 20)	/* bytes buffered for all CPUs together */
#define MAX_PACKET	(256U << 10)
#define MAX_FURTHER	256		/* streams, for all CPUs; a reader opens them all at once */
#define NS_PER_SECOND	1000000000LL

struct packet_header {
	uint32_t magic;
	uint32_t cpu;
	uint64_t begin, end;
	uint64_t content_bits, packet_bits;
	uint64_t discarded;
};

static const char preamble[] =
	"/* CTF 1.8 */\n\n"
	"typealias integer { size = 8; align = 8; signed = false; base = 16; } := x8;\n"
	"typealias integer { size = 32; align = 8; signed = false; } := u32;\n"
	"typealias integer { size = 32; align = 8; signed = true; } := s32;\n"
	"typealias integer { size = 64; align = 8; signed = false; } := u64;\n"
	"typealias integer { size = 64; align = 8; signed = true; } := s64;\n"
	"typealias integer { size = 64; align = 8; signed = false; base = 16; } := x64;\n"
	"typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := f64;\n"
	"typealias enum : x8 { \"null\" = 0 } := unreadable;\n\n"
	"trace {\n"
	"\tmajor = 1;\n\tminor = 8;\n\tbyte_order = le;\n"
	"\tpacket.header := struct { u32 magic; };\n"
	"};\n\n"
	"env {\n\ttracer_name = \"tracectl\";\n};\n\n";

static const char stream_class[] =
	"typealias integer {\n"
	"\tsize = 64; align = 8; signed = false; map = clock.monotonic.value;\n"
	"} := time;\n\n"
	"stream {\n"
	"\tpacket.context := struct {\n"
	"\t\tu32 cpu_id;\n"
	"\t\ttime timestamp_begin;\n\t\ttime timestamp_end;\n"
	"\t\tu64 content_size;\n\t\tu64 packet_size;\n\t\tu64 events_discarded;\n"
	"\t};\n"
	"\tevent.header := struct { u32 id; time timestamp; };\n"
	"\tevent.context := struct { s32 _pid; s32 _tid; string _procname; };\n"
	"};\n";

struct stream {
	struct packet_header header;
	struct stream *next;	/* of the same CPU; it ends earlier */
	unsigned int number;	/* 0 for the first of its CPU */
	bool begun;
	char *events;
	size_t size, capacity;
};

/* This is all that decides the fields of an event. Bit 0 of a mask is for the result. */
struct shape {
	uint64_t head;		/* the probe, the type and the flags */
	uint64_t nulls;
	uint64_t labels;
};

/* These are bits of a head, above the type. */
#define SHAPE_HAS_RET	(1U << 6)
#define SHAPE_LATE	(1U << 7)	/* no stream could take the event at its own time */

struct event_class {
	struct shape shape;
	uint32_t id;		/* from 1 */
};

struct ctf {
	struct output out;
	char *path;
	char *temporary;	/* the directory's name until it is complete */
	int directory;
	bool declared;		/* the clock and the stream class */
	struct table streams, classes;
	size_t nr_streams, nr_further;
	uint32_t nr_classes;
	char **names;		/* the identifiers in the class that is being declared */
	unsigned int nr_names;
	char event[OUTPUT_ROOM];
};

/*
 * One walk over an event writes its fields at @p and, if @declaring, their
 * declarations too, so that the two cannot disagree.
 */
struct walk {
	struct ctf *ctf;
	char *p;
	bool declaring;
};

#define put_binary(p, value) ((char *)mempcpy(p, &(value), sizeof(value)))

/* Makes @name an identifier that the class does not have yet. */
static const char *new_identifier(struct ctf *ctf, const char *name)
{
	char **names = reallocarray(ctf->names, ctf->nr_names + 1, sizeof(*names));
	char *made = names ? malloc(strlen(name) + sizeof("_4294967295")) : NULL, *p = made;

	if (names)
		ctf->names = names;
	if (!output_need(&ctf->out, made))
		return "";
	for (; *name; name++) {
		bool letter = (*name | 0x20) >= 'a' && (*name | 0x20) <= 'z';

		*p++ = letter || (*name >= '0' && *name <= '9') ? *name : '_';
	}
	*p = '\0';
	for (unsigned int i = 0, copy = 1; i < ctf->nr_names; i++) {
		if (!strcmp(ctf->names[i], made) || !*made) {
			sprintf(p, "_%u", ++copy);
			i = -1;
		}
	}
	ctf->names[ctf->nr_names++] = made;
	return made;
}

static void forget_identifiers(struct ctf *ctf)
{
	while (ctf->nr_names)
		free(ctf->names[--ctf->nr_names]);
}

/* Readers drop the leading underscore, which keeps a name from being a keyword. */
static void declare_field(struct walk *walk, const char *type, const char *name)
{
	if (walk->declaring)
		output_printf(&walk->ctf->out, "\t\t%s _%s;\n", type, new_identifier(walk->ctf, name));
}

static void add_number(struct walk *walk, const char *type, const char *name, uint64_t bits)
{
	declare_field(walk, type, name);
	walk->p = put_binary(walk->p, bits);
}

static void add_text(struct walk *walk, const char *name, const char *data, size_t size)
{
	declare_field(walk, "string", name);
	walk->p = put_literal(put_printable(walk->p, data, size), "\0");
}

static void add_string(struct walk *walk, const char *name, const char *text)
{
	add_text(walk, name, text, strlen(text));
}

/* A number that has a name is followed by that, as the field NAME_label. */
static void add_label(struct walk *walk, const struct tctl_value *value)
{
	char name[64] = "";

	if (walk->declaring)
		snprintf(name, sizeof(name), "%s_label", value->name);
	add_string(walk, name, value->text);
}

static void add_value(struct walk *walk, const struct tctl_value *value)
{
	static const char *const types[] = {
		[TCTL_VALUE_SIGNED] = "s64",
		[TCTL_VALUE_UNSIGNED] = "u64",
		[TCTL_VALUE_HEX] = "x64",
		[TCTL_VALUE_PTR] = "x64",
		[TCTL_VALUE_ERRNO] = "s64",
		[TCTL_VALUE_FLOAT] = "f64",
	};

	if (value->flags & TCTL_VALUE_NULL) {
		declare_field(walk, "unreadable", value->name);
		*walk->p++ = 0;
	} else if (value->type == TCTL_VALUE_STR) {
		add_text(walk, value->name, value->data, value->size);
		if (value->flags & TCTL_VALUE_TRUNCATED)
			walk->p = put_literal(walk->p - 1, "...\0");
	} else if (value->type == TCTL_VALUE_BYTES) {
		declare_field(walk, "string", value->name);
		walk->p = put_literal(put_hex_bytes(walk->p, value->data, value->size), "\0");
	} else if (value->type > TCTL_VALUE_BYTES && value->text) {
		add_string(walk, value->name, value->text);
	} else if (value->type == TCTL_VALUE_SYM) {
		declare_field(walk, "string", value->name);
		walk->p = put_literal(put_hex(walk->p, value->u), "\0");
	} else {
		add_number(walk, types[value->type], value->name, value->u);
		if (value->text)
			add_label(walk, value);
	}
}

static void add_stack(struct walk *walk, const struct tctl_event *event)
{
	const char *full = walk->ctf->event + OUTPUT_ROOM * 3 / 4;
	const struct tctl_frame *frame = NULL;
	char *length = walk->p;
	uint64_t count = 0;

	add_number(walk, "u64", "stack_length", 0);
	if (walk->declaring && !walk->ctf->out.error) {
		const char *length_name = walk->ctf->names[walk->ctf->nr_names - 1];

		output_printf(&walk->ctf->out, "\t\tstring _%s[_%s];\n",
			      new_identifier(walk->ctf, "stack"), length_name);
	}
	while (frame != &cut_mark && (frame = event_frame(event, count))) {
		if (walk->p >= full)
			frame = &cut_mark;
		walk->p = put_literal(put_frame(walk->p, frame), "\0");
		count++;
	}
	memcpy(length, &count, sizeof(count));
}

static void add_open(struct walk *walk, const struct tctl_event *event)
{
	add_number(walk, "u64", "age", event->open.age);
	add_number(walk, "u64", "count", event->open.count);
	if (event->flags & TCTL_EVENT_HAS_TOTAL)
		add_number(walk, "u64", "total", event->open.total);
	if (event->flags & TCTL_EVENT_INEXACT)
		add_number(walk, "u64", "inexact", 1);
}

static void add_hit(struct walk *walk, const struct tctl_event *event)
{
	const struct tctl_value *value;

	for (unsigned int i = 0; (value = event_arg(event, i)); i++)
		add_value(walk, value);
	value = event_ret(event);
	if (value)
		add_value(walk, value);
	if (event->type == TCTL_EVENT_OPEN)
		add_open(walk, event);
	else if (value || event->type == TCTL_EVENT_SPAN)
		add_number(walk, "u64", "duration", event_length(event));
	else if (event->type == TCTL_EVENT_EXIT)
		add_number(walk, "u64", "tail", 1);
	if (event->flags & TCTL_EVENT_HAS_SCHED) {
		add_number(walk, "u64", "on_cpu", event->exit.on_cpu);
		add_number(walk, "u64", "asleep", event->exit.asleep);
		add_number(walk, "u64", "runnable", event->exit.runnable);
	}
	if (event->flags & TCTL_EVENT_HAS_STACK)
		add_stack(walk, event);
}

static void add_fields(struct walk *walk, const struct tctl_event *event)
{
	switch (event->type) {
	case TCTL_EVENT_LOST:
		add_number(walk, "u64", "count", event->lost.count);
		add_string(walk, "cause", tctl_lost_cause_name(event->lost.cause));
		break;
	case TCTL_EVENT_GAP:
		add_string(walk, "cause", tctl_gap_cause_name(event->gap.cause));
		break;
	case TCTL_EVENT_FORK:
		add_number(walk, "s64", "child", event->fork.child);
		break;
	case TCTL_EVENT_EXEC:
		add_string(walk, "path", event->exec.path);
		break;
	case TCTL_EVENT_TASK_EXIT:
		add_number(walk, "s64", "status", event->task_exit.status);
		break;
	case TCTL_EVENT_RULES:
		add_number(walk, "u64", "generation", event->rules.generation);
		break;
	case TCTL_EVENT_HANDOVER:
		add_number(walk, "u64", "generation", event->handover.generation);
		add_string(walk, "from", event->handover.from);
		add_string(walk, "to", event->handover.to);
		break;
	case TCTL_EVENT_THROTTLE:
		add_number(walk, "u64", "rate", event->throttle.rate);
		break;
	default:
		add_hit(walk, event);
	}
}

static void add_to_shape(struct shape *shape, const struct tctl_value *value, unsigned int bit)
{
	shape->nulls |= (uint64_t)!!(value->flags & TCTL_VALUE_NULL) << bit;
	shape->labels |= (uint64_t)value_has_label(value) << bit;
}

static struct shape shape_of(const struct tctl_event *event)
{
	const struct tctl_value *value = event_ret(event);
	const struct tctl_probe *probe = event_probe(event);
	struct shape shape = {
		.head = (uint64_t)(probe ? probe->index + 1 : 0) << 32 |
			(event->flags & ~EVENT_IS_COPY) << 8 | (value ? SHAPE_HAS_RET : 0) |
			event->type,
	};

	if (value)
		add_to_shape(&shape, value, 0);
	for (unsigned int i = 0; (value = event_arg(event, i)); i++)
		add_to_shape(&shape, value, i + 1);
	return shape;
}

/* A new class has no id. If two shapes have one key, the later takes the next key. */
static struct event_class *get_class(struct ctf *ctf, const struct tctl_event *event, bool late)
{
	struct shape shape = shape_of(event);
	uint64_t key = shape.head + (shape.nulls << 16) + (shape.labels << 24);
	struct event_class *class;

	shape.head |= late ? SHAPE_LATE : 0;
	for (; (class = table_find(&ctf->classes, key)); key++)
		if (class->shape.head == shape.head && class->shape.nulls == shape.nulls &&
		    class->shape.labels == shape.labels)
			return class;
	class = table_get(&ctf->classes, key, sizeof(*class));
	if (class)
		class->shape = shape;
	return class;
}

static void declare_streams(struct ctf *ctf, int64_t clock_offset)
{
	uint64_t offset = clock_offset > 0 ? clock_offset : 0;

	output_printf(&ctf->out, "%sclock {\n\tname = monotonic;\n\tfreq = %lld;\n", preamble,
		      NS_PER_SECOND);
	output_printf(&ctf->out, "\toffset_s = %llu;\n\toffset = %llu;\n\tabsolute = true;\n};\n\n%s",
		      offset / NS_PER_SECOND, offset % NS_PER_SECOND, stream_class);
	ctf->declared = true;
}

static void begin_class(struct ctf *ctf, const struct tctl_event *event, uint32_t id)
{
	struct output *out = &ctf->out;
	char *scratch, *end;

	if (!ctf->declared)
		declare_streams(ctf, out->options.clock_offset);
	output_printf(out, "\nevent {\n\tname = ");
	scratch = out->position + OUTPUT_ROOM / 2;
	end = put_string(scratch, event_type_name(event));
	if (event_probe(event))
		end = put_function(out, put_literal(end, ":"), event_probe(event));
	output_advance(out, put_quoted(out->position, scratch, end - scratch));
	output_printf(out, ";\n\tid = %u;\n\tfields := struct {\n", id);
	forget_identifiers(ctf);
}

/* The file is opened for each packet, because a descriptor for each CPU might be too many. */
static void write_packet(struct ctf *ctf, struct stream *stream)
{
	struct packet_header *header = &stream->header;
	struct newfile file = {};
	char name[32];

	header->content_bits = 8 * (sizeof(*header) + stream->size);
	header->packet_bits = header->content_bits;
	sprintf(name, stream->number ? "cpu%u-%u" : "cpu%u", header->cpu, stream->number);
	file.fd = openat(ctf->directory, name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	if (file.fd < 0) {
		output_fail(&ctf->out, -errno);
		return;
	}
	output_fail(&ctf->out, newfile_write(&file, header, sizeof(*header)) ?:
			       newfile_write(&file, stream->events, stream->size));
	if (close(file.fd))
		output_fail(&ctf->out, -errno);
	header->begin = header->end;
	stream->size = 0;
}

static struct stream *get_stream(struct ctf *ctf, const struct tctl_event *event)
{
	struct stream *stream = table_get(&ctf->streams, event->cpu, sizeof(*stream));

	while (stream && event->time < stream->header.end) {
		if (!stream->next && ctf->nr_further == MAX_FURTHER)
			return stream;
		if (!stream->next) {
			stream->next = calloc(1, sizeof(*stream));
			if (stream->next)
				stream->next->number = ++ctf->nr_further;
		}
		stream = stream->next;
	}
	if (!output_need(&ctf->out, stream) || stream->begun)
		return stream;
	stream->begun = true;
	stream->header = (struct packet_header){
		.magic = PACKET_MAGIC, .cpu = event->cpu, .begin = event->time, .end = event->time,
	};
	ctf->nr_streams++;
	/* Readers count losses from one packet to the next, so the first has none. */
	write_packet(ctf, stream);
	return stream;
}

static void append_event(struct ctf *ctf, struct stream *stream, size_t size)
{
	if (stream->size + size > stream->capacity) {
		size_t capacity = 2 * (stream->size + size);
		char *events = output_need(&ctf->out, realloc(stream->events, capacity));

		if (!events)
			return;
		stream->events = events;
		stream->capacity = capacity;
	}
	memcpy(stream->events + stream->size, ctf->event, size);
	stream->size += size;
	if (stream->size >= MAX_PACKET || stream->size >= ALL_PACKETS / ctf->nr_streams)
		write_packet(ctf, stream);
}

static void ctf_event(struct output *out, const struct tctl_event *event)
{
	struct ctf *ctf = (struct ctf *)out;
	struct stream *stream = get_stream(ctf, event);
	bool late = stream && event->time < stream->header.end;
	struct event_class *class = get_class(ctf, event, late);
	struct walk walk = { .ctf = ctf };

	if (!output_need(out, class) || !stream)
		return;
	if (!class->id) {
		class->id = ++ctf->nr_classes;
		walk.declaring = true;
		begin_class(ctf, event, class->id);
	}
	if (event->time > stream->header.end)
		stream->header.end = event->time;
	if (event->type == TCTL_EVENT_LOST)
		stream->header.discarded += event->lost.count;

	walk.p = put_binary(put_binary(ctf->event, class->id), stream->header.end);
	walk.p = put_binary(put_binary(walk.p, event->pid), event->tid);
	walk.p = put_literal(put_name(walk.p, event->comm), "\0");
	add_fields(&walk, event);
	if (late)
		add_number(&walk, "u64", "true_time", event->time);
	if (walk.declaring)
		output_printf(out, "\t};\n};\n");
	append_event(ctf, stream, walk.p - ctf->event);
}

/* Counts what the directory at @path holds, and with @empty removes it. */
static int scan_directory(const char *path, bool empty)
{
	DIR *directory = opendir(path);
	struct dirent *entry;
	int count = 0;

	if (!directory)
		return -errno;
	while ((entry = readdir(directory))) {
		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;
		if (empty)
			unlinkat(dirfd(directory), entry->d_name, 0);
		count++;
	}
	closedir(directory);
	return count;
}

static int ctf_open(struct output *out, const char *path)
{
	struct ctf *ctf = (struct ctf *)out;
	size_t length;
	char *name;
	int found;

	ctf->directory = -1;
	out->file.fd = -1;
	if (!path || !*path)
		return -EDESTADDRREQ;
	found = scan_directory(path, false);
	if (found && found != -ENOENT)
		return found > 0 ? -ENOTEMPTY : found;

	for (length = strlen(path); length > 1 && path[length - 1] == '/';)
		length--;
	ctf->path = strndup(path, length);
	if (!ctf->path || asprintf(&name, "%s.XXXXXX", ctf->path) < 0)
		return -ENOMEM;
	if (!mkdtemp(name)) {
		found = -errno;
		free(name);
		return found;
	}
	ctf->temporary = name;
	ctf->directory = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (ctf->directory < 0)
		return -errno;
	out->file.fd = openat(ctf->directory, "metadata", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	return out->file.fd < 0 ? -errno : 0;
}

static void ctf_end(struct output *out)
{
	struct ctf *ctf = (struct ctf *)out;
	struct stream *stream;
	size_t position = 0;

	if (!ctf->declared)
		declare_streams(ctf, 0);
	while ((stream = table_next(&ctf->streams, &position)))
		for (; stream; stream = stream->next)
			write_packet(ctf, stream);
	output_write(out);
	if (!out->error && rename(ctf->temporary, ctf->path))
		out->error = -errno;
	if (!out->error) {
		free(ctf->temporary);
		ctf->temporary = NULL;
	}
}

static void free_stream(void *entry)
{
	for (struct stream *stream = entry, *next; stream; stream = next) {
		next = stream->next;
		free(stream->events);
		free(stream);
	}
}

static void ctf_release(struct output *out)
{
	struct ctf *ctf = (struct ctf *)out;

	if (ctf->temporary) {
		scan_directory(ctf->temporary, true);
		rmdir(ctf->temporary);
	}
	if (ctf->path && out->file.fd >= 0)
		close(out->file.fd);
	if (ctf->path && ctf->directory >= 0)
		close(ctf->directory);
	table_free(&ctf->streams, free_stream);
	table_free(&ctf->classes, free);
	forget_identifiers(ctf);
	free(ctf->names);
	free(ctf->temporary);
	free(ctf->path);
}

const struct output_format ctf_format = {
	.name = "ctf",
	.size = sizeof(struct ctf),
	.open = ctf_open,
	.event = ctf_event,
	.end = ctf_end,
	.release = ctf_release,
};
