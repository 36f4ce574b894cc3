/* SPDX-License-Identifier: GPL-2.0-only */
/* What the passes that build a profile share. profile.c runs them in the order given here. */
#ifndef PP_MODEL_MODEL_H
#define PP_MODEL_MODEL_H

#include <glib.h>

#include "model/profile.h"

/* Sums of times up to this fit a signed 64-bit number, as JSON's readers expect. */
#define PP_MAX_TOTAL (UINT64_C(1) << 62)

/* A thread with what views do not need to see. */
struct pp_track {
	struct pp_thread thread;
	GArray *events; /* struct pp_event; @thread points into it */
	GArray *identities; /* struct pp_identity, by time */
	size_t first_slice;
	const struct pp_thread *ender; /* if it was killed: the thread that ended its process */
	uint32_t parent_id;
	bool named; /* by a THREAD record */
};

/* In a pause's flags, until pp_tidy() is done: a STATE record showed the wait unfinished. */
#define PP_WAIT_OPEN (1U << 7)

/* The context had been at level 0 for @stall when it was @time. */
struct pp_reading {
	uint64_t time, stall;
};

/* What frames.c has worked out about a recorded stack. There may be many millions. */
struct pp_memo {
	uint32_t functions : 30; /* a stack's id */
	uint32_t truncated : 1;
	uint32_t shortened : 1;
};

struct pp_model {
	struct pp_profile profile;
	struct pp_sink sink;
	size_t bytes, max_bytes;
	const char *empty; /* "", interned */
	bool started, ended;
	uint64_t unaccounted; /* running time that the levels show and no thread has */
	uint64_t inconsistent; /* how many records contradict others */
	uint64_t max_threshold;

	GHashTable *track_by_id;
	GPtrArray *tracks;
	GPtrArray *blocks; /* of pauses, values and levels */
	char *spare;
	size_t spare_size;
	GArray *readings, *intervals, *slices, *path;
	GArray *damage; /* uint64_t: when each gap in the file begins, in order */
	GArray *gaps; /* struct pp_gap, the latest first */
	GPtrArray *value_names, *warnings;
	GHashTable *late_names; /* stacks, by ticket */

	GArray *memos; /* struct pp_memo, by stack id */
	GHashTable *functions; /* from a recorded frame to its function's */
	GHashTable *activities; /* by a slice's stack */
	const struct pp_frame *wait_frames[PP_WAIT_CLASSES];
	const struct pp_stack *unknown, *lost;
};

/* A stretch of the critical path that no thread covers. */
struct pp_gap {
	uint64_t t0, t1;
};

static inline struct pp_track *pp_track_of(const struct pp_thread *thread)
{
	return (struct pp_track *)thread;
}

/* @a - @b, or 0. */
static inline uint64_t pp_less(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

/* @value * @part / @whole. Differences of these over a growing @part add up without rounding. */
static inline uint64_t pp_scale(uint64_t value, uint64_t part, uint64_t whole)
{
	return part == whole ? value : whole ? (unsigned __int128)value * part / whole : 0;
}

static inline size_t pp_count_keys_until(const void *array, size_t nr, size_t size, size_t offset,
					 uint64_t time)
{
	size_t low = 0;

	while (low < nr) {
		size_t middle = (low + nr) / 2;

		if (*(const uint64_t *)((const char *)array + middle * size + offset) <= time)
			low = middle + 1;
		else
			nr = middle;
	}
	return low;
}

/* How many of the @nr elements of @array, which is in order of @member, are at @time or before. */
#define pp_count_until(array, nr, member, time) \
	pp_count_keys_until(array, nr, sizeof(*(array)), offsetof(typeof(*(array)), member), time)

static inline uint64_t pp_pause_ns(const struct pp_pause *pause)
{
	return pause->blocked + pause->runnable;
}

static inline bool pp_is_long_wait(const struct pp_event *event)
{
	return event->kind == PP_EVENT_WAIT && !(event->pause->flags & PP_WAIT_SHORT);
}

/* ingest.c */
int pp_ingest(struct pp_sink *sink, const struct pp_record *record);
struct pp_track *pp_track_new(struct pp_model *model, uint32_t id);
void pp_track_free(void *track);
void *pp_model_keep(struct pp_model *model, const void *data, size_t size);

/* late.c: gives frames the names that were recorded after them. */
void pp_apply_late_names(struct pp_model *model);

/* tidy.c: puts threads and events in order, and makes their times and clocks consistent. */
void pp_tidy(struct pp_model *model);

/* stall.c: orders the intervals and the stall clock, which pp_stall_at() then reads. */
void pp_tidy_stalls(struct pp_model *model);
uint64_t pp_stall_at(const struct pp_model *model, uint64_t time);

/* wakers.c: decides which waits the critical path follows, and to whom. */
void pp_link_wakers(struct pp_model *model);

/* slices.c: cuts each thread's life into slices, with the wall time of running code. */
void pp_cut_slices(struct pp_model *model);
void pp_place_slices(struct pp_model *model);

/* path.c: walks the critical path. It has blame.c charge each step. */
void pp_walk_path(struct pp_model *model);
/* The thread that the run ends with, or NULL if the target is no command. */
const struct pp_thread *pp_final_thread(const struct pp_profile *profile);

/* blame.c */
struct pp_blame {
	struct pp_model *model;
	uint64_t stall; /* that no wait has had room for yet */
	GArray *parts, *offers;
};

void pp_blame_init(struct pp_blame *blame, struct pp_model *model);
void pp_blame_clear(struct pp_blame *blame);
/* Charges @t0 to @t1 to the @nr slices of one span. Returns how much of that is an estimate. */
uint64_t pp_blame_span(struct pp_blame *blame, struct pp_slice *slices, size_t nr, uint64_t t0,
		       uint64_t t1);
/* Gives the stand-in the time that no thread has. */
void pp_blame_nobody(struct pp_model *model);

/* estimate.c: gives the time of threads that were too brief for a sample to like threads' stacks. */
void pp_estimate_unsampled(struct pp_model *model);

/* warnings.c: finds those that hold in every metric. */
void pp_find_warnings(struct pp_model *model);

/* frames.c */
void pp_frames_init(struct pp_model *model);
/* The enum pp_doubt bits that hold for all the time at a recorded stack. */
unsigned int pp_stack_doubts(struct pp_model *model, const struct pp_stack *recorded);

#endif
