// SPDX-License-Identifier: GPL-2.0-only
/* Handles one request, which has values of many types, fails to open a file, and sleeps. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum kind { GET, PUT };

struct request {
	enum kind kind;
	struct sockaddr_in peer;
	struct in6_addr origin;
	int (*done)(void);
	char reply[8];
};

__attribute__((noipa)) int on_done(void)
{
	return 0;
}

__attribute__((noipa)) int handle(struct request *request)
{
	int fd = open("/no/such/file", O_RDONLY | O_CLOEXEC);

	usleep(200000);
	memcpy(request->reply, "stored", sizeof("stored"));
	return fd; /* the last line */
}

int main(void)
{
	struct request request = {
		.kind = PUT,
		.peer = { AF_INET, htons(8080), { htonl(INADDR_LOOPBACK) }, {} },
		.origin = IN6ADDR_LOOPBACK_INIT,
		.done = on_done,
	};

	return handle(&request) != -1;
}
