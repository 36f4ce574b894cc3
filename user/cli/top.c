// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/measure.h"
#include "record/run.h"
#include "view/json/json.h"

#define HISTORY 20
#define NAME_WIDTH 20
#define MIN_DELAY (10 * PP_MSEC)

enum {
	OPT_SOURCE = 256,
	OPT_JSON,
	OPT_NO_SYSTEM,
};

struct top_totals {
	uint64_t elapsed, cpu, stall, serial, switches;
};

struct top_row {
	struct pp_target target;
	struct pp_counter *counter;
	uint32_t cpus;
	struct top_totals before, change;
	char history[HISTORY + 1];
};

struct top {
	GArray *rows;
	uint64_t delay, rounds;
	int source;
	bool json, no_system, redraw;
};

static struct top_row *row_at(const struct top *top, unsigned int index)
{
	return &g_array_index(top->rows, struct top_row, index);
}

static void clear_row(void *data)
{
	struct top_row *row = data;

	pp_counter_close(row->counter);
	pp_target_clear(&row->target);
}

static double share(const struct top_row *row, uint64_t ns)
{
	return (double)ns / MAX(row->change.elapsed, 1);
}

static void update(struct top_row *row)
{
	static const char marks[] = "_.:-=+*#";
	const struct pp_counts *counts = pp_counter_read(row->counter);
	const struct top_totals *before = &row->before;
	struct top_totals now = { counts->now - counts->start, pp_counts_cpu(counts),
				  counts->level_ns[0], counts->level_ns[1], counts->switches };
	size_t used = strlen(row->history);

	row->change = (struct top_totals){
		.elapsed = now.elapsed - before->elapsed,
		.cpu = pp_less(now.cpu, before->cpu),
		.stall = pp_less(now.stall, before->stall),
		.serial = pp_less(now.serial, before->serial),
		.switches = now.switches - before->switches,
	};
	row->before = now;
	if (used == HISTORY)
		memmove(row->history, row->history + 1, used--);
	row->history[used] = marks[(
		int)(MIN(share(row, row->change.cpu) / row->cpus, 1) * (strlen(marks) - 1) + 0.5)];
}

static void print_text(const struct top *top)
{
	printf("%s%-*s %4s %6s %7s %7s %10s  %s\n", top->redraw ? "\033[H\033[J" : "", NAME_WIDTH,
	       "Target", "Now", "Mean", "Stalled", "Serial", "Switches/s", "History");
	for (unsigned int i = 0; i < top->rows->len; i++) {
		const struct top_row *row = row_at(top, i);
		g_autofree char *name = pp_text_printable(row->target.name);

		printf("%-*s %4u %6.2f %6.1f%% %6.1f%% %10.0f  %s\n", NAME_WIDTH, name,
		       row->counter->counts.level, share(row, row->change.cpu),
		       100 * share(row, row->change.stall), 100 * share(row, row->change.serial),
		       share(row, row->change.switches) * PP_SEC,
		       pp_target_gone(&row->target) ? "(ended)" : row->history);
	}
	putchar('\n');
}

static void print_json(const struct top *top)
{
	json_t *targets = json_array();

	for (unsigned int i = 0; i < top->rows->len; i++) {
		const struct top_row *row = row_at(top, i);

		json_array_append_new(targets,
				      json_pack("{so si sI sI sf sI sI}", "target",
						pp_json_text(row->target.name), "level",
						row->counter->counts.level, "elapsed_ns",
						PP_INT(row->change.elapsed), "cpu_ns",
						PP_INT(row->change.cpu), "mean_parallelism",
						share(row, row->change.cpu), "stall_ns",
						PP_INT(row->change.stall), "context_switches",
						PP_INT(row->change.switches)));
	}
	pp_json_write(stdout,
		      json_pack("{si ss so}", "version", PP_JSON_VERSION, "source",
				pp_counter_names[top->source], "targets", targets),
		      0);
}

