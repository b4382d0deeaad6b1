// SPDX-License-Identifier: GPL-2.0-only
/*
 * Turns the module's groups, and spans that are only counted, into the groups of a reader.
 *
 * The module knows a key as bytes, and gives it as the record of its first hit. Each such
 * record is fetched once, by the group's id, and goes through the ordinary decoder and the
 * unwinder. Many of the module's groups can come out with the same values and frames, so
 * each id leads to an entry of group_set.c, where their counts are added up anew at every
 * reading. The unwinder also says how it stepped through the frames, and the module gets
 * those rules, so that it need not guess at that stack again.
 *
 * The module never sees a span. The reader adds each to the same set as it ends.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/error.h"
#include "lib/control/client.h"
#include "lib/control/query.h"
#include "lib/read/group_set.h"
#include "lib/read/groups.h"
#include "lib/read/reader.h"
#include "lib/unwind/unwind.h"

/* Groups are fetched so many at a time. A key may hold 32 KiB of stack. */
#define KEYS_PER_PAGE	64
#define COUNTS_PER_PAGE	1024

#define MAX_GROUPS_PATH		"/sys/module/tracectl/parameters/max_groups"
#define DEFAULT_MAX_GROUPS	16384

struct groups {
	struct tctl *tctl;
	uint32_t session;
	bool examined;		/* a poll has looked at the session's rules */
	bool expected;		/* the session may have groups in the module */
	struct group_set set;
	struct table by_id;	/* the entry of @set for each of the module's groups */
	uint32_t last_id;
	uint32_t span_keys, max_span_keys;
};

/* This holds a key for as long as the reader's event does. */
struct key {
	struct tctl_group pub;
	struct tctl_value values[TRACECTL_MAX_FIELDS];
	const struct tctl_frame *frames[MAX_FRAMES];
};

/* This is what it takes to decode keys, and to leave the reader as it was. */
struct lesson {
	struct tctl_reader saved;
	struct detour detour;
	bool on_detour;
	uint64_t record[(UINT16_MAX + 1) / sizeof(uint64_t)];
	unsigned int nr_rules;
	struct tracectl_frame_rule rules[TRACECTL_MAX_FRAME_RULES];
};

struct groups *groups_new(struct tctl *tctl, uint32_t session)
{
	struct groups *groups = calloc(1, sizeof(*groups));

	if (groups)
		*groups = (struct groups){ .tctl = tctl, .session = session };
	else
		lib_no_memory();
	return groups;
}

void groups_free(struct groups *groups)
{
	if (!groups)
		return;
	group_set_free(&groups->set);
	table_free(&groups->by_id, NULL);
	free(groups);
}

/* Returns the field that the histograms of @probe are of, or NULL if they are of durations. */
static const struct tracectl_field *value_field(const struct probe *probe)
{
	if (probe->span.flags & TRACECTL_SPAN_VALUE)
		return &probe->fields[probe->span.value];
	return probe->has_value ? &probe->fields[probe->value_field] : NULL;
}

/* Returns a key that has no values and no frames. */
static struct tctl_group bare_key(const struct probe *probe, uint32_t flags)
{
	const struct tracectl_field *value = value_field(probe);

	return (struct tctl_group){
		.probe = &probe->pub,
		.flags = flags | (value ? TCTL_GROUP_OF_VALUES : 0),
		.value = value ? value->name : NULL,
	};
}

/* Returns what the reader's event has for @field, or NULL. */
static const struct tctl_value *find_value(struct tctl_reader *reader,
					   const struct tracectl_field *field)
{
	const struct event *event = event_with_fields(&reader->event.pub);

	for (unsigned int i = 0; i < event->nr_args; i++) {
		if (event->args[i].name == field->name)
			return &event->args[i];
	}
	return event->ret.name == field->name ? &event->ret : NULL;
}

/* Makes a key of the reader's event. Bit i of @fields says whether field i is part of it. */
static void take_key(struct tctl_reader *reader, struct key *key, uint32_t fields, bool stack)
{
	const struct tctl_event *event = &reader->event.pub;
	const struct probe *probe = probe_of(event->probe);
	struct tctl_group *pub = &key->pub;

	*pub = bare_key(probe, stack ? TCTL_GROUP_HAS_STACK : 0);
	pub->keys = key->values;
	pub->frames = key->frames;
	for (unsigned int i = 0; i < probe->nr_fields; i++) {
		const struct tracectl_field *field = &probe->fields[i];

		if (fields & 1U << i && !(field->flags & TRACECTL_FIELD_HIDDEN))
			key->values[pub->nr_keys++] = *(find_value(reader, field) ?:
				&(struct tctl_value){ .name = field->name, .flags = TCTL_VALUE_NULL });
	}
	if (!stack)
		return;
	while (pub->nr_frames < MAX_FRAMES && tctl_event_frame(event, pub->nr_frames)) {
		key->frames[pub->nr_frames] = tctl_event_frame(event, pub->nr_frames);
		pub->nr_frames++;
	}
	if (!(event->flags & TCTL_EVENT_HAS_STACK) || tctl_event_stack_is_cut(event))
		pub->flags |= TCTL_GROUP_STACK_CUT;
}

