// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading DWARF's line tables, one function at a time.
 *
 * The table of a unit is decoded only if its header may name the source that is wanted.
 * Each row is then given to the copy of a function that its line is of. The code of a copy
 * does not settle that for gcc, which marks a statement before whatever instruction comes next,
 * so the lines on which the functions are declared count too.
 */
#include <errno.h>
#include <sys/param.h>

#include "symbols/types/die.h"

#define MAX_DEPTH	128

int sym_load_lines(struct sym_file *file)
{
	if (!sym_has_dwarf(file))
		return sym_no_dwarf(file, "no source line is known");
	if (!sym_read_line_sections(&file->dwarf->sections))
		return sym_fail(file->ctx, ENODATA, "the line tables of %s are damaged", file->path);
	return 0;
}

bool sym_source_matches(const char *path, const char *source)
{
	size_t have = strlen(path), want;

	while (sym_starts_with(source, "./"))
		source += 2;
	want = strlen(source);
	return want <= have && !strcmp(path + have - want, source) &&
	       (want == have || path[have - want - 1] == '/');
}

static const char *full_source(struct sym_context *ctx, struct sym_unit *unit, const char *path)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(&unit->skeleton, DW_AT_comp_dir, &attribute));
	char *text, *root, *out;

	/* libdw has put the folder before some paths, and it may be relative itself. */
	if (*path != '/' && folder && *folder &&
	    !(sym_starts_with(path, folder) && path[strlen(folder)] == '/'))
		path = sym_format(ctx, "%s/%s", folder, path);
	text = sym_copy(ctx, path, strlen(path) + 1);
	if (!text)
		return path;
	root = text + (*text == '/');
	out = root;
	for (size_t length; *path; path += length + (path[length] == '/')) {
		length = strcspn(path, "/");
		if (sym_starts_with(path, "../") && out > root) {
			for (out--; out > root && out[-1] != '/'; out--)
				;
		} else if (length && !sym_starts_with(path, "./") && !sym_starts_with(path, "../")) {
			out = mempcpy(out, path, length + (path[length] == '/'));
		}
	}
	*out = '\0';
	return text;
}

const char *sym_full_source(const struct sym_line_table *table, const char *path)
{
	return full_source(table->file->ctx, table->function->unit, path);
}

const char *sym_short_source(const struct sym_line_table *table, const char *path)
{
	const char *folder = sym_full_source(table, "./");

	path = sym_full_source(table, path);
	return sym_starts_with(path, folder) ? path + strlen(folder) : path;
}

/* @name is DW_AT_decl_file or DW_AT_call_file. Returns "" if there is none. */
static const char *source_of(struct sym_unit *unit, Dwarf_Die *die, unsigned int name)
{
	Dwarf_Die owner = unit->skeleton;
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;

	if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index))
		return "";
	if (attribute.cu != unit->die.cu &&
	    !dwarf_cu_die(attribute.cu, &owner, NULL, NULL, NULL, NULL, NULL, NULL))
		return "";
	return dwarf_getsrcfiles(&owner, &files, NULL) ? "" :
	       dwarf_filesrc(files, index, NULL, NULL) ?: "";
}

void sym_read_code(struct sym_context *ctx, const struct sym_unit *unit, Dwarf_Die *die,
		   struct sym_spans *code)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		uint64_t bias = !base && dwarf_hasattr(die, DW_AT_ranges) && start < unit->base ?
				unit->base : 0;

		/* An empty range says where a copy with no instruction of its own is. */
		if (start <= end && start + bias > 1)
			sym_append(ctx, code, (struct sym_span){ start + bias, end + bias - 1 });
	}
}

bool sym_code_holds(const struct sym_spans *code, uint64_t address)
{
	const struct sym_span *span;

	sym_for_each(span, code)
		if (span->low <= address && address <= span->high)
			return true;
	return false;
}

const char *sym_copy_name(struct sym_copy *copy)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(&copy->die, DW_AT_linkage_name, &attribute)) ?:
	       dwarf_diename(&copy->die) ?: "";
}

static void add_copy(struct sym_line_table *table, Dwarf_Die *die, uint32_t parent, int depth);

static void add_copies_within(struct sym_line_table *table, Dwarf_Die *scope, uint32_t parent,
			      int depth)
{
	Dwarf_Die die;

	if (depth > MAX_DEPTH)
		return;
	sym_for_each_child(&die, scope) {
		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine)
			add_copy(table, &die, parent, depth + 1);
		else if (dwarf_tag(&die) == DW_TAG_lexical_block)
			add_copies_within(table, &die, parent, depth + 1);
	}
}