static int take_option(const struct pp_command *command, struct top *top, int key,
		       char *const *argv)
{
	struct top_row row = {};
	bool ok;

	switch (key) {
	case 'd':
		if (!pp_parse_time(optarg, PP_SEC, &top->delay) || top->delay < MIN_DELAY)
			return pp_usage_error(command, "-d takes a time of 10ms or more, not '%s'",
					      optarg);
		return PP_OK;
	case 'n':
		if (!pp_parse_count(optarg, 1, UINT64_MAX, &top->rounds))
			return pp_usage_error(command, "-n takes a count, not '%s'", optarg);
		return PP_OK;
	case OPT_SOURCE:
		top->source = pp_choose("source", optarg, pp_counter_names);
		return top->source < 0 ? PP_BAD_USAGE : PP_OK;
	case OPT_JSON:
		top->json = true;
		return PP_OK;
	case 'a':
	case OPT_NO_SYSTEM:
		top->no_system = key != 'a';
		return PP_OK;
	default:
		ok = pp_take_target_option(command, &row.target, key, argv);
		ok = ok && pp_check_target(command, &row.target, (char *[]){ NULL });
		g_array_append_val(top->rows, row);
		return ok ? PP_OK : PP_FAILED;
	}
}

static int set_up(const struct pp_command *command, struct top *top, int argc, char **argv)
{
	struct top_row system = {};
	int key, status = PP_OK;

	while (!status && (key = pp_next_option(command, argc, argv)) != -1)
		status = take_option(command, top, key, argv);
	if (status)
		return status;
	if (optind < argc)
		return pp_usage_error(command, "'%s' is no option; 'parprof stat' runs a command",
				      argv[optind]);
	if (top->no_system && !top->rows->len)
		return pp_usage_error(command, "--no-system needs a target");
	if (!top->no_system) {
		pp_target_set_system(&system.target);
		g_array_prepend_val(top->rows, system);
	}
	for (unsigned int i = 0; i < top->rows->len; i++) {
		struct top_row *row = row_at(top, i);

		row->cpus = pp_target_cpus(&row->target);
		row->counter = pp_open_counter(&top->source, &row->target);
		if (!row->counter)
			return PP_FAILED;
		pp_counter_start(row->counter);
	}
	top->redraw = isatty(STDOUT_FILENO) && g_strcmp0(getenv("TERM"), "dumb");
	return PP_OK;
}

static int show(struct top *top)
{
	struct pp_target none = {};
	uint64_t next = pp_now();
	struct pp_run run;

	if (!pp_run_prepare(&run, &none, (char *[]){ NULL }, (struct pp_window){}))
		return PP_FAILED;
	while (top->rounds--) {
		uint64_t now = pp_now();

		next = MAX(next + top->delay, now);
		if (!pp_run_wait(&run, -1, next))
			break;
		for (unsigned int i = 0; i < top->rows->len; i++)
			update(row_at(top, i));
		if (!pp_run_wait_writable(&run, STDOUT_FILENO))
			break;
		(top->json ? print_json : print_text)(top);
		if (fflush(stdout))
			break;
	}
	return pp_run_finish(&run, 0);
}

static int run_top(const struct pp_command *command, int argc, char **argv)
{
	struct top top = { g_array_new(false, false, sizeof(struct top_row)), .delay = PP_SEC,
			   .rounds = UINT64_MAX };
	int status;

	g_array_set_clear_func(top.rows, clear_row);
	status = set_up(command, &top, argc, argv) ?: show(&top);
	g_array_unref(top.rows);
	return status;
}

static const struct pp_option options[] = {
	PP_TARGET_OPTIONS,
	{ OPT_NO_SYSTEM, "no-system", NULL, "show only the chosen targets" },
	{ 'd', "delay", "SECONDS", "the time between updates (1)" },
	{ 'n', "iterations", "COUNT", "stop after COUNT updates" },
	{ OPT_SOURCE, "source", "SOURCE", "auto (default), module or bpf" },
	{ OPT_JSON, "json", NULL, "write a line of JSON for each update" },
	{},
};

static const struct pp_command top_command = {
	.name = "top",
	.summary = "show the live parallelism of the system and of chosen targets",
	.usage = "[OPTIONS] [-p PID | -t TID | -u USER | -G CGROUP | -C CPU]...",
	.examples = "  parprof top\n"
		    "  parprof top -G nginx.service -G postgresql.service -d 500ms\n",
	.options = options,
	.run = run_top,
};
PP_COMMAND(top_command);
