// SPDX-License-Identifier: GPL-2.0-only
/*
 * The members of real structures, against what pahole says of them: those in the BTF of a
 * guest's kernel, and those in the DWARF of this machine's libc.
 */
#include <ctype.h>
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <cmocka.h>

#include "symbols/resolve/listing.h"

#define MAX_MEMBERS	2048
#define MAX_DEPTH	16

#define COPY_BTF "objcopy -O binary -j .BTF \"$(../../scripts/fetch-kernel 6.12)/vmlinux\""
#define PAHOLE "pahole --suppress_aligned_attribute --suppress_packed --suppress_force_paddings"

struct expected {
	char name[128];
	size_t n, depth;
	size_t opened[MAX_DEPTH];	/* how many members there were at each open brace */
	struct {
		char name[128];
		unsigned long bit, bits, size;
	} members[MAX_MEMBERS];
};

struct comparison {
	struct sym_context *ctx;
	struct sym_file *file;		/* NULL for the kernel */
	size_t every;			/* only one type of so many is compared */
	size_t read, types, members, bit_fields, ambiguous;
};

/* Cuts what follows the name in a declaration, and returns the name, which may be empty. */
static char *declared_name(char *text, unsigned long *bits)
{
	char *end = strstr(text, "(*"), *name;

	if (end)
		text = end + strspn(end, "(* ");
	end = text + strcspn(text, ";[:)");
	*bits = *end == ':' ? strtoul(end + 1, NULL, 10) : 0;
	*end = '\0';
	for (name = end; name > text && (isalnum(name[-1]) || name[-1] == '_'); name--)
		;
	return name;
}

/* A line ends in a comment with "OFFSET SIZE", or for a bit field "OFFSET: BIT SIZE". */
static void read_member(struct expected *e, char *text)
{
	char *comment = strstr(text, "/*"), *name;
	unsigned long offset, bit = 0, size, bits;
	size_t first = e->n;

	if (strchr(text, '{'))
		e->opened[e->depth++] = e->n;
	if (strchr(text, '}'))
		first = e->opened[--e->depth];
	if (!comment || !strchr(text, ';') ||
	    (sscanf(comment, "/* %lu: %lu %lu", &offset, &bit, &size) != 3 &&
	     sscanf(comment, "/* %lu %lu", &offset, &size) != 2))
		return;
	*comment = '\0';
	name = declared_name(text, &bits);
	if (!*name)
		return;
	/* What is within a member that has a name is not the structure's own. */
	e->n = first + 1;
	assert_true(e->n < MAX_MEMBERS);
	snprintf(e->members[first].name, sizeof(e->members[first].name), "%.127s", name);
	e->members[first].bit = 8 * offset + bit;
	e->members[first].bits = bits;
	e->members[first].size = size;
}

static void compare_type(struct comparison *c, const struct expected *e)
{
	const struct sym_member *members;
	const struct sym_type *type;
	size_t count;
	int error = c->file ? sym_find_dwarf_type(c->file, 0, e->name, &type) :
			      sym_find_btf_type(c->ctx, NULL, e->name, &type);

	if (error && strstr(sym_error(c->ctx), "is ambiguous")) {
		c->ambiguous++;
		return;
	}
	if (error || sym_type_members(c->ctx, type, &members, &count))
		fail_msg("%s", sym_error(c->ctx));
	if (count != e->n)
		fail_msg("%s has %zu members, and for pahole %zu", e->name, count, e->n);
	for (size_t i = 0; i < count; i++) {
		const struct sym_member *m = &members[i];

		if (strcmp(m->name, e->members[i].name) || m->bit_size != e->members[i].bits ||
		    8 * m->offset + m->bit_offset != e->members[i].bit ||
		    m->type->size != e->members[i].size)
			fail_msg("%s: %s of %lu bytes is at bit %lu; for pahole, %s of %lu at %lu", e->name,
				 m->name, m->type->size, 8 * m->offset + m->bit_offset,
				 e->members[i].name, e->members[i].size, e->members[i].bit);
		c->bit_fields += !!m->bit_size;
	}
	c->types++;
	c->members += count;
}

static void compare_with(struct comparison *c, const char *command)
{
	static struct expected e;
	FILE *in = popen(command, "r");
	char text[4096];

	while (fgets(text, sizeof(text), in)) {
		if (sym_starts_with(text, "struct ") || sym_starts_with(text, "union ")) {
			snprintf(e.name, sizeof(e.name), "%.*s", (int)strcspn(text, "{") - 1, text);
			e.n = 0;
		} else if (*text != '}') {
			read_member(&e, text);
		} else if (c->read++ % c->every == 0) {
			compare_type(c, &e);
		}
	}
	assert_int_equal(pclose(in), 0);
	print_message("# %zu types with %zu members, of which %zu are bit fields; %zu are ambiguous\n",
		      c->types, c->members, c->bit_fields, c->ambiguous);
	assert_true(c->bit_fields && c->ambiguous < c->types / 10);
}

static void kernel_types_agree_with_pahole(void **state)
{
	struct comparison c = { .ctx = sym_context_new(), .every = 16 };
	char *self = realpath("/proc/self/exe", NULL);
	const char *folder = sym_format(c.ctx, "%s.btf", self);

	free(self);
	assert_int_equal(system(sym_format(c.ctx, "mkdir -p '%s' && " COPY_BTF " '%s/vmlinux'", folder,
					   folder)), 0);
	c.ctx->btf_folder = folder;
	compare_with(&c, sym_format(c.ctx, PAHOLE " -F btf '%s/vmlinux'", folder));
	assert_true(c.types >= 400);
	sym_context_free(c.ctx);
}

static void libc_types_agree_with_pahole(void **state)
{
	struct comparison c = { .ctx = sym_context_new(), .every = 1 };
	struct sym_files files;

	assert_int_equal(sym_listed_files(c.ctx, "libc", 0, &files), 0);
	c.file = files.v[0];
	assert_true(sym_has_dwarf(c.file));
	compare_with(&c, sym_format(c.ctx, PAHOLE " '%s'", c.file->debug_path));
	assert_true(c.types >= 200);
	sym_context_free(c.ctx);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(kernel_types_agree_with_pahole),
		cmocka_unit_test(libc_types_agree_with_pahole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
