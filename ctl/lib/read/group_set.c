// SPDX-License-Identifier: GPL-2.0-only
/* Finds a group by its key, and keeps a copy of each key for as long as the reader. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/probe.h"
#include "lib/read/group_set.h"

/* The part of a value that tells it from others. */
struct essence {
	const void *bytes;
	size_t size;
	unsigned int type;
};

static struct essence essence_of(const struct tctl_value *value)
{
	if (value->flags & TCTL_VALUE_NULL)
		return (struct essence){ "", 0, 0 };
	/* A function has another address in each process, and a socket's address has padding. */
	if (value->text && value->type >= TCTL_VALUE_IPV4)
		return (struct essence){ value->text, strlen(value->text), TCTL_VALUE_STR };
	if (type_is_data(value->type))
		return (struct essence){ value->data, value->size, value->type };
	/* The sites of one marker need not agree on the sign of an operand. */
	if (value->type == TCTL_VALUE_SIGNED && value->s >= 0)
		return (struct essence){ &value->u, sizeof(value->u), TCTL_VALUE_UNSIGNED };
	return (struct essence){ &value->u, sizeof(value->u), value->type };
}

static uint64_t hash_more(uint64_t hash, const void *bytes, size_t size)
{
	return hash * 31 + table_string_key(bytes, size);
}

static uint64_t hash_key(const struct tctl_group *key)
{
	uint64_t hash = hash_more(key->flags, key->probe->spec, strlen(key->probe->spec));

	for (uint32_t i = 0; i < key->nr_keys; i++) {
		struct essence essence = essence_of(&key->keys[i]);

		hash = hash_more(hash, essence.bytes, essence.size);
	}
	return hash_more(hash, key->frames, key->nr_frames * sizeof(*key->frames));
}

static bool same_value(const struct tctl_value *a, const struct tctl_value *b)
{
	struct essence left = essence_of(a), right = essence_of(b);

	return a->flags == b->flags && left.type == right.type && left.size == right.size &&
	       !memcmp(left.bytes, right.bytes, left.size) && !strcmp(a->name, b->name);
}

/* The unwinder holds each distinct frame once, so frames are compared by their addresses. */
static bool same_key(const struct tctl_group *a, const struct tctl_group *b)
{
	if (a->flags != b->flags || a->nr_keys != b->nr_keys || a->nr_frames != b->nr_frames ||
	    a->probe->flags != b->probe->flags || strcmp(a->probe->spec, b->probe->spec) ||
	    strcmp(a->value ?: "", b->value ?: ""))
		return false;
	for (uint32_t i = 0; i < a->nr_keys; i++) {
		if (!same_value(&a->keys[i], &b->keys[i]))
			return false;
	}
	return !a->nr_frames || !memcmp(a->frames, b->frames, a->nr_frames * sizeof(*a->frames));
}

struct group *group_set_find(const struct group_set *set, const struct tctl_group *key)
{
	struct group *group = table_find(&set->by_hash, hash_key(key));

	while (group && !same_key(&group->pub, key))
		group = group->same_hash;
	return group;
}

static size_t data_size(const struct tctl_value *value)
{
	return type_is_data(value->type) && !(value->flags & TCTL_VALUE_NULL) ? value->size : 0;
}

/* The keys, the frames and the bytes of the values follow the group, in one allocation. */
static struct group *new_group(const struct tctl_group *key)
{
	size_t size = key->nr_keys * sizeof(*key->keys) + key->nr_frames * sizeof(*key->frames);
	const struct tctl_frame **frames;
	struct tctl_value *keys;
	struct group *group;
	char *bytes;

	for (const struct tctl_value *value = key->keys; value < key->keys + key->nr_keys; value++)
		size += data_size(value) + (value->text ? strlen(value->text) + 1 : 0);
	group = calloc(1, sizeof(*group) + size);
	if (!group)
		return NULL;
	keys = (void *)(group + 1);
	frames = (void *)(keys + key->nr_keys);
	bytes = (void *)(frames + key->nr_frames);

	for (uint32_t i = 0; i < key->nr_frames; i++)
		frames[i] = key->frames[i];
	for (uint32_t i = 0; i < key->nr_keys; i++) {
		const struct tctl_value *value = &key->keys[i];

		keys[i] = *value;
		if (type_is_data(value->type))
			keys[i].data = bytes;
		if (data_size(value))
			bytes = mempcpy(bytes, value->data, value->size);
		if (value->text) {
			keys[i].text = bytes;
			bytes = stpcpy(bytes, value->text) + 1;
		}
	}
	group->pub = *key;
	group->pub.keys = keys;
	group->pub.frames = frames;
	return group;
}

/* The list doubles whenever its length is a power of two. */
static bool make_room(struct group_set *set)
{
	struct group **all = set->all;

	if (powerof2(set->count))
		all = reallocarray(all, 2 * (size_t)set->count ?: 1, sizeof(*all));
	if (all)
		set->all = all;
	return all;
}

struct group *group_set_get(struct group_set *set, const struct tctl_group *key)
{
	struct group *group = group_set_find(set, key);
	uint64_t hash;

	if (group || !make_room(set))
		return group;
	group = new_group(key);
	if (!group)
		return NULL;
	hash = hash_key(key);
	group->same_hash = table_find(&set->by_hash, hash);
	if (!table_put(&set->by_hash, hash, group)) {
		free(group);
		return NULL;
	}
	group->pub.index = set->count;
	set->all[set->count++] = group;
	return group;
}

void group_set_free(struct group_set *set)
{
	for (uint32_t i = 0; i < set->count; i++) {
		tally_free(&set->all[i]->positive);
		tally_free(&set->all[i]->negative);
		free(set->all[i]);
	}
	free(set->all);
	table_free(&set->by_hash, NULL);
}

void group_clear(struct group *group)
{
	tally_clear(&group->positive);
	tally_clear(&group->negative);
	group->pub.count = 0;
	group->asleep = 0;
	group->runnable = 0;
	group->lacks_sched = false;
}

static struct tctl_stat stat_of(const struct tally *tally, uint64_t *buckets)
{
	memset(buckets, 0, TRACECTL_STAT_BUCKETS * sizeof(*buckets));
	if (tally->count)
		memcpy(buckets + tally->first, tally->buckets, tally->nr_buckets * sizeof(*buckets));
	return (struct tctl_stat){
		.count = tally->count, .total = tally->total,
		.min = MIN(tally->min, tally->max), .max = tally->max,
		.buckets = buckets, .nr_buckets = TRACECTL_STAT_BUCKETS,
	};
}

int group_give(const struct group *group, tctl_group_fn *fn, void *context)
{
	uint64_t buckets[2][TRACECTL_STAT_BUCKETS];
	struct tctl_stat positive = stat_of(&group->positive, buckets[0]);
	struct tctl_stat negative = stat_of(&group->negative, buckets[1]);
	struct tctl_group whole = group->pub;

	/* The module goes on counting while it reads the sums, so they may be a call apart. */
	if (positive.count && !group->lacks_sched) {
		positive.flags = TCTL_STAT_HAS_SCHED;
		positive.asleep = MIN(group->asleep, positive.total);
		positive.runnable = MIN(group->runnable, positive.total - positive.asleep);
	}
	whole.stat = &positive;
	whole.negative = &negative;
	return fn(context, &whole);
}
