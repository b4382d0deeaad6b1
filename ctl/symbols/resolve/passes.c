// SPDX-License-Identifier: GPL-2.0-only
/*
 * Choosing the rows at which a pass through a source line begins.
 *
 * A line has many rows. Some are the steps of one pass, and to probe them all would give
 * several hits for it. Others are copies, which the compiler makes when it inlines a function,
 * unrolls a loop or duplicates a path. To probe only the lowest address, as a debugger does,
 * would miss the passes through those.
 *
 * So the function's jumps are followed from its entry, with the states that a thread can be in
 * at each instruction: outside the line, or within a pass. A row is chosen if it can be reached
 * from outside. The question is what ends a pass:
 *
 *  - In code that is not optimized nothing needs to, as a line has no copies.
 *  - gcc marks each statement, so the mark of another line does. Only the marks of the line's
 *    first statement are candidates. A function with none is treated as LLVM's are.
 *  - LLVM mingles the instructions of several lines, so another line proves nothing. A row is
 *    taken for a copy if it is in a loop that no chosen row is in, or if it has the column of a
 *    chosen row, and lies between two calls of this line with another line before it.
 */
#include <sys/param.h>

#include "symbols/resolve/passes.h"

#define NO_NODE		UINT32_MAX

#define JOINED		"has no instruction of its own at a place where paths join, so it may also be hit from the other path"
#define UNMARKED	"is in optimized code that does not mark its statements, so it is hit when its instructions run, which may not be once for each pass"

/* These are the states. */
#define OUTSIDE		(1 << 0)
#define WITHIN		(1 << 1)
#define CALLED		(1 << 2)	/* within, and the line has made a call */
#define LEFT		(1 << 3)	/* after that, another line has run */

/* A node is an instruction. */
struct node {
	uint64_t address;
	struct sym_flow flow;
	uint32_t target;
	uint32_t first_row, end_row;	/* the last row before @end_row has its line */
	bool follows, is_target;	/* how it is reached */
	bool queued;
	uint8_t states;
};

struct row_mark {
	uint8_t states;		/* in which it is reached */
	bool chosen;
};

struct sym_flow_graph {
	struct sym_line_table *table;
	DECLARE_VECTOR(struct node, nodes);
	DECLARE_VECTOR(uint32_t, cases);	/* where an indirect jump may lead */
	DECLARE_VECTOR(uint32_t, queue);
	struct row_mark *marks;

	/* This is the question that is being answered. */
	const char *path;
	uint32_t line, copy, column;
	enum sym_row_style style;
};

static uint32_t node_at(const struct sym_flow_graph *g, uint64_t address)
{
	const struct node *node = sym_last_up_to(&g->nodes, address);

	return node && node->address == address ? node - g->nodes.v : NO_NODE;
}

static void decode_nodes(struct sym_flow_graph *g, const struct sym_span *span, uint32_t *row)
{
	const struct sym_line_table *table = g->table;
	struct node node = { .address = span->low };
	size_t n = g->nodes.n;

	if (n && g->nodes.v[n - 1].address >= span->low)
		return;
	while (node.address <= span->high && sym_decode_flow(table->file, node.address, &node.flow)) {
		while (*row < table->rows.n && table->rows.v[*row].address < node.address)
			++*row;
		node.first_row = *row;
		while (*row < table->rows.n && table->rows.v[*row].address == node.address)
			++*row;
		node.end_row = *row;
		sym_append(table->file->ctx, &g->nodes, node);
		node.address += node.flow.length;
		node.follows = node.flow.goes_on;
	}
}

/*
 * What nothing is seen to lead to is a case of a switch, or else a landing pad for an
 * exception, which is treated as if it followed the code before it.
 */
static void link_nodes(struct sym_flow_graph *g)
{
	bool has_switch = false, reached = false;
	struct node *node;

	sym_for_each(node, &g->nodes) {
		node->target = node_at(g, node->flow.target);
		if (node->target != NO_NODE)
			g->nodes.v[node->target].is_target = true;
		has_switch |= node->flow.is_indirect;
	}
	sym_for_each(node, &g->nodes) {
		node->follows &= reached;
		reached = node->follows || node->is_target || node->address == g->table->start;
		if (reached || node->flow.is_nop)
			continue;
		reached = true;
		if (has_switch || node == g->nodes.v) {
			sym_append(g->table->file->ctx, &g->cases, node - g->nodes.v);
			continue;
		}
		for (struct node *at = node; at > g->nodes.v && (at == node || at->flow.is_nop); at--)
			at->follows = true;
	}
}

