// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>

#include "view/picture.h"

const char *pp_drawn_state_name(enum pp_drawn_state state)
{
	char name[32];

	if (state == PP_DRAWN_RUNNING)
		return "running";
	if (state == PP_DRAWN_UNKNOWN)
		return "unexplained";
	if (state == PP_DRAWN_WAIT + PP_WAIT_CPU)
		return "runnable";
	snprintf(name, sizeof(name), "blocked: %s", pp_wait_class_name(state - PP_DRAWN_WAIT));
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
	return meanings[pp_has_switches(profile->tables) ? metric : PP_METRIC_CPU];
}
