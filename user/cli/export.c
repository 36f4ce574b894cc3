// SPDX-License-Identifier: GPL-2.0-only
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output.h"
#include "cli/command.h"
#include "cli/load.h"
#include "cli/select.h"
#include "view/export/export.h"

enum {
	OPT_FORMAT = 256,
	OPT_METRIC,
	OPT_ARGV,
};

static const struct export_format {
	const char *name;
	const char *suffix; /* of a file name that implies the format */
	pp_exporter *write;
	bool binary;
} formats[] = {
	{ "folded", ".folded", pp_write_folded, false },
	{ "svg", ".svg", pp_write_svg, false },
	{ "html", ".html", pp_write_html, false },
	{ "pprof", ".pb.gz", pp_write_pprof, true },
	{ "perfetto", ".pftrace", pp_write_perfetto, true },
	{ "speedscope", ".speedscope.json", pp_write_speedscope, false },
};

struct export_options {
	const char *input;
	const char *output; /* NULL for standard output */
	const struct export_format *format;
	enum pp_metric metric;
	enum pp_argv argv;
	struct pp_filter_options filters;
};

static const struct export_format *format_by_name(const char *name)
{
	const char *names[G_N_ELEMENTS(formats) + 1] = {};
	int index;

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		names[i] = formats[i].name;
	index = pp_choose("format", name, names);
	return index < 0 ? NULL : &formats[index];
}

/* "folded, svg or html" */
static char format_list[256];

static void list_formats(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		if (i)
			g_strlcat(format_list, i + 1 < G_N_ELEMENTS(formats) ? ", " : " or ",
				  sizeof(format_list));
		g_strlcat(format_list, formats[i].name, sizeof(format_list));
	}
}

static const struct export_format *format_by_suffix(const char *path)
{
	g_autofree char *lower = g_ascii_strdown(path, -1);

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (g_str_has_suffix(lower, formats[i].suffix))
			return &formats[i];
	return NULL;
}

static bool take_option(struct export_options *request, int key)
{
	int chosen;

	switch (key) {
	case 'i':
		request->input = optarg;
		return true;
	case 'o':
		request->output = strcmp(optarg, "-") ? optarg : NULL;
		return true;
	case OPT_FORMAT:
		request->format = format_by_name(optarg);
		return request->format;
	case OPT_METRIC:
		request->metric = chosen = pp_choose("metric", optarg, pp_metric_names);
		return chosen >= 0;
	case OPT_ARGV:
		request->argv = chosen = pp_choose("--argv mode", optarg, pp_argv_names);
		return chosen >= 0;
	default:
		return pp_take_filter_option(&request->filters, key, optarg);
	}
}

static bool replaces_input(const struct export_options *request)
{
	struct stat in, out;

	if (strcmp(request->input, "-") ? stat(request->input, &in) : fstat(STDIN_FILENO, &in))
		return false;
	return !stat(request->output, &out) && in.st_dev == out.st_dev && in.st_ino == out.st_ino;
}

static int parse(const struct pp_command *command, int argc, char **argv,
		 struct export_options *request)
{
	for (int key; (key = pp_next_option(command, argc, argv)) != -1;)
		if (!take_option(request, key))
			return PP_BAD_USAGE;
	if (!pp_choose_input(command, argc, argv, &request->input))
		return PP_BAD_USAGE;
	if (request->output && !*request->output)
		return pp_usage_error(command, "-o needs a file name");
	if (!request->format && request->output)
		request->format = format_by_suffix(request->output);
	if (!request->format)
		return pp_usage_error(command, "choose a --format: %s", format_list);
	if (request->format->binary && !request->output && isatty(STDOUT_FILENO))
		return pp_usage_error(command, "%s is a binary format; name a file with -o",
				      request->format->name);
	if (request->output && replaces_input(request))
		return pp_usage_error(command, "%s is the recording itself; give -o another name",
				      request->output);
	return PP_OK;
}

static int write_stream(FILE *out, const struct export_options *request,
			const struct pp_selection *selection)
{
	request->format->write(out, selection, request->metric);
	return pp_finish_output(out);
}

/* A file that was private stays so when it is replaced. */
static mode_t mode_for(const char *path)
{
	struct stat st;

	return lstat(path, &st) ? 0666 : (st.st_mode & 0666) | 0600;
}

static int write_file(const struct export_options *request, const struct pp_selection *selection)
{
	struct pp_output output;
	int status = PP_FAILED;
	FILE *out;

	/* A limit on file sizes must be an error, so that the unfinished file is removed. */
	signal(SIGXFSZ, SIG_IGN);
	if (pp_output_open(&output, request->output, mode_for(request->output)))
		goto close_output;
	out = fdopen(dup(output.fd), "w");
	if (!out) {
		pp_error("cannot write to %s: %m", request->output);
		goto close_output;
	}
	status = write_stream(out, request, selection);
	/* Network file systems report a full disk only now. */
	if (fclose(out) && status == PP_OK) {
		pp_error("cannot write to %s: %m; choose another place with -o", request->output);
		status = PP_FAILED;
	}
	if (status == PP_OK && pp_output_commit(&output, false))
		status = PP_FAILED;
close_output:
	return pp_output_close(&output) ? PP_FAILED : status;
}

static int export(struct export_options *request, const struct pp_profile *profile)
{
	struct pp_selection selection;

	if (!pp_resolve_filter(&request->filters, profile))
		return PP_BAD_USAGE;
	if (!pp_check_metric(profile, request->metric))
		return PP_FAILED;
	selection = pp_select(profile, &request->filters.filter);
	pp_print_warnings(&selection, request->metric);
	if (!selection.total[PP_METRIC_THREAD] && !selection.total[PP_METRIC_WALL])
		pp_warn_unmatched(profile);
	else if (!selection.total[request->metric])
		pp_warn("the selection has no %s time; try --metric thread",
			pp_metric_names[request->metric]);
	return request->output ? write_file(request, &selection) :
				 write_stream(stdout, request, &selection);
}

static int run(const struct pp_command *command, int argc, char **argv)
{
	struct export_options request = {};
	int status;

	list_formats();
	status = parse(command, argc, argv, &request);
	if (status == PP_OK) {
		const struct pp_profile *profile = pp_load(request.input, request.argv);

		status = profile ? export(&request, profile) : PP_FAILED;
		g_clear_pointer(&profile, pp_profile_free);
	}
	pp_filter_clear(&request.filters.filter);
	return status;
}

static const struct pp_option options[] = {
	{ 'i', "input", "FILE", "the recording or perf.data file (default " PP_DEFAULT_FILE ")" },
	{ 'o', "output", "FILE", "where to write (default: standard output)" },
	{ OPT_FORMAT, "format", "FORMAT", format_list },
	{ OPT_METRIC, "metric", "METRIC", "wall (default), cpu, thread or critical" },
	{ OPT_ARGV, "argv", "MODE", "safe (default), full or none; how much of the command line" },
	PP_SELECT_OPTIONS,
	{},
};

static const struct pp_command export_command = {
	.name = "export",
	.summary = "write a recording as a picture, or in another tool's format",
	.usage = "--format FORMAT [-o FILE] [OPTION]... [RECORDING]",
	.examples = "  parprof export -o profile.html\n"
		    "  parprof export --format svg --metric critical > critical.svg\n"
		    "  parprof export --format pprof -o profile.pb.gz\n",
	.options = options,
	.run = run,
};
PP_COMMAND(export_command);
