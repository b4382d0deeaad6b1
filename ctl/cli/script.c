// SPDX-License-Identifier: GPL-2.0-only
/*
 * Parses an apply file into one request for each line, with the parser of the command
 * line. It changes nothing, and needs no module.
 */
#include <iconv.h>
#include <string.h>

#include "cli/script.h"

static const struct verb *const verbs[] = {
	&verb_create, &verb_enable, &verb_disable, &verb_attach, &verb_detach, &verb_handover,
	&verb_destroy,
};

static bool is_utf16(const char *text, size_t size)
{
	return size >= 2 && (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2));
}

/* Converts UTF-16, which some Windows editors save. Returns NULL if it is malformed. */
static char *from_utf16(const char *text, size_t *size)
{
	iconv_t converter = iconv_open("UTF-8", text[0] == '\xff' ? "UTF-16LE" : "UTF-16BE");
	size_t left = *size, room = *size * 2;
	char *in = (char *)text, *out, *result;

	if (converter == (iconv_t)-1)
		return NULL;
	result = cli_need(malloc(room));
	out = result;
	iconv(converter, &in, &left, &out, &room);
	iconv_close(converter);
	*size = out - result;
	if (!left)
		return result;
	free(result);
	return NULL;
}

static int parse_line(struct script *script, int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		struct script_line *line;

		if (strcmp(verbs[i]->name, argv[0]))
			continue;
		script->lines = cli_grow(script->lines, script->nr_lines, sizeof(*line));
		line = &script->lines[script->nr_lines++];
		line->verb = verbs[i];
		return request_parse(&line->request, &verbs[i]->syntax, argc, argv);
	}
	cli_at = argv[0];
	if (!strcmp(argv[0], "tracectl"))
		return cli_error("leave out the word 'tracectl'");
	return cli_error("a line begins with create, enable, disable, attach, detach, handover or destroy, not '%s'",
			 argv[0]);
}

int script_parse(struct script *script, const char *name, const char *text, size_t size)
{
	struct lexer *lexer = &script->lexer;
	int argc, err;

	*script = (struct script){};
	if (is_utf16(text, size)) {
		script->converted = from_utf16(text, &size);
		if (!script->converted)
			return cli_error("%s: cannot convert it from UTF-16; save it as UTF-8",
					 name);
		text = script->converted;
	}
	err = lexer_init(lexer, text, size);
	if (err)
		return cli_error("%s: %s", name, strerror(-err));

	cli_set_source(name, lexer);
	while ((argc = lexer_next(lexer)) > 0)
		if (parse_line(script, argc, lexer->argv))
			return EXIT_FAILURE;
	return argc ? cli_error("%s", lexer->error) : 0;
}

void script_free(struct script *script)
{
	cli_set_source(NULL, NULL);
	for (size_t i = 0; i < script->nr_lines; i++)
		request_free(&script->lines[i].request);
	free(script->lines);
	lexer_free(&script->lexer);
	free(script->converted);
}