struct sym_flow_graph *sym_new_flow_graph(struct sym_line_table *table)
{
	struct sym_context *ctx = table->file->ctx;
	struct sym_flow_graph *g = sym_alloc(ctx, sizeof(*g));
	const struct sym_span *span;
	uint32_t row = 0;

	if (!g)
		return NULL;
	g->table = table;
	sym_for_each(span, &table->copies.v[0].code)
		decode_nodes(g, span, &row);
	link_nodes(g);
	g->marks = sym_alloc(ctx, (table->rows.n + 1) * sizeof(*g->marks));
	return g->marks && sym_reserve(ctx, &g->queue, g->nodes.n + 1) ? g : NULL;
}

static bool is_of_line(const struct sym_flow_graph *g, const struct sym_row *row)
{
	return row->line == g->line && row->copy == g->copy && sym_is_same_source(row->path, g->path);
}

static bool is_candidate(const struct sym_flow_graph *g, const struct sym_row *row)
{
	return sym_begins_line(row) && is_of_line(g, row) &&
	       (g->style != SYM_ROWS_MARKED || row->column == g->column);
}

/* What was inlined into the line's function may be a call that the line makes. */
static bool is_elsewhere(const struct sym_flow_graph *g, const struct sym_row *row)
{
	return (g->style == SYM_ROWS_MARKED ? row->is_statement : row->line) && !row->is_stray &&
	       !is_of_line(g, row) && !sym_is_inlined_in(g->table, row->copy, g->copy);
}

static bool is_work_of_line(const struct sym_flow_graph *g, const struct sym_row *row)
{
	const struct sym_copy *copy = &g->table->copies.v[row->copy];

	if (!sym_is_inlined_in(g->table, row->copy, g->copy))
		return is_of_line(g, row);
	while (copy->parent != g->copy)
		copy = &g->table->copies.v[copy->parent];
	return copy->call_line == g->line;
}

static uint8_t step_over_rows(struct sym_flow_graph *g, const struct node *node, uint8_t states)
{
	const struct sym_row *rows = g->table->rows.v;
	enum sym_row_style style = g->style;
	bool is_padding = style != SYM_ROWS_MARKED && node->flow.is_nop && node->flow.length > 1 &&
			  node->address != g->table->start;

	for (uint32_t i = node->first_row; i < node->end_row; i++) {
		if (is_candidate(g, &rows[i]) && !is_padding) {
			g->marks[i].states |= states;
			if (style != SYM_ROWS_MINGLED || rows[i].column == g->column)
				states = WITHIN;
			else if (states & OUTSIDE)
				states = (states & ~OUTSIDE) | WITHIN;
		} else if (style == SYM_ROWS_MARKED && is_elsewhere(g, &rows[i])) {
			states = OUTSIDE;
		} else if (states & CALLED && is_elsewhere(g, &rows[i]) &&
			   sym_is_same_source(rows[i].path, g->path)) {
			states = (states & ~CALLED) | LEFT;
		}
	}
	if (style == SYM_ROWS_MINGLED && node->flow.is_call && states & WITHIN && node->end_row &&
	    is_work_of_line(g, &rows[node->end_row - 1]))
		states = (states & ~WITHIN) | CALLED;
	return states;
}

/* This ends at a chosen row, and notes whether another line has been met. */
static uint8_t step_around_loop(struct sym_flow_graph *g, const struct node *node, uint8_t states)
{
	for (uint32_t i = node->first_row; i < node->end_row; i++) {
		if (g->marks[i].chosen)
			return 0;
		if (is_elsewhere(g, &g->table->rows.v[i]))
			states = LEFT;
	}
	return states;
}

static void reach_node(struct sym_flow_graph *g, uint32_t index, uint8_t states)
{
	struct node *node = index < g->nodes.n ? &g->nodes.v[index] : NULL;

	if (!node || !(states & ~node->states))
		return;
	node->states |= states;
	if (!node->queued)
		g->queue.v[g->queue.n++] = index;
	node->queued = true;
}

