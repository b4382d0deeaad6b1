// SPDX-License-Identifier: GPL-2.0-only
/*
 * Turns one rule into OP_ENABLE operations for the module.
 *
 * symbols/ resolves the rule to sites, file by file. The rule is compiled for each
 * site, because sites may keep their arguments in different places. Neighbouring sites
 * whose programs come out equal share one operation, until that is full. A site that
 * the rule does not fit is skipped with a warning; if none fits, the rule fails. If
 * the rule could be served by a jump, each user site is sent with its windows (see
 * uapi/jump.h).
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/control/notes.h"
#include "util/kinds.h"

#define DEFAULT_STACK	8192
#define SITE_OVERHEAD	72	/* a site's attributes, less its name, exits and windows */
#define MAX_RULE_SIZE	(offsetof(struct program, labels) + 2 * TRACECTL_MAX_TEXT + 512)

struct enabling {
	struct tctl_batch *batch;
	int index;
	const struct rule *rule;
	unsigned int flags;		/* TRACECTL_RULE_* */
	unsigned int sent;
	bool may_jump;			/* the module and the options allow jumps */
	bool sends_windows;		/* so does @program */
	struct program *program;	/* of the last site that compiled */
	struct program *spare;
	struct site_notes notes;
	/* Of the sites that the rule does not fit, this is the one at which it got furthest. */
	struct misfit {
		const char *site;
		unsigned int column;
		int code;
		char *message;
	} misfit;
};

/* Options hold for all the rules of a command; each takes those that suit its kind. */
static unsigned int rule_flags(const struct op *op, enum tracectl_kind kind, bool has_jumps)
{
	unsigned int flags = op->rule.flags & TCTL_RULE_STAT ? TRACECTL_RULE_STAT : 0;

	if (has_jumps && (op->rule.flags & TCTL_RULE_NO_JUMPS))
		flags |= TRACECTL_RULE_NO_JUMPS;
	if (!kind_has(kind, KIND_NO_EXIT) && (op->rule.flags & TCTL_RULE_ENTRY_ONLY))
		return flags | TRACECTL_RULE_ENTRY_ONLY;
	if (!kind_has(kind, KIND_NO_EXIT) && (op->rule.flags & TCTL_RULE_SCHED))
		flags |= TRACECTL_RULE_SCHED;
	if (kind == TRACECTL_KIND_USER && (op->rule.flags & TCTL_RULE_URETPROBE))
		return flags | TRACECTL_RULE_URETPROBE;
	return flags;
}

static int module_lacks(const struct tctl *tctl, const char *what)
{
	return lib_error(EOPNOTSUPP, "the module (%s) is too old for %s: upgrade the module",
			 tctl->version, what);
}

static int check_features(const struct tctl *tctl, enum tracectl_kind kind, unsigned int flags)
{
	if (kind == TRACECTL_KIND_LINE && !(tctl->features & TRACECTL_FEATURE_VALUES))
		return module_lacks(tctl, "line: probes");
	if (kind == TRACECTL_KIND_SYSCALL && !(tctl->features & TRACECTL_FEATURE_SYSCALLS))
		return module_lacks(tctl, "sys: probes");
	if (kind == TRACECTL_KIND_TRACEPOINT && !(tctl->features & TRACECTL_FEATURE_TRACEPOINTS))
		return module_lacks(tctl, "t: probes");
	if (flags & TRACECTL_RULE_SCHED && !(tctl->features & TRACECTL_FEATURE_SCHED))
		return module_lacks(tctl, "--sched");
	return 0;
}

int batch_query(struct tctl_batch *batch, int index, const struct rule *rule,
		struct sym_query *query)
{
	const struct op *op = &batch->ops[index];
	bool result = rule_needs_result(rule, rule_flags(op, rule->probe.kind, false));

	*query = rule->probe;
	query->excludes = (const char *const *)op->excludes;
	query->nr_excludes = op->nr_excludes;
	if (op->type == TRACECTL_OP_DISABLE)
		query->flags = SYM_LOCATE;
	else
		query->flags = (op->rule.flags & TCTL_RULE_ENTRY_ONLY ? SYM_ENTRY_ONLY : 0) |
			       (op->rule.flags & TCTL_RULE_URETPROBE ? SYM_URETPROBE : 0) |
			       (rule->prototype ? SYM_PROTOTYPE : 0) | (result ? SYM_RESULT : 0) |
			       (rule->needs_values ? SYM_VALUES : 0);
	/* The resolver of system calls tells of those that the scope's threads are in already. */
	if (kind_has(query->kind, KIND_IN_KERNEL) && query->kind != TRACECTL_KIND_SYSCALL)
		return 0;
	return batch_scope(batch, index, &query->scope);
}

/* A name too long for the module is cut: it serves only to show the probe. */
static void put_text(struct nl_msg *message, int type, const char *text, size_t length)
{
	char *data = nla_data(nla_reserve(message, type, length + 1));

	memcpy(data, text, length);
	data[length] = '\0';
}

