// SPDX-License-Identifier: GPL-2.0-only
/*
 * A thread that keeps waking another also depends on it, though that shows only once the waker is
 * the faster of the two. At a barrier it needs the other's arrival at once. Across a queue it needs
 * it some items later.
 */
#include <math.h>

#include "base/dict.h"
#include "model/infer/rules.h"

#define LEAST_WAITS 3

/* The waits of one thread at one stack that one other thread ends. */
struct wait_stream {
	const struct pp_stack *stack;
	const struct pp_thread *waker;
	GPtrArray *waits;
};

/* One that is made of a condition variable has the same function wait and wake all. */
static bool is_barrier(const struct pp_draft *draft, const struct pp_pause *pause)
{
	const struct pp_stack *waker = pause->event ? pause->event->offcpu->waker_stack : NULL;

	if (pp_stack_spins(pause->stack) ||
	    pp_stack_mentions(pause->stack, (const char *[]){ "arrier", NULL }))
		return true;
	if (!waker)
		return false;
	waker = pp_functions_of(draft->tables->functions, waker);
	return pp_stack_site(waker)->frame == pp_stack_site(pause->stack)->frame &&
	       pp_stack_mentions(waker, (const char *[]){ "broadcast", "notify_all", NULL });
}

/* The last to arrive wakes the others one by one. None may go before all are there. */
static void link_barriers(struct pp_draft *draft, GPtrArray *waits)
{
	g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);

	pp_sort_pointers(waits, struct pp_pause, woken);
	for (size_t i = 0; i < waits->len; i++) {
		const struct pp_pause *pause = waits->pdata[i];
		const struct pp_pause *first = g_hash_table_lookup(firsts, pause->waker);

		if (!first || pause->arrived >= first->woken) {
			first = pause;
			g_hash_table_insert(firsts, (void *)pause->waker, (void *)pause);
		}
		pp_link(draft, PP_POINT(pause->thread, pause->arrived),
			PP_POINT(pause->waker, first->woken - 1), PP_ALWAYS | PP_LINK_QUIET);
	}
}

/* When @thread next waits for another after @time, or else its end. */
static uint64_t next_dependency(const struct pp_draft *draft, const struct pp_thread *thread,
				uint64_t time)
{
	const GArray *all = pp_life_of(draft, thread)->pauses;
	const struct pp_pause *pauses = (const struct pp_pause *)all->data;

	for (size_t i = pp_count_until(pauses, all->len, began, time); i < all->len; i++)
		if (pauses[i].type == PP_PAUSE_DEPENDENCY)
			return pauses[i].began;
	return thread->t1;
}

/*
 * A producer that waits for room first filled the queue, and its consumer empties it at the end.
 * Each gives an upper bound for the queue's depth, in waits. A consumer that waits for items shows
 * no depth, and the result is then negative.
 */
static double estimate_depth(const struct pp_draft *draft, const struct wait_stream *stream)
{
	struct pp_pause **waits = (struct pp_pause **)stream->waits->pdata;
	const struct pp_pause *first = waits[0], *last = waits[stream->waits->len - 1];
	double steps = stream->waits->len - 1, period = (last->woken - first->woken) / steps,
	       own = 0;
	uint64_t ahead =
		first->began - MAX(first->thread->t0, MIN(first->began, stream->waker->t0));
	uint64_t behind = pp_less(next_dependency(draft, stream->waker, last->woken), last->woken);

	for (size_t i = 1; i < stream->waits->len; i++)
		own += (waits[i]->began - waits[i - 1]->woken) / steps;
	return round(fmin(fmin(ahead / fmax(own, 1) - 2, behind / period - 1), steps));
}

static void link_stream(struct pp_draft *draft, const struct wait_stream *stream)
{
	struct pp_pause **waits = (struct pp_pause **)stream->waits->pdata;
	size_t nr = stream->waits->len;
	const struct pp_pause *last = waits[nr - 1];
	double depth = estimate_depth(draft, stream);
	/* An unknown depth is taken to lie midway between one item and all, by ratio. */
	size_t lag = depth < 0 ? sqrt(nr) : depth;

	for (size_t i = 0; i < nr; i++) {
		struct pp_point arrival = { waits[i]->thread, waits[i]->arrived };

		if (arrival.time >= stream->waker->t0)
			pp_link(draft, arrival, PP_POINT(stream->waker, arrival.time), PP_STRICT);
		if (i + lag < nr)
			pp_link(draft, arrival, PP_POINT(stream->waker, waits[i + lag]->woken - 1),
				PP_LIKELY);
	}
	if (depth > 0)
		pp_link(draft, PP_POINT(last->thread, last->arrived),
			PP_POINT(stream->waker,
				 last->woken +
					 pp_scale(last->woken - waits[0]->woken, lag, nr - 1)),
			PP_LIKELY);
	draft->graph->findings.streams++;
}

static void link_streams(struct pp_draft *draft, const struct pp_thread *thread,
			 GPtrArray *barriers)
{
	const struct pp_life *life = pp_life_of(draft, thread);
	struct pp_dict *dict = pp_dict_new(struct wait_stream, waits);
	g_autoptr(GArray) streams = NULL;

	pp_for_each(struct pp_pause, pause, life->pauses) {
		struct wait_stream *stream;

		if (pause->type != PP_PAUSE_DEPENDENCY || pause->guessed ||
		    pp_life_of(draft, pause->waker)->farewell == pause)
			continue;
		stream = pp_dict_get(dict,
				     &(struct wait_stream){ pause->stack, .waker = pause->waker });
		stream->waits = stream->waits ?: g_ptr_array_new();
		g_ptr_array_add(stream->waits, pause);
	}
	streams = pp_dict_finish(dict);
	pp_for_each(struct wait_stream, stream, streams) {
		if (is_barrier(draft, stream->waits->pdata[0]))
			g_ptr_array_extend(barriers, stream->waits, NULL, NULL);
		else if (stream->waits->len >= LEAST_WAITS && !life->pool)
			link_stream(draft, stream);
		g_ptr_array_unref(stream->waits);
	}
}

void pp_infer_streams(struct pp_draft *draft)
{
	g_autoptr(GPtrArray) barriers = g_ptr_array_new();

	pp_for_each_thread(thread, draft)
		link_streams(draft, thread, barriers);
	link_barriers(draft, barriers);
}