static uint32_t read_max_groups(void)
{
	FILE *file = fopen(MAX_GROUPS_PATH, "re");
	uint32_t most;

	if (!file || fscanf(file, "%u", &most) != 1)
		most = DEFAULT_MAX_GROUPS;
	if (file)
		fclose(file);
	return most;
}

/* Spans have a bound of their own, as high as the module's. One that has no key needs no room. */
static struct group *group_of_span(struct groups *groups, const struct tctl_group *key)
{
	struct group *group = group_set_find(&groups->set, key);
	struct tctl_group other;

	if (group || (!key->nr_keys && !(key->flags & TCTL_GROUP_HAS_STACK)))
		return group ?: group_set_get(&groups->set, key);
	if (!groups->max_span_keys)
		groups->max_span_keys = read_max_groups();
	if (groups->span_keys >= groups->max_span_keys) {
		other = bare_key(probe_of(key->probe), TCTL_GROUP_OTHER);
		return group_set_get(&groups->set, &other);
	}
	groups->span_keys++;
	return group_set_get(&groups->set, key);
}

static bool count_value(struct group *group, const struct tctl_value *value)
{
	if (!value || value->flags & TCTL_VALUE_NULL)
		return true;
	if ((value->type == TCTL_VALUE_SIGNED || value->type == TCTL_VALUE_ERRNO) && value->s < 0)
		return tally_add_number(&group->negative, -value->u);
	return tally_add_number(&group->positive, value->u);
}

int groups_add_span(struct tctl_reader *reader)
{
	const struct tctl_event *event = &reader->event.pub;
	const struct probe *probe = probe_of(event->probe);
	const struct tracectl_field *value = value_field(probe);
	struct group *group;
	struct key key;

	if (!reader->groups)
		return 0;
	take_key(reader, &key, probe->span.by, probe->span.flags & TRACECTL_SPAN_BY_STACK);
	group = group_of_span(reader->groups, &key.pub);
	if (!group || !(value ? count_value(group, find_value(reader, value)) :
				tally_add_number(&group->positive, event->span.duration)))
		return lib_no_memory();
	group->pub.count++;
	group->lacks_sched = true;
	return 0;
}

/* With a @count of 0, it asks for all from @first upwards, and for the groups without a key. */
static int ask_for_groups(struct groups *groups, uint32_t first, uint32_t count, uint32_t flags,
			  struct reply *reply)
{
	struct nl_msg *request = client_request(groups->tctl, TRACECTL_CMD_GROUPS, 64);

	if (request) {
		nla_put_u32(request, TRACECTL_A_SESSION_ID, groups->session);
		nla_put_u32(request, TRACECTL_A_GROUP_ID, first);
		nla_put_u32(request, TRACECTL_A_FLAGS, flags);
	}
	if (request && count)
		nla_put_u32(request, TRACECTL_A_COUNT, count);
	return client_call(groups->tctl, request, reply);
}

/* If this fails, the module goes on guessing, which takes more room but counts right. */
static void send_rules(struct groups *groups, struct lesson *lesson)
{
	size_t size = lesson->nr_rules * sizeof(*lesson->rules);
	struct reply reply = {};
	struct nl_msg *request;

	if (!size)
		return;
	request = client_request(groups->tctl, TRACECTL_CMD_FRAMES, size + 64);
	if (request) {
		nla_put_u32(request, TRACECTL_A_SESSION_ID, groups->session);
		nla_put(request, TRACECTL_A_FRAMES, size, lesson->rules);
	}
	client_call(groups->tctl, request, &reply);
	reply_free(&reply);
	lesson->nr_rules = 0;
}

/* Stacks have most of their frames in common, so a message holds each rule once. */
static void queue_rule(struct groups *groups, struct lesson *lesson,
		       struct tracectl_frame_rule rule, uint64_t space)
{
	for (unsigned int i = 0; i < lesson->nr_rules; i++) {
		if (lesson->rules[i].ip == rule.ip && lesson->rules[i].space == space)
			return;
	}
	if (lesson->nr_rules == TRACECTL_MAX_FRAME_RULES)
		send_rules(groups, lesson);
	rule.space = space;
	lesson->rules[lesson->nr_rules++] = rule;
}

