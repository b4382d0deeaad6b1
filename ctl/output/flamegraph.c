// SPDX-License-Identifier: GPL-2.0-only
/*
 * The flamegraph format: a profile drawn as one SVG file. It is complete as a picture,
 * and where its script can run, it also zooms and searches.
 */
#include <stdlib.h>

#include "output/profile.h"

#define WIDTH		1200
#define MARGIN		10
#define GRAPH_WIDTH	(WIDTH - 2 * MARGIN)
#define TOP		62
#define BOTTOM		30
#define MAX_TITLE	4095	/* bytes; the rest is cut off */
#define ROW		17
#define CHARACTER	6.7	/* the width of one, in the monospace font */
#define NARROWEST	0.05	/* pixels: what is narrower is left out */

static const char style[] =
	"<style>\n"
	"text { font: 11px 'DejaVu Sans Mono', Menlo, Consolas, monospace; fill: #111 }\n"
	"#title { font-size: 16px; font-weight: bold }\n"
	"#lost, #gaps { fill: #c00; font-weight: bold }\n"
	"#frames g, #search { cursor: pointer }\n"
	"#frames g:hover rect { stroke: #000; stroke-width: .6 }\n"
	"#frames text { pointer-events: none }\n"
	"#frames .found rect { fill: #e070e0 }\n"
	"#frames .caller { opacity: .5 }\n"
	"</style>\n";

/* The script reads names only from text nodes, and never sets markup. */
static const char script[] =
	"const byId = id => document.getElementById(id);\n"
	"const frames = [...byId('frames').children].map(g => {\n"
	"  const [title, rect, text] = g.children, get = key => +rect.getAttribute(key);\n"
	"  const about = title.textContent, name = about.slice(0, about.lastIndexOf(' ('));\n"
	"  const frame = { g, rect, text, name, x: get('x'), y: get('y'), w: get('width') };\n"
	"  g.onclick = () => zoom(frame);\n"
	"  g.onmouseover = () => byId('detail').textContent = about;\n"
	"  return frame;\n"
	"});\n"
	"function zoom(to) {\n"
	"  for (const f of frames) {\n"
	"    const caller = f.y > to.y, [inner, outer] = caller ? [to, f] : [f, to];\n"
	"    const middle = inner.x + inner.w / 2, scale = WIDTH / to.w;\n"
	"    const x = caller ? MARGIN : MARGIN + (f.x - to.x) * scale;\n"
	"    const w = caller ? WIDTH : f.w * scale, room = Math.floor((w - 5) / CHARACTER);\n"
	"    const letters = [...f.name];\n"
	"    f.g.style.display = middle > outer.x && middle < outer.x + outer.w ? '' : 'none';\n"
	"    f.g.classList.toggle('caller', caller);\n"
	"    f.rect.setAttribute('x', x);\n"
	"    f.rect.setAttribute('width', w);\n"
	"    f.text.setAttribute('x', x + 3);\n"
	"    f.text.textContent = letters.length <= room ? f.name :\n"
	"      room < 3 ? '' : letters.slice(0, room - 1).join('') + '\\u2026';\n"
	"  }\n"
	"}\n"
	"byId('search').textContent = 'Search';\n"
	"byId('detail').textContent = 'Click a frame to zoom in, and \"all\" to zoom out.';\n"
	"byId('search').onclick = () => {\n"
	"  const word = prompt('Highlight the names that contain:');\n"
	"  let width = 0, end = 0;\n"
	"  for (const f of [...frames].sort((a, b) => a.x - b.x)) {\n"
	"    if (!f.g.classList.toggle('found', !!word && f.name.includes(word))) continue;\n"
	"    width += Math.max(0, f.x + f.w - Math.max(end, f.x));\n"
	"    end = Math.max(end, f.x + f.w);\n"
	"  }\n"
	"  byId('search').textContent = word ? `Found: ${(100 * width / WIDTH).toFixed(1)}%` : 'Search';\n"
	"};\n";

struct graph {
	struct profile *profile;
	struct output *out;
	uint64_t total;
	double scale;		/* pixels for one unit of weight */
	unsigned int height;
};

