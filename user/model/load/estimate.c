// SPDX-License-Identifier: GPL-2.0-only
/*
 * A thread that runs for less than a sampling period usually ends without a sample. Among many
 * such threads the samples still fall in proportion to time, so those that were hit stand for
 * those that were not. The same holds for short waits. Only stacks change here, never times.
 */
#include "base/dict.h"
#include "model/load/estimate.h"

/* A thread is brief if it has under so many samples' time. No sample stands for more than that. */
#define MAX_SAMPLES 4

/* How alike the threads of a pool are. The closest pool with enough samples is used. */
enum likeness {
	SAME_ORIGIN_AND_LENGTH,
	SAME_NAME,
	LIKENESSES
};

struct sample_pool {
	const char *comm, *cgroup;
	uint64_t state;
	uint64_t leader; /* a process's first thread does not run what the others do */
	const char *parent;
	uint64_t magnitude; /* of the thread's time in @state */

	GPtrArray *sampled, *unsampled; /* struct pp_slice, by their threads' births */
	uint64_t reach; /* how much time the samples may stand for */
	uint64_t wanted;
};

/* The time that a sample like the one of @slice stands for. */
static uint64_t weight_of(const struct pp_tables *tables, const struct pp_slice *slice)
{
	const struct pp_offcpu_wait *offcpu = slice->event->offcpu;
	uint64_t weight = tables->start.period;

	if (slice->state == PP_STATE_BLOCKED)
		weight = offcpu->short_blocked.weight;
	else if (slice->state == PP_STATE_RUNNABLE)
		weight = offcpu->short_runnable.weight;
	return MIN(weight, tables->t1 - tables->t0);
}

static struct sample_pool *pool_of(struct pp_dict *pools, const struct pp_slice *slice,
				   enum likeness likeness, uint64_t total)
{
	const struct pp_identity *who = slice->who;
	const struct pp_thread *parent = who->thread->parent;
	struct sample_pool *pool,
		key = { who->comm, who->cgroup, slice->state, .leader = who->pid == who->tid };

	if (likeness == SAME_ORIGIN_AND_LENGTH) {
		key.parent = parent ? pp_thread_who(parent, who->thread->t0)->comm : NULL;
		key.magnitude = g_bit_storage(total);
	}
	pool = pp_dict_get(pools, &key);
	if (!pool->sampled) {
		pool->sampled = g_ptr_array_new();
		pool->unsampled = g_ptr_array_new();
	}
	return pool;
}

/* A long wait has a record of its own, and time that was lost stays so. */
static bool is_sampled_time(const struct pp_slice *slice, enum pp_run_state state)
{
	return slice->state == state && (state == PP_STATE_RUNNING || slice->summed) &&
	       !(slice->doubts & (1 << PP_DOUBT_LOST | 1 << PP_DOUBT_ESTIMATED));
}

static void add_thread(struct pp_dict *pools, const struct pp_tables *tables,
		       struct pp_slice *first, const struct pp_slice *end, enum pp_run_state state,
		       enum likeness likeness)
{
	const struct pp_event *last = NULL;
	bool sampled = false;
	uint64_t total = 0;

	for (struct pp_slice *slice = first; slice < end; slice++) {
		if (is_sampled_time(slice, state)) {
			total += slice->ns;
			sampled |= !!slice->event;
		}
	}
	for (struct pp_slice *slice = first; slice < end; slice++) {
		struct sample_pool *pool;

		if (!is_sampled_time(slice, state))
			continue;
		if (!sampled) {
			pool = pool_of(pools, slice, likeness, total);
			g_ptr_array_add(pool->unsampled, slice);
			pool->wanted += slice->ns;
		} else if (slice->event && slice->event != last &&
			   total < MAX_SAMPLES * weight_of(tables, slice)) {
			pool = pool_of(pools, slice, likeness, total);
			g_ptr_array_add(pool->sampled, slice);
			pool->reach = MIN(pool->reach + MAX_SAMPLES * weight_of(tables, slice),
					  PP_MAX_TOTAL);
			last = slice->event;
		}
	}
}

/* Each sample gets an equal part. Both lists are in order of time, so phases stay apart. */
static void share_out(const struct sample_pool *pool)
{
	uint64_t before = 0;

	for (size_t i = 0; i < pool->unsampled->len; i++) {
		struct pp_slice *slice = pool->unsampled->pdata[i];
		size_t chosen = pp_scale(pool->sampled->len, before + slice->ns / 2, pool->wanted);
		const struct pp_slice *sample = pool->sampled->pdata[chosen];

		slice->stack = sample->stack;
		slice->event = sample->event;
		slice->class = sample->class;
		slice->doubts = sample->doubts | 1 << PP_DOUBT_ESTIMATED;
		before += slice->ns;
	}
}

static void estimate(const struct pp_tables *tables, struct pp_slice *slices, size_t nr,
		     enum likeness likeness)
{
	struct pp_dict *dict = pp_dict_new(struct sample_pool, sampled);
	g_autoptr(GArray) pools = NULL;

	for (size_t first = 0, end = 0; first < nr; first = end) {
		while (end < nr && slices[end].who->thread == slices[first].who->thread)
			end++;
		for (int state = PP_STATE_RUNNING; state <= PP_STATE_BLOCKED; state++)
			add_thread(dict, tables, slices + first, slices + end, state, likeness);
	}
	pools = pp_dict_finish(dict);
	pp_for_each(struct sample_pool, pool, pools) {
		/* Far fewer samples than the time calls for are no fair draw. */
		if (pool->wanted <= pool->reach)
			share_out(pool);
		g_ptr_array_unref(pool->sampled);
		g_ptr_array_unref(pool->unsampled);
	}
}

void pp_estimate_stacks(const struct pp_tables *tables, struct pp_slice *slices, size_t nr)
{
	for (int likeness = 0; likeness < LIKENESSES; likeness++)
		estimate(tables, slices, nr, likeness);
}
