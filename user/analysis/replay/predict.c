// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "analysis/replay/predict.h"

/* One recording cannot show how much runs differ. On a quiet machine it is about this much. */
#define RUN_TO_RUN 0.03
#define SIGMAS 2

struct pp_predictor pp_predictor_new(const struct pp_graph *graph)
{
	struct pp_predictor predictor = { pp_replay_new(graph),
					  .elapsed = graph->tables->t1 - graph->tables->t0 };
	struct pp_scenario unchanged = pp_scenario_new(graph);

	predictor.replayed = pp_replay_run(predictor.replay, &unchanged, PP_LIKELY);
	g_free(unchanged.kept);
	return predictor;
}

void pp_predictor_free(const struct pp_predictor *predictor)
{
	pp_replay_free(predictor->replay);
}

uint64_t pp_predict_saving(const struct pp_predictor *predictor, const struct pp_scenario *scenario)
{
	return pp_less(predictor->replayed, pp_replay_run(predictor->replay, scenario, PP_LIKELY));
}

bool pp_lacks_wakers(const struct pp_tables *tables)
{
	return !(tables->start.features & PP_HAS_WAKERS) && tables->nr_threads > 1;
}

/* Wherever successive samples move in or out of the changed code, up to a period is misplaced. */
static double sampling_error(const struct pp_graph *graph, const struct pp_scenario *scenario)
{
	uint64_t period = graph->tables->start.period ?: PP_MSEC;
	double before = 1, variance = 0;

	pp_for_each(const struct pp_part, part, graph->parts) {
		double kept = scenario->kept[part->activity];

		if (pp_activity_at(graph, part->activity)->kind != PP_ACTIVITY_RUNS)
			continue;
		variance +=
			(kept - before) * (kept - before) / 2 * MIN(part->weight, period) * period;
		before = kept;
	}
	return sqrt(variance);
}

/*
 * Without wakers, any wait may have been for the changed code, and any thread may have to wait for
 * any other. What is left to go by is the time removed, and the work that remains.
 */
static void widen_without_wakers(const struct pp_predictor *predictor,
				 const struct pp_scenario *scenario, struct pp_prediction *range)
{
	const struct pp_graph *graph = predictor->replay->graph;
	uint64_t removed = predictor->replay->lengths.removed, busiest = 0;
	double cpus = (double)graph->cpus / scenario->cpus;

	for (size_t i = 0; i < graph->tables->nr_threads; i++)
		busiest = MAX(busiest, graph->tables->threads[i]->running);
	range->low =
		MIN(range->low, pp_less(MAX(predictor->elapsed * fmin(cpus, 1), busiest), removed));
	range->high = MAX(range->high, predictor->elapsed);
}

static bool is_io(const struct pp_activity *activity)
{
	return activity->kind == PP_ACTIVITY_DELAY && activity->stack->frame->offset == PP_WAIT_IO;
}

static bool is_kernel_work(const struct pp_activity *activity)
{
	return activity->kind == PP_ACTIVITY_RUNS && activity->stack &&
	       activity->stack->frame->flags & PP_FRAME_KERNEL;
}

/*
 * Loosely read, all I/O is for one device, and what remains gets faster as the device has less.
 * So does the kernel's work, which prepares that I/O, though by no more than the waits that went.
 */
static uint64_t run_loosely(const struct pp_predictor *predictor,
			    const struct pp_scenario *scenario)
{
	const struct pp_graph *graph = predictor->replay->graph;
	struct pp_scenario loose = *scenario;
	double io = 0, gone = 0, kernel = 0;
	uint64_t ns;

	pp_for_each(const struct pp_part, part, graph->parts) {
		const struct pp_activity *activity = pp_activity_at(graph, part->activity);

		io += is_io(activity) ? part->weight : 0;
		gone += is_io(activity) ? part->weight * (1 - scenario->kept[part->activity]) : 0;
		kernel += is_kernel_work(activity) ? part->weight : 0;
	}
	loose.kept = g_memdup2(scenario->kept, graph->activities->len * sizeof(*loose.kept));
	for (size_t i = 1; gone && i < graph->activities->len; i++) {
		if (is_io(pp_activity_at(graph, i)))
			loose.kept[i] = MIN(loose.kept[i], 1 - gone / io);
		else if (is_kernel_work(pp_activity_at(graph, i)))
			loose.kept[i] = MIN(loose.kept[i], 1 - gone / fmax(io, kernel));
	}
	ns = pp_replay_run(predictor->replay, &loose, PP_LOOSE);
	g_free(loose.kept);
	return ns;
}

struct pp_prediction pp_predict(const struct pp_predictor *predictor,
				const struct pp_scenario *scenario)
{
	const struct pp_graph *graph = predictor->replay->graph;
	uint64_t loose = run_loosely(predictor, scenario);
	uint64_t strict = pp_replay_run(predictor->replay, scenario, PP_STRICT);
	uint64_t ns = pp_replay_run(predictor->replay, scenario, PP_LIKELY);
	struct pp_prediction range = { ns, MIN(ns, MIN(loose, strict)),
				       MAX(ns, MAX(loose, strict)) };
	uint64_t removed = predictor->replay->lengths.removed;
	double effect = fmin((double)pp_less(predictor->replayed, ns) / MAX(removed, 1), 1);
	uint64_t margin = fabs((double)predictor->replayed - predictor->elapsed) +
			  SIGMAS * effect * sampling_error(graph, scenario);

	/* A slight change can reshuffle the CPUs for the worse, as any rerun might. */
	if (scenario->cpus >= graph->cpus)
		ns = MIN(ns, predictor->replayed);
	range.low = MIN(range.low, ns);
	if (pp_lacks_wakers(graph->tables))
		widen_without_wakers(predictor, scenario, &range);
	return (struct pp_prediction){ ns, pp_less(range.low, margin), range.high + margin };
}

/* Recording slows a run down, by up to about the recorder's own CPU time. */
struct pp_prediction pp_allow_for_reruns(const struct pp_tables *tables, struct pp_prediction range)
{
	uint64_t margin = RUN_TO_RUN * MAX(range.ns, tables->t1 - tables->t0);

	return (struct pp_prediction){ range.ns,
				       pp_less(range.low, margin + tables->totals.recorder_cpu),
				       range.high + margin };
}

uint64_t *pp_find_limits(const struct pp_predictor *predictor, const struct pp_scenario *scenario)
{
	const struct pp_replay *replay = predictor->replay;
	const struct pp_graph *graph = replay->graph;
	uint64_t *limits = g_new0(uint64_t, graph->activities->len);

	for (uint32_t i = replay->last; i; i = replay->passages[i].binding) {
		const struct pp_node *node = &graph->nodes[i];
		const struct pp_mix *mix = pp_mix_at(graph, node->mix);

		pp_for_each_part(part, graph, mix)
			if (pp_activity_at(graph, part->activity)->kind <= PP_ACTIVITY_DELAY)
				limits[part->activity] +=
					scenario->kept[part->activity] *
					pp_scale(pp_node_ns(node), part->weight, mix->weight);
	}
	return limits;
}
