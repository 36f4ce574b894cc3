/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A recording after blame has been assigned. docs/attribution.md gives the rules. Everything here
 * is read-only to views and lives until pp_profile_free(). Times are those of the records, and lie
 * between the profile's @t0 and @t1. Equal strings have equal pointers, and none is NULL.
 */
#ifndef PP_MODEL_PROFILE_H
#define PP_MODEL_PROFILE_H

#include <stdbool.h>
#include <stddef.h>

#include "file/records.h"

#define PP_MAX_VALUE_NAMES 64

enum pp_metric {
	PP_METRIC_WALL,
	PP_METRIC_CPU,
	PP_METRIC_THREAD,
	PP_METRIC_CRITICAL,
	PP_METRICS
};

/* Indexed by metric, and NULL-terminated. */
extern const char *const pp_metric_names[PP_METRICS + 1];

/* Who a thread was for a while. An exec, a rename or a move starts another. */
struct pp_identity {
	const struct pp_thread *thread;
	const char *comm, *cgroup;
	uint32_t pid, tid;
	uint64_t since;
};

struct pp_thread {
	uint32_t id; /* as in the records; 0 for the stand-in that holds nobody's time */
	uint32_t index; /* in the profile's @threads */
	uint32_t process;
	uint32_t flags; /* enum pp_thread_flag */
	const struct pp_identity *who; /* the latest */
	const struct pp_thread *parent; /* that forked it during the recording, or NULL */
	uint64_t t0, t1;
	uint64_t running, runnable, blocked;
	uint64_t wall; /* the stalls that it is blamed for included */
	bool exited, killed;
	struct pp_event *events; /* by time */
	size_t nr_events;
	struct pp_slice *slices; /* its part of the profile's, by @t0 and by @t1 */
	size_t nr_slices;
};

/* A wait that ends at its event's time. See struct pp_wait. */
struct pp_pause {
	uint64_t blocked, runnable;
	uint64_t lock;
	struct pp_share short_blocked, short_runnable;
	const struct pp_thread *waker; /* or NULL */
	const char *waker_name;
	const struct pp_stack *waker_stack;
	uint32_t waker_id;
	uint8_t waker_kind;
	uint8_t class;
	uint8_t flags; /* enum pp_wait_flag */
	bool guessed; /* the source has no wakers, and @waker is inferred */
	bool brief; /* the critical path returns to the waiter where the wait began */
};

enum pp_event_kind {
	PP_EVENT_SAMPLE,
	PP_EVENT_SECONDARY, /* a sample that carries no time */
	PP_EVENT_WAIT,
	PP_EVENT_CLOCKS, /* only a reading of the thread's clocks */
};

struct pp_event {
	uint64_t time;
	struct pp_clocks clocks;
	const struct pp_identity *who;
	const struct pp_stack *stack; /* as recorded, with addresses */
	const char *name; /* of a sample's event */
	uint64_t period;
	union {
		const struct pp_value *values; /* of a sample */
		struct pp_pause *pause; /* of a wait */
	};
	uint32_t cpu;
	uint16_t level;
	uint8_t kind;
	uint8_t nr_values;
};

/* Why a slice's stack is less than a sample of its own, with every frame, would give. */
enum pp_doubt {
	PP_DOUBT_LOST, /* the record did not arrive */
	PP_DOUBT_UNSAMPLED, /* running time that no sample stands for */
	PP_DOUBT_ESTIMATED, /* the stack is from a sample of another thread */
	PP_DOUBT_TRUNCATED, /* it does not reach its root */
	PP_DOUBT_SHORTENED, /* the reader left frames out */
	PP_DOUBTS
};

/*
 * Time that one thread spent in one state at one stack. Every view is a sum of slices.
 *
 * A thread's life is cut into spans, which do not overlap. Each part of a long wait is a span with
 * a single slice. The slices of any other span share its @t0 and @t1: they alternated within it,
 * in an order that was not recorded.
 */
struct pp_slice {
	uint64_t t0, t1;
	uint64_t ns; /* in the metric "thread", and in "cpu" if it ran */
	uint64_t wall, critical;
	const struct pp_identity *who;
	/*
	 * As views show it, and never NULL. Its frames have no addresses, so one function is one
	 * frame. That of a wait ends in "[wait:CLASS]".
	 */
	const struct pp_stack *stack;
	const struct pp_event *event; /* the sample or wait that gave the stack, or NULL */
	uint16_t level; /* 0 for a wait */
	uint8_t state; /* enum pp_run_state */
	uint8_t class; /* of a wait; PP_WAIT_CPU if it was runnable */
	bool summed; /* many short waits, of which @event is a sample */
	uint8_t doubts; /* a bit for each enum pp_doubt */
};

