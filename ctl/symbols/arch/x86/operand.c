// SPDX-License-Identifier: GPL-2.0-only
/*
 * The arguments of an SDT marker: "SIZE@OPERAND", separated by spaces. A negative
 * SIZE is signed, and one that ends in "f" floating. OPERAND is AT&T assembly:
 *
 *	%reg    $expression    [%fs:][expression][(%base[,%index[,scale]])]
 *
 * where an expression adds and subtracts numbers and at most one symbol. A thread-local
 * symbol has @tpoff or @dtpoff after it, and stands for an offset and not an address.
 *
 * Each operand becomes a field that the module can fetch. The text comes from a
 * file and is not trusted; whatever is not understood becomes a field that is null.
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "symbols/arch/arch.h"

#define FS_PREFIX "%fs:"

struct parser {
	const char *at, *end;
	const struct sym_operand_site *site;
};

struct reg {
	uint8_t number, size;
	bool high_byte;
};

struct expression {
	uint64_t value;
	bool symbolic;
};

/* A row is a register's number; its names are for 64, 32, 16 and 8 bits, and bits 8 to 15. */
static const char *const register_names[][5] = {
	{ "rax", "eax", "ax", "al", "ah" },
	{ "rcx", "ecx", "cx", "cl", "ch" },
	{ "rdx", "edx", "dx", "dl", "dh" },
	{ "rbx", "ebx", "bx", "bl", "bh" },
	{ "rsp", "esp", "sp", "spl" },
	{ "rbp", "ebp", "bp", "bpl" },
	{ "rsi", "esi", "si", "sil" },
	{ "rdi", "edi", "di", "dil" },
	{ "r8", "r8d", "r8w", "r8b" },
	{ "r9", "r9d", "r9w", "r9b" },
	{ "r10", "r10d", "r10w", "r10b" },
	{ "r11", "r11d", "r11w", "r11b" },
	{ "r12", "r12d", "r12w", "r12b" },
	{ "r13", "r13d", "r13w", "r13b" },
	{ "r14", "r14d", "r14w", "r14b" },
	{ "r15", "r15d", "r15w", "r15b" },
	{ "rip" },
};

static char peek_char(struct parser *p)
{
	while (p->at < p->end && *p->at == ' ')
		p->at++;
	return p->at < p->end ? *p->at : '\0';
}

static bool accept_char(struct parser *p, char expected)
{
	if (peek_char(p) != expected)
		return false;
	p->at++;
	return true;
}

/* Takes a name or a number, and returns its length. */
static size_t take_word(struct parser *p, const char **word)
{
	peek_char(p);
	*word = p->at;
	while (p->at < p->end && (isalnum((unsigned char)*p->at) || strchr("_.$", *p->at)))
		p->at++;
	return p->at - *word;
}

static bool is_word(const char *word, size_t length, const char *expected)
{
	return length == strlen(expected) && !memcmp(word, expected, length);
}

static bool parse_register(struct parser *p, struct reg *reg)
{
	static const uint8_t sizes[] = { 8, 4, 2, 1, 1 };
	size_t length, i, j;
	const char *word;
	char name[8];

	if (!accept_char(p, '%'))
		return false;
	length = take_word(p, &word);
	for (i = 0; i < ARRAY_SIZE(register_names); i++) {
		for (j = 0; j < ARRAY_SIZE(sizes) && register_names[i][j]; j++) {
			*reg = (struct reg){ i, sizes[j], j == 4 };
			if (is_word(word, length, register_names[i][j]))
				return true;
		}
	}
	for (i = 0; i < 16; i++) {
		*reg = (struct reg){ TRACECTL_REG_XMM0 + i, 8, false };
		if ((size_t)snprintf(name, sizeof(name), "xmm%zu", i) == length &&
		    !memcmp(name, word, length))
			return true;
	}
	return false;
}

/*
 * @dtpoff counts from the start of the file's thread-local block, and @tpoff from the thread
 * pointer, just below which a program's block lies. In a program, the linker may or may not
 * have turned the first into the second, and the note does not tell.
 */
static bool parse_tls_offset(struct parser *p, const char *name, size_t length, uint64_t *offset)
{
	struct sym_file *file = p->site->file;
	const char *word;
	size_t word_length = take_word(p, &word);
	GElf_Phdr block;

	if (!file || !sym_program_header(file, PT_TLS, &block) ||
	    !sym_lookup_tls(file, name, length, offset))
		return false;
	if (is_word(word, word_length, "dtpoff"))
		return !sym_is_program(file);
	*offset += sym_tls_block_offset(&block);
	return is_word(word, word_length, "tpoff");
}

static bool parse_expression(struct parser *p, struct expression *sum)
{
	*sum = (struct expression){ 0 };
	do {
		bool negative = accept_char(p, '-');
		const char *word;
		uint64_t term;
		size_t length;
		char *end;

		accept_char(p, '+');
		length = take_word(p, &word);
		if (!length)
			return false;
		if (isdigit((unsigned char)*word)) {
			term = strtoull(word, &end, 0);
			if (end != word + length)
				return false;
		} else if (accept_char(p, '@')) {
			if (!parse_tls_offset(p, word, length, &term))
				return false;
		} else {
			if (negative || sum->symbolic ||
			    !p->site->lookup(p->site->data, word, length, &term))
				return false;
			sum->symbolic = true;
		}
		sum->value += negative ? -term : term;
	} while (peek_char(p) == '+' || peek_char(p) == '-');
	return true;
}

