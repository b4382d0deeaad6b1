// SPDX-License-Identifier: GPL-2.0-only
/*
 * Turns the name of a probe into OP_DISABLE operations for the module.
 *
 * The name is first resolved to addresses, as for an enable, because the cost of that
 * does not grow with the number of rules in the session. That fails if the file or the
 * process has gone or has been replaced. Then the session's probes are listed, matched
 * by name here, and disabled by their ids.
 *
 * A probe knows its file by the path that the traced process has for it. A path under
 * /proc/PID leads nowhere once that process has ended, so what it meant is then told from
 * its words, as long as the probes of only one file fit them.
 *
 * A span is disabled side by side. Its second side stays while other spans end there.
 */
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/probe.h"
#include "lib/control/batch.h"
#include "util/kinds.h"

#define PER_OP 4096

struct search {
	const struct sym_query *query;
	const struct op *span;		/* if it is not NULL, only probes that begin such spans count */
	char *path;			/* FILE, made absolute if it is a path */
	const char *ending;		/* if it is not NULL, any path with this ending will do */
	char *first_file;		/* of the probes that were found */
	bool several_files;
	uint32_t *ids;
	size_t nr_ids, capacity;
};

static int put_addresses(struct tctl_batch *batch, int index, enum tracectl_kind kind,
			 const struct sym_target *target)
{
	for (size_t done = 0; done < target->nr_sites; done += PER_OP) {
		size_t count = target->nr_sites - done < PER_OP ? target->nr_sites - done : PER_OP;
		int err = stage_begin(batch, index);
		char *data;

		if (err)
			return err;
		nla_put_u32(batch->message, TRACECTL_A_KIND, kind);
		if (target->fd >= 0)
			nla_put_u32(batch->message, TRACECTL_A_FD, target->fd);
		data = nla_data(nla_reserve(batch->message, TRACECTL_A_ADDRESSES, count * 8));
		for (size_t i = 0; i < count; i++)
			memcpy(data + i * 8, &target->sites[done + i].address, 8);
		stage_end(batch);
	}
	return 0;
}

static bool pattern_matches(const char *pattern, bool literal, const char *name)
{
	return !strcmp(pattern, name) || (!literal && !fnmatch(pattern, name, 0));
}

/* "f" also stands for its clones, overloads, instances and versions: f.isra.0, f(int), f@V. */
static bool function_matches(const char *pattern, bool literal, const char *name)
{
	size_t length = strlen(pattern);

	return pattern_matches(pattern, literal, name) ||
	       (!strncmp(pattern, name, length) && strchr(".(@<[", name[length]));
}

/* @name is SOURCE:LINE. Either it or the query may give more of the source's directories. */
static bool line_matches(const struct sym_query *query, const char *name)
{
	const char *colon = strrchr(name, ':'), *wanted = query->provider;
	size_t have, want = strlen(wanted), common;

	if (!colon || strcmp(colon + 1, query->name))
		return false;
	have = colon - name;
	common = have < want ? have : want;
	return !memcmp(colon - common, wanted + want - common, common) &&
	       (have == common || name[have - common - 1] == '/') &&
	       (want == common || wanted[want - common - 1] == '/');
}

static bool name_matches(const struct sym_query *query, const char *name)
{
	const char *colon = strchr(name, ':');
	char text[TRACECTL_MAX_TEXT + 1];

	for (size_t i = 0; i < query->nr_excludes; i++)
		if (pattern_matches(query->excludes[i], false, name))
			return false;
	if (!query->name) {
		snprintf(text, sizeof(text), "0x%" PRIx64, query->address);
		return !strcmp(text, name);
	}
	if (query->kind == TRACECTL_KIND_LINE)
		return line_matches(query, name);
	if (!kind_has(query->kind, KIND_HAS_PROVIDER))
		return function_matches(query->name, query->name_literal, name);
	if (!colon)
		return false;
	snprintf(text, sizeof(text), "%.*s", (int)(colon - name), name);
	return query->provider && pattern_matches(query->provider, query->provider_literal, text) &&
	       pattern_matches(query->name, query->name_literal, colon + 1);
}

