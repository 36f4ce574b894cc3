/* SPDX-License-Identifier: GPL-2.0-only */
/* What the pictures and exports share. */
#ifndef PP_VIEW_PICTURE_H
#define PP_VIEW_PICTURE_H

#include "model/profile.h"

/* What a slice is drawn as: one of these, or PP_DRAWN_WAIT plus the class of a wait. */
enum pp_drawn_state {
	PP_DRAWN_RUNNING,
	PP_DRAWN_WAIT,
	PP_DRAWN_UNKNOWN = PP_DRAWN_WAIT + PP_WAIT_CLASSES,
	PP_DRAWN_STATES
};

static inline enum pp_drawn_state pp_drawn_state_of(const struct pp_slice *slice)
{
	if (slice->state == PP_STATE_RUNNING)
		return PP_DRAWN_RUNNING;
	return pp_slice_is_wait(slice) ? PP_DRAWN_WAIT + slice->class : PP_DRAWN_UNKNOWN;
}

/* "running", "runnable", "blocked: io" and the like, or "unexplained". */
const char *pp_drawn_state_name(enum pp_drawn_state state);

/* What follows an amount: "of CPU time". */
const char *pp_metric_meaning(const struct pp_profile *profile, enum pp_metric metric);

/*
 * Colours, as 0xRRGGBB: warm for work, cool for waiting, and red for wanting a CPU. All are light
 * enough to carry dark text, on a light page or a dark one.
 */
#define PP_COLOR_RUNNING 0xf2a65aU
#define PP_COLOR_SERIAL 0xf8d3a2U
#define PP_COLOR_KERNEL 0xe6cf6eU
#define PP_COLOR_BLOCKED 0xc2d0e2U /* a function that spends most of its time so */
#define PP_COLOR_THREAD 0xdcd6ccU
#define PP_COLOR_UNEXPLAINED 0xb0aaa0U

static inline unsigned int pp_wait_color(enum pp_wait_class class)
{
	static const unsigned int colors[PP_WAIT_CLASSES] = {
		[PP_WAIT_OTHER] = 0x9a9fa6, [PP_WAIT_SLEEP] = 0x8fa2ea, [PP_WAIT_LOCK] = 0xc493e3,
		[PP_WAIT_IO] = 0x4ba6e8,    [PP_WAIT_PIPE] = 0x5cc4b4,	[PP_WAIT_NET] = 0x85c56f,
		[PP_WAIT_CHILD] = 0xc3c8cf, [PP_WAIT_POLL] = 0xa3dcea,	[PP_WAIT_CPU] = 0xea7482,
	};

	return colors[class < PP_WAIT_CLASSES ? class : PP_WAIT_OTHER];
}

/* The shade of code follows its name, so that a function can be recognised wherever it appears. */
static inline unsigned int pp_frame_color(const struct pp_frame *frame)
{
	if (frame->flags & PP_FRAME_WAIT)
		return pp_wait_color(frame->offset);
	if (frame->flags & PP_FRAME_THREAD)
		return PP_COLOR_THREAD;
	if (frame->flags & (PP_FRAME_LOST | PP_FRAME_TRUNCATED))
		return PP_COLOR_UNEXPLAINED;
	if (frame->flags & PP_FRAME_KERNEL)
		return PP_COLOR_KERNEL;
	return PP_COLOR_RUNNING + g_str_hash(frame->sym) % 5 * 0x010609;
}

#endif
