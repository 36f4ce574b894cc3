/* SPDX-License-Identifier: GPL-2.0-only */
/* Predicts the elapsed time after changes that are given by name. */
#ifndef PP_ANALYSIS_WHATIF_H
#define PP_ANALYSIS_WHATIF_H

#include "analysis/changes.h"
#include "analysis/replay/predict.h"

#define PP_MAX_CANDIDATES 8
#define PP_CANDIDATE_STEPS 3
#define PP_SCALING_STEPS 7

extern const double pp_candidate_percents[PP_CANDIDATE_STEPS];

struct pp_question {
	GArray *speedups; /* struct pp_speedup */
	uint32_t cpus; /* 0 for those of the recording */
};

struct pp_candidate {
	char *name;
	uint64_t ns[PP_CANDIDATE_STEPS]; /* by pp_candidate_percents */
	struct pp_prediction whole; /* the last of those, with its range */
};

struct pp_answer {
	const struct pp_profile *profile;
	const struct pp_question *question;
	uint64_t elapsed, replayed;
	struct pp_prediction prediction;
	const struct pp_activity *limit; /* what holds the run up most then, or NULL */
	char **assumptions;

	/* For a question without a change. */
	struct pp_candidate candidates[PP_MAX_CANDIDATES];
	size_t nr_candidates;
	struct pp_prediction scaling[PP_SCALING_STEPS]; /* on 1, 2, 4... CPUs */
};

static inline bool pp_asks_for_change(const struct pp_question *question)
{
	return question->speedups->len || question->cpus;
}

struct pp_answer pp_answer_question(const struct pp_profile *profile,
				    const struct pp_question *question);
void pp_answer_free(const struct pp_answer *answer);

#endif