static void add_copy(struct sym_line_table *table, Dwarf_Die *die, uint32_t parent, int depth)
{
	struct sym_unit *unit = table->function->unit;
	uint32_t index = table->copies.n;
	struct sym_copy copy = {
		.die = *die, .parent = parent,
		.path = source_of(unit, die, DW_AT_decl_file),
		.call_path = source_of(unit, die, DW_AT_call_file),
		.line = sym_die_number(die, DW_AT_decl_line),
		.call_line = sym_die_number(die, DW_AT_call_line),
	};

	sym_read_code(table->file->ctx, unit, die, &copy.code);
	sym_append(table->file->ctx, &table->copies, copy);
	if (table->copies.n == index)
		return;
	add_copies_within(table, die, index, depth);
	table->copies.v[index].end = table->copies.n;
}

/* Returns false for a row that only ends a run of code. */
static bool read_row(Dwarf_Lines *lines, size_t index, struct sym_row *row)
{
	Dwarf_Line *line = dwarf_onesrcline(lines, index);
	int number = 0, column = 0;
	bool is_end = true;

	*row = (struct sym_row){ .path = dwarf_linesrc(line, NULL, NULL) ?: "" };
	dwarf_lineaddr(line, &row->address);
	dwarf_lineno(line, &number);
	dwarf_linecol(line, &column);
	dwarf_linebeginstatement(line, &row->is_statement);
	dwarf_lineendsequence(line, &is_end);
	row->line = number;
	row->column = column;
	return !is_end;
}

static void add_rows(struct sym_line_table *table, Dwarf_Lines *lines, size_t count,
		     const struct sym_span *span)
{
	size_t low = 0, high = count;
	struct sym_row row;

	while (low < high) {
		read_row(lines, low + (high - low) / 2, &row);
		if (row.address < span->low)
			low += (high - low) / 2 + 1;
		else
			high = low + (high - low) / 2;
	}
	for (; low < count; low++) {
		const struct sym_row *last = table->rows.n ? &table->rows.v[table->rows.n - 1] : NULL;

		if (!read_row(lines, low, &row))
			continue;
		if (row.address > span->high)
			break;
		row.view = last && last->address == row.address ? last->view + 1 : 0;
		/* LLVM leaves the flag out after a row of the same line, even at a label. */
		row.is_statement |= table->style == SYM_ROWS_MINGLED;
		sym_append(table->file->ctx, &table->rows, row);
	}
}

static bool is_same_name(const char *path, const char *other)
{
	return !strcmp(basename(path), basename(other));
}

static uint32_t innermost_copy(const struct sym_line_table *table, uint64_t address)
{
	uint32_t found = 0;

	for (uint32_t i = 1; i < table->copies.v[found].end;) {
		if (sym_code_holds(&table->copies.v[i].code, address))
			found = i++;
		else
			i = table->copies.v[i].end;
	}
	return found;
}

/* Returns how far @address is from the code of @copy, where 0 is within it. */
static uint64_t distance_to(const struct sym_copy *copy, uint64_t address)
{
	uint64_t nearest = UINT32_MAX;
	const struct sym_span *span;

	sym_for_each(span, &copy->code) {
		if (address < span->low)
			nearest = MIN(nearest, span->low - address);
		else
			nearest = MIN(nearest, address > span->high ? address - span->high : 0);
	}
	return nearest;
}

/*
 * A line is of the function that is declared last before it, unless that one is called from
 * the line or from below it within the function that encloses it, as a lambda is.
 */
static bool may_own(const struct sym_line_table *table, const struct sym_copy *copy,
		    const struct sym_row *row)
{
	const struct sym_copy *caller = &table->copies.v[copy->parent];

	if (copy->line > row->line || !is_same_name(copy->path, row->path))
		return false;
	return copy == caller || caller->line >= copy->line || copy->call_line < copy->line ||
	       !is_same_name(copy->call_path, row->path) || row->line < copy->call_line;
}

static void find_marked_owner(struct sym_line_table *table, struct sym_row *row)
{
	const struct sym_copy *copy, *best = NULL;

	sym_for_each(copy, &table->copies) {
		if ((best && copy->line < best->line) || !may_own(table, copy, row))
			continue;
		if (!best || copy->line > best->line ||
		    distance_to(copy, row->address) <= distance_to(best, row->address))
			best = copy;
	}
	row->copy = best ? best - table->copies.v : innermost_copy(table, row->address);
	row->is_stray = !best;
}