/* Added to enum pp_frame_flag in the stacks of slices. */
#define PP_FRAME_WAIT (1U << 16) /* "[wait:CLASS]"; the frame's @offset is the class */
#define PP_FRAME_THREAD (1U << 17) /* a thread's name, in call trees */
#define PP_FRAME_RUNTIME (1U << 18) /* in the C library or the like */
#define PP_FRAME_NAMELESS (1U << 19) /* its name says nothing to a reader */

/* The exact time at each level. Intervals are in order and do not overlap. */
struct pp_interval {
	uint64_t t0, t1;
	const struct pp_level *levels;
	uint32_t nr;
};

/* A stay of the critical path on one thread. Segments are in order and cover the recording. */
struct pp_segment {
	uint64_t t0, t1;
	const struct pp_thread *thread;
	const struct pp_slice *main; /* stands for the activity that took most of it, or NULL */
	uint64_t estimated; /* how much of it rests on sampled waits or inferred wakers */
};

struct pp_profile {
	struct pp_stacks *stacks;
	struct pp_start start;
	struct pp_checkpoint totals;
	uint64_t t0, t1;
	bool complete;
	bool command_ran_on; /* after the recording ended */
	uint64_t nr_samples; /* on-CPU, of all events */
	uint64_t total[PP_METRICS];
	uint64_t truncated; /* the thread time whose stack does not reach its root */
	uint64_t expected_samples; /* for the CPU time that was measured; 0 if unknown */

	struct pp_thread **threads; /* by birth; the last is the stand-in */
	size_t nr_threads;
	struct pp_slice *slices;
	size_t nr_slices;
	struct pp_interval *intervals;
	size_t nr_intervals;
	struct pp_segment *path;
	size_t nr_segments;
	uint64_t path_estimated;

	const char **value_names; /* of all samples */
	size_t nr_value_names;

	struct pp_model *model; /* private to model/ */
};

static inline uint64_t pp_slice_ns(const struct pp_slice *slice, enum pp_metric metric)
{
	switch (metric) {
	case PP_METRIC_WALL:
		return slice->wall;
	case PP_METRIC_CPU:
		return slice->state == PP_STATE_RUNNING ? slice->ns : 0;
	case PP_METRIC_CRITICAL:
		return slice->critical;
	default:
		return slice->ns;
	}
}

static inline bool pp_slice_is_estimate(const struct pp_slice *slice)
{
	return slice->doubts & 1 << PP_DOUBT_ESTIMATED;
}

/* The stand-in's slices never wait. */
static inline bool pp_slice_is_wait(const struct pp_slice *slice)
{
	return slice->stack->frame->flags & PP_FRAME_WAIT;
}

static inline void pp_add_metrics(uint64_t sum[PP_METRICS], const uint64_t ns[PP_METRICS])
{
	for (int metric = 0; metric < PP_METRICS; metric++)
		sum[metric] += ns[metric];
}

/* Whether the recording's source can give @metric. */
static inline bool pp_profile_has_metric(const struct pp_profile *profile, enum pp_metric metric)
{
	return metric != PP_METRIC_CRITICAL || profile->start.features & PP_HAS_SWITCHES;
}

/* An empty profile. Put records into its sink, with stacks from its @stacks, then finish it. */
struct pp_profile *pp_profile_new(void);
struct pp_sink *pp_profile_sink(struct pp_profile *profile);
/* The sink refuses a recording that would take more than about @bytes of memory. */
void pp_profile_limit(struct pp_profile *profile, size_t bytes);
void pp_profile_finish(struct pp_profile *profile);
void pp_profile_free(struct pp_profile *profile);

/* Who @thread was at @time. */
const struct pp_identity *pp_thread_who(const struct pp_thread *thread, uint64_t time);

/* The index of the first of the thread's slices that ends at @time or later. */
size_t pp_thread_slice_from(const struct pp_thread *thread, uint64_t time);

/* How much of @ns, spread evenly over the slice's span, falls between @t0 and @t1. */
uint64_t pp_slice_part(const struct pp_slice *slice, uint64_t ns, uint64_t t0, uint64_t t1);

/* The value called @name, one of the profile's @value_names, of the slice's sample, or NULL. */
const struct pp_value *pp_slice_value(const struct pp_slice *slice, const char *name);

#endif
