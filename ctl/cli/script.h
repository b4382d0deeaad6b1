/* SPDX-License-Identifier: GPL-2.0-only */
/* An apply file, parsed. Parsing needs no module. */
#ifndef TRACECTL_SCRIPT_H
#define TRACECTL_SCRIPT_H

#include "cli/change.h"
#include "cli/lexer.h"

struct script_line {
	const struct verb *verb;
	struct request request;
};

struct script {
	struct lexer lexer;
	char *converted;	/* the text in UTF-8, if it came in UTF-16 */
	struct script_line *lines;
	size_t nr_lines;
};

/*
 * Returns 0, or EXIT_FAILURE after a message. Until script_free(), which is due
 * either way, messages are placed in this file, and @text must stay.
 */
int script_parse(struct script *script, const char *name, const char *text, size_t size);
void script_free(struct script *script);

#endif /* TRACECTL_SCRIPT_H */