static void walk_nodes(struct sym_flow_graph *g, uint32_t first, uint8_t states,
		       uint8_t (*step)(struct sym_flow_graph *g, const struct node *node, uint8_t states))
{
	const uint32_t *target;
	struct node *node;

	sym_for_each(node, &g->nodes)
		node->states = 0;
	reach_node(g, first, states);
	while (g->queue.n) {
		uint32_t index = g->queue.v[--g->queue.n];

		node = &g->nodes.v[index];
		node->queued = false;
		states = step(g, node, node->states);
		reach_node(g, node->target, states);
		if (index + 1 < g->nodes.n && node[1].follows)
			reach_node(g, index + 1, states);
		if (node->flow.is_indirect)
			sym_for_each(target, &g->cases)
				reach_node(g, *target, states);
	}
}

static void mark_rows(struct sym_flow_graph *g)
{
	memset(g->marks, 0, g->table->rows.n * sizeof(*g->marks));
	walk_nodes(g, node_at(g, g->table->start), OUTSIDE, step_over_rows);
}

static bool is_in_own_loop(struct sym_flow_graph *g, const struct sym_row *row)
{
	uint32_t index = node_at(g, row->address);

	walk_nodes(g, index, WITHIN, step_around_loop);
	return index != NO_NODE && g->nodes.v[index].states & LEFT;
}

static bool leads_to_call(const struct sym_flow_graph *g, const struct sym_row *row)
{
	for (size_t i = node_at(g, row->address); i < g->nodes.n; i++) {
		const struct node *node = &g->nodes.v[i];

		if (node->flow.is_call || !node->flow.goes_on)
			return is_work_of_line(g, &g->table->rows.v[node->end_row - 1]);
	}
	return false;
}

/* The table does not say whether a mark stands before a label at its address, or after it. */
static bool may_precede_label(const struct sym_flow_graph *g, const struct sym_row *row)
{
	uint32_t index = node_at(g, row->address);
	const struct node *node = index == NO_NODE ? NULL : &g->nodes.v[index];

	if (!node || !node->is_target || !node->follows || node[-1].flow.is_nop)
		return false;
	while (++row < g->table->rows.v + node->end_row)
		if (is_elsewhere(g, row))
			return true;
	return false;
}

static void choose_column(struct sym_flow_graph *g)
{
	const struct sym_line_table *table = g->table;

	g->column = UINT32_MAX;
	if (g->style == SYM_ROWS_MINGLED)
		mark_rows(g);
	for (size_t i = 0; i < table->rows.n; i++) {
		const struct sym_row *row = &table->rows.v[i];

		if (sym_begins_line(row) && is_of_line(g, row) &&
		    (g->style != SYM_ROWS_MINGLED || g->marks[i].states & OUTSIDE))
			g->column = MIN(g->column, row->column);
	}
}

static void choose_rows(struct sym_flow_graph *g, struct sym_passes *passes)
{
	const struct sym_line_table *table = g->table;
	const struct sym_row *rows = table->rows.v;

	if (g->style == SYM_ROWS_MINGLED)
		passes->doubt = UNMARKED;
	choose_column(g);
	mark_rows(g);
	for (size_t i = 0; i < table->rows.n; i++)
		g->marks[i].chosen = g->marks[i].states & OUTSIDE ||
				     (g->marks[i].states & LEFT && rows[i].column == g->column &&
				      leads_to_call(g, &rows[i]));
	for (size_t i = 0; i < table->rows.n; i++) {
		struct row_mark *mark = &g->marks[i];

		if (mark->states && !mark->chosen && g->style == SYM_ROWS_MINGLED &&
		    is_in_own_loop(g, &rows[i]))
			mark->chosen = true;
		if (mark->chosen && g->style == SYM_ROWS_MARKED && may_precede_label(g, &rows[i]))
			passes->doubt = JOINED;
		if (mark->chosen)
			sym_append(table->file->ctx, &passes->rows, &rows[i]);
	}
}

void sym_find_passes(struct sym_flow_graph *g, const char *path, uint32_t line,
		     struct sym_passes *passes)
{
	const struct sym_line_table *table = g->table;
	const struct sym_row *row;

	g->path = path;
	g->line = line;
	for (uint32_t first = 0;; first = g->copy + 1) {
		g->copy = UINT32_MAX;
		sym_for_each(row, &table->rows) {
			if (row->line != line || !sym_begins_line(row) || row->copy < first ||
			    !sym_is_same_source(row->path, path))
				continue;
			g->copy = MIN(g->copy, row->copy);
			g->style = row->is_unmarked ? SYM_ROWS_MINGLED : table->style;
		}
		if (g->copy == UINT32_MAX)
			return;
		choose_rows(g, passes);
	}
}
