// SPDX-License-Identifier: GPL-2.0-only
/*
 * A key-value server in outline, whose call() and structures are named as those of Redis
 * are. It answers each line of its input, which is the name of a command, with one line.
 */
#include <arpa/inet.h>
#include <err.h>
#include <string.h>
#include <unistd.h>

#include "show.h"

enum access { READS, WRITES, ADMINISTERS };

struct command {
	char *fullname;
	enum access access;
	int (*proc)(void);
};

struct client {
	unsigned long id;
	struct command *cmd;
	int reply;
};

static int do_nothing(void)
{
	return 0;
}

static int do_sleep(void)
{
	return usleep(20000);
}

/* Connects to a port of its own, and returns that. */
static int do_connect(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = inet_addr("127.0.0.9") };
	int server = socket(AF_INET, SOCK_STREAM, 0), peer = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	if (bind(server, &address, size) || getsockname(server, &address, &size) ||
	    listen(server, 1) || connect(peer, &address, size))
		err(1, "connect");
	close(peer);
	close(server);
	return ntohs(address.sin_port);
}

static struct command commands[] = {
	{ "get", READS, do_nothing },
	{ "set", WRITES, do_nothing },
	{ "save", ADMINISTERS, do_sleep },
	{ "replicaof", ADMINISTERS, do_connect },
};

TRACED void call(struct client *c)
{
	c->reply = c->cmd->proc();
}

TRACED struct command *lookup(const char *name)
{
	for (size_t i = 0; i < sizeof(commands) / sizeof(*commands); i++)
		if (!strcmp(commands[i].fullname, name))
			return &commands[i];
	errx(1, "no command %s", name);
}

int main(void)
{
	char line[64], reply[16];
	struct client c = { 0 };
	ssize_t length;

	while ((length = read(STDIN_FILENO, line, sizeof(line))) > 0) {
		line[length - 1] = '\0';
		c.id++;
		c.cmd = lookup(line);
		call(&c);
		if (write(STDOUT_FILENO, reply, sprintf(reply, "%d\n", c.reply)) < 0)
			err(1, "write");
	}
	return 0;
}
