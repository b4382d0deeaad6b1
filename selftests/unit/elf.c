// SPDX-License-Identifier: GPL-2.0-only
/* Damaged ELF files get an error or an answer, and never a crash. ROUNDS=N tries more. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <cmocka.h>

#include "symbols/elf/file.h"

/* It has markers, sleds, an IFUNC, a switch, versions and DWARF. */
#define BUILD "gcc -O2 -g -shared -fPIC -D_GNU_SOURCE -fpatchable-function-entry=2 "	\
	      "-Wl,-z,muldefs,-z,noseparate-code,--default-symver -o %s "		\
	      "../programs/cases/usdt_operands.c ../programs/cases/ifunc.c "		\
	      "../programs/cases/shapes.c ../programs/cases/clones.c"

static struct sym_context *owner;
static const uint8_t *original;
static uint8_t *image;
static size_t size;
static char path[64], message[1024];
static int fd;

static int build(void **state)
{
	(void)state;
	owner = sym_context_new();
	fd = memfd_create("elf", 0);
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), fd);
	if (system(sym_format(owner, BUILD, path)))
		return -1;
	original = (uint8_t *)sym_read_all(owner, sym_open_in(-1, path), &size);
	image = sym_copy(owner, original, size);
	return 0;
}

static int clean_up(void **state)
{
	(void)state;
	sym_context_free(owner);
	return close(fd);
}

static int count_entry(const struct sym_entry *entry, void *count)
{
	*(size_t *)count += strlen(entry->name) > 0;
	return 0;
}

/* Lists and resolves all of the first @length bytes, and restores the image. */
static int examine(size_t length)
{
	struct sym_query query = { .file = path, .provider = "*", .name = "*", .flags = SYM_PROTOTYPE };
	struct sym_context *ctx = sym_context_new();
	struct sym_result result;
	size_t count = 0;
	int error;

	assert_int_equal(ftruncate(fd, length), 0);
	assert_int_equal(pwrite(fd, image, length, 0), length);
	error = sym_list_file(ctx, path, NULL, count_entry, &count);
	snprintf(message, sizeof(message), "%s", sym_error(ctx));
	for (query.kind = TRACECTL_KIND_USER; query.kind <= TRACECTL_KIND_MARKER; query.kind++)
		if (sym_resolve(ctx, &query, &result))
			assert_true(*sym_error(ctx));
	sym_context_free(ctx);
	memcpy(image, original, size);
	return error ?: (int)count;
}

static void assert_refused(size_t length, const char *reason)
{
	assert_int_equal(examine(length), -ENOEXEC);
	if (!strstr(message, reason))
		fail_msg("no '%s' in '%s'", reason, message);
}

static void each_fault_is_named(void **state)
{
	GElf_Ehdr *header = (GElf_Ehdr *)image;

	(void)state;
	assert_true(examine(size) > 20);
	assert_refused(0, "not an ELF file");
	for (size_t length = SELFMAG; length < size; length += length / 4 + 1)
		assert_refused(length, "truncated");
	assert_refused(size - 1, "truncated");

	memcpy(image, "#!/bin/sh", 9);
	assert_refused(size, "script");
	header->e_ident[EI_CLASS] = ELFCLASS32;
	assert_refused(size, "32-bit");
	header->e_machine = EM_AARCH64;
	assert_refused(size, "another architecture");
	header->e_type = ET_REL;
	assert_refused(size, "neither a program nor");
	header->e_phentsize++;
	assert_refused(size, "corrupt");
	((GElf_Shdr *)(image + header->e_shoff))[3].sh_size = -1;
	assert_refused(size, "corrupt");
}

/* As after prelink: the notes keep the addresses from before the sections moved. */
static void markers_follow_their_base(void **state)
{
	struct sym_context *before = sym_context_new(), *after = sym_context_new();
	const size_t note_header = 20;
	struct sym_marker expected;
	struct sym_file *file;
	uint64_t addresses[3];
	GElf_Shdr notes;

	(void)state;
	examine(size);
	file = sym_file_from_fd(before, fd, path);
	sym_load_markers(file);
	expected = file->markers.v[0];
	assert_non_null(sym_section(file->elf, ".note.stapsdt", &notes));
	memcpy(addresses, original + notes.sh_offset + note_header, sizeof(addresses));
	assert_int_equal(addresses[0], expected.address);
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		addresses[i] += 0x100000;
	assert_int_equal(pwrite(fd, addresses, sizeof(addresses), notes.sh_offset + note_header),
			 sizeof(addresses));

	file = sym_file_from_fd(after, fd, path);
	assert_int_equal(sym_marker_at(file, expected.address)->semaphore, expected.semaphore);
	sym_context_free(before);
	sym_context_free(after);
}

static void random_damage(void **state)
{
	static const uint8_t extremes[] = { 0, 1, 0x7f, 0x80, 0xff };
	int rounds = atoi(getenv("ROUNDS") ?: "1000"), accepted = 0;

	(void)state;
	for (int seed = 0; seed < rounds; seed++) {
		srandom(seed);
		for (int hits = 1 << random() % 8; hits; hits--)
			image[random() % size] = random() % 2 ? random() :
						 extremes[random() % ARRAY_SIZE(extremes)];
		/* Without section headers, other code finds the tables. */
		if (seed % 4 == 3) {
			((GElf_Ehdr *)image)->e_shoff = 0;
			((GElf_Ehdr *)image)->e_shnum = 0;
		}
		accepted += examine(size) >= 0;
	}
	/* The damage must get past the first checks, to test what lies behind them. */
	assert_true(accepted > rounds / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_fault_is_named),
		cmocka_unit_test(markers_follow_their_base),
		cmocka_unit_test(random_damage),
	};

	return cmocka_run_group_tests(tests, build, clean_up);
}
