// SPDX-License-Identifier: GPL-2.0-only
/*
 * Parses one value of a rule, with its type:
 *
 *	SOURCE  = VALUE [":" TYPE ["[" VALUE [":" TYPE] "]"]] ["@exit"]
 *	VALUE   = ("*" | "&" | "(" C-TYPE ")") VALUE | PRIMARY {"->" NAME | "." NAME | "[" INDEX "]"}
 *	PRIMARY = "argN" | "ret" | "$" NAME | NAME | "(" VALUE [("+" | "-") OFFSET] ")"
 *
 * Every expression consumes at least one byte, which is what bounds their number.
 */
#include <string.h>

#include "lib/rule/parse_source.h"

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))

/* The number of operators is bounded, and with it the depth of all recursion over a value. */
struct value_parser {
	struct scanner *s;
	unsigned int steps;
};

/*
 * Returns whether @word is @prefix and then digits. @number is capped, so that it
 * cannot overflow.
 */
static bool parse_numbered(const char *word, const char *prefix, unsigned int *number)
{
	unsigned int value = 0;
	size_t digits;

	while (*prefix)
		if (*word++ != *prefix++)
			return false;
	for (digits = 0; word[digits] >= '0' && word[digits] <= '9'; digits++)
		value = value * 10 + (word[digits] - '0');
	*number = digits > 6 ? 1000000 : value;
	return digits && !word[digits];
}

static int set_data_size(struct rule_type *type, uint64_t size, unsigned int column)
{
	if (!size || size > TRACECTL_MAX_LENGTH)
		return lib_error_at(column, EINVAL, "a length is from 1 to %d", TRACECTL_MAX_LENGTH);
	type->size = size;
	type->default_size = false;
	return 0;
}

static int parse_type(struct scanner *s, struct rule_type *type)
{
	static const struct {
		const char *name;
		struct rule_type type;
	} fixed[] = {
		{ "ptr", { .type = TRACECTL_TYPE_PTR, 8 } },
		{ "str", { .type = TRACECTL_TYPE_STR, RULE_STRING_SIZE, .default_size = true } },
		{ "bytes", { .type = TRACECTL_TYPE_BYTES, RULE_STRING_SIZE, .default_size = true } },
		/* An int leaves the upper half of its register undefined. */
		{ "errno", { .type = TRACECTL_TYPE_ERRNO, 4 } },
		{ "f32", { .type = TRACECTL_TYPE_FLOAT, 4 } },
		{ "f64", { .type = TRACECTL_TYPE_FLOAT, 8 } },
		{ "be16", { .type = TRACECTL_TYPE_UNSIGNED, 2, .swapped = true } },
		{ "be32", { .type = TRACECTL_TYPE_UNSIGNED, 4, .swapped = true } },
		{ "be64", { .type = TRACECTL_TYPE_UNSIGNED, 8, .swapped = true } },
		{ "ipv4", { .type = TRACECTL_TYPE_IPV4, 4 } },
		{ "ipv6", { .type = TRACECTL_TYPE_IPV6, 16 } },
		{ "sockaddr", { .type = TRACECTL_TYPE_SOCKADDR, TRACECTL_SOCKADDR_SIZE } },
		{ "sym", { .type = TRACECTL_TYPE_SYM, 8 } },
	}, sized[] = {
		{ "s", { .type = TRACECTL_TYPE_SIGNED } },
		{ "u", { .type = TRACECTL_TYPE_UNSIGNED } },
		{ "x", { .type = TRACECTL_TYPE_HEX } },
		{ "str", { .type = TRACECTL_TYPE_STR } },
		{ "bytes", { .type = TRACECTL_TYPE_BYTES } },
	};
	unsigned int column = scan_column(s), n;
	const char *word = scan_word(s);

	if (!word)
		return scan_expected(s, "a type");
	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++) {
		if (*word != *fixed[i].name || strcmp(word, fixed[i].name))
			continue;
		*type = fixed[i].type;
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(sized); i++) {
		if (!parse_numbered(word, sized[i].name, &n))
			continue;
		*type = sized[i].type;
		if (TRACECTL_TYPE_IS_DATA(type->type))
			return set_data_size(type, n, column);
		type->size = n / 8;
		if (n == 8 || n == 16 || n == 32 || n == 64)
			return 0;
	}
	return lib_error_at(column, EINVAL,
			    "no type '%s': use s8..s64, u8..u64, x8..x64, be16..be64, f32, f64, ptr, sym, errno, str, bytesN, ipv4, ipv6 or sockaddr",
			    word);
}

static bool is_digit_next(struct scanner *s)
{
	return scan_peek(s) >= '0' && *s->at <= '9';
}

