// SPDX-License-Identifier: GPL-2.0-only
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <math.h>
#include <stdlib.h>
#include <wchar.h>

#include "base/diag.h"
#include "base/text.h"
#include "view/print.h"
#include "view/tui/screen.h"
#include "view/verdict.h"

#define CHART_ROWS 3
#define CHART_LEFT 6
#define NUMBER_COLUMNS 9
#define OBJECT_COLUMNS 20

/* Colour pairs. Where they are never defined, they are the terminal's own colours. */
enum {
	RUNNING = 1,
	WAITING,
	RUNNABLE,
};

static bool has_blocks;

void pp_screen_setup(void)
{
	const char *no_color = getenv("NO_COLOR");

	has_blocks = wcwidth(L'\u2588') == 1;
	if ((no_color && *no_color) || !has_colors() || start_color() || use_default_colors())
		return;
	init_pair(RUNNING, COLOR_YELLOW, -1);
	init_pair(WAITING, COLOR_CYAN, -1);
	init_pair(RUNNABLE, COLOR_RED, -1);
}

/* Writes as much as fits before the column @end, and returns the column that follows. */
static PP_PRINTF(5, 6) int put(int y, int x, int end, attr_t style, const char *fmt, ...)
{
	g_autofree char *raw = NULL, *text = NULL;
	va_list args;

	va_start(args, fmt);
	raw = g_strdup_vprintf(fmt, args);
	va_end(args);
	text = pp_text_printable(raw);
	end = MIN(end, COLS);
	if (move(y, x) == ERR)
		return x;
	attrset(style);
	for (const char *p = text; *p && x < end; p = g_utf8_next_char(p)) {
		wchar_t c = g_utf8_get_char(p);
		int width = wcwidth(c);

		if (width < 0) {
			c = L'?';
			width = 1;
		}
		if (x + width + !!*g_utf8_next_char(p) > end) {
			addwstr(has_blocks ? L"\u2026" : L">");
			return x + 1;
		}
		addnwstr(&c, 1);
		x += width;
	}
	return x;
}

static void fill(int y, attr_t style)
{
	attrset(A_NORMAL);
	mvhline(y, 0, ' ' | style, COLS);
}

static void draw_title(const struct pp_screen *screen)
{
	static const char *const orders[PP_ORDERS] = { "total", "self", "name" };
	const struct pp_outline *outline = &screen->outline;
	g_autofree char *state =
		g_strdup_printf(" %s %s, %s, by %s ", pp_metric_names[outline->metric],
				pp_format_time(outline->tree->root->ns->total[outline->metric]).s,
				screen->kind == PP_TREE_TOP_DOWN ? "top-down" : "bottom-up",
				orders[outline->order]);
	int right = MAX(COLS - (int)strlen(state), 0);

	fill(0, A_REVERSE);
	put(0, 0, right, A_REVERSE | A_BOLD, " %s", screen->profile->tables->start.target);
	put(0, right, COLS, A_REVERSE, "%s", state);
}

/* How many bytes of @text make one line. It ends at a space if it can. */
static size_t line_length(const char *text, int columns)
{
	const char *p = text, *space = NULL;

	for (; *p; p = g_utf8_next_char(p)) {
		if (*p == ' ' && p > text && p[-1] != ' ')
			space = p;
		columns -= 1 + g_unichar_iswide(g_utf8_get_char(p));
		if (columns < 0 && p > text)
			return (space ?: p) - text;
	}
	return p - text;
}

/* Uses the rows from @y to before @end, and returns the first that is left. */
static int draw_verdict(const struct pp_screen *screen, int y, int end)
{
	for (char **line = screen->verdict; *line; line++) {
		const char *text = *line;

		for (int x = 1; *text && y < end; x = 5) {
			int length = line_length(text, COLS - x - 1);

			if (y == end - 1 && (text[length] || line[1])) {
				put(y, 1, COLS, A_DIM, "(%s shows the rest)",
				    screen->verdict_size == PP_VERDICT_SHORT ? "v" :
									       "report --stdio");
				return end;
			}
			put(y++, x, COLS, line == screen->verdict ? A_BOLD : A_NORMAL, "%.*s",
			    length, text);
			text += length + strspn(text + length, " ");
		}
	}
	return y;
}

static int column_of(const struct pp_screen *screen, uint64_t time, int columns)
{
	return lround((double)(time - screen->selection->t0) /
		      MAX(pp_selection_elapsed(screen->selection), 1) * columns);
}

static void draw_phases(const struct pp_screen *screen, int y, int columns)
{
	for (int i = 0; i < screen->nr_phases; i++) {
		const struct pp_phase *phase = &screen->phases[i];
		int x = CHART_LEFT + column_of(screen, phase->t0, columns);
		int end = CHART_LEFT + column_of(screen, phase->t1, columns);
		attr_t style = COLOR_PAIR(phase->kind == PP_PHASE_WAITING ? WAITING : RUNNING);
		g_autofree char *what = pp_activity_text(phase->main);

		if (i + 1 == screen->phase)
			style |= A_REVERSE;
		attrset(A_NORMAL);
		mvhline(y, x, ' ' | style, end - x);
		put(y, x, end, style, "|%s: %s", pp_phase_kind_name(phase->kind), what);
	}
}