/* Returns NULL if the module has forgotten the probe, or it is of an unknown kind. */
static const struct probe *probe_by_id(struct tctl_reader *reader, uint32_t id)
{
	if (!probe_table_find_any(&reader->probes, id))
		reader->fetch_probe(reader, id);
	return probe_table_find(&reader->probes, id);
}

/* The reader may have no unwinder until the first key needs one. */
static void begin_detour(struct tctl_reader *reader, struct lesson *lesson,
			 const struct probe *probe)
{
	if (!reader->unwinder && (probe->has_symbols || probe->pub.flags & TCTL_RULE_STACK))
		reader_start_unwinder(reader);
	if (reader->unwinder && !lesson->on_detour)
		unwinder_begin_detour(reader->unwinder, &lesson->detour);
	lesson->on_detour = reader->unwinder;
	lesson->detour.nr_rules = 0;
}

static int learn_key(struct tctl_reader *reader, struct lesson *lesson,
		     const struct tracectl_group *raw, const struct reply *reply)
{
	const struct tracectl_record *record = (const void *)lesson->record;
	const struct probe *probe = probe_by_id(reader, raw->probe);
	const struct nlattr *bytes = reply->attrs[TRACECTL_A_KEY];
	struct groups *groups = reader->groups;
	struct group *group;
	struct key key;

	if (!probe)
		return 0;
	/* An attribute is aligned to four bytes only. */
	if (bytes)
		memcpy(lesson->record, nla_data(bytes), nla_len(bytes));
	if (!bytes || nla_len(bytes) < (int)sizeof(*record) || record->size > nla_len(bytes) ||
	    record->type > TRACECTL_RECORD_MARKER)
		return lib_error(EBADMSG, "the key of group %u is malformed", raw->id);
	begin_detour(reader, lesson, probe);
	if (event_decode(reader, record, raw->cpu) <= 0)
		return lib_error(EBADMSG, "the key of group %u cannot be decoded", raw->id);

	take_key(reader, &key, UINT32_MAX, probe->pub.flags & TCTL_RULE_STACK);
	group = group_set_get(&groups->set, &key.pub);
	if (!group || !table_put(&groups->by_id, raw->id, group))
		return lib_no_memory();
	for (unsigned int i = 0; raw->flags & TRACECTL_GROUP_GUESSED && i < lesson->detour.nr_rules; i++)
		queue_rule(groups, lesson, lesson->detour.rules[i], raw->space);
	return 0;
}

static void begin_lesson(struct tctl_reader *reader, struct lesson *lesson)
{
	lesson->saved = *reader;
	lesson->on_detour = false;
	lesson->nr_rules = 0;
	reader->frame = NULL;
	reader->symbol = NULL;
	/* The result in a key's record is not shown, unless a field asks for it. */
	reader->hinted_ret = true;
}

static void end_lesson(struct tctl_reader *reader, struct lesson *lesson)
{
	send_rules(reader->groups, lesson);
	if (lesson->on_detour)
		unwinder_end_detour(reader->unwinder);
	reader->event = lesson->saved.event;
	reader->stack_is_cut = lesson->saved.stack_is_cut;
	reader->frame = lesson->saved.frame;
	reader->symbol = lesson->saved.symbol;
	reader->hinted_ret = lesson->saved.hinted_ret;
}

/* Returns how many keys @reply holds, and moves *@next past their ids. */
static int learn_page(struct tctl_reader *reader, struct reply *reply, uint32_t *next)
{
	struct groups *groups = reader->groups;
	struct lesson *lesson;
	int count = 0, err = 0;

	if (!reply_next(reply))
		return 0;
	lesson = malloc(sizeof(*lesson));
	if (!lesson)
		return lib_no_memory();
	begin_lesson(reader, lesson);
	do {
		struct tracectl_group raw;

		reply_copy(reply, TRACECTL_A_GROUP, &raw, sizeof(raw));
		if (!table_find(&groups->by_id, raw.id))
			err = learn_key(reader, lesson, &raw, reply);
		if (!err && raw.id > groups->last_id)
			groups->last_id = raw.id;
		*next = raw.id + 1;
		count++;
	} while (!err && reply_next(reply));
	end_lesson(reader, lesson);
	free(lesson);
	return err ?: count;
}

static int learn_keys(struct tctl_reader *reader, uint32_t first)
{
	struct reply reply = {};
	int count;

	do {
		count = ask_for_groups(reader->groups, first, KEYS_PER_PAGE, TRACECTL_QUERY_KEYS,
				       &reply) ?:
			learn_page(reader, &reply, &first);
	} while (count == KEYS_PER_PAGE);
	reply_free(&reply);
	return count < 0 ? count : 0;
}

