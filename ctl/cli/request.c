// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes a struct request of the arguments of a command: options.c reads them,
 * conflicts.c checks them together, and this file fills in what they imply. Parsing
 * needs no module.
 */
#include <string.h>

#include "cli/options.h"

#define DEFAULT_HISTOGRAMS 3

/* --children may come before or after the processes that it is for. */
static int apply_children(struct request *request)
{
	bool applied = false;

	if (!request->children)
		return 0;
	for (size_t i = 0; i < request->nr_scopes; i++) {
		struct tctl_scope_opts *scope = &request->scopes[i].opts;

		if (scope->kind == TCTL_SCOPE_PROCESS) {
			scope->flags |= TCTL_SCOPE_CHILDREN;
			applied = true;
		}
	}
	return applied ? 0 : cli_usage("--children needs -p PID");
}

static int check_rules(const char **rules, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (tctl_rule_check(rules[i])) {
			cli_library_error(rules[i]);
			return EXIT_USAGE;
		}
	}
	return 0;
}

/* Returns the list as the library takes it: ended by NULL, or NULL if it is empty. */
static const char **end_list(const char ***list, size_t count)
{
	if (!count)
		return NULL;
	*list = cli_grow(*list, count, sizeof(**list));
	(*list)[count] = NULL;
	return *list;
}

int request_parse(struct request *request, const struct syntax *syntax, int argc, char **argv)
{
	int status;

	*request = (struct request){
		.verb = argv[0],
		.rule.size = sizeof(request->rule),
		.create.size = sizeof(request->create),
		.stat.histograms = DEFAULT_HISTOGRAMS,
	};
	status = options_read(request, syntax, argc, argv);
	if (status)
		return status;
	if (syntax->takes & TAKES_OUTPUT) {
		request->output = request->file && strcmp(request->file, "-") ? request->file : NULL;
		request->file = NULL;
	}
	if (request->session)
		request->names[0] = request->session;
	cli_at = request->verb;
	if (syntax->takes & TAKES_STAT || request->nr_keys || request->rule.value)
		request->rule.flags |= TCTL_RULE_STAT;
	status = options_refuse_conflicts(request, syntax) ?: apply_children(request) ?:
		 check_rules(request->rules, request->nr_rules) ?:
		 check_rules(request->roots, request->nr_roots) ?:
		 check_rules(request->triggers, request->nr_triggers);
	if (status)
		return status;

	if (request->rule.stack_size && !(request->rule.flags & TCTL_RULE_STAT))
		request->rule.flags |= TCTL_RULE_STACK;
	request->rule.exclude = end_list(&request->excludes, request->nr_excludes);
	request->rule.by = end_list(&request->keys, request->nr_keys);
	return 0;
}

void request_free(struct request *request)
{
	free(request->rules);
	free(request->scopes);
	free(request->excludes);
	free(request->roots);
	free(request->triggers);
	for (size_t i = 0; i < request->nr_keys; i++)
		free((char *)request->keys[i]);
	free(request->keys);
}

bool request_wants_json(const struct request *request)
{
	return request->format && !strcmp(request->format, "json");
}

int request_connect(const struct request *request,
		    int (*run)(struct tctl *tctl, const struct request *request))
{
	struct tctl_connect_opts opts = { .size = sizeof(opts), .message = cli_library_message };
	struct tctl *tctl = tctl_connect(&opts);
	int status;

	if (!tctl)
		return cli_library_error(NULL);
	status = run(tctl, request);
	tctl_disconnect(tctl);
	return status;
}

int request_run(const struct syntax *syntax, int argc, char **argv,
		int (*run)(struct tctl *tctl, const struct request *request))
{
	struct request request;
	int status = request_parse(&request, syntax, argc, argv) ?: request_connect(&request, run);

	request_free(&request);
	return status;
}
