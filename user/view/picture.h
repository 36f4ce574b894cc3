/* SPDX-License-Identifier: GPL-2.0-only */
/* What the pictures and exports share. */
#ifndef PP_VIEW_PICTURE_H
#define PP_VIEW_PICTURE_H

#include <jansson.h>

#include "model/profile.h"

/* What a slice is drawn as: one of these, or PP_DOING_WAIT plus the class of a wait. */
enum pp_doing {
	PP_DOING_WORK,
	PP_DOING_WAIT,
	PP_DOING_UNKNOWN = PP_DOING_WAIT + PP_WAIT_CLASSES,
	PP_DOINGS
};

static inline enum pp_doing pp_slice_doing(const struct pp_slice *slice)
{
	if (slice->state == PP_STATE_RUNNING)
		return PP_DOING_WORK;
	return pp_slice_is_wait(slice) ? PP_DOING_WAIT + slice->class : PP_DOING_UNKNOWN;
}

/* "running", "runnable", "blocked: io" and the like, or "unexplained". */
const char *pp_doing_name(enum pp_doing doing);

/* What follows an amount: "of CPU time". */
const char *pp_metric_meaning(const struct pp_profile *profile, enum pp_metric metric);

/* The CPU time within @interval. */
static inline uint64_t pp_interval_busy(const struct pp_interval *interval)
{
	uint64_t busy = 0;

	for (uint32_t i = 0; i < interval->nr; i++)
		busy += interval->levels[i].level * interval->levels[i].ns;
	return busy;
}

/* @text as a terminal would be given it: a picture cannot show control characters either. */
json_t *pp_json_printable(const char *text);

#endif
