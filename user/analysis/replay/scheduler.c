// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/replay/scheduler.h"
#include "base/clock.h"

static void place(struct pp_scheduler *scheduler, struct pp_work *work, enum pp_work_state state,
		  uint64_t time)
{
	work->state = state;
	work->entry.time = time;
	pp_heap_add(state == PP_WORK_QUEUED ? &scheduler->queue : &scheduler->timers, &work->entry);
}

void pp_scheduler_remove(struct pp_scheduler *scheduler, struct pp_work *work)
{
	pp_heap_remove(work->state == PP_WORK_QUEUED ? &scheduler->queue : &scheduler->timers,
		       &work->entry);
	if (work->state != PP_WORK_ON_CPU)
		return;
	scheduler->cpus[work->cpu] = scheduler->cpus[--scheduler->nr_busy];
	scheduler->cpus[work->cpu]->cpu = work->cpu;
}

struct pp_work *pp_scheduler_expired(const struct pp_scheduler *scheduler)
{
	struct pp_work *timer = (struct pp_work *)pp_heap_first(&scheduler->timers);
	struct pp_work *queued = (struct pp_work *)pp_heap_first(&scheduler->queue);

	if (timer && timer->entry.time <= scheduler->now)
		return timer;
	return queued && !queued->left && queued->due <= scheduler->now ? queued : NULL;
}

static uint64_t working_from(const struct pp_work *work)
{
	return MAX(work->since, MIN(work->due, work->since + work->spare));
}

static bool is_idling(const struct pp_scheduler *scheduler, const struct pp_work *work)
{
	return work->due > scheduler->now && work->since + work->spare >= scheduler->now;
}

static void give_cpu(struct pp_scheduler *scheduler, struct pp_work *work)
{
	uint64_t from;

	/* With more room than there was, it need not wait behind an outsider or a sibling. */
	if (scheduler->nr_cpus - scheduler->nr_busy > work->free_cpus)
		work->spare = MIN(work->spare, scheduler->latency);
	work->since = scheduler->now;
	work->slice_began = work->slice_began ?: scheduler->now;
	work->cpu = scheduler->nr_busy++;
	scheduler->cpus[work->cpu] = work;
	/* With nothing left to do, it must still give way to what comes just as its idling ends. */
	from = working_from(work);
	place(scheduler, work, PP_WORK_ON_CPU,
	      from + (work->left ?: work->spare && from < work->due));
}

void pp_scheduler_add(struct pp_scheduler *scheduler, struct pp_work *work, uint64_t time)
{
	if (work->state == PP_WORK_QUEUED && !time && scheduler->nr_busy < scheduler->nr_cpus)
		give_cpu(scheduler, work);
	else
		place(scheduler, work, work->state, time);
}

static bool is_due_after(const struct pp_work *a, const struct pp_work *b)
{
	return a->due != b->due ? a->due > b->due : a->entry.tie > b->entry.tie;
}

/* The work that should make way for @next, which it does at @time. Idling goes first. */
static struct pp_work *find_victim(const struct pp_scheduler *scheduler, const struct pp_work *next,
				   uint64_t *time)
{
	struct pp_work *idle = NULL, *oldest = scheduler->cpus[0];

	for (uint32_t i = 0; i < scheduler->nr_busy; i++) {
		struct pp_work *work = scheduler->cpus[i];

		if (is_idling(scheduler, work) && (!idle || is_due_after(work, idle)))
			idle = work;
		if (work->slice_began < oldest->slice_began)
			oldest = work;
	}
	*time = scheduler->now;
	if (idle && is_due_after(idle, next))
		return idle;
	*time = MAX(next->due, scheduler->patient ? oldest->slice_began + scheduler->slice : 0);
	return oldest;
}

static void preempt(struct pp_scheduler *scheduler, struct pp_work *work)
{
	uint64_t round = scheduler->slice * MAX(scheduler->queue.len, 1) / scheduler->nr_cpus;

	pp_scheduler_remove(scheduler, work);
	if (is_idling(scheduler, work)) {
		work->spare -= scheduler->now - work->since;
	} else {
		work->left -= pp_less(scheduler->now, working_from(work));
		work->spare = 0;
		work->due = scheduler->now + 1 + (scheduler->patient ? 0 : round);
	}
	work->slice_began = 0;
	place(scheduler, work, PP_WORK_QUEUED, work->due);
}

bool pp_scheduler_dispatch(struct pp_scheduler *scheduler)
{
	struct pp_work *next = (struct pp_work *)pp_heap_first(&scheduler->queue), *victim;
	uint64_t time;

	if (!next)
		return false;
	if (scheduler->nr_busy == scheduler->nr_cpus) {
		victim = find_victim(scheduler, next, &time);
		if (time > scheduler->now)
			return false;
		preempt(scheduler, victim);
	}
	pp_scheduler_remove(scheduler, next);
	give_cpu(scheduler, next);
	return true;
}

bool pp_scheduler_advance(struct pp_scheduler *scheduler)
{
	const struct pp_work *next = (struct pp_work *)pp_heap_first(&scheduler->queue);
	uint64_t time = UINT64_MAX;

	if (!scheduler->timers.len)
		return false;
	if (next && next->left)
		find_victim(scheduler, next, &time);
	else if (next)
		time = next->due;
	scheduler->now = MIN(time, pp_heap_first(&scheduler->timers)->time);
	return true;
}
