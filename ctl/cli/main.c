// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>

#include "../../uapi/version.h"
#include "cli.h"

#pragma weak cmd_list
#pragma weak help_list
#pragma weak cmd_report
#pragma weak help_report

#define COMMAND(name, summary) { #name, summary, help_##name, cmd_##name }

static const struct command {
	const char *name;
	const char *summary;
	const char *help;
	int (*run)(int argc, char **argv);
} commands[] = {
	COMMAND(report, "read a trace file"),
	COMMAND(list, "show what can be probed"),
};

static int run(int argc, char **argv)
{
	if (argc < 2)
		return cli_usage("no command");
	if (!strcmp(argv[1], "--version"))
		return puts("tracectl " TRACECTL_VERSION) < 0;
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(commands[i].name, argv[1]) || !commands[i].run)
			continue;
		cli_command = commands[i].name;
		cli_help = commands[i].help;
		return commands[i].run(argc - 1, argv + 1);
	}
	return cli_usage("no command '%s'", argv[1]);
}

int main(int argc, char **argv)
{
	int status = run(argc, argv);

	if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE && !status)
		return cli_error("cannot write the output: %s", strerror(errno));
	return status;
}
