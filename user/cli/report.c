// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/text.h"
#include "cli/callgraph.h"
#include "cli/command.h"
#include "cli/load.h"
#include "cli/select.h"
#include "view/json/report.h"
#include "view/text/report.h"
#include "view/tui/tui.h"

#define DEFAULT_KEYS "comm,dso,sym"
#define DEFAULT_PERCENT_LIMIT 0.5

enum {
	OPT_STDIO = 256,
	OPT_TUI,
	OPT_JSON,
	OPT_METRIC,
	OPT_ARGV,
	OPT_LATENCY,
	OPT_CHILDREN,
	OPT_NO_CHILDREN,
	OPT_PERCENT_LIMIT,
	OPT_CRITICAL_PATH,
	OPT_TREE,
	OPT_WAKERS,
	OPT_LOCKS,
	OPT_PARALLELISM_OF,
	OPT_PERIOD,
	OPT_MAX_STACK,
	OPT_HEADER,
	OPT_HEADER_ONLY,
	OPT_INLINE,
};

struct report_options {
	const char *path, *keys;
	enum pp_argv argv;
	int output; /* OPT_STDIO, OPT_TUI, OPT_JSON, or 0 for whichever suits */
	bool tabular; /* an option was given that the interactive report has no use for */
	struct pp_filter_options filters;
	struct pp_report report;
};

/* The options that perf report has for the layout of its rows. */
static bool take_layout_option(struct pp_report *report, int key, const char *argument)
{
	switch (key) {
	case 'n':
		report->show_samples = true;
		return true;
	case OPT_PERIOD:
		report->show_period = true;
		return true;
	case 'g':
		return pp_parse_graph_style(argument, &report->graph);
	case 'G':
		report->graph.layout = report->graph.layout ?: PP_GRAPH_TREE;
		report->graph.order = PP_GRAPH_CALLER;
		return true;
	case OPT_MAX_STACK:
		if (pp_parse_count(argument, 1, UINT32_MAX, &report->graph.max_stack))
			return true;
		pp_error("--max-stack needs a number of frames, not '%s'", argument);
		return false;
	case 't':
		report->separator = argument;
		if (*argument && strcmp(argument, ".") != 0)
			return true;
		pp_error("--field-separator needs something that no number holds, such as ','");
		return false;
	case 'q':
		report->quiet = true;
		return true;
	default:
		report->header_only = true;
		return true;
	}
}

static bool take_table_option(struct report_options *request, int key, const char *argument)
{
	static const char *const trees[] = { "top-down", "bottom-up", NULL };
	struct pp_report *report = &request->report;
	int chosen = 0;

	request->tabular = true;
	switch (key) {
	case 's':
		request->keys = argument;
		break;
	case 'H':
		report->query.hierarchy = true;
		break;
	case OPT_CHILDREN:
		report->query.children = true;
		break;
	case OPT_PERCENT_LIMIT:
		return pp_parse_percent("percent-limit", argument, &report->percent_limit);
	case OPT_CRITICAL_PATH:
		report->sections |= PP_SECTION_PATH;
		break;
	case OPT_TREE:
		report->sections |= PP_SECTION_TREE;
		report->tree = chosen = pp_choose("tree", argument, trees);
		break;
	case OPT_WAKERS:
		report->sections |= PP_SECTION_WAKERS;
		break;
	case OPT_LOCKS:
		report->sections |= PP_SECTION_LOCKS;
		break;
	case 'T':
		report->sections |= PP_SECTION_THREADS;
		break;
	case OPT_PARALLELISM_OF:
		report->sections |= PP_SECTION_GROUPS;
		report->grouping = chosen = pp_choose("grouping", argument, pp_grouping_names);
		break;
	default:
		return take_layout_option(report, key, argument);
	}
	return chosen >= 0;
}