/* Parses an offset or an index, which @what names with its article. */
static int parse_small_integer(struct scanner *s, const char *what, bool minus, int64_t *value)
{
	unsigned int column = scan_column(s);
	struct rule_operand number;
	int err = scan_number(s, &number);

	if (err)
		return err;
	if (number.kind != RULE_INTEGER || number.integer > INT32_MAX)
		return lib_error_at(column, EINVAL, "%s is an integer below 2^31", what);
	*value = minus ? -(int64_t)number.integer : (int64_t)number.integer;
	return 0;
}

/* Stores @node, applied to *@expr, and leaves it in *@expr. */
static int add_expr(struct scanner *s, struct rule_expr node, const struct rule_expr **expr)
{
	node.operand = node.kind > RULE_BUILTIN ? *expr : NULL;
	*s->exprs = node;
	*expr = s->exprs++;
	return 0;
}

static int count_step(struct value_parser *p)
{
	if (++p->steps > RULE_MAX_STEPS)
		return scan_error(p->s, "more than %d operators and brackets in one value",
				  RULE_MAX_STEPS);
	return 0;
}

/*
 * Returns the end of the name of the type if a cast comes next, or else NULL. Types are not
 * known yet, so (x) is a cast only if a value follows that cannot be the rest of a comparison.
 */
static const char *find_cast(const struct scanner *s, unsigned int *stars)
{
	struct scanner ahead = *s;
	unsigned int open = 0, number;
	const char *end, *first;
	char next;

	if (!scan_accept(&ahead, "("))
		return NULL;
	first = scan_name(&ahead);
	if (!first || !strcmp(first, "ret") || parse_numbered(first, "arg", &number))
		return NULL;
	/* Go's names have dots and slashes, and those of templates have angle brackets. */
	for (end = ahead.at; (next = scan_peek(&ahead)); end = ++ahead.at) {
		if (next == '<')
			open++;
		else if (next == '>' && open)
			open--;
		else if (!is_word_byte(next) && !strchr(open ? ":./,*&-" : ":./", next))
			break;
	}
	for (*stars = 0; scan_accept(&ahead, "*");)
		++*stars;
	if (open || !scan_accept(&ahead, ")"))
		return NULL;
	next = scan_peek(&ahead);
	return *stars || (starts_value(next) && next != '&' && !scan_is_span_next(&ahead)) ? end : NULL;
}

bool is_cast_next(struct scanner *s)
{
	unsigned int stars;

	return find_cast(s, &stars);
}

/* Copies the name of a type, with single spaces and without its leading qualifiers. */
static const char *take_type_name(struct scanner *s, const char *end)
{
	char *name = s->strings;

	while (scan_accept(s, "const ") || scan_accept(s, "volatile "))
		if (s->at > end)
			break;
	while (scan_peek(s) && s->at < end) {
		if (s->strings > name && s->at[-1] <= ' ')
			*s->strings++ = ' ';
		*s->strings++ = *s->at++;
	}
	*s->strings++ = '\0';
	s->at = strchr(end, ')') + 1;
	return name;
}

static int parse_builtin(struct scanner *s, struct rule_expr *node)
{
	static const struct {
		const char *name;
		enum tracectl_reg reg;
	} builtins[] = {
		{ "$pid", TRACECTL_REG_PID }, { "$tid", TRACECTL_REG_TID }, { "$uid", TRACECTL_REG_UID },
		{ "$cpu", TRACECTL_REG_CPU }, { "$comm", TRACECTL_REG_COMM },
		{ "$duration", TRACECTL_REG_DURATION },
	};
	const char *name = starts_word(*s->at) ? scan_word(s) : "";

	for (size_t i = 0; i < ARRAY_SIZE(builtins); i++) {
		if (strcmp(name, builtins[i].name + 1))
			continue;
		node->kind = RULE_BUILTIN;
		node->name = builtins[i].name;
		node->number = builtins[i].reg;
		return 0;
	}
	return lib_error_at(node->column, EINVAL,
			    "no variable '$%s': use $pid, $tid, $uid, $cpu, $comm or $duration", name);
}

static int parse_root(struct scanner *s, const struct rule_expr **expr)
{
	struct rule_expr node = { .kind = RULE_NAME, .column = scan_column(s) };
	unsigned int arg;

	if (scan_accept(s, "$"))
		return parse_builtin(s, &node) ?: add_expr(s, node, expr);
	node.name = scan_name(s);
	if (!node.name)
		return scan_expected(s, "argN, ret, a name or *(...)");
	if (!strcmp(node.name, "ret")) {
		node.kind = RULE_RET;
	} else if (parse_numbered(node.name, "arg", &arg)) {
		if (!arg || arg > RULE_MAX_ARG)
			return lib_error_at(node.column, EINVAL, "arguments count from arg1 to arg%d",
					    RULE_MAX_ARG);
		node.kind = RULE_ARG;
		node.number = arg;
	}
	return add_expr(s, node, expr);
}