static bool file_matches(const struct search *search, const char *file)
{
	const char *wanted = search->query->file, *base = basename(file);
	size_t length;

	if (search->ending)
		return strlen(file) >= strlen(search->ending) &&
		       !strcmp(file + strlen(file) - strlen(search->ending), search->ending);
	/* With no FILE, u: means the executable. */
	if (!wanted)
		return search->query->kind != TRACECTL_KIND_USER || !strstr(base, ".so");
	if (strchr(wanted, '/'))
		return pattern_matches(wanted, false, file) ||
		       (search->path && !strcmp(search->path, file));
	length = strlen(wanted);
	return pattern_matches(wanted, false, base) ||
	       (!strncmp(wanted, base, length) && strchr(".-", base[length]));
}

static bool begins_span(const struct tctl_probe_status *status, uint64_t pair)
{
	return status->state != TCTL_STATE_DISABLED && status->probe->flags & TCTL_RULE_BEGINS_SPAN &&
	       probe_of(status->probe)->span.pair == pair;
}

static int collect_probe_id(void *context, const struct tctl_probe_status *status)
{
	const struct tctl_probe *probe = status->probe;
	struct search *search = context;

	if (search->span && !begins_span(status, search->span->pair))
		return 0;
	if (status->state == TCTL_STATE_DISABLED || probe->kind != search->query->kind ||
	    !file_matches(search, probe->file) || !name_matches(search->query, probe->name))
		return 0;
	if (lib_reserve(&search->ids, &search->capacity, search->nr_ids, sizeof(probe->id)))
		return -ENOMEM;
	search->ids[search->nr_ids++] = probe->id;
	if (!search->first_file)
		search->first_file = strdup(probe->file);
	else if (strcmp(search->first_file, probe->file))
		search->several_files = true;
	return search->first_file ? 0 : lib_no_memory();
}

/* Works as realpath() does, but the file and the directories above it may have gone. */
static char *absolute_path(const char *file)
{
	char *path = file ? realpath(file, NULL) : NULL, *parent, *known;
	const char *slash;

	if (path || !file)
		return path;
	slash = strrchr(file, '/');
	if (slash == file)
		return strdup(file);
	parent = slash ? strndup(file, slash - file) : NULL;
	known = slash ? absolute_path(parent) : realpath(".", NULL);
	if (known && asprintf(&path, "%s/%s", known, slash ? slash + 1 : file) < 0)
		path = NULL;
	free(known);
	free(parent);
	return path;
}

/* Returns what follows /proc/PID/ or /proc/PID/task/TID/ if @file is such a path and is gone. */
static const char *gone_proc_entry(const char *file)
{
	int length = 0;

	if (!file || sscanf(file, "/proc/%*u/%n", &length) < 0 || !length || !access(file, F_OK))
		return NULL;
	file += length;
	length = 0;
	return sscanf(file, "task/%*u/%n", &length) < 0 ? file : file + length;
}

static int search_probes(struct tctl_batch *batch, int index, struct search *search)
{
	int err = tctl_query_probes(batch->tctl, batch->ops[index].session, 0, collect_probe_id,
				    search);

	/* The batch may be creating the session; if not, the module will object. */
	return err == -ENOENT ? 0 : err;
}

static int find_probes(struct tctl_batch *batch, int index, struct search *search)
{
	const char *file = search->query->file, *entry = gone_proc_entry(file);
	bool in_root = entry && !strncmp(entry, "root/", strlen("root/"));
	bool in_cwd = entry && !strncmp(entry, "cwd/", strlen("cwd/"));
	int err;

	search->path = absolute_path(in_root ? entry + strlen("root") : file);
	err = search_probes(batch, index, search);
	if (err || search->nr_ids || !entry)
		return err;

	/* The process may have had other links than ours. exe and fd/N tell no name at all. */
	search->ending = in_root || in_cwd ? strrchr(entry, '/') : "";
	err = search_probes(batch, index, search);
	if (!err && search->several_files)
		return lib_error(EINVAL,
				 "%s is gone, and several files have such a probe; give the path of one, such as %s",
				 file, search->first_file);
	return err;
}