/* Without marks, a line that only makes an inlined call has no row of its own. */
static void add_call_rows(struct sym_line_table *table)
{
	for (size_t i = 1; i < table->copies.n; i++) {
		struct sym_copy *copy = &table->copies.v[i];
		const struct sym_span *span;

		sym_for_each(span, &copy->code)
			if (span->low <= span->high)
				sym_append(table->file->ctx, &table->rows, (struct sym_row){
					.address = span->low, .path = copy->call_path,
					.line = copy->call_line, .copy = copy->parent,
					.is_statement = true, .is_call = true,
				});
	}
}

/* An inlined call is begun anew only where the same part of the callee comes again. */
static void locate_call_rows(struct sym_line_table *table)
{
	struct sym_row *row;

	sym_for_each(row, &table->rows) {
		const struct sym_row *last = row->is_call ? sym_last_up_to(&table->rows, row->address) :
							    NULL;

		if (last && !last->is_call)
			row->column = 1U << 31 | last->line << 10 | last->column;
	}
}

/*
 * gcc marks no statement at all in some templates. Elsewhere a line without a mark has been
 * merged with others, and its instructions also run when it does not.
 */
static void find_unmarked_rows(struct sym_line_table *table)
{
	uint32_t opening = table->rows.n ? table->rows.v[0].line : 0;
	struct sym_row *row;

	sym_for_each(row, &table->rows)
		if (row->is_statement && !row->copy && !row->is_stray && row->line != opening)
			return;
	sym_for_each(row, &table->rows)
		row->is_unmarked = !row->copy && row->line != opening && !row->is_statement &&
				   row == sym_last_up_to(&table->rows, row->address);
}

static enum sym_row_style style_of(struct sym_subprogram *function)
{
	const struct sym_unit *unit = function->unit;

	if (unit->gcc)
		return unit->tracks_variables ? SYM_ROWS_MARKED : SYM_ROWS_IN_ORDER;
	/* clang describes the calls only of optimized code, and rustc gives no such sign. */
	if (unit->language == SYM_LANGUAGE_RUST || dwarf_hasattr(&function->die, DW_AT_call_all_calls) ||
	    dwarf_hasattr(&function->die, DW_AT_GNU_all_call_sites))
		return SYM_ROWS_MINGLED;
	return SYM_ROWS_IN_ORDER;
}

static struct sym_subprogram *function_around(struct sym_file *file, uint64_t address,
					      struct sym_range *range)
{
	return sym_range_at(file, address, range) ? sym_find_subprogram(file, range->start) : NULL;
}

static struct sym_line_table *table_of(struct sym_file *file, struct sym_subprogram *function)
{
	struct sym_line_table *table = table_find(&file->dwarf->lines, (uintptr_t)function->die.addr);
	const struct sym_span *span;
	Dwarf_Lines *lines;
	struct sym_row *row;
	size_t count;

	if (table || dwarf_getsrclines(&function->unit->skeleton, &lines, &count))
		return table;
	table = sym_alloc(file->ctx, sizeof(*table));
	if (!table)
		return NULL;
	*table = (struct sym_line_table){
		.file = file, .function = function, .style = style_of(function),
	};
	add_copy(table, &function->die, 0, 0);
	if (!table->copies.n || !table->copies.v[0].code.n)
		return NULL;
	table->start = table->copies.v[0].code.v[0].low;
	sym_sort(file->ctx, &table->copies.v[0].code);
	if (table->style != SYM_ROWS_MARKED)
		add_call_rows(table);
	sym_for_each(span, &table->copies.v[0].code)
		add_rows(table, lines, count, span);
	sym_sort(file->ctx, &table->rows);
	sym_for_each(row, &table->rows) {
		if (table->style == SYM_ROWS_MARKED && row->is_statement)
			find_marked_owner(table, row);
		else if (!row->is_call)
			row->copy = innermost_copy(table, row->address);
	}
	if (table->style == SYM_ROWS_MARKED)
		find_unmarked_rows(table);
	else
		locate_call_rows(table);
	sym_table_put(file->ctx, &file->dwarf->lines, (uintptr_t)function->die.addr, table);
	return table;
}

struct sym_line_table *sym_line_table_at(struct sym_file *file, uint64_t address)
{
	struct sym_range range;
	struct sym_subprogram *function = function_around(file, address, &range);

	return function ? table_of(file, function) : NULL;
}

/*
 * The header of a table has the names of its files, or since DWARF 5 their offsets in
 * .debug_line_str. Taking any four bytes for such an offset can only give a needless yes.
 */