static int draw_timeline(const struct pp_screen *screen, int y)
{
	int columns = COLS - CHART_LEFT - 1;
	g_autofree double *means = g_new(double, columns);
	uint64_t from = screen->selection->t0 - screen->profile->tables->t0;
	struct pp_time_text last = pp_format_time(from + pp_selection_elapsed(screen->selection));
	double peak = 1;

	pp_timeline_means(screen->selection, means, columns);
	for (int x = 0; x < columns; x++)
		peak = MAX(peak, ceil(means[x] - 0.05));
	put(y, 0, CHART_LEFT, A_DIM, "%5.0f", peak);
	put(y + CHART_ROWS - 1, 0, CHART_LEFT, A_DIM, "%5d", 0);
	attrset(COLOR_PAIR(RUNNING));
	for (int x = 0; x < columns; x++) {
		long eighths = lround(means[x] / peak * CHART_ROWS * 8);

		for (int row = CHART_ROWS - 1; row >= 0 && eighths > 0; row--, eighths -= 8) {
			int part = MIN(eighths, 8);
			wchar_t c = has_blocks ? L'\u2580' + part : L" __.--=##"[part];

			mvaddnwstr(y + row, CHART_LEFT + x, &c, 1);
		}
	}
	y += CHART_ROWS;
	draw_phases(screen, y++, columns);
	put(y, CHART_LEFT, COLS, A_DIM, "%s", from ? pp_format_time(from).s : "0");
	put(y, CHART_LEFT + columns / 2 - 8, COLS, A_DIM, "threads on a CPU");
	put(y, COLS - 1 - strlen(last.s), COLS, A_DIM, "%s", last.s);
	return y + 1;
}

static attr_t frame_style(const struct pp_frame *frame)
{
	if (frame->flags & PP_FRAME_WAIT)
		return COLOR_PAIR(frame->offset == PP_WAIT_CPU ? RUNNABLE : WAITING);
	if (frame->flags & PP_FRAME_THREAD)
		return A_BOLD;
	return frame->flags & PP_FRAME_KERNEL ? A_DIM : A_NORMAL;
}

/* The wait that most of a folded row's time ends in, or NULL. */
static const struct pp_tree_node *hidden_wait(const struct pp_outline *outline,
					      const struct pp_tree_node *node)
{
	uint64_t half = node->ns->total[outline->metric] / 2;

	while ((node = pp_outline_heaviest(outline, node)) &&
	       node->ns->total[outline->metric] > half)
		if (node->frame->flags & PP_FRAME_WAIT)
			return node;
	return NULL;
}

static int put_time(int y, int x, attr_t style, const char *heading, const uint64_t *ns)
{
	return put(y, x, COLS, style, "%*s", NUMBER_COLUMNS,
		   !ns ? heading :
		   *ns ? pp_format_time(*ns).s :
			 "-");
}

/* The columns of numbers, or their headings if @node is NULL. Returns the column after them. */
static int draw_numbers(const struct pp_screen *screen, int y, const struct pp_tree_node *node,
			attr_t style)
{
	enum pp_metric metric = screen->outline.metric;
	enum pp_metric other = metric == PP_METRIC_CPU ? PP_METRIC_WALL : PP_METRIC_CPU;
	uint64_t whole = screen->outline.tree->root->ns->total[metric];
	int x;

	if (node)
		x = put(y, 0, COLS, style, "%6.1f%%", pp_percent(node->ns->total[metric], whole));
	else
		x = put(y, 0, COLS, style, "  Share");
	if (COLS >= 50)
		x = put_time(y, x, style, "Total", node ? &node->ns->total[metric] : NULL);
	if (COLS >= 70 && screen->kind == PP_TREE_TOP_DOWN)
		x = put_time(y, x, style, "Self", node ? &node->ns->self[metric] : NULL);
	if (COLS >= 100)
		x = put_time(y, x, style, other == PP_METRIC_CPU ? "CPU" : "Wall",
			     node ? &node->ns->total[other] : NULL);
	return x + 2;
}

static int names_end(void)
{
	return COLS >= 100 ? COLS - OBJECT_COLUMNS - 1 : COLS;
}

