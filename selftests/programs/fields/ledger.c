// SPDX-License-Identifier: GPL-2.0-only
/* A library with variables of its own, for members.c. */
#include "ledger.h"
#include "show.h"

static struct {
	long balance;
	const char *owner;
} account = { 100, "bank" };

/* The program uses this one, so the linker may give the program a copy of it. */
int ledger_entries = 1;

TRACED void ledger_open(const char *owner)
{
	account.owner = owner;
	account.balance++;
}

TRACED void ledger_add(int amount)
{
	INTEGER(account.balance);
	INTEGER(ledger_entries);
	STRING(account.owner);
	account.balance += amount;
	SHOW("account.balance @exit", "%ld", account.balance);
}
