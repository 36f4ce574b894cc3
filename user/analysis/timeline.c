// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <string.h>

#include "analysis/timeline.h"
#include "model/activity.h"

/* Phases are made of so many equal cells, and none has fewer than MIN_CELLS. */
#define NR_CELLS 200
#define MIN_CELLS 5
#define WAITING_BELOW 0.5
#define SERIAL_BELOW 1.35

double pp_histogram_mean(const GArray *histogram)
{
	double area = 0, time = 0;

	for (size_t level = 0; level < histogram->len; level++) {
		area += (double)level * g_array_index(histogram, uint64_t, level);
		time += g_array_index(histogram, uint64_t, level);
	}
	return time ? area / time : 0;
}

void pp_timeline_means(const struct pp_selection *selection, double *means, size_t nr)
{
	uint64_t t0 = selection->t0, elapsed = pp_selection_elapsed(selection);

	for (size_t i = 0; i < nr; i++) {
		g_autoptr(GArray) histogram =
			pp_histogram(selection->tables, t0 + pp_scale(elapsed, i, nr),
				     t0 + pp_scale(elapsed, i + 1, nr));

		means[i] = pp_histogram_mean(histogram);
	}
}

/* Neighbouring cells. */
struct cell_run {
	unsigned int cells;
	double area;
};

static double level_of(const struct cell_run *run)
{
	return run->area / run->cells;
}

static enum pp_phase_kind kind_of(const struct cell_run *run)
{
	if (level_of(run) < WAITING_BELOW)
		return PP_PHASE_WAITING;
	return level_of(run) < SERIAL_BELOW ? PP_PHASE_SERIAL : PP_PHASE_PARALLEL;
}

/* Whether two neighbours are one phase: of one kind, and at similar levels. */
static bool alike(const struct cell_run *pair)
{
	double a = level_of(&pair[0]), b = level_of(&pair[1]);

	return kind_of(&pair[0]) == kind_of(&pair[1]) &&
	       (kind_of(pair) == PP_PHASE_SERIAL || MAX(a, b) < 1.7 * MIN(a, b) + 0.15);
}

/* The pair of neighbours that loses the least detail by becoming one, or -1 if all may stay. */
static int pair_to_join(const struct cell_run *runs, size_t nr)
{
	double least = INFINITY;
	int best = -1;

	for (size_t i = 0; i + 1 < nr; i++) {
		const struct cell_run *a = &runs[i], *b = a + 1;
		double step = sqrt(level_of(a)) - sqrt(level_of(b));
		double cost = step * step * a->cells * b->cells / (a->cells + b->cells);

		if (nr <= PP_MAX_PHASES && MIN(a->cells, b->cells) >= MIN_CELLS && !alike(a))
			continue;
		if (cost < least) {
			least = cost;
			best = i;
		}
	}
	return best;
}

size_t pp_timeline_phases(const struct pp_selection *selection,
			  struct pp_phase phases[PP_MAX_PHASES])
{
	const struct pp_profile *profile = selection->profile;
	uint64_t t0 = selection->t0, t1 = selection->t1;
	struct cell_run runs[NR_CELLS];
	double means[NR_CELLS];
	struct pp_tally *tally;
	size_t nr = NR_CELLS, cell = 0;
	int pair;

	if (!profile->tables->nr_intervals || t1 - t0 < NR_CELLS)
		return 0;
	pp_timeline_means(selection, means, NR_CELLS);
	for (size_t i = 0; i < NR_CELLS; i++)
		runs[i] = (struct cell_run){ 1, means[i] };
	while ((pair = pair_to_join(runs, nr)) >= 0) {
		runs[pair + 1].cells += runs[pair].cells;
		runs[pair + 1].area += runs[pair].area;
		memmove(&runs[pair], &runs[pair + 1], (--nr - pair) * sizeof(*runs));
	}

	tally = pp_tally_new(profile->tables, &profile->blame, PP_METRIC_WALL);
	for (size_t i = 0; i < nr; i++) {
		struct pp_phase *phase = &phases[i];

		phase->t0 = t0 + pp_scale(t1 - t0, cell, NR_CELLS);
		cell += runs[i].cells;
		phase->t1 = t0 + pp_scale(t1 - t0, cell, NR_CELLS);
		phase->kind = kind_of(&runs[i]);
		phase->level = level_of(&runs[i]);
		for (size_t j = 0; j < profile->nr_threads; j++)
			pp_tally_thread(tally, profile->threads[j], phase->t0, phase->t1);
		phase->main = pp_tally_take(tally, &phase->main_ns);
	}
	pp_tally_free(tally);
	return nr;
}

const char *pp_phase_kind_name(enum pp_phase_kind kind)
{
	static const char *const names[] = { "waiting", "serial", "parallel" };

	return names[kind];
}
