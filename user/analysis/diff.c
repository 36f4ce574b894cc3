// SPDX-License-Identifier: GPL-2.0-only
/*
 * Samples come at a steady rate, so a function's time is uncertain only where the samples change
 * between it and something else. Each such change adds half a sample's weight, squared, to its
 * variance. That is the binomial variance for code that alternates quickly, and next to nothing
 * for a long phase.
 */
#include <math.h>
#include <stdlib.h>

#include "analysis/diff.h"
#include "analysis/names.h"

#define SIGMAS 3
/* Two runs differ by this much of their total for reasons other than sampling. */
#define RUN_TO_RUN 0.02
/* A machine's speed does not drift by more than this. */
#define MAX_DRIFT 0.25
#define INHERITED_SHARE 0.8

struct diff_counter {
	struct pp_diff *diff;
	struct pp_matcher *matcher;
	enum pp_side side;
};

/* A sample, or a sampled wait, which may be cut into several slices. */
struct sample_draw {
	const struct pp_event *event;
	const struct pp_stack *function, *path;
	double weight;
};

/* Until they are judged, changes are kept by the id of their path. Valid until the next call. */
static struct pp_change *change_of(GArray *changes, const struct pp_stack *path)
{
	struct pp_change *change = &pp_grown(changes, struct pp_change, path->id);

	change->path = path;
	return change;
}

static void add_amount(struct pp_amount *sum, const struct pp_amount *amount)
{
	pp_add_metrics(sum->ns, amount->ns);
	sum->running_wall += amount->running_wall;
	sum->variance += amount->variance;
}

static void add_variance(struct diff_counter *counter, GArray *changes, const struct pp_stack *path,
			 double variance)
{
	if (path)
		change_of(changes, path)->sides[counter->side].variance += variance;
}

static const struct pp_stack *common_path(const struct pp_stack *a, const struct pp_stack *b)
{
	while (a && b && a != b) {
		if (a->depth > b->depth)
			a = a->caller;
		else
			b = b->caller;
	}
	return a == b ? a : NULL;
}

static void add_step(struct diff_counter *counter, const struct sample_draw *from,
		     const struct sample_draw *to)
{
	/* Either sample may stand for time that was really the other's. */
	double variance = (from->weight * from->weight + to->weight * to->weight) / 4;
	struct pp_diff *diff = counter->diff;

	if (from->function != to->function) {
		add_variance(counter, diff->functions, from->function, variance);
		add_variance(counter, diff->functions, to->function, variance);
	}
	/* Callers add up their callees later, and those that both paths have saw no change. */
	add_variance(counter, diff->paths, from->path, variance);
	add_variance(counter, diff->paths, to->path, variance);
	add_variance(counter, diff->paths, common_path(from->path, to->path), -2 * variance);
}

static void count_thread(struct diff_counter *counter, const struct pp_thread *thread)
{
	struct pp_diff *diff = counter->diff;
	const struct pp_profile *profile = diff->sides[counter->side].all.profile;
	struct sample_draw draws[2][2] = {}; /* of running and of blocked time: the last two */

	for (size_t i = 0; i < thread->nr_slices; i++) {
		const struct pp_slice *slice = &thread->slices[i];
		bool running = slice->state == PP_STATE_RUNNING;
		struct pp_amount amount = { .running_wall = slice->running_wall };
		struct sample_draw new = { .event = slice->event }, *last = draws[running];
		const struct pp_stack *stack;

		if (slice->state == PP_STATE_RUNNABLE)
			continue;
		for (int metric = 0; metric < PP_METRICS; metric++)
			amount.ns[metric] = pp_slice_ns(&profile->blame, slice, metric);
		/* The few samples of other threads decide, and each stands for a whole period. */
		if (pp_slice_is_estimate(slice))
			amount.variance =
				(double)amount.ns[diff->metric] * profile->tables->start.period;
		stack = pp_stack_interrupted(slice->stack);
		new.function = pp_matcher_function(counter->matcher, stack);
		new.path = pp_matcher_path(counter->matcher, stack);
		add_amount(&diff->total.sides[counter->side], &amount);
		add_amount(&change_of(diff->functions, new.function)->sides[counter->side],
			   &amount);
		add_amount(&change_of(diff->paths, new.path)->sides[counter->side], &amount);
		if (!running && !slice->summed)
			continue;
		if (!last[1].path || last[1].event != new.event) {
			add_step(counter, &last[0], &last[1]);
			last[0] = last[1];
			last[1] = new;
		}
		last[1].weight += amount.ns[diff->metric];
	}
	for (size_t i = 0; i < G_N_ELEMENTS(draws); i++) {
		add_step(counter, &draws[i][0], &draws[i][1]);
		add_step(counter, &draws[i][1], &(struct sample_draw){});
	}
}

