// SPDX-License-Identifier: GPL-2.0-only
/* C's ways to lay out and pass data. See show.h for the output. */
#include <arpa/inet.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "ledger.h"
#include "show.h"

enum kind { GET, PUT = 5, DROP = -2 };

struct point {
	int x, y;
};

struct box {
	long left, top, right;
	char label[8];
};

struct user {
	char tag[8];
	const char *name;
	short age;
	struct user *boss;
};

struct request {
	int id;
	enum kind kind;
	struct user *user;
	union {
		int code;
		struct {
			uint8_t low, high;
		};
	};
	struct point at;
	unsigned int urgent : 1, level : 5;
	int delta : 7;
	unsigned long long wide : 40;
	bool done;
	long sizes[4];
	short grid[2][3];
	struct box *boxes;
	double ratio;
	float load;
	void *opaque;
	uint16_t port;
	uint32_t serial;
	struct in_addr ip;
	struct in6_addr ip6;
	struct sockaddr *peer;
	void (*callback)(int amount);
	uint8_t digest[3];
	char unended[4], after[4];
	struct request *next;
};

long served = 40;
static struct user admin = { "root", "nobody yet", 50, NULL };
const char *weekdays[] = { "Monday", "Tuesday" };

TRACED void members(const struct request *request, int n)
{
	INTEGER(request->id);
	INTEGER(request->kind);
	STRING(request->user->name);
	STRING(request->user->tag);
	INTEGER((*request->user).age);
	INTEGER(request->code);
	INTEGER(request->high);
	INTEGER(request->at.y);
	INTEGER(request->urgent);
	INTEGER(request->level);
	INTEGER(request->delta);
	INTEGER(request->wide);
	INTEGER(request->done);
	INTEGER(request->sizes[3]);
	INTEGER(request->sizes[n]);
	INTEGER(request->grid[1][2]);
	INTEGER(request->boxes[1].top);
	INTEGER(*(&request->at.x));
	REAL(request->ratio);
	REAL(request->load);
	INTEGER(((struct point *)request->opaque)->y);
	SHOW("arg1->user->age", "%d", request->user->age);
}

TRACED void chains(struct request *r)
{
	STRING(r->next->next->next->next->next->next->next->next->next->user->boss->name);
	INTEGER(r->next->next->next->next->next->next->next->next->level);
	SHOW("r->user->boss->boss->age", "null");
	SHOW("r->user->boss->boss->name", "null");
	SHOW("r->user->boss->boss->tag", "null");
	SHOW("r->user->boss->boss->boss->boss->boss->age", "null");
}

TRACED void formats(struct request *r, int n)
{
	char text[INET6_ADDRSTRLEN];

	SHOW("r->port:be16", "%d", ntohs(r->port));
	SHOW("r->serial:be32", "%u", ntohl(r->serial));
	SHOW("r->ip:ipv4", "\"%s\"", inet_ntoa(r->ip));
	SHOW("r->ip.s_addr:ipv4", "\"%s\"", inet_ntoa(r->ip));
	SHOW("r->ip6:ipv6", "\"%s\"", inet_ntop(AF_INET6, &r->ip6, text, sizeof(text)));
	SHOW("r->peer:sockaddr", "\"192.0.2.9:443\"");
	SHOW("r->callback:sym", "\"ledger_add\"");
	SHOW("r->digest", "\"%02x%02x%02x\"", r->digest[0], r->digest[1], r->digest[2]);
	SHOW("r->unended", "\"%.4s\"", r->unended);
	SHOW("r->user->name:str[n]", "\"%.*s\"", n, r->user->name);
	SHOW("r->user->name:bytes[r->urgent]", "\"%02x\"", r->user->name[0]);
	SHOW("r->user->name:str[r->delta]", "\"\"");
	SHOW("r->id:x32", "\"%#x\"", r->id);
}

TRACED void arguments(signed char small, struct point point, double scale, struct box box,
		      const char *text, enum kind kind, long fifth, long sixth, short seventh)
{
	INTEGER(small);
	INTEGER(point.x);
	INTEGER(point.y);
	REAL(scale);
	INTEGER(box.right);
	STRING(box.label);
	STRING(text);
	INTEGER(text[1]);
	INTEGER(kind);
	INTEGER(fifth);
	INTEGER(sixth);
	INTEGER(seventh);
}

TRACED void globals(int day)
{
	INTEGER(served);
	STRING(admin.name);
	STRING(weekdays[day]);
	/* clang does not describe a variable that is only declared. */
	SHOW("ledger_entries:s32", "%d", ledger_entries);
	served++;
	SHOW("served @exit", "%ld", served);
}

TRACED int fill(int *status, char *buffer, struct user **user, int size)
{
	INTEGER(*(status));
	*status = -7;
	*user = &admin;
	memcpy(buffer, "filled in", size);
	SHOW("*(status) @exit", "%d", *status);
	SHOW("(*user)->name @exit", "\"%s\"", (*user)->name);
	SHOW("buffer:str[ret]", "\"%.6s\"", buffer);
	SHOW("buffer:str[size] @exit", "\"%.*s\"", size, buffer);
	SHOW("size @exit", "%d", size);
	return 6;
}

TRACED struct user *boss_of(struct user *user)
{
	SHOW("ret->age", "%d", user->boss->age);
	return user->boss;
}

TRACED enum kind handle(struct request *request)
{
	return request->kind;
}

int main(void)
{
	struct sockaddr_in peer = { AF_INET, htons(443), { inet_addr("192.0.2.9") }, {} };
	struct box boxes[2] = { { 1, 2, 3, "first" }, { 4, -5, 6, "second" } };
	struct user ada = { "dev", "Ada Lovelace", -36, &admin }, *found = NULL;
	struct point point = { 11, -12 };
	struct request request = {
		.id = 77, .kind = DROP, .user = &ada, .code = -0x1234, .at = { 3, -4 }, .urgent = 1,
		.level = 21, .delta = -9, .wide = 0xfedcba9876, .done = true,
		.sizes = { 10, 20, -30, 1L << 40 }, .grid = { { 1, 2, 3 }, { 4, 5, -6 } },
		.boxes = boxes, .ratio = 0.125, .load = -2.5, .opaque = &point, .port = htons(8080),
		.serial = htonl(0xa1b2c3d4), .ip = { inet_addr("198.51.100.7") },
		.peer = (struct sockaddr *)&peer, .callback = ledger_add, .digest = { 0xde, 0, 0xad },
		.unended = { 'f', 'u', 'l', 'l' }, .after = "end", .next = &request,
	};
	char buffer[16] = "...............";
	static const enum kind kinds[] = { GET, PUT, DROP };
	int status = 1;

	inet_pton(AF_INET6, "2001:db8::7", &request.ip6);
	admin.name = "Grace";
	ledger_entries += 8;
	members(&request, 2);
	chains(&request);
	formats(&request, 3);
	arguments(-3, point, 1.5, boxes[1], "text", PUT, 5, -6, -7);
	globals(1);
	fill(&status, buffer, &found, 8);
	boss_of(&ada);
	ledger_open("Ada");
	ledger_add(23);
	for (request.id = 0; request.id < 6; request.id++) {
		request.kind = kinds[request.id % 3];
		request.user = request.id < 4 ? &ada : NULL;
		handle(&request);
	}
	return 0;
}
