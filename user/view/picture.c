// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <stdio.h>

#include "base/text.h"
#include "view/picture.h"

const char *pp_doing_name(enum pp_doing doing)
{
	char name[32];

	if (doing == PP_DOING_WORK)
		return "running";
	if (doing == PP_DOING_UNKNOWN)
		return "unexplained";
	if (doing == PP_DOING_WAIT + PP_WAIT_CPU)
		return "runnable";
	snprintf(name, sizeof(name), "blocked: %s", pp_wait_class_name(doing - PP_DOING_WAIT));
	return g_intern_string(name);
}

const char *pp_metric_meaning(const struct pp_profile *profile, enum pp_metric metric)
{
	static const char *const meanings[PP_METRICS] = {
		[PP_METRIC_WALL] = "of elapsed time",
		[PP_METRIC_CPU] = "of CPU time",
		[PP_METRIC_THREAD] = "of the threads' lifetimes",
		[PP_METRIC_CRITICAL] = "on the critical path",
	};

	/* Without switches, every metric is the CPU time. */
	return meanings[profile->start.features & PP_HAS_SWITCHES ? metric : PP_METRIC_CPU];
}

json_t *pp_json_printable(const char *text)
{
	g_autofree char *printable = pp_text_printable(text);

	return json_string(printable);
}
