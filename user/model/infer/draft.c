// SPDX-License-Identifier: GPL-2.0-only
#include "model/infer/draft.h"

struct pp_pause *pp_pause_until(const struct pp_draft *draft, const struct pp_thread *thread,
				uint64_t time)
{
	const GArray *all = pp_life_of(draft, thread)->pauses;
	struct pp_pause *pauses = (struct pp_pause *)all->data;
	size_t nr = pp_count_until(pauses, all->len, began, time);

	return nr ? &pauses[nr - 1] : NULL;
}

static uint64_t busy_until(const struct pp_draft *draft, const struct pp_thread *thread,
			   uint64_t time)
{
	const struct pp_pause *pause = pp_pause_until(draft, thread, time);

	time = MIN(time, thread->t1);
	return pause ? pause->busy + pp_less(time, pause->resumed) : pp_less(time, thread->t0);
}

uint64_t pp_busy_between(const struct pp_draft *draft, const struct pp_thread *thread, uint64_t t0,
			 uint64_t t1)
{
	return pp_less(busy_until(draft, thread, t1), busy_until(draft, thread, t0));
}

const struct pp_wake_up *pp_wake_after(const struct pp_draft *draft, const struct pp_thread *thread,
				       uint64_t time)
{
	const GArray *all = pp_life_of(draft, thread)->wakes;
	const struct pp_wake_up *wakes = (const struct pp_wake_up *)all->data;
	size_t nr = pp_count_until(wakes, all->len, time, time);

	return nr < all->len ? &wakes[nr] : NULL;
}

void pp_cut(struct pp_draft *draft, struct pp_point at)
{
	if (at.thread && at.time > at.thread->t0 && at.time < at.thread->t1)
		g_array_append_val(pp_life_of(draft, at.thread)->cuts, at.time);
}

void pp_link(struct pp_draft *draft, struct pp_point from, struct pp_point to, unsigned int flags)
{
	struct pp_link link = { from, to, flags };

	if (from.thread && to.thread && from.time > to.time)
		return;
	pp_cut(draft, from);
	pp_cut(draft, to);
	g_array_append_val(draft->links, link);
}

void pp_mark(struct pp_draft *draft, struct pp_mark mark)
{
	pp_cut(draft, PP_POINT(mark.thread, mark.t0));
	pp_cut(draft, PP_POINT(mark.thread, mark.t1));
	pp_cut(draft, mark.other);
	g_array_append_val(draft->marks, mark);
}

void pp_fill(struct pp_draft *draft, struct pp_point from, uint64_t until, uint64_t rejoin,
	     struct pp_point cause, unsigned int readings)
{
	const struct pp_thread *thread = from.thread;

	if (until <= from.time || cause.time > until)
		return;
	pp_mark(draft,
		(struct pp_mark){ PP_MARK_FILLER, readings, thread, from.time, .t1 = until });
	pp_mark(draft, (struct pp_mark){ PP_MARK_DETACH, readings, thread, .t1 = until });
	pp_link(draft, from, PP_POINT(thread, rejoin), readings | PP_LINK_QUIET);
	if (!cause.thread)
		return;
	pp_link(draft, cause, PP_POINT(thread, until), PP_ALWAYS);
	pp_mark(draft,
		(struct pp_mark){ PP_MARK_CAUSE, .thread = thread, .t1 = until, .other = cause });
}

void pp_ladder_open(struct pp_draft *draft, struct pp_ladder *ladder)
{
	pp_sort(ladder->posts, struct pp_point, time);
	ladder->first = draft->nr_rungs;
	draft->nr_rungs += ladder->posts->len;
	pp_for_each(const struct pp_point, post, ladder->posts)
		pp_link(draft, *post, PP_POINT(NULL, ladder->first), PP_ALWAYS);
}

size_t pp_ladder_at(const struct pp_ladder *ladder, uint64_t time)
{
	return pp_count_until((struct pp_point *)ladder->posts->data, ladder->posts->len, time,
			      time);
}

void pp_ladder_await(struct pp_draft *draft, const struct pp_ladder *ladder, size_t count,
		     struct pp_point to, unsigned int flags)
{
	size_t reached = pp_ladder_at(ladder, to.time);

	count = MIN(count, reached);
	if (count)
		pp_link(draft, PP_POINT(NULL, ladder->first + count - 1), to, flags);
}

void pp_ladder_ends(struct pp_draft *draft, const struct pp_ladder *ladder,
		    const struct pp_pause *pause, unsigned int readings)
{
	size_t seen = pp_ladder_at(ladder, pause->woken);
	size_t unseen = pp_ladder_at(ladder, pause->resumed);

	pp_ladder_await(draft, ladder, seen, PP_POINT(pause->thread, pause->woken),
			readings | PP_LINK_ENDS);
	/* With a CPU at once, the thread would have blocked again for what came while it queued. */
	if (unseen > seen)
		pp_ladder_await(draft, ladder, unseen, PP_POINT(pause->thread, pause->resumed),
				readings);
}