static bool may_name(struct sym_file *file, struct sym_unit *unit, const char *name)
{
	const struct sym_debug_section *table = &file->dwarf->sections.v[SYM_DEBUG_LINE];
	const struct sym_debug_section *strings = &file->dwarf->sections.v[SYM_DEBUG_LINE_STR];
	uint64_t start = sym_die_number(&unit->skeleton, DW_AT_stmt_list), size;
	size_t length = strlen(name), lead;
	const uint8_t *header;

	if (table->size < 12 || start > table->size - 12)
		return false;
	header = table->bytes + start;
	if (sym_load32(header) == UINT32_MAX)
		return true;
	lead = header[4] < 5 ? 10 : 12;
	size = MIN(sym_load32(header + lead - 4) + lead, table->size - start);
	if (memmem(header, size, name, length + 1))
		return true;
	for (size_t i = lead; header[4] >= 5 && i + 4 <= size; i++) {
		uint32_t offset = sym_load32(header + i);
		const uint8_t *text, *end;

		if (offset >= strings->size)
			continue;
		text = strings->bytes + offset;
		end = memchr(text, 0, strings->size - offset);
		if (end && (size_t)(end - text) >= length && !memcmp(end - length, name, length))
			return true;
	}
	return false;
}

/* This remembers the answer for the last path, as neighbouring rows mostly share it. */
struct source_matcher {
	struct sym_context *ctx;
	struct sym_unit *unit;
	const char *source, *last;
	bool matched;
};

static bool is_wanted_source(struct source_matcher *m, const char *path)
{
	if (path != m->last)
		m->matched = is_same_name(path, m->source) &&
			     (!strchr(m->source, '/') || sym_source_matches(path, m->source) ||
			      sym_source_matches(full_source(m->ctx, m->unit, path), m->source));
	m->last = path;
	return m->matched;
}

static void note_neighbour(struct sym_line_search *search, uint32_t line)
{
	if (line < search->line)
		search->before = MAX(search->before, line);
	else if (line > search->line)
		search->after = MIN(search->after ?: line, line);
}

static void search_table(struct sym_line_table *table, struct source_matcher *m,
			 struct sym_line_search *search)
{
	const struct sym_line_match *match;
	const struct sym_row *row;

	sym_for_each(row, &table->rows) {
		bool known = false;

		if (!sym_begins_line(row) || !is_wanted_source(m, row->path))
			continue;
		note_neighbour(search, row->line);
		if (row->line != search->line)
			continue;
		sym_for_each(match, &search->matches)
			known |= match->table == table && sym_is_same_source(match->path, row->path);
		if (!known)
			sym_append(m->ctx, &search->matches, (struct sym_line_match){ table, row->path });
	}
}

/* Rows remain of code that the linker has discarded, or has taken from another unit. */
static void search_unit_lines(struct sym_file *file, struct sym_unit *unit,
			      struct sym_line_search *search)
{
	struct source_matcher m = { .ctx = file->ctx, .unit = unit, .source = search->source };
	struct sym_subprogram *function = NULL;
	struct sym_line_table *table;
	struct sym_range range = { 0 };
	Dwarf_Lines *lines;
	struct sym_row row;
	size_t count;

	if (dwarf_getsrclines(&unit->skeleton, &lines, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		if (!read_row(lines, i, &row) || !row.line || !is_wanted_source(&m, row.path))
			continue;
		if (row.address < range.start || row.address >= range.end) {
			range.end = 0;
			function = function_around(file, row.address, &range);
			search->obstacle = search->obstacle ?: unit->obstacle;
		}
		if (!function || function->unit != unit)
			continue;
		if (row.is_statement)
			note_neighbour(search, row.line);
		if (row.line != search->line && style_of(function) == SYM_ROWS_MARKED)
			continue;
		table = table_of(file, function);
		if (table)
			search_table(table, &m, search);
		function = NULL;
	}
}

void sym_search_line(struct sym_file *file, struct sym_line_search *search)
{
	Dwarf_CU *position = NULL;
	struct sym_unit *unit;

	while ((unit = sym_next_unit(file, &position)))
		if (may_name(file, unit, basename(search->source)))
			search_unit_lines(file, unit, search);
}

void sym_suggest_sources(struct sym_file *file, struct sym_suggestions *nearest)
{
	Dwarf_CU *position = NULL;
	struct sym_unit *unit;

	while ((unit = sym_next_unit(file, &position)))
		sym_suggest(nearest, basename(sym_unit_name(unit)));
}