/* Adds the weights of callees to their callers. Returns the sum of these siblings'. */
static uint64_t add_up_weights(struct profile *profile, struct node *node)
{
	uint64_t sum = 0;

	for (; node; node = node->next) {
		uint64_t *weight = profile_by_time(profile) ? &node->time : &node->calls;

		*weight += add_up_weights(profile, node->children);
		sum += *weight;
	}
	return sum;
}

static double width_of(const struct graph *graph, const struct node *node)
{
	return node_weight(graph->profile, node) * graph->scale;
}

static unsigned int count_rows(const struct graph *graph, const struct node *node)
{
	unsigned int most = 0;

	for (; node; node = node->next) {
		unsigned int rows = 0;

		if (width_of(graph, node) >= NARROWEST)
			rows = 1 + count_rows(graph, node->children);
		most = rows > most ? rows : most;
	}
	return most;
}

/* Programs get warm colours and the kernel blue ones. A name always has the same shade. */
static void put_fill(struct output *out, const struct function *function)
{
	static const unsigned int hues[] = {
		[FUNCTION_USER] = 14,
		[FUNCTION_KERNEL] = 185,
		[FUNCTION_MARKER] = 100,
	};
	unsigned int hash = 0;

	for (const char *c = function->name; *c; c++)
		hash = (hash ^ *c) * 16777619;
	if (function->kind == FUNCTION_THREAD)
		output_printf(out, "#d4d4d4");
	else
		output_printf(out, "hsl(%u,%u%%,%u%%)", hues[function->kind] + (hash >> 8) % 36,
			      function->kind == FUNCTION_USER ? 92 : 60, 62 + (hash >> 20) % 12);
}

static void put_weight(const struct graph *graph, uint64_t weight)
{
	char text[DURATION_SIZE];

	if (graph->profile->by_size)
		output_printf(graph->out, "%lu byte%s", weight, weight == 1 ? "" : "s");
	else if (profile_by_time(graph->profile))
		output_printf(graph->out, "%s", format_duration(text, weight));
	else
		output_printf(graph->out, "%lu call%s", weight, weight == 1 ? "" : "s");
}

static char *put_label(char *p, const char *name, double width)
{
	const char *end = name + strlen(name), *cut = name;
	int room = (width - 5) / CHARACTER;

	if ((int)text_width(name, end) <= room)
		return put_xml(p, name, end - name);
	if (room < 3)
		return p;
	while ((*cut & 0xc0) == 0x80 || --room)
		cut++;
	return put_literal(put_xml(p, name, cut - name), "&#x2026;");
}

static void draw_frame(const struct graph *graph, const struct node *node, double x, unsigned int y)
{
	uint64_t weight = node_weight(graph->profile, node);
	const char *name = node->function->name;
	double width = width_of(graph, node);
	struct output *out = graph->out;

	output_advance(out, put_xml(put_literal(out->position, "<g><title>"), name, strlen(name)));
	output_printf(out, " (");
	put_weight(graph, weight);
	output_printf(out, ", %.2f%%)</title>", 100.0 * weight / graph->total);
	output_printf(out, "<rect x=\"%.3f\" y=\"%u\" width=\"%.3f\" height=\"%d\" rx=\"2\" fill=\"",
		      x, y, width, ROW - 1);
	put_fill(out, node->function);
	output_printf(out, "\"/><text x=\"%.1f\" y=\"%u\">", x + 3, y + 12);
	output_advance(out, put_literal(put_label(out->position, name, width), "</text></g>\n"));
}

static int compare_names(const void *left, const void *right)
{
	const struct node *a = left, *b = right;

	return strcmp(a->function->name, b->function->name);
}

/* Siblings stand in the order of their names, so that two graphs can be compared. */
static void draw_siblings(const struct graph *graph, const struct node *first, double x,
			  unsigned int y)
{
	struct node *sorted;
	size_t count = 0;

	for (const struct node *node = first; node; node = node->next)
		count++;
	sorted = count ? output_need(graph->out, calloc(count, sizeof(*sorted))) : NULL;
	if (!sorted)
		return;
	for (size_t i = 0; i < count; i++, first = first->next)
		sorted[i] = *first;
	qsort(sorted, count, sizeof(*sorted), compare_names);

	for (const struct node *node = sorted; node < sorted + count; node++) {
		if (width_of(graph, node) >= NARROWEST) {
			draw_frame(graph, node, x, y);
			draw_siblings(graph, node->children, x, y - ROW);
		}
		x += width_of(graph, node);
	}
	free(sorted);
}

