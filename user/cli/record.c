// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/load.h"
#include "cli/measure.h"
#include "netlink/events.h"
#include "record/leader.h"
#include "record/recorder.h"

#define MAX_FREQUENCY 100000
#define MAX_SIBLINGS (PPK_MAX_VALUES - 1)
/* A verdict needs the whole recording in memory, and a recorder's memory must stay flat. */
#define VERDICT_MAX_RECORDS 100000

enum {
	OPT_SOURCE = 256,
	OPT_CALL_GRAPH,
	OPT_THRESHOLD,
	OPT_WITH,
	OPT_WITH_BPF,
	OPT_LATENCY,
	OPT_OFF_CPU,
};

struct request {
	const char *path;
	int source;
	bool quiet;
	struct pp_target target;
	struct pp_source_options options;
	const char *with[MAX_SIBLINGS + 1];
};

static bool take_sibling(struct request *request, const char *typed)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autofree char *name = NULL;
	int index, count = g_strv_length((char **)request->with);

	/* Also as perf spells it: parprof/level/ */
	if (g_str_has_prefix(typed, PARPROF_PMU_NAME "/"))
		typed += strlen(PARPROF_PMU_NAME "/");
	name = g_strdelimit(g_strndup(typed, strcspn(typed, "/")), "-", '_');
	for (const struct ppnl_event *event = ppnl_events; event->name; event++)
		g_ptr_array_add(names, (char *)event->name);
	g_ptr_array_add(names, NULL);
	index = pp_choose("sibling event", g_strstrip(name), (const char *const *)names->pdata);
	if (index < 0 || g_strv_contains(request->with, name))
		return index >= 0;
	if (count == MAX_SIBLINGS) {
		pp_error("a sample takes at most %d sibling events; leave some out", MAX_SIBLINGS);
		return false;
	}
	request->with[count] = ppnl_events[index].name;
	return true;
}

static bool take_siblings(struct request *request, const char *list)
{
	g_auto(GStrv) names = g_strsplit(*list ? list : " ", ",", -1);
	bool ok = true;

	for (char **name = names; *name && ok; name++)
		ok = take_sibling(request, *name);
	return ok;
}

/* perf allows a size after a comma. Ours is each stack's own. */
static bool take_call_graph(struct request *request, const char *typed)
{
	g_autofree char *name = g_strndup(typed, strcspn(typed, ","));
	int index = pp_choose("call graph", name, pp_call_graph_names);

	request->options.call_graph = index;
	return index >= 0;
}

static bool take_option(const struct pp_command *command, struct request *request, int key)
{
	struct pp_source_options *options = &request->options;
	uint64_t number;

	switch (key) {
	case 'o':
		request->path = optarg;
		if (*optarg && strcmp(optarg, "-") != 0)
			return true;
		pp_usage_error(command, "-o needs a file, as standard output is the command's");
		return false;
	case 'F':
		if (!pp_parse_count(optarg, 1, MAX_FREQUENCY, &number))
			return !pp_usage_error(command,
					       "-F takes 1 to %d samples a second, not '%s'",
					       MAX_FREQUENCY, optarg);
		options->frequency = number;
		return true;
	case 'e':
		options->event = optarg;
		return pp_leader_is_raw(optarg) ||
		       pp_choose("event", optarg, pp_leader_names()) >= 0;
	case OPT_SOURCE:
		request->source = pp_choose("source", optarg, pp_source_names);
		return request->source >= 0;
	case OPT_CALL_GRAPH:
		return take_call_graph(request, optarg);
	case OPT_THRESHOLD:
		if (!pp_parse_time(optarg, PP_MSEC, &number))
			return !pp_usage_error(
				command,
				"--off-cpu-thresh takes a time such as 5 or 200us, not '%s'",
				optarg);
		options->threshold = MAX(number, 1);
		return true;
	case OPT_WITH:
		return take_siblings(request, optarg);
	case OPT_WITH_BPF:
		if (options->with_bpf)
			return !pp_usage_error(command, "--with-bpf takes only one program");
		options->with_bpf = optarg;
		return true;
	case 'q':
		request->quiet = true;
		return true;
	case 'g':
	case 'z':
	case OPT_LATENCY:
	case OPT_OFF_CPU:
		return true;
	default:
		return pp_take_target_option(command, &request->target, key, optarg);
	}
}

static bool parse(const struct pp_command *command, struct request *request, int argc, char **argv)
{
	int key;

	while ((key = pp_next_option(command, argc, argv)) != -1)
		if (!take_option(command, request, key))
			return false;
	if (g_strv_contains(request->with, "bpf") && !request->options.with_bpf)
		return !pp_usage_error(command, "the event 'bpf' needs a program from --with-bpf");
	return pp_check_target(command, &request->target, argv + optind);
}