static void draw_row(const struct pp_screen *screen, int y, const struct pp_tree_node *node)
{
	const struct pp_outline *outline = &screen->outline;
	bool current = node == pp_outline_current(outline), open = outline->open[node->id];
	attr_t base = current ? A_REVERSE : A_NORMAL;
	attr_t style = current ? base : frame_style(node->frame);
	const struct pp_tree_node *hidden = open ? NULL : hidden_wait(outline, node);
	const struct pp_frame *wait = hidden ? hidden->frame : node->wait;
	double share = hidden ? pp_percent(hidden->ns->total[outline->metric],
					   node->ns->total[outline->metric]) :
				100;
	int x, level = (int)node->depth - 1 - screen->indent, end = names_end();
	char sign = !pp_outline_heaviest(outline, node) ? ' ' : "+-"[open];

	if (pp_outline_matches(node, screen->search->str))
		style |= A_BOLD | A_UNDERLINE;
	fill(y, base);
	x = draw_numbers(screen, y, node, base);
	if (level < 0)
		put(y, x - 1, end, base, "<");
	x = put(y, MIN(x + MAX(level, 0), end - 3), end, base, "%c ", sign);
	x = put(y, x, end, style, "%s", node->frame->sym);
	if (wait)
		x = put(y, x, end, current ? base : frame_style(wait), "  %s", wait->sym);
	if (share < 99.5)
		put(y, x, end, current ? base : A_DIM, " %.0f%%", share);
	put(y, end + 1, COLS, current ? base : A_DIM, "%s", pp_frame_dso(node->frame));
}

static void draw_tree(struct pp_screen *screen, int y, int end)
{
	const struct pp_outline *outline = &screen->outline;
	const struct pp_tree_node *current = pp_outline_current(outline);
	int x, cursor = outline->cursor, rows = outline->rows->len, level, room;

	fill(y, A_UNDERLINE);
	x = draw_numbers(screen, y, NULL, A_UNDERLINE | A_BOLD);
	put(y, x, names_end(), A_UNDERLINE | A_BOLD, "%s",
	    screen->kind == PP_TREE_TOP_DOWN ? "Threads and their calls" :
					       "Functions and their callers");
	put(y++, names_end() + 1, COLS, A_UNDERLINE | A_BOLD, "Object");
	screen->page = MAX(end - y, 1);
	if (!current) {
		put(y, 1, COLS, A_NORMAL, "The selection has no %s time.",
		    pp_metric_names[outline->metric]);
		return;
	}

	screen->top = MIN(screen->top, MAX(rows - screen->page, 0));
	screen->top = CLAMP(screen->top, cursor - screen->page + 1, cursor);
	level = current->depth - 1;
	room = MAX((names_end() - x) / 2, 0);
	screen->indent = CLAMP(screen->indent, level - room, MAX(level - room / 2, 0));
	for (int row = screen->top; row < rows && y < end; row++)
		draw_row(screen, y++, outline->rows->pdata[row]);
}

static void draw_help(void)
{
	static const char *const keys[][2] = {
		{ "Up Down, k j", "move; also PgUp, PgDn, Home and End" },
		{ "Right Left, l h", "unfold or enter a row; fold or leave it" },
		{ "Enter, Space", "unfold or fold" },
		{ "e", "follow the heaviest calls down" },
		{ "E C", "unfold or fold everything" },
		{ "m, 1 2 3 4", "metric: wall, cpu, thread, critical" },
		{ "s", "sort by total, self or name" },
		{ "b", "top-down or bottom-up" },
		{ "] [", "limit the tree to the next or previous phase" },
		{ "/ n N", "search; next and previous match" },
		{ "Esc", "end the search and the limit" },
		{ "v", "verdict: short, alone on the screen, or hidden" },
		{ "?", "these keys" },
		{ "q", "quit" },
	};

	for (int i = 0; i < (int)G_N_ELEMENTS(keys) && i + 1 < LINES - 1; i++) {
		put(i + 1, 1, COLS, A_BOLD, "%s", keys[i][0]);
		put(i + 1, 19, COLS, A_NORMAL, "%s", keys[i][1]);
	}
}

static void draw_status(const struct pp_screen *screen)
{
	int y = LINES - 1;

	fill(y, A_NORMAL);
	if (screen->typing)
		put(y, 0, COLS, A_NORMAL, "/%s", screen->search->str);
	else if (screen->message)
		put(y, 0, COLS, A_BOLD, " %s", screen->message);
	else if (screen->help)
		put(y, 0, COLS, A_DIM, " Any key returns.");
	else
		put(y, 0, COLS, A_DIM,
		    " ? keys  q quit  Enter unfold  m metric  s sort  b invert  / search  ] phase");
	curs_set(screen->typing);
}

void pp_screen_show_busy(void)
{
	fill(LINES - 1, A_NORMAL);
	put(LINES - 1, 0, COLS, A_BOLD, " Building the tree...");
	refresh();
}

void pp_screen_draw(struct pp_screen *screen)
{
	bool timeline = screen->profile->tables->nr_intervals && LINES >= 18 && COLS >= 40;
	int y = 1;

	erase();
	draw_title(screen);
	if (screen->help) {
		draw_help();
	} else if (screen->verdict_size == PP_VERDICT_WHOLE) {
		draw_verdict(screen, y, LINES - 1);
	} else {
		if (screen->verdict_size == PP_VERDICT_SHORT)
			y = draw_verdict(screen, y, y + LINES / 3);
		if (timeline)
			y = draw_timeline(screen, y + (LINES >= 30));
		draw_tree(screen, y, LINES - 1);
	}
	draw_status(screen);
	refresh();
}
