// SPDX-License-Identifier: GPL-2.0-only
/* The dependencies that the scheduler saw: forks and wake-ups. */
#include "model/infer/rules.h"

static void add_wake(struct pp_draft *draft, const struct pp_thread *waker, uint64_t time,
		     struct pp_pause *pause)
{
	struct pp_wake_up wake = { MIN(time, waker->t1), pause };

	g_array_append_val(pp_life_of(draft, waker)->wakes, wake);
}

/* An exit wakes its waiter with only the last of the kernel's work left to do. */
static struct pp_pause *find_farewell(const struct pp_draft *draft, const struct pp_thread *thread)
{
	const GArray *wakes = pp_life_of(draft, thread)->wakes;
	const struct pp_pause *pause = pp_pause_until(draft, thread, thread->t1);
	const struct pp_wake_up *last;

	if (!thread->exited || !wakes->len)
		return NULL;
	last = &g_array_index(wakes, struct pp_wake_up, wakes->len - 1);
	if (pause && pause->began >= last->time && pause->woken - pause->began > draft->period)
		return NULL;
	return pp_busy_between(draft, thread, last->time, thread->t1) < draft->period ?
		       last->pause :
		       NULL;
}

void pp_list_wakes(struct pp_draft *draft)
{
	pp_for_each_thread(thread, draft) {
		if (thread->parent) {
			add_wake(draft, thread->parent, thread->t0, NULL);
			g_ptr_array_add(pp_life_of(draft, thread->parent)->children,
					(void *)thread);
		}
		pp_for_each(struct pp_pause, pause, pp_life_of(draft, thread)->pauses)
			if (pause->type == PP_PAUSE_DEPENDENCY)
				add_wake(draft, pause->waker, pause->woken, pause);
	}
	pp_for_each_thread(thread, draft) {
		pp_sort(pp_life_of(draft, thread)->wakes, struct pp_wake_up, time);
		pp_life_of(draft, thread)->farewell = find_farewell(draft, thread);
	}
}

/* What is left of the wait after its waker's exit is a delay. */
static void link_pause(struct pp_draft *draft, const struct pp_pause *pause)
{
	struct pp_point cause = { pause->waker, MIN(pause->woken, pause->waker->t1) };

	pp_link(draft, cause, PP_POINT(pause->thread, cause.time),
		(pause->any_waker ? PP_STRICT : PP_ALWAYS) | PP_LINK_ENDS);
	pp_mark(draft,
		(struct pp_mark){ pause->guessed ? PP_MARK_GUESS : PP_MARK_CAUSE,
				  .thread = pause->thread, .t1 = cause.time, .other = cause });
}

void pp_link_wakes(struct pp_draft *draft)
{
	pp_for_each_thread(thread, draft) {
		struct pp_point fork = { thread->parent, thread->t0 };

		if (thread->parent && thread->parent->t1 >= thread->t0) {
			pp_link(draft, fork, PP_POINT(thread, thread->t0),
				PP_ALWAYS | PP_LINK_ENDS);
			pp_mark(draft, (struct pp_mark){ PP_MARK_CAUSE, .thread = thread,
							 .t1 = thread->t0, .other = fork });
		}
		pp_for_each(const struct pp_pause, pause, pp_life_of(draft, thread)->pauses)
			if (pause->type == PP_PAUSE_DEPENDENCY)
				link_pause(draft, pause);
	}
}
