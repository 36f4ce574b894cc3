// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/load.h"
#include "cli/measure.h"
#include "cli/sampling.h"
#include "perf/abi/pmu.h"
#include "record/recorder.h"
#include "record/source/leader.h"

/* perf's options for what we always do, or have no need of. */
#define NO_EFFECT "gzTPsBNm"
#define MAX_SIBLINGS (PPK_MAX_VALUES - 1)
/* A verdict needs the whole recording in memory, and a recorder's memory must stay flat. */
#define VERDICT_MAX_RECORDS 100000

enum {
	OPT_SOURCE = 256,
	OPT_CALL_GRAPH,
	OPT_THRESHOLD,
	OPT_WITH,
	OPT_WITH_BPF,
	OPT_ARGV,
	OPT_ALL_USER,
	OPT_ALL_KERNEL,
	OPT_DATA_PAGE_SIZE,
	OPT_CODE_PAGE_SIZE,
	OPT_STRICT_FREQ,
	OPT_NO_EFFECT,
};

struct record_request {
	const char *path;
	int source;
	bool quiet, strict_frequency;
	struct pp_target target;
	struct pp_window window;
	struct pp_source_options options;
	const char *with[MAX_SIBLINGS + 1];
};

static bool take_sibling(struct record_request *request, const char *typed)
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

static bool take_siblings(struct record_request *request, const char *list)
{
	g_auto(GStrv) names = g_strsplit(*list ? list : " ", ",", -1);
	bool ok = true;

	for (char **name = names; *name && ok; name++)
		ok = take_sibling(request, *name);
	return ok;
}

/* perf allows a size after a comma. Ours is each stack's own. */
static bool take_call_graph(struct record_request *request, const char *typed)
{
	g_autofree char *name = g_strndup(typed, strcspn(typed, ","));
	int index = pp_choose("call graph", name, pp_call_graph_names);

	request->options.call_graph = index;
	return index >= 0;
}

static bool take_option(const struct pp_command *command, struct record_request *request, int key,
			char *const *argv)
{
	struct pp_source_options *options = &request->options;
	uint64_t number;
	int chosen;

	switch (key) {
	case 'o':
		request->path = optarg;
		if (*optarg && strcmp(optarg, "-") != 0)
			return true;
		pp_usage_error(command, "-o needs a file, as standard output is the command's");
		return false;
	case 'D':
		return pp_take_delay(command, &request->window, optarg);
	case 'F':
		return pp_take_frequency(command, options, optarg);
	case OPT_STRICT_FREQ:
		request->strict_frequency = true;
		return true;
	case 'c':
		return pp_take_period(command, options, optarg);
	case 'e':
		return pp_take_event(command, options, optarg);
	case OPT_ALL_USER:
		options->exclude_kernel = true;
		return true;
	case OPT_ALL_KERNEL:
		options->exclude_user = true;
		return true;
	case 'd':
		options->data_address = true;
		return true;
	case OPT_DATA_PAGE_SIZE:
		return take_sibling(request, "data_page_size");
	case OPT_CODE_PAGE_SIZE:
		return take_sibling(request, "code_page_size");
	case OPT_ARGV:
		options->argv = chosen = pp_choose("--argv mode", optarg, pp_argv_names);
		return chosen >= 0;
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
	default:
		return key == OPT_NO_EFFECT || strchr(NO_EFFECT, key) ||
		       pp_take_target_option(command, &request->target, key, argv);
	}
}

static bool check(const struct pp_command *command, const struct record_request *request)
{
	const struct pp_source_options *options = &request->options;

	if (g_strv_contains(request->with, "bpf") && !options->with_bpf)
		return !pp_usage_error(command, "the event 'bpf' needs a program from --with-bpf");
	if (options->data_address && options->with_bpf && request->with[MAX_SIBLINGS - 1])
		return !pp_usage_error(command, "a sample takes at most %d values; leave some out",
				       PPK_MAX_VALUES);
	if (options->exclude_user && options->exclude_kernel)
		return !pp_usage_error(command, "choose either only user or only kernel code");
	if (request->strict_frequency && !options->period &&
	    options->frequency > pp_leader_max_frequency()) {
		pp_error(
			"this kernel allows %u samples a second, not %u; lower -F, or raise kernel.perf_event_max_sample_rate",
			pp_leader_max_frequency(), options->frequency);
		return false;
	}
	return true;
}

static bool parse(const struct pp_command *command, struct record_request *request, int argc,
		  char **argv)
{
	int key;

	while ((key = pp_next_option(command, argc, argv)) != -1)
		if (!take_option(command, request, key, argv))
			return false;
	return check(command, request) && pp_check_target(command, &request->target, argv + optind);
}

static void summarise(const struct pp_output *output, const struct pp_recording_totals *result,
		      const char *source)
{
	uint64_t elapsed = result->waiting + result->serial + result->parallel;
	g_autofree char *size = g_format_size(result->bytes);

	pp_notice("wrote %s to %s from the source '%s'", size, output->path, source);
	if (result->records <= VERDICT_MAX_RECORDS && !output->in_place)
		pp_print_summary(output->path);
	else if (elapsed)
		pp_notice(
			"%s: %.0f%% parallel, %.0f%% serial, %.0f%% waiting; 'parprof report' says what to fix",
			pp_format_time(elapsed).s, 100.0 * result->parallel / elapsed,
			100.0 * result->serial / elapsed, 100.0 * result->waiting / elapsed);
}

static void start_source(void *data)
{
	struct pp_source *source = data;

	source->ops->start(source);
}

