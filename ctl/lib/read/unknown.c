// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a reader does about things from a later release.
 *
 * A newer module or trace file can hold types of record, kinds of probe and types
 * of field that this library has never heard of. To fail would cost the user all
 * the other events, and to guess would show wrong values. So the reader leaves
 * them out, counts them in its tctl_reader_info, and warns once for each unknown
 * number. None of this runs for an ordinary event.
 */
#include <errno.h>

#include "lib/base/error.h"
#include "lib/read/reader.h"
#include "util/kinds.h"

void reader_message(struct tctl_reader *reader, enum tctl_level level, const char *format, ...)
{
	char message[LIB_MESSAGE_SIZE];
	va_list args;

	if (!reader->message)
		return;
	va_start(args, format);
	lib_format(message, format, args);
	va_end(args);
	reader->message(reader->context, level, -1, message);
}

/* Large numbers share the last bit, so that no file can cause a flood of warnings. */
static bool first_warning(uint64_t *warned, uint32_t number)
{
	uint64_t bit = 1ULL << (number < 63 ? number : 63);
	bool first = !(*warned & bit);

	*warned |= bit;
	return first;
}

static void check_field_type(struct tctl_reader *reader, const struct probe *probe,
			     const char *name, unsigned int type)
{
	if (type_is_known(type))
		return;
	reader->info.unknown_fields++;
	if (first_warning(&reader->warned_field_types, type))
		reader_warn(reader,
			    "skipping fields of unknown type %u, such as '%s' of %.200s: upgrade tracectl",
			    type, name, probe->pub.name);
}

int reader_add_probe(struct tctl_reader *reader, const struct probe *from)
{
	const struct probe *probe;

	if (probe_table_find_any(&reader->probes, from->pub.id))
		return 0;
	probe = probe_table_add(&reader->probes, from);
	if (!probe)
		return lib_last_error();
	if (!kind_is_known(probe->pub.kind))
		return 0;

	if (reader->note_probe)
		reader->note_probe(reader, probe);
	for (unsigned int i = 0; i < probe->nr_fields; i++)
		if (!(probe->fields[i].flags & TRACECTL_FIELD_HIDDEN))
			check_field_type(reader, probe, probe->fields[i].name,
					 probe->fields[i].type);
	check_field_type(reader, probe, "ret", probe->ret_type & 0xff);
	return 0;
}

int reader_skip_record(struct tctl_reader *reader, const struct tracectl_record *record)
{
	reader->info.unknown_events++;
	if (first_warning(&reader->warned_record_types, record->type))
		reader_warn(reader, "skipping events of unknown type %u: upgrade tracectl",
			    record->type);
	return 0;
}

int reader_skip_probe(struct tctl_reader *reader, const struct tracectl_record *record)
{
	const struct probe *probe = probe_table_find_any(&reader->probes, record->probe);

	if (!probe)
		return -ENOKEY;
	reader->info.unknown_events++;
	if (first_warning(&reader->warned_kinds, probe->pub.kind))
		reader_warn(reader,
			    "skipping probes of unknown kind %u, such as %.200s: upgrade tracectl",
			    probe->pub.kind, probe->pub.name);
	return 0;
}