/* A symbol is made relative to the site, so that it is right wherever the file is loaded. */
static bool set_displacement(const struct parser *p, const struct expression *sum,
			     struct tracectl_field *field)
{
	field->value = sum->value;
	if (field->base == TRACECTL_REG_IP && !sum->symbolic)
		return false;
	if (sum->symbolic && (field->base == TRACECTL_REG_IP || field->base == TRACECTL_REG_NONE)) {
		field->base = TRACECTL_REG_IP;
		field->value = sum->value - p->site->address;
	}
	return true;
}

static bool parse_address_register(struct parser *p, uint8_t highest, uint8_t *number)
{
	struct reg reg;

	if (!parse_register(p, &reg) || reg.size != 8 || reg.number > highest)
		return false;
	*number = reg.number;
	return true;
}

static bool parse_index(struct parser *p, struct tracectl_field *field)
{
	if (!parse_address_register(p, TRACECTL_REG_R15, &field->index))
		return false;
	if (!accept_char(p, ','))
		return true;
	for (field->scale = 0; field->scale <= 3; field->scale++)
		if (accept_char(p, '0' + (1 << field->scale)))
			return true;
	return false;
}

static bool parse_memory(struct parser *p, struct tracectl_field *field)
{
	struct expression displacement = { 0 };

	field->loads = 1;
	if (peek_char(p) != '(' && !parse_expression(p, &displacement))
		return false;
	if (accept_char(p, '(')) {
		if (peek_char(p) != ',' &&
		    !parse_address_register(p, TRACECTL_REG_IP, &field->base))
			return false;
		if ((accept_char(p, ',') && !parse_index(p, field)) || !accept_char(p, ')'))
			return false;
	}
	return set_displacement(p, &displacement, field);
}

/* The FS base takes the place of the base register, which must then serve as the index. */
static bool parse_thread_memory(struct parser *p, struct tracectl_field *field)
{
	p->at += strlen(FS_PREFIX);
	if (!parse_memory(p, field) || field->base == TRACECTL_REG_IP)
		return false;
	if (field->base != TRACECTL_REG_NONE) {
		if (field->index != TRACECTL_REG_NONE)
			return false;
		field->index = field->base;
	}
	field->base = TRACECTL_REG_FS_BASE;
	return true;
}

static bool parse_size(struct parser *p, struct tracectl_field *field)
{
	if (p->at[strspn(p->at, "-0123456789f")] != '@')
		return true;
	field->type = accept_char(p, '-') ? TRACECTL_TYPE_SIGNED : TRACECTL_TYPE_UNSIGNED;
	for (field->size = 8; field->size > 1 && peek_char(p) != '0' + field->size;
	     field->size /= 2)
		;
	if (!accept_char(p, '0' + field->size))
		return false;
	if (accept_char(p, 'f'))
		field->type = field->size >= 4 ? TRACECTL_TYPE_FLOAT : TRACECTL_TYPE_HEX;
	return accept_char(p, '@');
}

static bool parse_operand(struct parser *p, struct tracectl_field *field)
{
	struct expression constant;
	struct reg reg;

	if (!parse_size(p, field))
		return false;
	if (accept_char(p, '$'))
		return parse_expression(p, &constant) && set_displacement(p, &constant, field);
	if (peek_char(p) != '%')
		return parse_memory(p, field);
	if (sym_starts_with(p->at, FS_PREFIX))
		return parse_thread_memory(p, field);

	if (!parse_register(p, &reg))
		return false;
	field->base = reg.number;
	if (reg.high_byte)
		field->flags |= TRACECTL_FIELD_HIGH_BYTE;
	if (reg.size < field->size) {
		field->size = reg.size;
		return field->type != TRACECTL_TYPE_FLOAT;
	}
	return true;
}

static const char *end_of_operand(const char *text)
{
	bool inside = false;

	for (; *text && (inside || *text != ' '); text++)
		if (*text == '(' || *text == ')')
			inside = *text == '(';
	return text;
}

size_t sym_parse_operands(const char *text, const struct sym_operand_site *site,
			  struct tracectl_field *fields, size_t room)
{
	static const struct tracectl_field blank = {
		.base = TRACECTL_REG_NONE, .index = TRACECTL_REG_NONE, .size = 8,
	};
	size_t count;

	for (count = 0; count < room; count++) {
		struct tracectl_field *field = &fields[count];
		struct parser p = { .at = text + strspn(text, " "), .site = site };

		if (!*p.at)
			break;
		p.end = end_of_operand(p.at);
		text = p.end;
		*field = blank;
		if (!parse_operand(&p, field) || peek_char(&p)) {
			*field = blank;
			field->base = TRACECTL_REG_UNKNOWN;
		} else if (field->type == TRACECTL_TYPE_SIGNED) {
			field->flags |= TRACECTL_FIELD_EXTEND;
		}
		snprintf(field->name, sizeof(field->name), "arg%zu", count + 1);
	}
	return count;
}