static bool take_option(const struct pp_command *command, struct report_options *request, int key)
{
	int chosen;

	switch (key) {
	case 'i':
		request->path = optarg;
		return true;
	case OPT_STDIO:
	case OPT_TUI:
	case OPT_JSON:
		if (request->output && request->output != key) {
			pp_usage_error(command, "choose one of --stdio, --tui and --json");
			return false;
		}
		request->output = key;
		return true;
	case OPT_METRIC:
		request->report.query.metric = chosen =
			pp_choose("metric", optarg, pp_metric_names);
		return chosen >= 0;
	case OPT_ARGV:
		request->argv = chosen = pp_choose("--argv mode", optarg, pp_argv_names);
		return chosen >= 0;
	case OPT_LATENCY:
		request->report.query.metric = PP_METRIC_WALL;
		return true;
	case OPT_NO_CHILDREN:
		request->report.query.children = false;
		return true;
	case 'f':
	case 'v':
	case OPT_HEADER:
	case OPT_INLINE:
		return true;
	case PP_OPT_COMMS:
	case PP_OPT_DSOS:
	case PP_OPT_SYMBOLS:
	case PP_OPT_TIME ... PP_OPT_WHERE:
		return pp_take_filter_option(&request->filters, key, optarg);
	default:
		return take_table_option(request, key, optarg);
	}
}

/* The recording's named values are keys too, so this has to wait until it is loaded. */
static bool resolve_keys(struct pp_query *query, const struct pp_profile *profile, const char *list)
{
	g_autofree const char **names = pp_key_names(profile->tables);
	g_auto(GStrv) typed = g_strsplit(*list ? list : " ", ",", -1);

	for (char **word = typed; *word; word++) {
		struct pp_key key;

		/* perf's name for the order that the rows always have. */
		if (!strcmp(g_strstrip(*word), "overhead") && (word[1] || query->nr_keys))
			continue;
		if (!pp_key_find(profile->tables, *word, &key)) {
			pp_choose("sort key", *word, names);
			return false;
		}
		if (query->nr_keys == PP_MAX_KEYS) {
			pp_error("--sort takes at most %d keys", PP_MAX_KEYS);
			return false;
		}
		query->keys[query->nr_keys++] = key;
	}
	return true;
}

static int show(struct report_options *request, const struct pp_profile *profile)
{
	struct pp_report *report = &request->report;
	enum pp_metric metric = report->query.metric;

	if (!resolve_keys(&report->query, profile, request->keys) ||
	    !pp_resolve_filter(&request->filters, profile))
		return PP_BAD_USAGE;
	if (!pp_check_metric(profile,
			     report->sections & PP_SECTION_PATH ? PP_METRIC_CRITICAL : metric))
		return PP_FAILED;
	report->selection = pp_select(profile, &request->filters.filter);
	if (!report->selection.total[PP_METRIC_THREAD] && !report->selection.total[PP_METRIC_WALL])
		pp_warn_unmatched(profile);
	if (report->percent_limit < 0)
		report->percent_limit = request->output == OPT_JSON ? 0 : DEFAULT_PERCENT_LIMIT;
	if (profile->tables->start.target_kind == PP_TARGET_SYSTEM && profile->path.nr_segments)
		report->sections |= PP_SECTION_GROUPS;

	if ((request->output == OPT_TUI || (!request->output && !request->tabular)) &&
	    pp_tui_run(&report->selection, metric))
		return PP_OK;
	if (request->output == OPT_TUI) {
		pp_error("--tui needs a terminal that can move its cursor; use --stdio");
		return PP_FAILED;
	}
	if (report->quiet && request->output != OPT_JSON)
		pp_print_warnings(&report->selection, metric);
	(request->output == OPT_JSON ? pp_write_report_json : pp_write_report)(stdout, report);
	return pp_finish_output(stdout);
}

static char sort_help[256];

static void write_sort_help(void)
{
	g_autofree const char **names = pp_key_names(NULL);
	g_autofree char *list = g_strjoinv(", ", (char **)names);

	snprintf(sort_help, sizeof(sort_help), "%s, or a value's name", list);
}

static int serve(const struct pp_command *command, struct report_options *request, int argc,
		 char **argv)
{
	const struct pp_profile *profile;
	int key, status;

	write_sort_help();
	pp_complete_graph_options(argc, argv);
	while ((key = pp_next_option(command, argc, argv)) != -1)
		if (!take_option(command, request, key))
			return PP_BAD_USAGE;
	if (!pp_choose_input(command, argc, argv, &request->path))
		return PP_BAD_USAGE;
	if (request->report.graph.layout && request->output == OPT_JSON)
		return pp_usage_error(command, "-g is for text; --tree gives the calls in JSON");
	if (request->report.query.children && request->report.query.hierarchy)
		return pp_usage_error(command, "--children and --hierarchy exclude each other");
	profile = pp_load(request->path, request->argv);
	if (!profile)
		return PP_FAILED;
	status = show(request, profile);
	pp_profile_free(profile);
	return status;
}

