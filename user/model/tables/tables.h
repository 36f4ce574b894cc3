/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A recording as tables, which never change once model/load has made them. Times are those of the
 * records, and lie between @t0 and @t1. Equal strings have equal pointers, and none is NULL.
 *
 * Threads, events and slices each have an @index. Whatever is worked out about them later is a
 * separate column: an array by that index.
 */
#ifndef PP_MODEL_TABLES_TABLES_H
#define PP_MODEL_TABLES_TABLES_H

#include "base/array.h"
#include "base/clock.h"
#include "file/records.h"
#include "model/tables/functions.h"

#define PP_MAX_VALUE_NAMES 64
/* Sums of times up to this fit a signed 64-bit number, as JSON's readers expect. */
#define PP_MAX_TOTAL (UINT64_C(1) << 62)

/* Who a thread was for a while. An exec, a rename or a move starts another. */
struct pp_identity {
	const struct pp_thread *thread;
	const char *comm, *cgroup;
	uint32_t pid, tid;
	uint64_t since;
};

struct pp_thread {
	uint32_t id; /* as in the records; 0 only for the pseudo-thread of struct pp_blame */
	uint32_t index;
	uint32_t process;
	uint32_t flags; /* enum pp_thread_flag */
	const struct pp_identity *identities, *who; /* by time, and the last of them */
	const struct pp_thread *parent; /* that forked it during the recording, or NULL */
	uint64_t t0, t1;
	uint64_t running, runnable, blocked;
	bool exited, killed;
	const struct pp_event *events; /* by time */
	size_t nr_events;
	const struct pp_slice *slices; /* by @t0 and by @t1 */
	size_t nr_slices;
	const struct pp_logged_wait *logged; /* by time, and otherwise as the file has them */
	size_t nr_logged;
};

/* What is kept of a struct pp_wait. Its stall times are in the tables' @stalls. */
struct pp_offcpu_wait {
	uint64_t blocked, runnable;
	uint64_t lock;
	struct pp_share short_blocked, short_runnable;
	const char *waker_name;
	const struct pp_stack *waker_stack;
	uint32_t waker_id;
	uint8_t waker_kind;
	uint8_t class;
	uint8_t flags; /* enum pp_wait_flag */
};

enum pp_event_kind {
	PP_EVENT_SAMPLE,
	PP_EVENT_SECONDARY, /* a sample that carries no time */
	PP_EVENT_WAIT,
	PP_EVENT_CLOCKS, /* only a reading of the thread's clocks */
};

struct pp_event {
	uint64_t time; /* for a wait, its end */
	const struct pp_identity *who;
	const struct pp_stack *stack; /* as recorded, with addresses */
	const char *name; /* of a sample's event */
	uint64_t period;
	union {
		const struct pp_value *values; /* of a sample */
		const struct pp_offcpu_wait *offcpu; /* of a wait */
	};
	uint32_t index;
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
	uint64_t running_wall; /* the integral of dt/N while it ran */
	const struct pp_identity *who;
	const struct pp_stack *stack; /* of functions, as in functions.h; never NULL */
	const struct pp_event *event; /* the sample or wait that gave the stack, or NULL */
	uint32_t index;
	/* There are many millions of slices, and with these in one word each takes 64 bytes. */
	uint32_t level : 14; /* 0 for a wait */
	uint32_t state : 2; /* enum pp_run_state */
	uint32_t class : 8; /* of a wait; PP_WAIT_CPU if it was runnable */
	uint32_t doubts : 7; /* a bit for each enum pp_doubt */
	uint32_t summed : 1; /* many short waits, of which @event is a sample */
};

/* The exact time at each level. Intervals are in order and do not overlap. */
struct pp_interval {
	uint64_t t0, t1;
	const struct pp_level *levels;
	uint32_t nr;
};

/* By @time, the level had been 0 for a total of @stall. */
struct pp_stall_reading {
	uint64_t time, stall;
};

struct pp_tables {
	struct pp_start start;
	struct pp_checkpoint totals;
	uint64_t t0, t1;
	uint64_t nr_samples; /* on-CPU, of all events */
	uint64_t nr_timed_samples; /* of kind PP_EVENT_SAMPLE */
	bool ended; /* it has its END record */
	bool command_ran_on; /* after the recording ended */
	unsigned int nr_damaged; /* parts of the file that had to be skipped */
	uint64_t nr_inconsistent; /* records and threads that contradict others */

