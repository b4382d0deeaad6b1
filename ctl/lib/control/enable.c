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
 *
 * Each side of a span is staged as a rule of its own. A root on a user function brings
 * probes on the functions that can leave its calls without an exit.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/control/notes.h"
#include "lib/control/options.h"
#include "util/kinds.h"

#define SITE_OVERHEAD	72	/* a site's attributes, less its name, exits and windows */
#define MAX_RULE_SIZE	(offsetof(struct program, labels) + 2 * TRACECTL_MAX_TEXT + 512)

#define GO_SPAN		"goroutines change threads, so a span of Go functions may pair hits of different ones; pair them with 'on FIELD'"

struct enabling {
	struct tctl_batch *batch;
	int index;
	const struct rule *rule;
	struct settings settings;
	unsigned int left_out;		/* the flags of @settings that @program goes without */
	struct tracectl_field *on;	/* as the span's first site has it; its size is 0 until then */
	unsigned int sent, skipped;
	bool sends_windows;		/* the settings and @program allow jumps */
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

int batch_query(struct tctl_batch *batch, int index, const struct rule *rule,
		struct sym_query *query)
{
	const struct op *op = &batch->ops[index];
	struct settings settings;
	bool result;

	options_apply(batch, index, rule, &settings);
	result = rule_needs_result(rule, settings.compile_flags);
	*query = rule->probe;
	query->excludes = (const char *const *)op->excludes;
	query->nr_excludes = op->nr_excludes;
	if (op->type == TRACECTL_OP_DISABLE)
		query->flags = SYM_LOCATE;
	else
		query->flags = (settings.flags & TRACECTL_RULE_ENTRY_ONLY ? SYM_ENTRY_ONLY : 0) |
			       (settings.flags & TRACECTL_RULE_URETPROBE ? SYM_URETPROBE : 0) |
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

static void put_span(struct nl_msg *message, struct tracectl_span span,
		     const struct program *program)
{
	span.by = program->by;
	span.key = program->on;
	span.value = program->value;
	nla_put(message, TRACECTL_A_SPAN, sizeof(span), &span);
}

static void put_rule(const struct enabling *e, const struct sym_target *target)
{
	const struct settings *settings = &e->settings;
	struct nl_msg *message = e->batch->message;

	nla_put_u32(message, TRACECTL_A_KIND, e->rule->probe.kind);
	nla_put_u32(message, TRACECTL_A_FLAGS, settings->flags & ~e->left_out);
	put_program(message, e->program);
	if (settings->role)
		nla_put_u32(message, TRACECTL_A_ROLE, settings->role);
	if (settings->role == TRACECTL_ROLE_SPAN)
		put_span(message, settings->span, e->program);
	else if (e->rule->value)
		nla_put_u32(message, TRACECTL_A_VALUE, e->program->value);
	if (settings->slower_than)
		nla_put_u64(message, TRACECTL_A_SLOWER_THAN, settings->slower_than);
	if (settings->sample > 1)
		nla_put_u32(message, TRACECTL_A_SAMPLE, settings->sample);
	if (settings->max_rate)
		nla_put_u32(message, TRACECTL_A_MAX_RATE, settings->max_rate);
	if (settings->stack_size)
		nla_put_u32(message, TRACECTL_A_STACK, settings->stack_size);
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

static int check_root(const struct enabling *e, const struct sym_site *site,
		      const struct program *program)
{
	const struct rule_test *test = program_first_exit_test(e->rule, program);

	if (site->flags & TRACECTL_SITE_GO)
		return lib_error(EOPNOTSUPP,
				 "--under follows a thread, but %s is a Go function, and goroutines change threads",
				 site->name);
	if (test && e->settings.flags & TRACECTL_RULE_STAT)
		return lib_error_at(test->left.column, EINVAL,
				    "stat counts calls as they happen, so --under cannot wait for the exit to judge the root");
	return 0;
}

static bool is_integer(const struct tracectl_field *field)
{
	return field->type <= TRACECTL_TYPE_ERRNO || field->type == TRACECTL_TYPE_SYM;
}

static const char *describe_type(const struct tracectl_field *field)
{
	static const char *const names[] = {
		[TRACECTL_TYPE_STR] = "a str", [TRACECTL_TYPE_BYTES] = "bytes",
		[TRACECTL_TYPE_IPV4] = "an ipv4", [TRACECTL_TYPE_IPV6] = "an ipv6",
		[TRACECTL_TYPE_SOCKADDR] = "a sockaddr",
	};

	if (field->type == TRACECTL_TYPE_FLOAT)
		return field->size == 4 ? "an f32" : "an f64";
	return is_integer(field) ? "an integer" : names[field->type];
}

static int check_side(struct enabling *e, const struct sym_site *site, struct program *program)
{
	const struct tracectl_field *on = &program->fields[program->on];

	if (!*e->rule->on) {
		if (site->flags & TRACECTL_SITE_GO && program->nr_notes < RULE_MAX_NOTES)
			program->notes[program->nr_notes++] = (struct rule_note){ .text = GO_SPAN };
		return 0;
	}
	if (on->base == TRACECTL_REG_UNKNOWN)
		return 0;
	if (!e->on->size)
		*e->on = *on;
	if (strcmp(describe_type(on), describe_type(e->on)))
		return lib_error_at(e->rule->on_column, EINVAL,
				    "'%s' is %s in %s, but %s where the span begins: give both one type",
				    e->rule->on, describe_type(on), site->name, describe_type(e->on));
	return 0;
}

static int check_for_role(struct enabling *e, const struct sym_site *site, struct program *program)
{
	if (e->settings.role == TRACECTL_ROLE_ROOT)
		return check_root(e, site, program);
	return e->settings.role == TRACECTL_ROLE_SPAN ? check_side(e, site, program) : 0;
}

/* Returns false if the rule does not fit @site. The last error then says why. */
static bool compile_for_site(struct enabling *e, const struct sym_site *site)
{
	struct program *program = e->spare;
	unsigned int left_out = 0;

	/* Only the site tells that a parameter of a system call is read at the exit. */
	if (e->settings.exit_unneeded && e->rule->probe.kind == TRACECTL_KIND_SYSCALL &&
	    rule_names_output(e->rule, site))
		left_out = TRACECTL_RULE_ENTRY_ONLY;
	if (rule_compile(e->batch->symbols, e->rule, site, e->settings.compile_flags & ~left_out,
			 program) || check_for_role(e, site, program))
		return false;
	if (!(e->batch->tctl->features & TRACECTL_FEATURE_VALUES)) {
		if (program_needs_values(program)) {
			module_lacks(e->batch->tctl, "the fields of this rule");
			return false;
		}
		program->labels_size = 0;
	}
	if (e->batch->nest && (left_out != e->left_out || !program_equal(program, e->program)))
		stage_end(e->batch);
	e->left_out = left_out;
	for (unsigned int i = 0; i < program->nr_fields; i++)
		e->batch->ops[e->index].reads_tls |= program->fields[i].base == TRACECTL_REG_FS_BASE;
	e->spare = e->program;
	e->program = program;
	e->sends_windows = e->settings.may_jump && program_needs_only_registers(program);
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
	unsigned int skipped = e->skipped;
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

		if (!i || site->args != site[-1].args ||
		    (site->flags ^ site[-1].flags) & TRACECTL_SITE_GO) {
			fits = compile_for_site(e, site);
			if (!fits)
				remember_misfit(e, site);
		}
		if (!fits) {
			e->skipped++;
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

/* They are sent without a program, so that all roots have the same rule there. */
static int stage_unwinders(struct tctl_batch *batch, int index, const struct sym_scope *scope,
			   const struct sym_result *roots)
{
	static const struct rule rule = { .probe.kind = TRACECTL_KIND_LINE, .text = "" };
	static struct program nothing;
	struct enabling e = {
		.batch = batch, .index = index, .rule = &rule, .program = &nothing,
		.settings.role = TRACECTL_ROLE_UNWINDER,
	};
	struct sym_result found;
	int err = sym_resolve_unwinders(batch->symbols, scope, roots, &found);

	if (err)
		return lib_error(-err, "%s", sym_error(batch->symbols));
	for (const struct sym_target *t = found.targets; t < found.targets + found.nr_targets; t++) {
		for (size_t i = 0; !err && i < t->nr_sites; i++)
			err = put_site(&e, t, &t->sites[i]);
		if (err)
			return err;
		stage_end(batch);
	}
	return 0;
}

static int stage_side(struct tctl_batch *batch, int index, const struct rule *rule,
		      struct tracectl_field *on)
{
	struct op *op = &batch->ops[index];
	struct program programs[2];
	struct enabling e = {
		.batch = batch, .index = index, .rule = rule, .on = on,
		.program = &programs[0], .spare = &programs[1],
	};
	struct sym_result result;
	struct sym_query query;
	int err;

	options_apply(batch, index, rule, &e.settings);
	err = options_check_module(batch->tctl, rule->probe.kind, &e.settings) ?:
	      batch_query(batch, index, rule, &query);
	if (err)
		return err;
	query.excludes_used = op->excludes_used;
	err = sym_resolve(batch->symbols, &query, &result);
	if (err)
		return lib_error(-err, "%s", sym_error(batch->symbols));
	op->sites = result;
	rule_bind_names(batch->symbols, rule, &result);

	for (size_t i = 0; !err && i < result.nr_targets; i++)
		err = put_target(&e, &result.targets[i]);
	if (!err && e.misfit.site)
		err = report_misfits(&e);
	free(e.misfit.message);
	op->skipped += e.skipped;
	if (!err && e.settings.role == TRACECTL_ROLE_ROOT && query.kind == TRACECTL_KIND_USER)
		err = stage_unwinders(batch, index, &query.scope, &result);
	if (err || batch->quiet)
		return err;

	for (size_t i = 0; i < result.nr_notes; i++)
		client_message(batch->tctl, TCTL_NOTE, index, "%s", result.notes[i]);
	site_notes_give(batch, index, &e.notes);
	return 0;
}

int stage_enable(struct tctl_batch *batch, int index, const struct rule *rule)
{
	struct tracectl_field on = {};

	batch->ops[index].kind = rule->probe.kind;
	return stage_side(batch, index, rule, &on) ?:
	       rule->until ? stage_side(batch, index, rule->until, &on) : 0;
}