static void put_program(struct nl_msg *message, const struct program *program)
{
	if (program->nr_fields)
		nla_put(message, TRACECTL_A_FIELDS, program->nr_fields * sizeof(*program->fields),
			program->fields);
	if (program->nr_tests)
		nla_put(message, TRACECTL_A_TESTS, program->nr_tests * sizeof(*program->tests),
			program->tests);
	if (program->strings_size)
		nla_put(message, TRACECTL_A_STRINGS, program->strings_size, program->strings);
	if (program->labels_size)
		nla_put(message, TRACECTL_A_LABELS, program->labels_size, program->labels);
	if (program->ret_type)
		nla_put_u32(message, TRACECTL_A_RET_TYPE, program->ret_type);
}

static void put_rule(const struct enabling *e, const struct sym_target *target)
{
	const struct tctl_rule_opts *opts = &e->batch->ops[e->index].rule;
	struct nl_msg *message = e->batch->message;
	enum tracectl_kind kind = e->rule->probe.kind;

	nla_put_u32(message, TRACECTL_A_KIND, kind);
	nla_put_u32(message, TRACECTL_A_FLAGS, e->flags);
	put_program(message, e->program);
	if (opts->slower_than && !kind_has(kind, KIND_NO_EXIT))
		nla_put_u64(message, TRACECTL_A_SLOWER_THAN, opts->slower_than);
	if (opts->sample > 1)
		nla_put_u32(message, TRACECTL_A_SAMPLE, opts->sample);
	if (opts->max_rate)
		nla_put_u32(message, TRACECTL_A_MAX_RATE, opts->max_rate);
	if (opts->flags & TCTL_RULE_STACK)
		nla_put_u32(message, TRACECTL_A_STACK,
			    ((opts->stack_size ?: DEFAULT_STACK) + 7) & ~7U);
	if (*e->rule->text)
		nla_put_string(message, TRACECTL_A_TEXT, e->rule->text);
	if (target->path)
		put_text(message, TRACECTL_A_FILE, target->path,
			 strnlen(target->path, TRACECTL_MAX_TEXT));
	if (target->fd >= 0)
		nla_put_u32(message, TRACECTL_A_FD, target->fd);
}

/*
 * Writes an attribute at @attr, and returns the place of the next one. A batch has
 * thousands of them, and nla_put() is slow.
 */
static struct nlattr *put_attr_at(struct nlattr *attr, int type, const void *data, size_t size)
{
	*attr = (struct nlattr){ .nla_len = NLA_HDRLEN + size, .nla_type = type };
	memcpy(attr + 1, data, size);
	return (void *)attr + NLA_ALIGN(attr->nla_len);
}

/* Returns the room for the windows of @site, if its other attributes take @size bytes. */
static size_t windows_room(const struct enabling *e, const struct sym_site *site, size_t size)
{
	size += MAX_RULE_SIZE + e->program->labels_size;
	if (!e->sends_windows || size + SYM_WINDOWS_ROOM(site->nr_exits) > STAGE_OP_SIZE)
		return 0;
	return MIN((site->nr_exits + 1) * SYM_MAX_WINDOW_SIZE, STAGE_OP_SIZE - size);
}

static int put_site(struct enabling *e, const struct sym_target *target,
		    const struct sym_site *site)
{
	size_t name = strnlen(site->name, TRACECTL_MAX_TEXT);
	size_t exits = site->nr_exits * sizeof(*site->exits);
	size_t windows = windows_room(e, site, SITE_OVERHEAD + name + exits);
	struct tctl_batch *batch = e->batch;
	struct nlattr *nest, *text, *next;
	struct nlmsghdr *header;

	if (site->nr_exits > TRACECTL_MAX_EXITS)
		return lib_error(E2BIG,
				 "%s has more than %d exits: use --entry-only or --uretprobe",
				 site->name, TRACECTL_MAX_EXITS);
	if (batch->nest && !stage_has_room(batch, SITE_OVERHEAD + name + exits + windows))
		stage_end(batch);
	if (!batch->nest) {
		int err = stage_begin(batch, e->index);

		if (err)
			return err;
		put_rule(e, target);
	}

	/* The message is still zero beyond its tail, which gives the name its NUL. */
	header = nlmsg_hdr(batch->message);
	nest = nlmsg_tail(header);
	text = put_attr_at(nest + 1, TRACECTL_A_ADDRESS, &site->address, sizeof(site->address));
	put_attr_at(text, TRACECTL_A_NAME, site->name, name);
	next = (void *)text + NLA_ALIGN(++text->nla_len);
	if (site->flags)
		next = put_attr_at(next, TRACECTL_A_FLAGS, &site->flags, sizeof(site->flags));
	if (site->semaphore)
		next = put_attr_at(next, TRACECTL_A_SEMAPHORE, &site->semaphore,
				   sizeof(site->semaphore));
	if (exits)
		next = put_attr_at(next, TRACECTL_A_EXITS, site->exits, exits);
	if (windows) {
		next->nla_type = TRACECTL_A_WINDOWS;
		next->nla_len = NLA_HDRLEN + sym_plan_windows(target, site, next + 1, windows);
		next = (void *)next + NLA_ALIGN(next->nla_len);
	}
	nest->nla_type = TRACECTL_A_SITE | NLA_F_NESTED;
	nest->nla_len = (void *)next - (void *)nest;
	header->nlmsg_len += nest->nla_len;
	e->sent++;
	return 0;
}