static int run(const struct pp_command *command, int argc, char **argv)
{
	struct report_options request = {
		.keys = DEFAULT_KEYS,
		.argv = PP_ARGV_OWN,
		.report = { .percent_limit = -1, .graph = PP_DEFAULT_GRAPH_STYLE },
	};
	int status = serve(command, &request, argc, argv);

	pp_filter_clear(&request.filters.filter);
	return status;
}

static const struct pp_option options[] = {
	{ 'i', "input", "FILE", "the recording or perf.data to read; default " PP_DEFAULT_FILE },
	{ OPT_STDIO, "stdio", NULL, "print text; the default in a pipe or with a table's options" },
	{ OPT_TUI, "tui", NULL, "browse; the default on a terminal" },
	{ OPT_JSON, "json", NULL, "print JSON" },
	{ OPT_METRIC, "metric", "METRIC", "order by wall (default), cpu, thread or critical" },
	{ OPT_LATENCY, "latency", NULL, "perf's name for --metric wall" },
	{ 's', "sort", "KEYS", sort_help },
	{ 'H', "hierarchy", NULL, "nest the rows, one level for each key" },
	{ OPT_CHILDREN, "children", NULL, "also give each function's time with its callees" },
	{ OPT_NO_CHILDREN, "no-children", NULL, "do not; the default" },
	{ OPT_PERCENT_LIMIT, "percent-limit", "P",
	  "hide what is under P%; default 0.5, in JSON 0" },
	{ OPT_CRITICAL_PATH, "critical-path", NULL, "list the segments of the critical path" },
	{ OPT_TREE, "tree", "DIRECTION", "show the call tree, top-down or bottom-up" },
	{ OPT_WAKERS, "wakers", NULL, "list waits by what ended them" },
	{ OPT_LOCKS, "locks", NULL, "list waits by lock, with the code that released it" },
	{ 'T', "threads", NULL, "list each thread's running, runnable and blocked time" },
	{ OPT_PARALLELISM_OF, "parallelism-of", "WHAT",
	  "give each process's or cgroup's own parallelism" },
	{ OPT_ARGV, "argv", "MODE", "safe, full or none; the command line as export shows it" },
	PP_SELECT_OPTIONS,
	{ 'n', "show-nr-samples", NULL, "give each row's on-CPU samples" },
	{ OPT_PERIOD, "show-total-period", NULL, "give each row's nanoseconds" },
	{ 'g', "call-graph", "STYLE",
	  "graph (default), fractal, flat, folded or none; see the examples" },
	{ 'G', "inverted", NULL, "the same as -g caller" },
	{ OPT_MAX_STACK, "max-stack", "N", "the frames of each chain under -g; default 127" },
	{ 't', "field-separator", "TEXT", "put TEXT between a row's fields in place of spaces" },
	{ 'q', "quiet", NULL, "print only the rows; warnings go to standard error" },
	{ OPT_HEADER_ONLY, "header-only", NULL, "print only the verdict and what was recorded" },
	{ OPT_HEADER, "header", NULL, "as in perf; always on" },
	{ OPT_INLINE, "inline", NULL, "as in perf; always on" },
	{ 'v', "verbose", NULL, "as in perf; there is nothing more to say" },
	{ 'f', "force", NULL, "as in perf; a file's owner is never a reason to refuse it" },
	{},
};

static const struct pp_command report = {
	.name = "report",
	.summary = "show where the time went, and what to fix first",
	.usage = "[OPTION]... [RECORDING]",
	.examples = "  parprof report\n"
		    "  parprof report --parallelism 1 --sort comm,sym\n"
		    "  parprof report --critical-path\n"
		    "  parprof report --tree top-down --time 2s,3.5s\n"
		    "  parprof report -n -g graph,0.5,caller\n"
		    "  parprof report --json perf.data\n",
	.options = options,
	.run = run,
};
PP_COMMAND(report);
