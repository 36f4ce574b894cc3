// SPDX-License-Identifier: GPL-2.0-only
#include "cli/command.h"
#include "cli/load.h"
#include "cli/select.h"
#include "view/text/script.h"

enum {
	OPT_JSON = 256
};

static int show(const char *path, struct pp_filter_options *options, bool json)
{
	const struct pp_profile *profile = pp_load(path, PP_ARGV_NONE);
	int status = PP_BAD_USAGE;

	if (!profile)
		return PP_FAILED;
	if (pp_resolve_filter(options, profile)) {
		struct pp_selection selection = pp_select(profile, &options->filter);

		pp_print_warnings(&selection, PP_METRIC_WALL);
		if (!pp_write_script(stdout, &selection, json) && profile->tables->nr_samples)
			pp_warn_unmatched(profile);
		status = pp_finish_output(stdout);
	}
	pp_profile_free(profile);
	return status;
}

static int run(const struct pp_command *command, int argc, char **argv)
{
	struct pp_filter_options options = {};
	const char *path = NULL;
	bool json = false, valid = true;
	int key, status = PP_BAD_USAGE;

	while (valid && (key = pp_next_option(command, argc, argv)) != -1) {
		if (key == 'i')
			path = optarg;
		else if (key == OPT_JSON)
			json = true;
		else if (key != 'f')
			valid = pp_take_filter_option(&options, key, optarg);
	}
	if (valid && pp_choose_input(command, argc, argv, &path))
		status = show(path, &options, json);
	pp_filter_clear(&options.filter);
	return status;
}

static const struct pp_option options[] = {
	{ 'i', "input", "FILE", "the recording or perf.data to read; default " PP_DEFAULT_FILE },
	{ OPT_JSON, "json", NULL, "one JSON object a line, with each wait's class and waker" },
	PP_SELECT_OPTIONS,
	{ 'f', "force", NULL, "as in perf; a file's owner is never a reason to refuse it" },
	{},
};

static const struct pp_command script = {
	.name = "script",
	.summary = "list every sample and wait in time order",
	.usage = "[OPTION]... [RECORDING]",
	.examples = "  parprof script | less\n"
		    "  parprof script --class lock,io --time 2s,3s\n"
		    "  parprof script --json | jq 'select(.class == \"lock\") | .waker.name'\n",
	.options = options,
	.run = run,
};
PP_COMMAND(script);