/* Returns false if the rule does not fit @site. The last error then says why. */
static bool compile_for_site(struct enabling *e, const struct sym_site *site)
{
	struct program *program = e->spare;

	if (rule_compile(e->batch->symbols, e->rule, site, e->flags, program))
		return false;
	if (!(e->batch->tctl->features & TRACECTL_FEATURE_VALUES)) {
		if (program_needs_values(program)) {
			module_lacks(e->batch->tctl, "the fields of this rule");
			return false;
		}
		program->labels_size = 0;
	}
	if (e->batch->nest && !program_equal(program, e->program))
		stage_end(e->batch);
	for (unsigned int i = 0; i < program->nr_fields; i++)
		e->batch->ops[e->index].reads_tls |= program->fields[i].base == TRACECTL_REG_FS_BASE;
	e->spare = e->program;
	e->program = program;
	e->sends_windows = e->may_jump && program_needs_only_registers(program);
	return true;
}

/* A missing member says more than a missing parameter does, so the later column is kept. */
static void remember_misfit(struct enabling *e, const struct sym_site *site)
{
	const struct tctl_error *error = tctl_last_error();
	struct misfit *misfit = &e->misfit;

	if (misfit->message && error->column <= misfit->column)
		return;
	free(misfit->message);
	*misfit = (struct misfit){ site->name, error->column, -lib_last_error(), strdup(error->message) };
}

/* Warns of the sites that were skipped, or fails if all were. */
static int report_misfits(const struct enabling *e)
{
	unsigned int skipped = e->batch->ops[e->index].skipped;
	const struct misfit *misfit = &e->misfit;
	char site[256] = "";

	if (!misfit->message)
		return lib_no_memory();
	if (e->sent + skipped > 1 && !strstr(misfit->message, misfit->site))
		snprintf(site, sizeof(site), "in %.200s, ", misfit->site);
	if (!e->sent && skipped > 1)
		return lib_error_at(misfit->column, misfit->code,
				    "the rule fits none of its %u sites: %s%s", skipped, site, misfit->message);
	if (!e->sent)
		return lib_error_at(misfit->column, misfit->code, "%s", misfit->message);
	if (!e->batch->quiet)
		client_message(e->batch->tctl, TCTL_WARNING, e->index,
			       "skipped %u of %u sites that the rule does not fit: %s%s", skipped,
			       skipped + e->sent, site, misfit->message);
	return 0;
}

static int put_target(struct enabling *e, const struct sym_target *target)
{
	bool fits = false;

	for (size_t i = 0; i < target->nr_sites; i++) {
		const struct sym_site *site = &target->sites[i];

		if (!i || site->args != site[-1].args) {
			fits = compile_for_site(e, site);
			if (!fits)
				remember_misfit(e, site);
		}
		if (!fits) {
			e->batch->ops[e->index].skipped++;
			continue;
		}
		if (put_site(e, target, site))
			return lib_last_error();
		if (e->program->nr_notes)
			site_notes_add(&e->notes, e->program, site->name);
	}
	if (e->batch->nest)
		stage_end(e->batch);
	return 0;
}

int stage_enable(struct tctl_batch *batch, int index, const struct rule *rule)
{
	struct op *op = &batch->ops[index];
	bool has_jumps = batch->tctl->module.flags & TCTL_MODULE_JUMPS &&
			 !kind_has(rule->probe.kind, KIND_IN_KERNEL);
	struct program programs[2];
	struct enabling e = {
		.batch = batch, .index = index, .rule = rule,
		.flags = rule_flags(op, rule->probe.kind, has_jumps),
		.program = &programs[0], .spare = &programs[1],
	};
	struct sym_result result;
	struct sym_query query;
	int err;

	e.may_jump = has_jumps && !(op->rule.flags & TCTL_RULE_STACK) &&
		     !(e.flags & (TRACECTL_RULE_NO_JUMPS | TRACECTL_RULE_URETPROBE));
	err = check_features(batch->tctl, rule->probe.kind, e.flags) ?:
	      batch_query(batch, index, rule, &query);
	if (err)
		return err;
	query.excludes_used = op->excludes_used;
	op->kind = rule->probe.kind;
	err = sym_resolve(batch->symbols, &query, &result);
	if (err)
		return lib_error(-err, "%s", sym_error(batch->symbols));
	rule_bind_names(batch->symbols, rule, &result);

	for (size_t i = 0; !err && i < result.nr_targets; i++)
		err = put_target(&e, &result.targets[i]);
	if (!err && e.misfit.site)
		err = report_misfits(&e);
	free(e.misfit.message);
	if (err || batch->quiet)
		return err;

	for (size_t i = 0; i < result.nr_notes; i++)
		client_message(batch->tctl, TCTL_NOTE, index, "%s", result.notes[i]);
	site_notes_give(batch, index, &e.notes);
	return 0;
}
