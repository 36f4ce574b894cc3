/* SPDX-License-Identifier: GPL-2.0-only */
/* The inside of a resolver, for the files that make it up. */
#ifndef PP_STACK_INSIDE_H
#define PP_STACK_INSIDE_H

#include "base/clock.h"
#include "stack/symbols/kernel.h"
#include "stack/maps/process.h"
#include "stack/resolver.h"

#define PP_UNKNOWN "[unknown]"
#define PP_NR_TRAILS 61
#define PP_TRAIL_DEPTH 256

/* A frame of a user stack before it has a name. */
struct pp_step {
	uint64_t pc;
	bool returns; /* @pc is a return address */
	struct pp_site *site; /* NULL outside any file that we could read */
};

/* The path from the root to a stack that was interned lately. */
struct pp_trail {
	unsigned int depth;
	struct {
		const struct pp_frame *frame;
		const struct pp_stack *stack;
	} steps[PP_TRAIL_DEPTH];
};

struct pp_resolver {
	bool live;
	enum pp_arch arch; /* never PP_ARCH_HOST */
	struct pp_stacks *stacks;
	unsigned int generation; /* of @stacks; cached frames of another are stale */

	GHashTable *processes; /* by pid */
	GHashTable *build_ids; /* by path */
	struct pp_objects *objects;
	struct pp_kernel *kernel;
	unsigned int nr_sites; /* made since they were last forgotten */

	uint64_t time; /* see pp_resolver_set_time() */
	struct pp_watcher *watcher; /* or NULL */
	struct pp_fileless *fileless;
	struct pp_late *late;

	/* For scan.c. */
	uint64_t lost_until, next_poll, unheard;
	bool polls, counts_unheard;

	struct pp_trail trails[PP_NR_TRAILS]; /* by pid */

	/* The stack in hand, leaf first. */
	struct pp_step steps[PP_MAX_DEPTH];
	unsigned int nr_steps;
	const struct pp_frame *frames[PP_MAX_DEPTH];
	unsigned int nr_frames;
};

/* The time of what is in hand, or 0 if the pids are not of the present. */
static inline uint64_t pp_resolver_time(const struct pp_resolver *resolver)
{
	return resolver->time ?: resolver->live ? pp_now() : 0;
}

/* For what work costs, which the time that passes overstates on a busy machine. */
static inline uint64_t pp_thread_cpu_time(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &ts);
	return ts.tv_sec * PP_SEC + ts.tv_nsec;
}

#endif
