// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/text.h"
#include "cli/sampling.h"
#include "record/source/leader.h"

#define MAX_FREQUENCY 100000

bool pp_take_frequency(const struct pp_command *command, struct pp_source_options *options,
		       const char *typed)
{
	uint64_t number = MIN(pp_leader_max_frequency(), MAX_FREQUENCY);

	if (strcmp(typed, "max") != 0 && !pp_parse_count(typed, 1, MAX_FREQUENCY, &number))
		return !pp_usage_error(command,
				       "-F takes 1 to %d samples a second or max, not '%s'",
				       MAX_FREQUENCY, typed);
	options->frequency = number;
	return true;
}

bool pp_take_period(const struct pp_command *command, struct pp_source_options *options,
		    const char *typed)
{
	return pp_parse_count(typed, 1, INT64_MAX, &options->period) ||
	       !pp_usage_error(command, "-c takes a number of events, not '%s'", typed);
}

static bool take_name(struct pp_source_options *options, const char *name)
{
	options->event = g_intern_string(name);
	return pp_leader_is_raw(name) || pp_choose("event", name, pp_leader_names()) >= 0;
}

static bool take_modifiers(const struct pp_command *command, struct pp_source_options *options,
			   const char *modifiers)
{
	/* H and I ask for no guests and no idle task, which are never sampled. */
	size_t known = strspn(modifiers, "ukpPHI");
	bool user = strchr(modifiers, 'u'), kernel = strchr(modifiers, 'k');

	options->exclude_kernel |= user && !kernel;
	options->exclude_user |= kernel && !user;
	options->precise = 0;
	for (const char *at = modifiers; *at; at++)
		options->precise += *at == 'p';
	if (modifiers[known] || options->precise > PP_MAX_PRECISE)
		return !pp_usage_error(command,
				       "an event's modifiers are u, k, p, pp, ppp and P, not '%s'",
				       modifiers);
	if (strchr(modifiers, 'P'))
		options->precise = PP_MOST_PRECISE;
	return true;
}

static bool take_term(const struct pp_command *command, struct pp_source_options *options,
		      const char *term)
{
	if (g_str_has_prefix(term, "period="))
		return pp_take_period(command, options, strchr(term, '=') + 1);
	if (g_str_has_prefix(term, "freq="))
		return pp_take_frequency(command, options, strchr(term, '=') + 1);
	if (strchr(term, '=') || options->event)
		return !pp_usage_error(command,
				       "an event's terms are period=N and freq=N, not '%s'", term);
	return take_name(options, term);
}

/* NAME/TERMS/MODIFIERS, or cpu/NAME,TERMS/MODIFIERS */
static bool take_with_terms(const struct pp_command *command, struct pp_source_options *options,
			    char **parts)
{
	g_auto(GStrv) terms = g_strsplit(parts[1], ",", -1);
	bool ok = !strcmp(parts[0], "cpu") || take_name(options, parts[0]);

	for (char **term = terms; *term && ok; term++)
		ok = take_term(command, options, *term);
	return ok && (options->event || take_name(options, parts[0])) &&
	       take_modifiers(command, options, parts[2] + (parts[2][0] == ':'));
}

bool pp_take_event(const struct pp_command *command, struct pp_source_options *options,
		   const char *typed)
{
	g_auto(GStrv) parts = g_strsplit(typed, "/", -1);
	g_autofree char *name = g_strndup(typed, strcspn(typed, ":"));
	const char *colon = strchr(typed, ':');

	options->event = NULL;
	if (g_strv_length(parts) == 3)
		return take_with_terms(command, options, parts);
	if (strchr(typed, ','))
		return !pp_usage_error(command, "-e takes one event, not '%s'; --with adds others",
				       typed);
	return take_name(options, name) && take_modifiers(command, options, colon ? colon + 1 : "");
}
