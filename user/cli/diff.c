// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "cli/command.h"
#include "cli/load.h"
#include "cli/select.h"
#include "view/text/diff.h"

#define DEFAULT_PERCENT_LIMIT 0.5

enum {
	OPT_JSON = 256,
	OPT_METRIC,
	OPT_PERCENT_LIMIT,
	OPT_FAIL_ABOVE
};

struct diff_options {
	enum pp_metric metric;
	double percent_limit, fail_above;
	bool json;
};

/* A gate must not pass a run because most of it is missing. */
static bool can_judge(const struct diff_options *request, const struct pp_profile *profile,
		      const char *path)
{
	if (isinf(request->fail_above) ||
	    (pp_is_complete(profile->tables) && !profile->tables->command_ran_on))
		return true;
	pp_error("%s is incomplete, so --fail-above cannot judge it; record again", path);
	return false;
}

static int compare(const struct diff_options *request, const struct pp_profile *before,
		   const struct pp_profile *after)
{
	struct pp_diff *diff = pp_diff_new(before, after, request->metric);
	const struct pp_change *regression = pp_diff_regression(diff, request->fail_above);
	int status;

	if (request->json)
		pp_write_diff_json(stdout, diff, MAX(request->percent_limit, 0), regression);
	else
		pp_write_diff(stdout, diff,
			      request->percent_limit < 0 ? DEFAULT_PERCENT_LIMIT :
							   request->percent_limit);
	status = pp_finish_output(stdout);
	if (regression) {
		g_autofree char *name = pp_change_name(regression);

		pp_error("%s grew by %.1f%% of the earlier %s time, which is above %g%%", name,
			 pp_change_points(diff, regression), pp_metric_names[request->metric],
			 request->fail_above);
		status = PP_FAILED;
	}
	pp_diff_free(diff);
	return status;
}

static const struct pp_profile *load(const struct diff_options *request, const char *path)
{
	const struct pp_profile *profile = pp_load(path, PP_ARGV_SAFE);

	if (profile &&
	    !(pp_check_metric(profile, request->metric) && can_judge(request, profile, path)))
		g_clear_pointer(&profile, pp_profile_free);
	return profile;
}

static bool take_option(struct diff_options *request, int key)
{
	int chosen;

	switch (key) {
	case OPT_METRIC:
		request->metric = chosen = pp_choose("metric", optarg, pp_metric_names);
		return chosen >= 0;
	case OPT_PERCENT_LIMIT:
		return pp_parse_percent("percent-limit", optarg, &request->percent_limit);
	case OPT_FAIL_ABOVE:
		return pp_parse_percent("fail-above", optarg, &request->fail_above);
	default:
		request->json = true;
		return true;
	}
}

static int run(const struct pp_command *command, int argc, char **argv)
{
	struct diff_options request = { .percent_limit = -1, .fail_above = INFINITY };
	const struct pp_profile *before, *after = NULL;
	int key, status = PP_FAILED;

	while ((key = pp_next_option(command, argc, argv)) != -1)
		if (!take_option(&request, key))
			return PP_BAD_USAGE;
	argc -= optind;
	argv += optind;
	if (argc > 2)
		return pp_usage_error(command, "diff compares two recordings, not %d", argc);
	before = load(&request, argc > 0 ? argv[0] : PP_DEFAULT_FILE ".old");
	if (before)
		after = load(&request, argc > 1 ? argv[1] : PP_DEFAULT_FILE);
	if (after)
		status = compare(&request, before, after);
	pp_profile_free(after);
	pp_profile_free(before);
	return status;
}

static const struct pp_option options[] = {
	{ OPT_JSON, "json", NULL, "print JSON" },
	{ OPT_METRIC, "metric", "METRIC", "judge by wall (default), cpu, thread or critical" },
	{ OPT_PERCENT_LIMIT, "percent-limit", "P",
	  "hide changes under P%; default 0.5, in JSON 0" },
	{ OPT_FAIL_ABOVE, "fail-above", "P",
	  "exit with 1 if the total, or any part, grew by over P% of the total" },
	{},
};

static const struct pp_command diff = {
	.name = "diff",
	.summary = "show what changed between two recordings",
	.usage = "[OPTION]... [BEFORE [AFTER]]",
	.examples = "  parprof diff      # " PP_DEFAULT_FILE ".old against " PP_DEFAULT_FILE "\n"
		    "  parprof diff --metric cpu old.data new.data\n"
		    "  parprof diff --fail-above 5% main.data branch.data\n",
	.options = options,
	.run = run,
};
PP_COMMAND(diff);