static void summarise(const char *path, const struct pp_recorder_result *result, const char *source)
{
	uint64_t elapsed = result->waiting + result->serial + result->parallel;
	g_autofree char *size = g_format_size(result->bytes);

	pp_notice("wrote %s to %s from the source '%s'", size, path, source);
	if (result->records <= VERDICT_MAX_RECORDS && g_file_test(path, G_FILE_TEST_IS_REGULAR))
		pp_print_summary(path);
	else if (elapsed)
		pp_notice(
			"%s: %.0f%% parallel, %.0f%% serial, %.0f%% waiting; 'parprof report' says what to fix",
			pp_format_time(elapsed).s, 100.0 * result->parallel / elapsed,
			100.0 * result->serial / elapsed, 100.0 * result->waiting / elapsed);
}

/* The old recording gives way only once there is something to record. Returns 0 or a status. */
static int record(struct request *request, struct pp_run *run, struct pp_output *output)
{
	struct pp_recorder *recorder = pp_recorder_new(output->fd, request->path);
	struct pp_recorder_result result;
	struct pp_source *source;
	const char *name;
	int status;

	/* Opening a source starts to measure any target but a command, which waits for us. */
	if (request->target.kind != PP_TARGET_COMMAND)
		pp_recorder_wait_ready(recorder);
	source = pp_open_source(request->source, &request->target, &request->options);
	if (!source) {
		pp_recorder_finish(recorder);
		return PP_RUNNER_FAILED;
	}
	name = source->ops->name;
	pp_recorder_connect(recorder, source, &request->target, &request->options);
	pp_recorder_wait_ready(recorder);
	status = pp_run_release(run);
	if (!status && pp_output_commit(output, true))
		status = PP_RUNNER_FAILED;
	if (!status) {
		if (!run->child && !request->quiet)
			pp_notice("recording %s; Ctrl-C ends it", request->target.name);
		pp_recorder_run(recorder, run);
	}
	result = pp_recorder_finish(recorder);
	source->ops->close(source);
	if (status || result.failed)
		return status ?: PP_RUNNER_FAILED;
	if (!request->quiet)
		summarise(request->path, &result, name);
	return 0;
}

static int run_record(const struct pp_command *command, int argc, char **argv)
{
	struct request request = { .path = PP_DEFAULT_FILE, .options = pp_default_source_options };
	int status = PP_RUNNER_FAILED, own;
	struct pp_output output;
	struct pp_run run;

	request.options.with = request.with;
	if (parse(command, &request, argc, argv) &&
	    pp_run_prepare(&run, &request.target, argv + optind)) {
		own = pp_output_open(&output, request.path, 0600) ? PP_RUNNER_FAILED :
								    record(&request, &run, &output);
		if (pp_output_close(&output))
			own = PP_RUNNER_FAILED;
		status = pp_run_finish(&run);
		status = own ?: status;
	}
	pp_target_clear(&request.target);
	return status;
}

static const struct pp_option record_options[] = {
	{ 'o', "output", "FILE", "write to FILE (parprof.data), keeping the last as .old" },
	PP_TARGET_OPTIONS,
	{ OPT_SOURCE, "source", "SOURCE", "auto (default), module, bpf or events" },
	{ 'F', "freq", "HZ", "samples a second on each CPU (499)" },
	{ 'e', "event", "EVENT", "sample EVENT (cycles if possible, else cpu-clock)" },
	{ OPT_CALL_GRAPH, "call-graph", "METHOD", "dwarf (default), fp or none" },
	{ OPT_THRESHOLD, "off-cpu-thresh", "MS", "record each wait this long (adaptive)" },
	{ OPT_WITH, "with", "EVENT", "add a sibling event of the module to each sample" },
	{ OPT_WITH_BPF, "with-bpf", "FILE", "add the value that this BPF object computes" },
	{ 'q', "quiet", NULL, "print no summary" },
	{ 'g', "call-graphs", NULL, "as in perf; always on" },
	{ 'z', "compress", NULL, "as in perf; always on" },
	{ OPT_LATENCY, "latency", NULL, "as in perf; always on" },
	{ OPT_OFF_CPU, "off-cpu", NULL, "as in perf; always on" },
	{},
};

static const struct pp_command record_command = {
	.name = "record",
	.summary = "record where a command or a running target spends its elapsed time",
	.usage = "[OPTIONS] [-p PID | -t TID | -G CGROUP | -a] [-- COMMAND...]",
	.examples = "  parprof record -- make -j8\n"
		    "  parprof record -p 4711 -- sleep 10\n"
		    "  parprof record -G nginx.service -o nginx.data\n"
		    "  parprof record -e page-faults --with data_page_size -- ./server\n",
	.options = record_options,
	.runs_command = true,
	.run = run_record,
};
PP_COMMAND(record_command);