/* Returns false if we failed. */
static bool record(struct record_request *request, struct pp_run *run, struct pp_output *output)
{
	struct pp_recorder *recorder = pp_recorder_new(output, run);
	struct pp_recording_totals result;
	struct pp_source *source;
	const char *name;
	bool begun;

	source = pp_open_source(request->source, &request->target, &request->options);
	if (!source) {
		pp_recorder_finish(recorder);
		return false;
	}
	name = source->ops->name;
	pp_recorder_connect(recorder, source, &request->target, &request->options);
	begun = pp_run_begin(run, start_source, source);
	if (begun) {
		if (!run->child && !request->quiet)
			pp_notice("recording %s; Ctrl-C ends it", request->target.name);
		pp_recorder_run(recorder);
	}
	result = pp_recorder_finish(recorder);
	source->ops->close(source);
	if (begun && !result.kept && !output->in_place)
		pp_notice("nothing was recorded, so %s is as it was", output->path);
	else if (result.failed && !output->in_place)
		pp_notice("what %s holds so far can be reported", output->path);
	else if (result.kept && !result.failed && !request->quiet)
		summarise(output, &result, name);
	return !result.failed;
}

static int run_and_record(struct record_request *request, char *const *argv)
{
	struct pp_output output;
	struct pp_run run;
	bool ok;

	/* The output is first, so that a signal still ends the wait for a FIFO's reader. */
	if (pp_output_open_recording(&output, request->path) ||
	    !pp_run_prepare(&run, &request->target, argv, request->window)) {
		pp_output_close(&output);
		return PP_RUNNER_FAILED;
	}
	ok = record(request, &run, &output);
	ok &= !pp_output_close(&output);
	return pp_run_finish(&run, ok ? 0 : PP_RUNNER_FAILED);
}

static int run_record(const struct pp_command *command, int argc, char **argv)
{
	struct record_request request = { .path = PP_DEFAULT_FILE,
					  .options = pp_default_source_options };
	int status = PP_RUNNER_FAILED;

	request.options.with = request.with;
	if (parse(command, &request, argc, argv))
		status = run_and_record(&request, argv + optind);
	pp_target_clear(&request.target);
	return status;
}

static const struct pp_option record_options[] = {
	{ 'o', "output", "FILE", "write to FILE (parprof.data), keeping the last as .old" },
	PP_TARGET_OPTIONS,
	PP_DELAY_OPTION,
	{ OPT_SOURCE, "source", "SOURCE", "auto (default), module, bpf or events" },
	{ 'F', "freq", "HZ", "samples a second on each CPU (499); max is the kernel's limit" },
	{ OPT_STRICT_FREQ, "strict-freq", NULL,
	  "fail if the kernel allows fewer, instead of taking those" },
	{ 'c', "count", "N", "take a sample every N events instead" },
	{ 'e', "event", "EVENT",
	  "sample EVENT (cycles if possible, else cpu-clock); may end in :u :k or :p" },
	{ OPT_ALL_USER, "all-user", NULL, "sample only user code, like :u" },
	{ OPT_ALL_KERNEL, "all-kernel", NULL, "sample only kernel code, like :k" },
	{ 'd', "data", NULL, "add the data address to each sample that has one" },
	{ OPT_DATA_PAGE_SIZE, "data-page-size", NULL, "like --with data_page_size" },
	{ OPT_CODE_PAGE_SIZE, "code-page-size", NULL, "like --with code_page_size" },
	{ OPT_CALL_GRAPH, "call-graph", "METHOD", "dwarf (default), fp or none" },
	{ OPT_THRESHOLD, "off-cpu-thresh", "MS", "record each wait this long (adaptive)" },
	{ OPT_WITH, "with", "EVENT", "add a sibling event of the module to each sample" },
	{ OPT_WITH_BPF, "with-bpf", "FILE", "add the value that this BPF object computes" },
	{ OPT_ARGV, "argv", "MODE", "safe (default), full or none; how much of the command line" },
	{ 'q', "quiet", NULL, "print no summary" },
	{ 'g', "call-graphs", NULL, "as in perf; always on" },
	{ 'z', "compress", NULL, "as in perf; always on" },
	{ 'T', "timestamp", NULL, "as in perf; always on" },
	{ 'P', "period", NULL, "as in perf; always on" },
	{ 's', "stat", NULL, "as in perf; always on" },
	{ OPT_NO_EFFECT, "latency", NULL, "as in perf; always on" },
	{ OPT_NO_EFFECT, "off-cpu", NULL, "as in perf; always on" },
	{ OPT_NO_EFFECT, "sample-cpu", NULL, "as in perf; always on" },
	{ OPT_NO_EFFECT, "switch-events", NULL, "as in perf; always on" },
	{ OPT_NO_EFFECT, "all-cgroups", NULL, "as in perf; always on" },
	{ 'N', "no-buildid-cache", NULL, "as in perf; there is no such cache" },
	{ 'B', "no-buildid", NULL, "as in perf; no pass at the end collects them" },
	{ 'm', "mmap-pages", "PAGES", "as in perf; ignored, since buffers size themselves" },
	{},
};

static const struct pp_command record_command = {
	.name = "record",
	.summary = "record where a command or a running target spends its elapsed time",
	.usage = "[OPTIONS] [-p PID | -t TID | -u USER | -G CGROUP | -a] [-C CPU] [-- COMMAND...]",
	.examples = "  parprof record -- make -j8\n"
		    "  parprof record -p 4711 -- sleep 10\n"
		    "  parprof record -G nginx.service -o nginx.data\n"
		    "  parprof record -e page-faults --with data_page_size -- ./server\n",
	.options = record_options,
	.runs_command = true,
	.run = run_record,
};
PP_COMMAND(record_command);
