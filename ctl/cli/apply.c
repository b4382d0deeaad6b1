// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl apply carries out a file of commands as one batch, or with --dry-run prints
 * what each would do. script.c parses the file, and each command adds its own
 * operations.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/script.h"

const char help_apply[] =
"Usage: tracectl apply [--dry-run] FILE|-\n"
"\n"
"Carries out the lines of FILE, or of standard input, as one batch: all at one\n"
"instant, or none. A line is a create, enable, disable, attach, detach, handover\n"
"or destroy command without the word tracectl. Quotes and backslashes work as in\n"
"a shell, # starts a comment, and nothing is expanded.\n"
"\n"
"Options:\n"
"      --dry-run              show what would change, and change nothing\n"
"\n"
"Example:\n"
"  tracectl apply - <<END\n"
"  create web --buffer 4M\n"
"  attach web -p $(pidof redis-server)\n"
"  enable web 'u:*Command' 'k:vfs_write if arg3 > 100'\n"
"  END\n";

/* Reads a byte more than the lexer takes, so that an endless input ends too. */
static int read_all(int fd, char **text, size_t *size)
{
	size_t capacity = 0;
	ssize_t got = 1;

	while (got && *size <= LEXER_MAX_SIZE) {
		if (*size == capacity) {
			capacity = capacity * 2 ?: 65536;
			*text = cli_need(realloc(*text, capacity));
		}
		got = read(fd, *text + *size, capacity - *size);
		if (got < 0)
			return -1;
		*size += got;
	}
	return 0;
}

static void print_rule(const char *rule)
{
	const char *quote = strpbrk(rule, " \t*?()[]<>&|!\"") ? "'" : "";

	printf(" %s", quote);
	fputs_terminal(rule, stdout);
	fputs(quote, stdout);
}

/* Prints an operation without its rule, as in "detach web -p 12". */
static void print_op(const struct change_op *op)
{
	const struct tctl_scope_opts *scope = op->word ? op->scope : NULL;
	const struct request *request = op->request;

	fputs(request->verb, stdout);
	for (int i = 0; i < MAX_NAMES && request->names[i]; i++) {
		putchar(' ');
		fputs_terminal(request->names[i], stdout);
	}
	if (!scope)
		return;
	if (scope->kind == TCTL_SCOPE_ALL) {
		fputs(" -a", stdout);
	} else if (scope->path) {
		printf(" --%s ", scope->kind == TCTL_SCOPE_COMM ? "comm" :
				 scope->kind == TCTL_SCOPE_UNIT ? "unit" : "cgroup");
		fputs_terminal(scope->path, stdout);
	} else {
		printf(" %s %d", scope->kind == TCTL_SCOPE_THREAD ? "--tid" : "-p", scope->pid);
	}
	if (scope->flags & TCTL_SCOPE_CHILDREN)
		fputs(" --children", stdout);
}

/* Prints a line for each operation: where it is written, what it is, and what it would do. */
static int print_plan(struct script *script, struct change *change)
{
	for (size_t i = 0; i < change->nr_ops; i++) {
		const struct tctl_changes *changes = tctl_batch_changes(change->batch, i);
		const struct change_op *op = &change->ops[i];
		const char *effect;

		if (!changes)
			return cli_library_error(NULL);
		lexer_locate(&script->lexer, lexer_offset(&script->lexer, op->word));
		printf("line %u: ", script->lexer.line);
		print_op(op);
		if (op->rule_flags & (TCTL_RULE_ROOT | TCTL_RULE_TRIGGER))
			fputs(op->rule_flags & TCTL_RULE_ROOT ? " --under" : " --snapshot-on", stdout);
		if (request_has_rules(op->request))
			print_rule(op->word);
		effect = change_describe(changes);
		if (!*effect && op->word != op->request->names[0])
			effect = "no change";
		printf("%s%s\n", *effect ? ": " : "", effect);
	}
	fflush(stdout);
	return 0;
}

static int commit_script(struct script *script, bool dry_run)
{
	struct change change;
	int status = change_open(&change);

	if (status)
		return status;
	for (size_t i = 0; !status && i < script->nr_lines; i++)
		status = script->lines[i].verb->stage(&change, &script->lines[i].request);
	status = status ?: change_commit(&change, dry_run ? TCTL_COMMIT_DRY_RUN : 0);
	if (!status && dry_run) {
		status = print_plan(script, &change);
		cli_at = NULL;
		cli_note("a dry run: nothing was changed");
	} else if (!status) {
		change_confirm(&change);
	}
	change_close(&change);
	return status;
}

static int apply_file(const struct request *request)
{
	bool is_stdin = !strcmp(request->names[0], "-");
	const char *name = is_stdin ? "<stdin>" : request->names[0];
	int fd = is_stdin ? STDIN_FILENO : open(name, O_RDONLY | O_CLOEXEC);
	struct script script;
	char *text = NULL;
	size_t size = 0;
	int status;

	/* In a line of the file, --help is a mistake and must not pass for success. */
	cli_help = NULL;
	if (fd < 0 || read_all(fd, &text, &size)) {
		status = cli_error("cannot read %s: %s", name, strerror(errno));
	} else {
		status = script_parse(&script, name, text, size);
		status = status ?: commit_script(&script, request->dry_run);
		script_free(&script);
	}
	if (fd >= 0)
		close(fd);
	free(text);
	return status;
}

int cmd_apply(int argc, char **argv)
{
	static const struct syntax syntax = {
		.takes = TAKES_DRY_RUN,
		.names = { "a file, or - for standard input" },
	};
	struct request request;
	int status = request_parse(&request, &syntax, argc, argv) ?: apply_file(&request);

	request_free(&request);
	return status;
}