static void judge(const struct pp_diff *diff, struct pp_change *change)
{
	const struct pp_amount *sides = change->sides, *totals = diff->total.sides;
	uint64_t before = sides[PP_BEFORE].ns[diff->metric],
		 after = sides[PP_AFTER].ns[diff->metric];
	double whole = totals[PP_BEFORE].ns[diff->metric];
	double growth = whole ? totals[PP_AFTER].ns[diff->metric] / whole - 1 : 0;
	double sigma = sqrt(MAX(sides[PP_BEFORE].variance + sides[PP_AFTER].variance, 0));
	double drift = before * CLAMP(growth, -MAX_DRIFT, MAX_DRIFT);
	double noise = MAX(SIGMAS * sigma, RUN_TO_RUN * whole), delta;

	change->delta = (int64_t)(after - before);
	change->noise = MIN(noise, 0x1p62);
	delta = change->delta;
	if (fabs(delta) <= noise)
		change->kind = PP_CHANGE_NOISE;
	else if (delta > 0 ? delta - drift > noise : delta - drift < -noise)
		change->kind = PP_CHANGE_REAL;
	else
		change->kind = PP_CHANGE_SCALED;
}

static void add_callees(GArray *paths)
{
	for (size_t i = paths->len; i--;) {
		struct pp_change callee = g_array_index(paths, struct pp_change, i);

		for (int side = 0; callee.path && callee.path->caller && side < PP_SIDES; side++)
			add_amount(&change_of(paths, callee.path->caller)->sides[side],
				   &callee.sides[side]);
	}
}

static void mark_inherited(GArray *paths)
{
	pp_for_each(const struct pp_change, callee, paths) {
		struct pp_change *caller;

		if (!callee->path || !callee->path->caller)
			continue;
		caller = change_of(paths, callee->path->caller);
		caller->inherited |= callee->kind >= caller->kind && caller->delta &&
				     (double)callee->delta / caller->delta >= INHERITED_SHARE;
	}
}

static int by_size(const void *left, const void *right)
{
	const struct pp_change *a = left, *b = right;

	return PP_COMPARE(llabs(b->delta), llabs(a->delta));
}

static void judge_all(const struct pp_diff *diff, GArray *changes)
{
	struct pp_change *all = (struct pp_change *)changes->data;
	size_t kept = 0;

	for (size_t i = 0; i < changes->len; i++)
		judge(diff, &all[i]);
	if (changes == diff->paths)
		mark_inherited(changes);
	for (size_t i = 0; i < changes->len; i++)
		if (all[i].path)
			all[kept++] = all[i];
	g_array_set_size(changes, kept);
	g_array_sort(changes, by_size);
}

static struct pp_diff_side side_of(const struct pp_profile *profile)
{
	uint64_t elapsed = profile->tables->t1 - profile->tables->t0,
		 cpu = profile->total[PP_METRIC_CPU];

	return (struct pp_diff_side){ pp_select(profile, NULL), elapsed, cpu,
				      profile->queued[PP_METRIC_WALL],
				      (double)cpu / MAX(elapsed, 1) };
}

struct pp_diff *pp_diff_new(const struct pp_profile *before, const struct pp_profile *after,
			    enum pp_metric metric)
{
	struct pp_diff *diff = g_new(struct pp_diff, 1);
	struct diff_counter counter = { .diff = diff };

	*diff = (struct pp_diff){
		.sides = { side_of(before), side_of(after) },
		.metric = metric,
		.functions = g_array_new(FALSE, TRUE, sizeof(struct pp_change)),
		.paths = g_array_new(FALSE, TRUE, sizeof(struct pp_change)),
		.names = pp_stacks_new(),
	};
	counter.matcher = pp_matcher_new(diff->names, before, after);
	for (counter.side = 0; counter.side < PP_SIDES; counter.side++)
		for (size_t i = 0; i < diff->sides[counter.side].all.profile->nr_threads; i++)
			count_thread(&counter, diff->sides[counter.side].all.profile->threads[i]);
	pp_matcher_free(counter.matcher);
	add_callees(diff->paths);
	judge(diff, &diff->total);
	judge_all(diff, diff->functions);
	judge_all(diff, diff->paths);
	return diff;
}

void pp_diff_free(struct pp_diff *diff)
{
	g_array_unref(diff->paths);
	g_array_unref(diff->functions);
	pp_stacks_free(diff->names);
	g_free(diff);
}

double pp_change_points(const struct pp_diff *diff, const struct pp_change *change)
{
	return 100.0 * change->delta / MAX(diff->total.sides[PP_BEFORE].ns[diff->metric], 1);
}

const struct pp_change *pp_diff_regression(const struct pp_diff *diff, double percent)
{
	const GArray *lists[] = { diff->functions, diff->paths };

	/* The total is exact, so whether its growth matters is for the user's limit alone to say. */
	if (pp_change_points(diff, &diff->total) > percent)
		return &diff->total;
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		pp_for_each(const struct pp_change, change, lists[i])
			if (change->kind == PP_CHANGE_REAL && !change->inherited &&
			    pp_change_points(diff, change) > percent)
				return change;
	return NULL;
}
