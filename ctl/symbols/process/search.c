// SPDX-License-Identifier: GPL-2.0-only
/*
 * Searching the disk for a file that is given by a short name, as a shell or the
 * loader would: in PATH, a program's run path, LD_LIBRARY_PATH, ld.so.cache and the
 * usual directories. The variables are those of our own environment, while the
 * directories may be under another process's root.
 */
#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/process/process.h"

#define CACHE_MAGIC	"glibc-ld.so.cache1.1"
#define CACHE_COUNT	20	/* offsets in its header */
#define CACHE_ENTRIES	48

#define DEFAULT_PATH	"/usr/local/bin:/usr/bin:/bin"
#define SYSTEM_PATH	"/usr/local/sbin:/usr/sbin:/sbin"
#define LIBRARY_PATH	"/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib"

struct cache_entry {
	uint32_t flags, name, path, unused;
	uint64_t hwcap;
};

/* "libc" is libc.so.6 and libc-2.31.so, but neither libcap.so nor libc-client.so. */
bool sym_short_name_matches(const char *name, const char *path)
{
	const char *rest = basename(path);

	if (!sym_starts_with(rest, name))
		return false;
	rest += strlen(name);
	return !*rest || sym_starts_with(rest, ".so") ||
	       ((*rest == '.' || *rest == '-') && isdigit((unsigned char)rest[1]));
}

/* Returns the next element of a list such as PATH, or NULL. */
static const char *next_directory(struct sym_context *ctx, const char **list)
{
	const char *start = *list, *end;

	if (!start)
		return NULL;
	end = strchrnul(start, ':');
	*list = *end ? end + 1 : NULL;
	return end == start ? "." : sym_strndup(ctx, start, end - start);
}

static bool is_program(int root, const char *path)
{
	int fd = sym_open_in(root, path);
	struct stat st;
	bool found;

	if (fd < 0)
		return false;
	found = !fstat(fd, &st) && S_ISREG(st.st_mode) && st.st_mode & 0111;
	close(fd);
	return found;
}

const char *sym_search_path(struct sym_context *ctx, int root, const char *name)
{
	const char *list = sym_format(ctx, "%s:" SYSTEM_PATH, getenv("PATH") ?: DEFAULT_PATH);
	const char *directory;

	while ((directory = next_directory(ctx, &list))) {
		const char *path = sym_format(ctx, "%s/%s", directory, name);

		if (is_program(root, path))
			return path;
	}
	return NULL;
}

/* Of several matches this takes the longest name, as libfoo.so may be a linker script. */
static const char *search_directory(struct sym_context *ctx, int root, const char *directory,
				    const char *name)
{
	int fd = sym_open_in(root, directory);
	DIR *entries = fd < 0 ? NULL : fdopendir(fd);
	const char *best = NULL;
	struct dirent *entry;

	if (!entries) {
		if (fd >= 0)
			close(fd);
		return NULL;
	}
	while ((entry = readdir(entries))) {
		const char *so = strstr(entry->d_name, ".so");

		if (!so || so[3 + strspn(so + 3, ".0123456789")] ||
		    !sym_short_name_matches(name, entry->d_name))
			continue;
		if (!best || strlen(entry->d_name) > strlen(basename(best)))
			best = sym_format(ctx, "%s/%s", directory, entry->d_name);
	}
	closedir(entries);
	return best;
}

/* @origin, if there is one, is the file whose directory $ORIGIN means. */
static const char *search_list(struct sym_context *ctx, int root, const char *list,
			       const char *origin, const char *name)
{
	const char *directory, *path = NULL;

	while (!path && (directory = next_directory(ctx, &list))) {
		if (origin && (sym_starts_with(directory, "$ORIGIN") ||
			       sym_starts_with(directory, "${ORIGIN}")))
			directory = sym_format(ctx, "%.*s%s", (int)(basename(origin) - origin),
					       origin, strchrnul(directory, '/'));
		path = search_directory(ctx, root, directory, name);
	}
	return path;
}

const char *sym_search_run_path(struct sym_file *program, const char *name)
{
	size_t new_index = 0, old_index = 0;
	const char *list = sym_dynamic_string(program, DT_RUNPATH, &new_index) ?:
			   sym_dynamic_string(program, DT_RPATH, &old_index);

	return search_list(program->ctx, program->root, list, program->path, name);
}

static const char *search_cache(struct sym_context *ctx, int root, const char *name)
{
	const char *whole, *cache;
	struct cache_entry entry;
	size_t size, count, i;

	whole = sym_read_all(ctx, sym_open_in(root, "/etc/ld.so.cache"), &size);
	cache = whole ? memmem(whole, size, CACHE_MAGIC, strlen(CACHE_MAGIC)) : NULL;
	if (!cache || size - (cache - whole) < CACHE_ENTRIES)
		return NULL;
	size -= cache - whole;
	count = sym_load32(cache + CACHE_COUNT);
	for (i = 0; i < count && CACHE_ENTRIES + (i + 1) * sizeof(entry) <= size; i++) {
		memcpy(&entry, cache + CACHE_ENTRIES + i * sizeof(entry), sizeof(entry));
		if (entry.flags == SYM_LD_CACHE_FLAGS && entry.name < size && entry.path < size &&
		    cache[entry.name] == name[0] && sym_short_name_matches(name, cache + entry.name))
			return cache + entry.path;
	}
	return NULL;
}

const char *sym_search_libraries(struct sym_context *ctx, int root, const char *name)
{
	return search_list(ctx, root, getenv("LD_LIBRARY_PATH"), NULL, name) ?:
	       search_cache(ctx, root, name) ?:
	       search_list(ctx, root, LIBRARY_PATH, NULL, name);
}
