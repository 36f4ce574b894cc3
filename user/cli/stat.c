// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>

#include "base/clock.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/measure.h"
#include "record/run.h"
#include "view/json/json.h"

#define BAR_WIDTH 40
#define MOVE_CHECK_INTERVAL (20 * PP_MSEC)
#define IDLE_WAIT (3600 * PP_SEC)

enum {
	OPT_SOURCE = 256,
	OPT_JSON,
};

struct stat_request {
	const char *path;
	int source;
	bool json;
	struct pp_target target;
	struct pp_window window;
};

static void print_text(FILE *out, const struct stat_request *request,
		       const struct pp_counts *counts)
{
	g_autofree char *name = pp_text_printable(request->target.name);
	uint64_t elapsed = counts->now - counts->start, cpu = pp_counts_cpu(counts);
	double whole = MAX(elapsed, 1);

	fprintf(out, "\nParallelism of %s (source %s):\n\n", name,
		pp_counter_names[request->source]);
	fprintf(out, "%14s  elapsed\n", pp_format_time(elapsed).s);
	fprintf(out, "%14s  CPU time\n", pp_format_time(cpu).s);
	fprintf(out, "%14.2f  mean parallelism, of %u CPUs\n", cpu / whole,
		pp_target_cpus(&request->target));
	fprintf(out, "%14s  stalled, with no thread running (%.1f%%)\n",
		pp_format_time(counts->level_ns[0]).s, 100 * counts->level_ns[0] / whole);
	fprintf(out, "%14lu  context switches (%.0f a second)\n", counts->switches,
		counts->switches / (whole / PP_SEC));
	fprintf(out, "%14lu  cgroup switches\n\n%14s %10s %7s\n", counts->cgroup_switches, "Level",
		"Time", "Share");
	for (uint32_t level = 0; level < counts->nr_levels; level++) {
		double share = counts->level_ns[level] / whole;
		g_autofree char *bar = g_strnfill(MIN(share, 1) * BAR_WIDTH + 0.5, '#');

		if (!level || share)
			fprintf(out, "%14u %10s %6.1f%%%s%s\n", level,
				pp_format_time(counts->level_ns[level]).s, 100 * share,
				*bar ? "  " : "", bar);
	}
}

static void print_json(FILE *out, const struct stat_request *request,
		       const struct pp_counts *counts)
{
	json_int_t elapsed = counts->now - counts->start, cpu = pp_counts_cpu(counts);
	json_t *levels = json_array();

	for (uint32_t level = 0; level < counts->nr_levels; level++)
		if (!level || counts->level_ns[level])
			json_array_append_new(levels,
					      json_pack("{si sI}", "level", level, "wall_ns",
							PP_INT(counts->level_ns[level])));
	pp_json_write(out,
		      json_pack("{si ss so sI sI sf sI sI sI so}", "version", PP_JSON_VERSION,
				"source", pp_counter_names[request->source], "target",
				pp_json_text(request->target.name), "elapsed_ns", elapsed, "cpu_ns",
				cpu, "mean_parallelism", (double)cpu / MAX(elapsed, 1), "stall_ns",
				PP_INT(counts->level_ns[0]), "context_switches",
				PP_INT(counts->switches), "cgroup_switches",
				PP_INT(counts->cgroup_switches), "parallelism", levels),
		      0);
}

static bool take_option(const struct pp_command *command, struct stat_request *request, int key,
			char *const *argv)
{
	switch (key) {
	case 'o':
		request->path = optarg;
		return true;
	case 'D':
		return pp_take_delay(command, &request->window, optarg);
	case OPT_JSON:
		request->json = true;
		return true;
	case OPT_SOURCE:
		request->source = pp_choose("source", optarg, pp_counter_names);
		return request->source >= 0;
	default:
		return pp_take_target_option(command, &request->target, key, argv);
	}
}