static const char *meaning_of_weight(const struct profile *profile)
{
	static const char *const meanings[] = {
		[WEIGHT_TIME] = "in traced calls, waiting included",
		[WEIGHT_OFF_CPU] = "off the CPU in traced calls",
		[WEIGHT_ON_CPU] = "on the CPU in traced calls",
		[WEIGHT_ASLEEP] = "asleep in traced calls",
		[WEIGHT_RUNNABLE] = "waiting for a CPU in traced calls",
	};

	if (profile->has_open_spans && !profile->has_ended)
		return "left unfinished";
	return profile_by_time(profile) ? meanings[profile->calls.out.options.weight] : "traced";
}

static void draw_captions(const struct graph *graph)
{
	const struct profile *profile = graph->profile;
	struct output *out = graph->out;
	const char *title = out->options.title ?: "Flame graph";
	char *scratch = out->position + OUTPUT_ROOM / 2, causes[GAP_CAUSES_SIZE];
	char *end = put_printable(scratch, title, strnlen(title, MAX_TITLE));
	char *p = put_literal(out->position, "<text id=\"title\" x=\"10\" y=\"24\">");

	output_advance(out, put_literal(put_xml(p, scratch, end - scratch), "</text>\n"));
	output_printf(out, "<text x=\"%d\" y=\"44\">", MARGIN);
	put_weight(graph, graph->total);
	output_printf(out, " %s. Programs are orange, the kernel is blue.%s",
		      meaning_of_weight(profile),
		      profile->pruned ? " Rare paths are added to their callers." : "");
	if (profile->calls.lost)
		output_printf(out, " <tspan id=\"lost\">LOST %lu events: not exact.</tspan>",
			      profile->calls.lost);
	if (profile->calls.gaps)
		output_printf(out, "</text>\n<text id=\"gaps\" x=\"%d\" y=\"57\">GAP (%s): %s", MARGIN,
			      format_gap_causes(causes, profile->calls.gaps, false),
			      "an unknown number of calls passed unseen.");
	output_printf(out, "</text>\n<text id=\"search\" x=\"%d\" y=\"24\" text-anchor=\"end\"/>\n",
		      WIDTH - MARGIN);
	output_printf(out, "<text id=\"detail\" x=\"%d\" y=\"%u\"/>\n", MARGIN, graph->height - 11);
}

static void flamegraph_end(struct output *out)
{
	struct profile *profile = (struct profile *)out;
	struct function everything = { .name = "all", .kind = FUNCTION_THREAD };
	struct graph graph = { .profile = profile, .out = out };
	struct node root = { .function = &everything };

	profile_end(out);
	root.children = profile->roots;
	graph.total = add_up_weights(profile, &root);
	graph.scale = graph.total ? (double)GRAPH_WIDTH / graph.total : 0;
	graph.height = TOP + count_rows(&graph, &root) * ROW + BOTTOM;

	output_printf(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
	output_printf(out, "<svg xmlns=\"http://www.w3.org/2000/svg\" ");
	output_printf(out, "width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\">\n%s",
		      WIDTH, graph.height, WIDTH, graph.height, style);
	output_printf(out, "<rect width=\"100%%\" height=\"100%%\" fill=\"#fcfcfa\"/>\n");
	draw_captions(&graph);
	output_printf(out, "<g id=\"frames\">\n");
	draw_siblings(&graph, &root, MARGIN, graph.height - BOTTOM - ROW);
	output_printf(out, "</g>\n<script><![CDATA[\nconst WIDTH = %d, MARGIN = %d, CHARACTER = %g;\n",
		      GRAPH_WIDTH, MARGIN, CHARACTER);
	output_printf(out, "%s]]></script>\n</svg>\n", script);
}

static void flamegraph_begin(struct output *out)
{
	profile_begin(out, false);
}

const struct output_format flamegraph_format = {
	.name = "flamegraph",
	.size = sizeof(struct profile),
	.begin = flamegraph_begin,
	.event = profile_event,
	.restart = calls_end,
	.end = flamegraph_end,
	.release = profile_release,
};
