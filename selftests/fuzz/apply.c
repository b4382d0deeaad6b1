// SPDX-License-Identifier: GPL-2.0-only
/* Apply files: the lexer, the options and the messages that place an error. */
#include <assert.h>
#include <string.h>

#include "cli/script.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FILE *real_stderr = stderr;
	struct script script;
	size_t length;
	char *message;
	int status;

	stderr = open_memstream(&message, &length);
	status = script_parse(&script, "f", (const char *)data, size);
	fclose(stderr);
	stderr = real_stderr;

	/* Success is silent. A failure is one line, which says where. */
	assert(!status == !length);
	if (status) {
		assert(strchr(message, '\n') == message + length - 1);
		assert(!strncmp(message, "tracectl: f:", 12));
		assert((message[12] >= '1' && message[12] <= '9') || strstr(message, "UTF-16"));
	}
	for (size_t i = 0; !status && i < script.nr_lines; i++)
		assert(lexer_offset(&script.lexer, script.lines[i].request.names[0]) >= 0);
	script_free(&script);
	free(message);
	return 0;
}