static void free_search(struct search *search)
{
	free(search->ids);
	free(search->path);
	free(search->first_file);
}

/* Returns how many probes it found. */
static int put_ids(struct tctl_batch *batch, int index, const struct sym_query *query)
{
	struct search search = { .query = query };
	int err = find_probes(batch, index, &search);

	for (size_t done = 0; !err && done < search.nr_ids; done += PER_OP) {
		size_t count = search.nr_ids - done < PER_OP ? search.nr_ids - done : PER_OP;

		err = stage_begin(batch, index);
		if (err)
			break;
		nla_put(batch->message, TRACECTL_A_PROBE_IDS, count * sizeof(*search.ids),
			search.ids + done);
		stage_end(batch);
	}
	free_search(&search);
	return err ?: (int)search.nr_ids;
}

/* With @optional, it is no error that the probe neither exists nor is enabled. */
static int stage_side(struct tctl_batch *batch, int index, const struct rule *rule, bool optional)
{
	struct op *op = &batch->ops[index];
	struct sym_result result;
	struct sym_query query;
	int unresolved, err;

	err = batch_query(batch, index, rule, &query);
	if (err)
		return err;
	unresolved = sym_resolve(batch->symbols, &query, &result);
	for (size_t i = 0; !unresolved && !err && i < result.nr_targets; i++)
		err = put_addresses(batch, index, query.kind, &result.targets[i]);
	if (err || (!unresolved && !op->by_name))
		return err;

	err = put_ids(batch, index, &query);
	if (!err && unresolved && !optional)
		return lib_error(ENOENT, "session '%s' has no such probe enabled, and %s",
				 op->session, sym_error(batch->symbols));
	return err < 0 ? err : 0;
}

struct openers {
	uint64_t pair;
	long count;
};

static int count_opener(void *context, const struct tctl_probe_status *status)
{
	struct openers *openers = context;

	openers->count += begins_span(status, openers->pair);
	return 0;
}

/* Takes the probes that begin the span of the disable @index off the count. */
static int discount_openers(struct tctl_batch *batch, int index, struct openers *openers)
{
	struct rule *rule = op_parse_rule(&batch->ops[index]);
	struct sym_query query;
	struct search search = { .query = &query, .span = &batch->ops[index] };
	int err = rule ? batch_query(batch, index, rule, &query) : lib_last_error();

	err = err ?: find_probes(batch, index, &search);
	openers->count -= search.nr_ids;
	free_search(&search);
	free(rule);
	return err;
}

/* Counts the probes whose spans end as that of operation @index does, and outlast the batch. */
static int count_other_openers(struct tctl_batch *batch, int index, struct openers *openers)
{
	const struct op *op = &batch->ops[index];
	int err = tctl_query_probes(batch->tctl, op->session, 0, count_opener, openers);

	if (err == -ENOENT)
		err = 0;
	for (int i = 0; !err && i < batch->nr_ops; i++) {
		if (!ops_share_closer(op, &batch->ops[i]))
			continue;
		if (batch->ops[i].type == TRACECTL_OP_DISABLE)
			err = discount_openers(batch, i, openers);
		else if (i < index)
			openers->count += !!strcmp(op->text, batch->ops[i].text);
	}
	return err;
}

int stage_disable(struct tctl_batch *batch, int index, const struct rule *rule)
{
	struct openers others = { .pair = rule->pair };
	int err = stage_side(batch, index, rule, false);

	if (err || !rule->until)
		return err;
	err = count_other_openers(batch, index, &others);
	if (err || others.count <= 0)
		return err ?: stage_side(batch, index, rule->until, true);
	if (!batch->quiet)
		client_message(batch->tctl, TCTL_NOTE, index,
			       "the second side of %.200s stays enabled, as other spans end there",
			       batch->ops[index].text);
	return 0;
}
