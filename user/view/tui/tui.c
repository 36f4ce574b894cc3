// SPDX-License-Identifier: GPL-2.0-only
#include <curses.h>
#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <term.h>
#include <unistd.h>

#include "base/progress.h"
#include "base/text.h"
#include "view/picture.h"
#include "view/tui/screen.h"
#include "view/tui/tui.h"
#include "view/verdict.h"

#define ESCAPE 27
#define DELETE 127

struct tui {
	struct pp_screen screen;
	struct pp_verdict verdict;
};

/* The warnings depend on the metric. */
static void word_verdict(struct tui *tui)
{
	struct pp_screen *screen = &tui->screen;

	g_strfreev(screen->verdict);
	screen->verdict =
		pp_verdict_lines(screen->selection, &tui->verdict, screen->outline.metric);
}

/* Follows a change of the phase or of the tree's direction. */
static void load(struct tui *tui)
{
	struct pp_screen *screen = &tui->screen;
	struct pp_selection selection = *screen->selection;
	struct pp_filter filter = selection.filter ? *selection.filter : (struct pp_filter){};

	if (screen->phase) {
		filter.from = screen->phases[screen->phase - 1].t0 - screen->profile->tables->t0;
		filter.to = screen->phases[screen->phase - 1].t1 - screen->profile->tables->t0;
		selection = pp_select(screen->profile, &filter);
		screen->message =
			g_strdup_printf("Only phase %d of %d, from %s to %s. Esc shows all.",
					screen->phase, screen->nr_phases,
					pp_format_time(filter.from).s, pp_format_time(filter.to).s);
	}
	pp_screen_show_busy();
	pp_outline_set_tree(&screen->outline, pp_sum_tree(&selection, screen->kind));
	if (screen->kind == PP_TREE_TOP_DOWN)
		pp_outline_open_large(&screen->outline);
}

static void step_phase(struct tui *tui, int step)
{
	struct pp_screen *screen = &tui->screen;
	int choices = screen->nr_phases + 1;

	screen->phase = (screen->phase + choices + step) % choices;
	load(tui);
}

static void set_metric(struct tui *tui, enum pp_metric metric)
{
	struct pp_screen *screen = &tui->screen;

	if (!pp_profile_has_metric(screen->profile, metric)) {
		screen->message = g_strdup_printf("There is no %s metric without context switches.",
						  pp_metric_names[metric]);
		return;
	}
	screen->outline.metric = metric;
	word_verdict(tui);
	pp_outline_sort(&screen->outline);
	screen->message =
		g_strdup_printf("%s: %s %s", pp_metric_names[metric],
				pp_format_time(screen->outline.tree->root->ns->total[metric]).s,
				pp_metric_meaning(screen->profile, metric));
}

static void next_metric(struct tui *tui)
{
	const struct pp_screen *screen = &tui->screen;
	enum pp_metric metric = screen->outline.metric;

	do
		metric = (metric + 1) % PP_METRICS;
	while (!pp_profile_has_metric(screen->profile, metric));
	set_metric(tui, metric);
}

static void find(struct pp_screen *screen, bool backwards)
{
	const char *text = screen->search->str;
	uint32_t count;

	if (!*text)
		return;
	count = pp_outline_find(&screen->outline, text, backwards);
	if (count)
		screen->message = g_strdup_printf("%u %s '%s'; n and N go through them.", count,
						  count == 1 ? "row matches" : "rows match", text);
	else
		screen->message = g_strdup_printf("Nothing matches '%s'.", text);
}

/* Keys are bytes, because get_wch() swallows the keys that follow one which it cannot decode. */
static void edit_search(struct pp_screen *screen, int key)
{
	GString *search = screen->search;
	const char *last = g_utf8_find_prev_char(search->str, search->str + search->len);

	if (key == '\n' || key == KEY_ENTER) {
		screen->typing = false;
		find(screen, false);
	} else if (key == ESCAPE) {
		screen->typing = false;
		g_string_truncate(search, 0);
	} else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
		g_string_truncate(search, last ? last - search->str : 0);
	} else if (key >= ' ' && key <= UCHAR_MAX) {
		g_string_append_c(search, key);
	}
}

