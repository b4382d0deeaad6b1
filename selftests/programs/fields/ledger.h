/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef LEDGER_H
#define LEDGER_H

extern int ledger_entries;

void ledger_open(const char *owner);
void ledger_add(int amount);

#endif /* LEDGER_H */