	const struct pp_thread *const *threads; /* by birth */
	size_t nr_threads;
	const struct pp_slice *slices; /* thread after thread */
	size_t nr_slices;
	size_t nr_events; /* above every event's index */
	const struct pp_interval *intervals;
	size_t nr_intervals;
	const struct pp_stall_reading *stalls; /* by time */
	size_t nr_stalls;

	const char *const *value_names; /* of all samples; NULL-terminated */
	const char *const *notes; /* the recorder's warnings; NULL-terminated */
	struct pp_identity unknown; /* what a thread is called that no record names */

	struct pp_functions *functions;
	GPtrArray *allocations; /* all that the members point to */
};

void pp_tables_free(const struct pp_tables *tables);

static inline bool pp_has_switches(const struct pp_tables *tables)
{
	return tables->start.features & PP_HAS_SWITCHES;
}

static inline bool pp_is_complete(const struct pp_tables *tables)
{
	return tables->ended && !tables->nr_damaged;
}

/* @value * @part / @whole. Differences of these over a growing @part add up without rounding. */
static inline uint64_t pp_scale(uint64_t value, uint64_t part, uint64_t whole)
{
	return part == whole ? value : whole ? (unsigned __int128)value * part / whole : 0;
}

static inline uint64_t pp_offcpu_ns(const struct pp_offcpu_wait *offcpu)
{
	return offcpu->blocked + offcpu->runnable;
}

static inline uint64_t pp_wait_began(const struct pp_event *wait)
{
	return wait->time - pp_offcpu_ns(wait->offcpu);
}

static inline uint64_t pp_wait_woken(const struct pp_event *wait)
{
	return wait->time - wait->offcpu->runnable;
}

static inline bool pp_is_long_wait(const struct pp_event *event)
{
	return event->kind == PP_EVENT_WAIT && !(event->offcpu->flags & PP_WAIT_SHORT);
}

static inline bool pp_slice_is_estimate(const struct pp_slice *slice)
{
	return slice->doubts & 1 << PP_DOUBT_ESTIMATED;
}

/* The slice's event if that is of its own thread, and so says what really happened there. */
static inline const struct pp_event *pp_slice_own_event(const struct pp_slice *slice)
{
	return pp_slice_is_estimate(slice) ? NULL : slice->event;
}

/* This goes by the stack, since unattributed time neither runs nor waits for anything known. */
static inline bool pp_slice_is_wait(const struct pp_slice *slice)
{
	return slice->stack->frame->flags & PP_FRAME_WAIT;
}

static inline bool pp_slice_spins(const struct pp_slice *slice)
{
	return slice->state == PP_STATE_RUNNING && pp_stack_spins(slice->stack);
}

/* How much of @ns, spread evenly over the slice's span, falls between @t0 and @t1. */
uint64_t pp_slice_part(const struct pp_slice *slice, uint64_t ns, uint64_t t0, uint64_t t1);

/* The value called @name, one of the @value_names, of the slice's sample, or NULL. */
const struct pp_value *pp_slice_value(const struct pp_slice *slice, const char *name);

/* Who @thread was at @time. */
const struct pp_identity *pp_thread_who(const struct pp_thread *thread, uint64_t time);

/* The index of the first of the thread's slices that ends at @time or later. */
size_t pp_thread_slice_from(const struct pp_thread *thread, uint64_t time);
/* How many of the thread's slices, from the one at @first, share its times. */
size_t pp_span_length(const struct pp_thread *thread, size_t first);

/* For how long the level had been 0 by @time. */
uint64_t pp_stall_at(const struct pp_tables *tables, uint64_t time);

/* The time at each level between @t0 and @t1: uint64_t, from level 0 to the highest seen. */
GArray *pp_histogram(const struct pp_tables *tables, uint64_t t0, uint64_t t1);
/* Adds to such a histogram, which grows as needed. */
void pp_add_at_level(GArray *histogram, size_t level, uint64_t ns);

#endif
