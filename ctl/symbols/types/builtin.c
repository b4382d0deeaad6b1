// SPDX-License-Identifier: GPL-2.0-only
/* The names of types as C writes them, and the types that need no debug information. */
#include "symbols/types/node.h"

static const struct builtin {
	const char *names;	/* each with a space after it */
	enum sym_type_kind kind;
	uint8_t size;
	bool is_signed;
} builtins[] = {
	{ "int8_t s8 ", SYM_TYPE_INTEGER, 1, true },
	{ "int16_t s16 ", SYM_TYPE_INTEGER, 2, true },
	{ "int32_t s32 ", SYM_TYPE_INTEGER, 4, true },
	{ "int64_t s64 intptr_t ssize_t ptrdiff_t ", SYM_TYPE_INTEGER, 8, true },
	{ "uint8_t u8 bool _Bool ", SYM_TYPE_INTEGER, 1, false },
	{ "uint16_t u16 ", SYM_TYPE_INTEGER, 2, false },
	{ "uint32_t u32 ", SYM_TYPE_INTEGER, 4, false },
	{ "uint64_t u64 uintptr_t size_t ", SYM_TYPE_INTEGER, 8, false },
	{ "float ", SYM_TYPE_FLOAT, 4, false },
	{ "double ", SYM_TYPE_FLOAT, 8, false },
	{ "void ", SYM_TYPE_VOID, 0, false },
};

/* Moves *@text past its first word, if that is @word. */
static bool take_word(const char **text, const char *word)
{
	size_t length = strlen(word);

	if (strncmp(*text, word, length) || ((*text)[length] && (*text)[length] != ' '))
		return false;
	*text += length + ((*text)[length] == ' ');
	return true;
}

enum sym_tag sym_take_tag(const char **name)
{
	if (take_word(name, "struct") || take_word(name, "class"))
		return SYM_TAG_STRUCT;
	if (take_word(name, "union"))
		return SYM_TAG_UNION;
	return take_word(name, "enum") ? SYM_TAG_ENUM : SYM_TAG_NONE;
}

const char *sym_skip_qualifiers(const char *name)
{
	while (take_word(&name, "const") || take_word(&name, "volatile"))
		;
	return name;
}

/* C takes the words of an integer type in any order. */
static bool parse_integer(const char *name, struct sym_type *type)
{
	bool has_sign = false;

	*type = (struct sym_type){ .kind = SYM_TYPE_INTEGER, .size = 4, .is_signed = true };
	do {
		if (take_word(&name, "unsigned")) {
			type->is_signed = false;
			has_sign = true;
		} else if (take_word(&name, "signed")) {
			has_sign = true;
		} else if (take_word(&name, "char")) {
			type->size = 1;
		} else if (take_word(&name, "short")) {
			type->size = 2;
		} else if (take_word(&name, "long")) {
			type->size = 8;
		} else if (!take_word(&name, "int")) {
			return false;
		}
	} while (*name);
	type->is_char = type->size == 1 && !has_sign;
	return true;
}

static bool find_builtin(const char *name, struct sym_type *type)
{
	for (const struct builtin *b = builtins; b < builtins + ARRAY_SIZE(builtins); b++) {
		for (const char *at = b->names; *at; at = strchr(at, ' ') + 1) {
			if (strchr(name, ' ') || !take_word(&at, name))
				continue;
			*type = (struct sym_type){
				.kind = b->kind, .size = b->size, .is_signed = b->is_signed,
			};
			return true;
		}
	}
	return parse_integer(name, type);
}

const struct sym_type *sym_builtin_type(struct sym_context *ctx, const char *name)
{
	struct sym_node node = { 0 };

	if (!find_builtin(sym_skip_qualifiers(name), &node.type))
		return NULL;
	node.type.name = sym_strndup(ctx, name, strlen(name));
	node.type.is_const = sym_starts_with(name, "const ");
	return sym_copy(ctx, &node, sizeof(node)) ?: sym_void_type();
}
