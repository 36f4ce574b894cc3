/* SPDX-License-Identifier: GPL-2.0-only */
/* Parallelism over time. All of this is empty for a source without PP_HAS_SWITCHES. */
#ifndef PP_ANALYSIS_TIMELINE_H
#define PP_ANALYSIS_TIMELINE_H

#include "analysis/selection.h"

/* The CPU time within @interval. */
static inline uint64_t pp_interval_busy(const struct pp_interval *interval)
{
	uint64_t busy = 0;

	for (uint32_t i = 0; i < interval->nr; i++)
		busy += interval->levels[i].level * interval->levels[i].ns;
	return busy;
}

static inline GArray *pp_timeline_histogram(const struct pp_selection *selection)
{
	return pp_histogram(selection->tables, selection->t0, selection->t1);
}

double pp_histogram_mean(const GArray *histogram);

/* Cuts the selection's time into @nr equal parts, and gives the mean level of each. */
void pp_timeline_means(const struct pp_selection *selection, double *means, size_t nr);

enum pp_phase_kind {
	PP_PHASE_WAITING,
	PP_PHASE_SERIAL,
	PP_PHASE_PARALLEL,
};

struct pp_phase {
	uint64_t t0, t1;
	enum pp_phase_kind kind;
	double level; /* the mean */
	const struct pp_slice *main; /* stands for the activity with the most wall time, or NULL */
	uint64_t main_ns;
};

#define PP_MAX_PHASES 8

/* Fills @phases, which then cover the selection's time, and returns how many there are. */
size_t pp_timeline_phases(const struct pp_selection *selection,
			  struct pp_phase phases[PP_MAX_PHASES]);

const char *pp_phase_kind_name(enum pp_phase_kind kind);

#endif
