// SPDX-License-Identifier: GPL-2.0-only
/*
 * The entry point of the tool: the table of commands, the top-level help, and the last
 * check that the output was written. Each command has a file of its own.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <tracectl.h>
#include <unistd.h>

#include "cli/cli.h"

#define COMMAND(name, summary) { #name, summary, help_##name, cmd_##name }
#define HEADING(text) { .summary = text }

static const struct command {
	const char *name;
	const char *summary;
	const char *help;
	int (*run)(int argc, char **argv);
} commands[] = {
	HEADING("One-off tracing"),
	COMMAND(trace, "print calls as they happen"),
	COMMAND(record, "write calls to a trace file"),
	COMMAND(stat, "count and time calls in the kernel"),
	COMMAND(report, "read a trace file: events, a summary, a flame graph"),
	COMMAND(list, "show what can be probed"),
	COMMAND(doctor, "check that this machine can trace"),
	HEADING("Named sessions, which outlive the command"),
	COMMAND(create, "make a session"),
	COMMAND(enable, "add rules"),
	COMMAND(disable, "remove probes"),
	COMMAND(attach, "add processes"),
	COMMAND(detach, "remove processes"),
	COMMAND(handover, "move a process to another session, and lose nothing"),
	COMMAND(destroy, "end a session"),
	COMMAND(apply, "carry out a file of the above as one batch"),
	COMMAND(stream, "read a session's events"),
	COMMAND(snapshot, "copy a session's events to a file, and leave them there"),
	COMMAND(status, "show sessions, scopes, rules, hits and losses"),
};

static void print_help(FILE *out)
{
	fputs("Usage: tracectl COMMAND [ARGUMENT...]\n\n", out);
	fputs("Traces kernel and user functions of running processes.\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (commands[i].name)
			fprintf(out, "  %-10s%s\n", commands[i].name, commands[i].summary);
		else
			fprintf(out, "\n%s:\n", commands[i].summary);
	}
	fputs("\nExamples:\n", out);
	fputs("  tracectl trace -p $(pidof redis-server) u:setCommand 'k:vfs_*'\n", out);
	fputs("  tracectl trace 'u:libc:open*(path=arg1:str, ret:s32)' -- cat /etc/passwd\n", out);
	fputs("  tracectl stat -d 10s 'k:vfs_*'\n", out);
	fputs("\nSee 'tracectl COMMAND --help', 'tracectl --version' and tracectl(8).\n", out);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i].name && !strcmp(commands[i].name, name))
			return &commands[i];
	cli_usage("there is no command '%s'", name);
	return NULL;
}

static int run_command(int argc, char **argv)
{
	const struct command *command;
	bool help;

	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		printf("tracectl %s\n", tctl_version());
		return 0;
	}
	help = !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
	if (help && argc == 2) {
		print_help(stdout);
		return 0;
	}
	command = find_command(argv[help ? 2 : 1]);
	if (!command)
		return EXIT_USAGE;
	if (help) {
		fputs(command->help, stdout);
		return 0;
	}
	cli_command = command->name;
	cli_help = command->help;
	return command->run(argc - 1, argv + 1);
}

/* If a standard descriptor stayed closed, its output would go to the next file that is opened. */
static void reserve_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_PATH | O_CLOEXEC) != fd)
			exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	int status;

	reserve_standard_descriptors();
	/* A message is one write, so that a traced command's output cannot split it. */
	setlinebuf(stderr);
	status = run_command(argc, argv);
	if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE && !status)
		return cli_error("cannot write the output: %s", strerror(errno));
	return status;
}