static int parse_unary(struct value_parser *p, const struct rule_expr **expr);

static int parse_primary(struct value_parser *p, const struct rule_expr **expr)
{
	struct rule_expr offset = { .kind = RULE_OFFSET };
	struct scanner *s = p->s;
	int err;

	if (scan_peek(s) != '(')
		return parse_root(s, expr);
	err = count_step(p);
	s->at++;
	err = err ?: parse_unary(p, expr);
	if (err)
		return err;
	offset.column = scan_column(s);
	if (scan_accept(s, "+") || scan_accept(s, "-"))
		err = parse_small_integer(s, "an offset", s->at[-1] == '-', &offset.number) ?:
		      add_expr(s, offset, expr);
	return err ?: scan_accept(s, ")") ? 0 : scan_expected(s, "')'");
}

static int parse_index(struct value_parser *p, struct rule_expr *node)
{
	struct scanner *s = p->s;
	bool minus = scan_accept(s, "-");
	int err;

	if (minus || is_digit_next(s))
		err = parse_small_integer(s, "an index", minus, &node->number);
	else
		err = parse_unary(p, &node->index);
	return err ?: scan_accept(s, "]") ? 0 : scan_expected(s, "']'");
}

static int parse_postfix(struct value_parser *p, const struct rule_expr **expr)
{
	struct scanner *s = p->s;
	int err = parse_primary(p, expr);

	while (!err) {
		struct rule_expr node = { .kind = RULE_ELEMENT, .column = scan_column(s) };

		if (scan_accept(s, "->"))
			node.kind = RULE_ARROW;
		else if (scan_accept(s, "."))
			node.kind = RULE_DOT;
		else if (!scan_accept(s, "["))
			break;
		err = count_step(p);
		if (!err && node.kind == RULE_ELEMENT) {
			err = parse_index(p, &node);
		} else if (!err) {
			node.column = scan_column(s);
			node.name = scan_word(s);
			if (!node.name)
				return scan_expected(s, "the name of a member");
		}
		err = err ?: add_expr(s, node, expr);
	}
	return err;
}

static int parse_unary(struct value_parser *p, const struct rule_expr **expr)
{
	struct scanner *s = p->s;
	struct rule_expr node = { .column = scan_column(s) };
	unsigned int stars = 0;
	const char *cast = find_cast(s, &stars);
	int err;

	if (!cast && *s->at != '*' && *s->at != '&')
		return parse_postfix(p, expr);
	err = count_step(p);
	if (err)
		return err;
	if (scan_accept(s, "*")) {
		node.kind = scan_peek(s) == '(' ? RULE_LOAD : RULE_STAR;
	} else if (scan_accept(s, "&")) {
		node.kind = RULE_ADDRESS;
	} else {
		s->at++;
		node.kind = RULE_CAST;
		node.column = scan_column(s);
		node.name = take_type_name(s, cast);
		node.number = stars;
	}
	return parse_unary(p, expr) ?: add_expr(s, node, expr);
}

int parse_value(struct scanner *s, const struct rule_expr **expr)
{
	return parse_unary(&(struct value_parser){ .s = s }, expr);
}

static int parse_length(struct scanner *s, struct rule_source *source)
{
	unsigned int column = scan_column(s);
	int64_t size = 0;
	int err;

	if (source->type.type != TRACECTL_TYPE_STR && source->type.type != TRACECTL_TYPE_BYTES)
		return lib_error_at(column, EINVAL, "only str and bytes take a length");
	if (is_digit_next(s)) {
		err = parse_small_integer(s, "a length", false, &size) ?:
		      set_data_size(&source->type, size, column);
	} else {
		err = parse_value(s, &source->length);
		if (!err && scan_accept(s, ":"))
			err = parse_type(s, &source->length_type);
	}
	return err ?: scan_accept(s, "]") ? 0 : scan_expected(s, "']'");
}

int parse_suffixes(struct scanner *s, struct rule_source *source)
{
	unsigned int column;
	const char *word;
	int err;

	if (scan_accept(s, ":")) {
		err = parse_type(s, &source->type);
		if (!err && scan_accept(s, "["))
			err = parse_length(s, source);
		if (err)
			return err;
	}
	column = scan_column(s);
	if (!scan_accept(s, "@"))
		return 0;
	word = scan_word(s);
	if (!word || strcmp(word, "exit"))
		return lib_error_at(column, EINVAL, "only @exit can follow a value");
	source->at_exit = true;
	return scan_peek(s) == ':' ? scan_error(s, "the type goes before @exit") : 0;
}
