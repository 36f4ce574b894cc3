// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/load.h"
#include "view/json/whatif.h"
#include "view/text/whatif.h"

#define MAX_OFFERS 5

enum {
	OPT_JSON = 256,
	OPT_FASTER,
	OPT_CPUS,
};

/* Whether what follows the last '=' of an argument belongs to a name, as in "operator==(int)". */
static bool ends_name(const char *argument, const char *sign)
{
	const char *word = g_strrstr_len(argument, sign - argument, "operator");

	if (!word || g_ascii_isdigit(sign[1]))
		return false;
	word += strlen("operator");
	return word + strspn(word, "+-*/%^&|<>!=") > sign;
}

static bool add_speedup(const struct pp_command *command, GArray *speedups, const char *argument)
{
	const char *sign = strrchr(argument, '=');
	struct pp_speedup speedup = { .percent = 100 };

	if (sign && !ends_name(argument, sign)) {
		g_autofree char *number = g_strdelimit(g_strstrip(g_strdup(sign + 1)), ",", '.');
		char *end;

		speedup.percent = g_ascii_strtod(number, &end);
		if (end == number || end[strspn(end, " %")] ||
		    !(speedup.percent >= 0 && speedup.percent <= 100)) {
			pp_usage_error(
				command,
				"--faster takes the percentage of the time that goes away, from 0 to 100, not '%s'; twice as fast is 50",
				sign + 1);
			return false;
		}
	} else {
		sign = strchr(argument, '\0');
	}
	speedup.name = g_strstrip(g_strndup(argument, sign - argument));
	g_array_append_val(speedups, speedup);
	if (!*speedup.name)
		pp_usage_error(command, "--faster needs a name, as in --faster parse=50");
	return *speedup.name;
}

static void clear_speedup(void *speedup)
{
	g_free(((struct pp_speedup *)speedup)->name);
}

/* A name that the user may have meant: a near spelling, a longer name, or one of another kind. */
static char *find_nearest(const struct pp_profile *profile, const char *typed, char **names)
{
	const char *bare = typed + strlen(pp_subject_prefixes[pp_subject_of(typed)]), *near;

	for (int subject = 0; subject < PP_SUBJECTS; subject++) {
		g_autoptr(GPtrArray) others = pp_list_names(profile, subject);
		g_autofree char *name = g_strconcat(pp_subject_prefixes[subject], bare, NULL);

		if (g_strv_contains((const char *const *)others->pdata, name))
			return g_steal_pointer(&name);
	}
	near = pp_text_suggest(typed, (const char *const *)names);
	for (; !near && *bare && *names; names++)
		if (strcasestr(*names + (bare - typed), bare) ||
		    (bare > typed && g_str_has_prefix(typed, *names)))
			near = *names;
	return g_strdup(near);
}

static bool check_name(const struct pp_profile *profile, const char *typed)
{
	static const char *const kinds[PP_SUBJECTS] = { "function", "program", "class of wait",
							"resource" };
	enum pp_subject subject = pp_subject_of(typed);
	g_autoptr(GPtrArray) list = pp_list_names(profile, subject);
	g_autoptr(GString) offers = g_string_new(NULL);
	char **names = (char **)list->pdata;
	g_autofree char *nearest = NULL;

	for (size_t i = 0; names[i]; i++) {
		if (pp_names_match(typed, names[i]))
			return true;
		if (i < MAX_OFFERS || subject == PP_SUBJECT_CLASS)
			g_string_append_printf(offers, "%s'%s'", i ? ", " : "", names[i]);
	}
	nearest = find_nearest(profile, typed, names);
	if (nearest)
		pp_error("the recording has no %s '%s'; did you mean '%s'?", kinds[subject], typed,
			 nearest);
	else
		pp_error(
			"the recording has no %s '%s'%s%s; 'parprof whatif' lists the best candidates",
			kinds[subject], typed, offers->len ? ", but has " : "", offers->str);
	return false;
}

static int ask(const char *path, const struct pp_question *question, bool json)
{
	const struct pp_profile *profile = pp_load(path, PP_ARGV_NONE);
	int status = profile ? PP_OK : PP_FAILED;
	struct pp_answer answer;

	if (profile && (!pp_is_complete(profile->tables) || profile->tables->command_ran_on))
		pp_warn("the recording is incomplete: it was %s, so the figures are not about the whole run; record again",
			profile->tables->nr_damaged ? "damaged or cut short" : "cut short");
	pp_for_each(const struct pp_speedup, speedup, question->speedups)
		if (!status && !check_name(profile, speedup->name))
			status = PP_FAILED;
	if (!status) {
		answer = pp_answer_question(profile, question);
		(json ? pp_write_answer_json : pp_write_answer)(stdout, &answer);
		status = pp_finish_output(stdout);
		pp_answer_free(&answer);
	}
	pp_profile_free(profile);
	return status;
}

static int run(const struct pp_command *command, int argc, char **argv)
{
	g_autoptr(GArray) speedups = g_array_new(FALSE, FALSE, sizeof(struct pp_speedup));
	const char *path = NULL;
	uint64_t cpus = 0;
	bool json = false;
	int key;

	g_array_set_clear_func(speedups, clear_speedup);
	while ((key = pp_next_option(command, argc, argv)) != -1) {
		if (key == OPT_FASTER && !add_speedup(command, speedups, optarg))
			return PP_BAD_USAGE;
		if (key == OPT_CPUS && !pp_parse_count(optarg, 1, PP_MAX_LEVEL, &cpus))
			return pp_usage_error(command,
					      "--cpus takes a whole number from 1 to %d, not '%s'",
					      PP_MAX_LEVEL, optarg);
		path = key == 'i' ? optarg : path;
		json |= key == OPT_JSON;
	}
	if (!pp_choose_input(command, argc, argv, &path))
		return PP_BAD_USAGE;
	return ask(path, &(struct pp_question){ speedups, cpus }, json);
}

static const struct pp_option options[] = {
	{ 'i', "input", "FILE", "read FILE; the default is " PP_DEFAULT_FILE },
	{ OPT_FASTER, "faster", "NAME[=P]",
	  "remove P% (100) of the time of a function, comm:NAME, class:CLASS or resource:TEXT" },
	{ OPT_CPUS, "cpus", "N", "run on N CPUs" },
	{ OPT_JSON, "json", NULL, "print JSON" },
	{},
};

static const struct pp_command whatif = {
	.name = "whatif",
	.summary = "predict what a change would save",
	.usage = "[OPTION]... [RECORDING]",
	.examples = "  parprof whatif      # the best candidates, and 1 to 64 CPUs\n"
		    "  parprof whatif --faster parse=50\n"
		    "  parprof whatif --faster comm:ld --faster class:io=80 --cpus 16\n",
	.options = options,
	.run = run,
};
PP_COMMAND(whatif);