static bool parse(const struct pp_command *command, struct stat_request *request, int argc,
		  char **argv)
{
	int key;

	while ((key = pp_next_option(command, argc, argv)) != -1)
		if (!take_option(command, request, key, argv))
			return false;
	return pp_check_target(command, &request->target, argv + optind);
}

static void start_counter(void *counter)
{
	pp_counter_start(counter);
}

/* Returns whether it had anything to print. */
static bool count(struct stat_request *request, struct pp_run *run, struct pp_counter *counter,
		  FILE *out)
{
	/* BPF needs us to find a running thread that was moved to another cgroup. */
	uint64_t interval =
		request->target.kind == PP_TARGET_CGROUP ? MOVE_CHECK_INTERVAL : IDLE_WAIT;
	const struct pp_counts *counts;

	if (!pp_run_begin(run, start_counter, counter))
		return false;
	while (pp_run_wait(run, -1, pp_now() + interval))
		pp_counter_read(counter);
	counts = pp_counter_stop(counter, run->exited);
	pp_run_command_runs_on(run);
	if (!pp_run_wait_writable(run, fileno(out)))
		return false;
	(request->json ? print_json : print_text)(out, request, counts);
	if (counts->missed)
		pp_warn("%lu threads were left out for lack of memory", counts->missed);
	return true;
}

static bool commit(struct pp_output *output, FILE *out)
{
	if (!fflush(out) && !ferror(out))
		return !pp_output_commit(output, false);
	pp_error("cannot write to %s: %m; choose another place with -o", output->path);
	return false;
}

/* @output is that of @out, or NULL. */
static int run_and_count(struct stat_request *request, char *const *argv, FILE *out,
			 struct pp_output *output)
{
	struct pp_counter *counter;
	struct pp_run run;
	bool ok;

	if (!pp_run_prepare(&run, &request->target, argv, request->window))
		return PP_RUNNER_FAILED;
	counter = pp_open_counter(&request->source, &request->target);
	ok = counter && (!count(request, &run, counter, out) || !output || commit(output, out));
	pp_counter_close(counter);
	return pp_run_finish(&run, ok ? 0 : PP_RUNNER_FAILED);
}

static int count_into_file(struct stat_request *request, char *const *argv)
{
	struct pp_output output;
	int status = PP_RUNNER_FAILED;
	FILE *out;

	out = pp_output_open(&output, request->path, 0666) ?
		      NULL :
		      fdopen(fcntl(output.fd, F_DUPFD_CLOEXEC, 0), "w");
	if (out) {
		status = run_and_count(request, argv, out, &output);
		fclose(out);
	}
	return pp_output_close(&output) ? PP_RUNNER_FAILED : status;
}

static int run_stat(const struct pp_command *command, int argc, char **argv)
{
	struct stat_request request = {};
	int status;

	if (!parse(command, &request, argc, argv))
		status = PP_RUNNER_FAILED;
	else if (request.path)
		status = count_into_file(&request, argv + optind);
	else
		status = run_and_count(&request, argv + optind, request.json ? stdout : stderr,
				       NULL);
	pp_target_clear(&request.target);
	return status;
}

static const struct pp_option options[] = {
	PP_TARGET_OPTIONS,
	PP_DELAY_OPTION,
	{ OPT_SOURCE, "source", "SOURCE", "auto (default), module or bpf" },
	{ 'o', "output", "FILE", "write to FILE, not to standard error" },
	{ OPT_JSON, "json", NULL, "write one line of JSON, to standard output or FILE" },
	{},
};

static const struct pp_command stat_command = {
	.name = "stat",
	.summary = "count a target's parallelism, stalls and switches, without sampling",
	.usage = "[OPTIONS] [-p PID | -t TID | -u USER | -G CGROUP | -a] [-C CPU] [-- COMMAND...]",
	.examples = "  parprof stat -- make -j8\n"
		    "  parprof stat -G postgresql.service --json -- sleep 10\n",
	.options = options,
	.runs_command = true,
	.run = run_stat,
};
PP_COMMAND(stat_command);