static int note_grouped(void *context, const struct tctl_probe_status *status)
{
	struct groups *groups = context;

	groups->expected |= !!(status->probe->flags & TCTL_RULE_GROUPED);
	return 0;
}

/*
 * Listing every probe would hold up each reader of stacks. So keys are expected if one of the
 * first probes has them, and otherwise once the caller has asked for groups.
 */
void groups_poll(struct tctl_reader *reader)
{
	struct groups *groups = reader->groups;

	if (!groups || !(groups->tctl->features & TRACECTL_FEATURE_QUESTIONS))
		return;
	if (!groups->examined)
		query_probes(groups->tctl, groups->session, 1, 16, 0, note_grouped, groups);
	groups->examined = true;
	if (groups->expected)
		learn_keys(reader, groups->last_id + 1);
}

/* Sets *@group to NULL if the probe of @raw cannot be described. */
static int find_group(struct tctl_reader *reader, const struct tracectl_group *raw,
		      struct group **group)
{
	struct groups *groups = reader->groups;
	const struct probe *probe = probe_by_id(reader, raw->probe);
	struct tctl_group other;
	int err = 0;

	*group = NULL;
	if (!probe)
		return 0;
	if (raw->flags & TRACECTL_GROUP_OTHER) {
		other = bare_key(probe, TCTL_GROUP_OTHER);
		*group = group_set_get(&groups->set, &other);
		return *group ? 0 : lib_no_memory();
	}
	if (!table_find(&groups->by_id, raw->id))
		err = learn_keys(reader, raw->id);
	*group = table_find(&groups->by_id, raw->id);
	return err;
}

static int add_counts(struct group *group, const struct tracectl_group *raw,
		      const struct reply *reply)
{
	uint64_t buckets[TRACECTL_STAT_BUCKETS];
	size_t size = reply_copy(reply, TRACECTL_A_BUCKETS, buckets, sizeof(buckets));
	struct tally more = {
		.total = raw->total, .min = raw->min, .max = raw->max, .first = raw->first_bucket,
		.nr_buckets = size / sizeof(*buckets), .buckets = buckets,
	};
	uint64_t timed = group->positive.count;

	if (!tally_add(raw->flags & TRACECTL_GROUP_NEGATIVE ? &group->negative : &group->positive,
		       &more))
		return lib_no_memory();
	group->pub.count += raw->count;
	group->asleep += raw->asleep;
	group->runnable += raw->runnable;
	group->lacks_sched |= group->positive.count != timed && !(raw->flags & TRACECTL_GROUP_SCHED);
	return 0;
}

/* Returns how many groups @reply holds, and moves *@next past their ids. */
static int add_page(struct tctl_reader *reader, struct reply *reply, uint32_t *next)
{
	int count = 0, err = 0;

	for (; !err && reply_next(reply); count++) {
		struct tracectl_group raw;
		struct group *group;

		reply_copy(reply, TRACECTL_A_GROUP, &raw, sizeof(raw));
		*next = raw.id + 1;
		err = find_group(reader, &raw, &group);
		if (!err && group)
			err = add_counts(group, &raw, reply);
	}
	return err ?: count;
}

static int read_counts(struct tctl_reader *reader)
{
	struct groups *groups = reader->groups;
	struct reply reply = {};
	uint32_t next = 1;
	int count;

	for (uint32_t i = 0; i < groups->set.count; i++) {
		if (!(groups->set.all[i]->pub.probe->flags & TCTL_RULE_BEGINS_SPAN))
			group_clear(groups->set.all[i]);
	}
	do {
		count = ask_for_groups(groups, next, COUNTS_PER_PAGE, 0, &reply) ?:
			add_page(reader, &reply, &next);
	} while (count == COUNTS_PER_PAGE);
	if (count >= 0)
		count = ask_for_groups(groups, next, 0, 0, &reply) ?: add_page(reader, &reply, &next);
	reply_free(&reply);
	return count < 0 ? count : 0;
}

static bool has_counts(const struct group *group)
{
	return group->pub.count || group->positive.count || group->negative.count;
}

int tctl_reader_groups(struct tctl_reader *reader, tctl_group_fn *fn, void *context)
{
	struct groups *groups = reader->groups;
	int err;

	if (!groups || !(groups->tctl->features & TRACECTL_FEATURE_QUESTIONS))
		return 0;
	groups->expected = true;
	/* A reader at its end begins no more rounds, but its unwinder must keep up. */
	if (reader->unwinder && reader->state == TCTL_READER_END)
		unwinder_poll(reader->unwinder);
	err = read_counts(reader);
	for (uint32_t i = 0; !err && i < groups->set.count; i++) {
		if (has_counts(groups->set.all[i]))
			err = group_give(groups->set.all[i], fn, context);
	}
	return err;
}
