// SPDX-License-Identifier: GPL-2.0-only
/*
 * Checks and copies the descriptions of probes. They come from the module or from a
 * trace file, which may be damaged, and the decoder relies on the checks here.
 */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/error.h"
#include "lib/base/probe.h"
#include "util/kinds.h"

/* A type of a later release may have any size, because its fields are skipped. */
static bool valid_type(unsigned int type, unsigned int size)
{
	if (type_is_data(type) || !type_is_known(type))
		return true;
	return type == TRACECTL_TYPE_FLOAT ? size == 4 || size == 8 : is_number_size(size);
}

static bool valid_span(const struct probe *probe)
{
	const struct tracectl_span *span = &probe->span;

	return (!(span->flags & TRACECTL_SPAN_KEYED) || span->key < probe->nr_fields) &&
	       (!(span->flags & TRACECTL_SPAN_VALUE) || span->value < probe->nr_fields) &&
	       !((uint64_t)span->by >> probe->nr_fields);
}

static bool valid_probe(const struct probe *probe)
{
	unsigned int ret = probe->ret_type & 0xff;

	if (probe->nr_fields > TRACECTL_MAX_FIELDS || !valid_span(probe) ||
	    (probe->has_value && probe->value_field >= probe->nr_fields))
		return false;
	if (probe->ret_type && (type_is_data(ret) || !valid_type(ret, probe->ret_type >> 8)))
		return false;
	for (unsigned int i = 0; i < probe->nr_fields; i++) {
		struct tracectl_field field;

		/* A netlink attribute is aligned to only 4 bytes. */
		memcpy(&field, (const char *)probe->fields + i * sizeof(field), sizeof(field));
		if (!valid_type(field.type, field.size) ||
		    !memchr(field.name, 0, sizeof(field.name)))
			return false;
	}
	return true;
}

static const char *append_string(char **end, const char *string)
{
	char *copy = *end;

	*end = stpcpy(copy, string) + 1;
	return copy;
}

static void note_type(struct probe *probe, unsigned int type)
{
	probe->has_text |= type > TRACECTL_TYPE_BYTES;
	probe->has_symbols |= type == TRACECTL_TYPE_SYM;
}

static void note_types(struct probe *probe)
{
	probe->has_text = probe->labels.size;
	probe->has_symbols = false;
	note_type(probe, probe->ret_type & 0xff);
	for (unsigned int i = 0; i < probe->nr_fields; i++)
		if (!(probe->fields[i].flags & TRACECTL_FIELD_HIDDEN))
			note_type(probe, probe->fields[i].type);
}

struct probe *probe_copy(const struct probe *from)
{
	const char *name = from->pub.name ?: "", *file = from->pub.file ?: "";
	const char *text = from->pub.text ?: "", *prefix = kind_prefix(from->pub.kind);
	bool known = kind_is_known(from->pub.kind);
	uint32_t nr_fields = known ? from->nr_fields : 0;
	size_t fields = nr_fields * sizeof(*from->fields);
	struct labels labels = known ? from->labels : (struct labels){};
	struct probe *probe;
	char *end;

	if (known && !(valid_probe(from) && labels_check(&labels))) {
		lib_error(EBADMSG, "the description of probe %u is malformed", from->pub.id);
		return NULL;
	}
	probe = malloc(sizeof(*probe) + fields + labels.size + strlen(prefix) + strlen(name) +
		       2 * strlen(file) + strlen(text) + 4);
	if (!probe) {
		lib_no_memory();
		return NULL;
	}
	*probe = *from;
	probe->nr_fields = nr_fields;
	probe->fields = (void *)(probe + 1);
	if (fields)
		memcpy(probe + 1, from->fields, fields);

	end = (char *)(probe + 1) + fields;
	probe->labels = labels;
	probe->labels.data = end;
	if (labels.size)
		end = mempcpy(end, labels.data, labels.size);
	note_types(probe);

	probe->pub.spec = end;
	end = stpcpy(end, prefix);
	if (*file)
		end = stpcpy(stpcpy(end, file), ":");
	probe->pub.name = append_string(&end, name);
	probe->pub.file = append_string(&end, file);
	probe->pub.text = append_string(&end, text);
	return probe;
}

const struct probe *probe_table_find_any(const struct probe_table *table, uint32_t id)
{
	return probe_table_find(table, id) ?: table_find(&table->unknown_by_id, id);
}

const struct probe *probe_table_add(struct probe_table *table, const struct probe *from)
{
	const struct probe *present = probe_table_find_any(table, from->pub.id);
	bool known = kind_is_known(from->pub.kind);
	struct probe *probe;

	if (present)
		return present;
	probe = probe_copy(from);
	if (!probe)
		return NULL;
	if (!table_put(known ? &table->by_id : &table->unknown_by_id, probe->pub.id, probe)) {
		free(probe);
		lib_no_memory();
		return NULL;
	}
	if (known)
		probe->pub.index = table->count++;
	return probe;
}

void probe_table_free(struct probe_table *table)
{
	table_free(&table->by_id, free);
	table_free(&table->unknown_by_id, free);
	table->count = 0;
}