static void navigate(struct pp_outline *outline, int key, int page)
{
	switch (key) {
	case 'k':
	case KEY_UP:
		return pp_outline_move(outline, -1);
	case 'j':
	case KEY_DOWN:
		return pp_outline_move(outline, 1);
	case KEY_PPAGE:
		return pp_outline_move(outline, -page);
	case KEY_NPAGE:
		return pp_outline_move(outline, page);
	case 'g':
	case KEY_HOME:
		return pp_outline_move(outline, -INT_MAX);
	case 'G':
	case KEY_END:
		return pp_outline_move(outline, INT_MAX);
	case 'l':
	case KEY_RIGHT:
		return pp_outline_enter(outline);
	case 'h':
	case KEY_LEFT:
		return pp_outline_leave(outline);
	case ' ':
	case '\n':
	case KEY_ENTER:
		return pp_outline_toggle(outline);
	case 'e':
		return pp_outline_follow(outline);
	case 'E':
	case 'C':
		return pp_outline_open_all(outline, key == 'E');
	}
}

static void press(struct tui *tui, int key)
{
	struct pp_screen *screen = &tui->screen;

	switch (key) {
	case 'm':
		next_metric(tui);
		break;
	case '1' ... '0' + PP_METRICS:
		set_metric(tui, key - '1');
		break;
	case 's':
		screen->outline.order = (screen->outline.order + 1) % PP_ORDERS;
		pp_outline_sort(&screen->outline);
		break;
	case 'b':
		screen->kind =
			screen->kind == PP_TREE_TOP_DOWN ? PP_TREE_BOTTOM_UP : PP_TREE_TOP_DOWN;
		load(tui);
		break;
	case ']':
	case '[':
		step_phase(tui, key == ']' ? 1 : -1);
		break;
	case '/':
		g_string_truncate(screen->search, 0);
		screen->typing = true;
		break;
	case 'n':
	case 'N':
		find(screen, key == 'N');
		break;
	case ESCAPE:
		g_string_truncate(screen->search, 0);
		if (screen->phase)
			step_phase(tui, -screen->phase);
		break;
	case 'v':
		screen->verdict_size = (screen->verdict_size + 1) % PP_VERDICT_SIZES;
		break;
	case '?':
	case KEY_F(1):
		screen->help = true;
		break;
	case 'L' - '@':
		clearok(curscr, true);
		break;
	default:
		navigate(&screen->outline, key, screen->page);
	}
}

static void read_keys(struct tui *tui)
{
	struct pp_screen *screen = &tui->screen;

	for (;;) {
		int key;

		pp_screen_draw(screen);
		errno = 0;
		key = getch();
		if (key == KEY_RESIZE || (key == ERR && errno == EINTR))
			continue;
		/* The terminal is gone. */
		if (key == ERR)
			return;

		g_clear_pointer(&screen->message, g_free);
		if (screen->help)
			screen->help = false;
		else if (screen->typing)
			edit_search(screen, key);
		else if (key == 'q')
			return;
		else
			press(tui, key);
	}
}

static void show(const struct pp_selection *selection, enum pp_metric metric)
{
	struct tui tui = {
		.screen = { selection->profile, selection, .outline.metric = metric },
		.verdict = pp_judge(selection, PP_SHOWN_FIXES),
	};
	struct pp_screen *screen = &tui.screen;

	word_verdict(&tui);
	screen->nr_phases = pp_timeline_phases(selection, screen->phases);
	screen->search = g_string_new(NULL);

	cbreak();
	noecho();
	keypad(stdscr, true);
	if (!getenv("ESCDELAY"))
		set_escdelay(50);
	pp_screen_setup();
	load(&tui);
	read_keys(&tui);

	pp_outline_clear(&screen->outline);
	g_string_free(screen->search, true);
	g_strfreev(screen->verdict);
	g_free(screen->message);
}

/* newterm() would accept a printer, and writes to it. */
static bool can_move_the_cursor(void)
{
	bool can;
	int err;

	if (!isatty(STDOUT_FILENO) || setupterm(NULL, STDOUT_FILENO, &err) != OK)
		return false;
	can = tigetstr("cup");
	del_curterm(cur_term);
	return can;
}

bool pp_tui_run(const struct pp_selection *selection, enum pp_metric metric)
{
	SCREEN *terminal;
	FILE *keyboard;

	if (!can_move_the_cursor())
		return false;
	/* Standard input may have been the recording. */
	keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!keyboard)
		return false;
	pp_progress_clear();
	setlocale(LC_CTYPE, "");
	terminal = newterm(NULL, stdout, keyboard);
	if (terminal) {
		show(selection, metric);
		endwin();
		delscreen(terminal);
	}
	if (keyboard != stdin)
		fclose(keyboard);
	return terminal;
}
