/* SPDX-License-Identifier: GPL-2.0-only */
/* The elapsed time after a change, and how sure that is. */
#ifndef PP_ANALYSIS_REPLAY_PREDICT_H
#define PP_ANALYSIS_REPLAY_PREDICT_H

#include "analysis/replay/replay.h"

struct pp_prediction {
	uint64_t ns, low, high;
};

struct pp_predictor {
	struct pp_replay *replay;
	uint64_t elapsed;
	uint64_t replayed; /* with nothing changed */
};

/* The graph must have nodes. This leaves the unchanged run in the replay. */
struct pp_predictor pp_predictor_new(const struct pp_graph *graph);
void pp_predictor_free(const struct pp_predictor *predictor);

/* Both leave the likely reading's run in the replay. The second takes three times as long. */
uint64_t pp_predict_saving(const struct pp_predictor *predictor,
			   const struct pp_scenario *scenario);
struct pp_prediction pp_predict(const struct pp_predictor *predictor,
				const struct pp_scenario *scenario);

/* Widens a range for the recorded run, to one for another run and without the recorder. */
struct pp_prediction pp_allow_for_reruns(const struct pp_tables *tables,
					 struct pp_prediction range);

/* By activity: its time on the chain that held up the latest run. Free it with g_free(). */
uint64_t *pp_find_limits(const struct pp_predictor *predictor, const struct pp_scenario *scenario);

/* Whether some waits for other threads may have passed for delays. */
bool pp_lacks_wakers(const struct pp_tables *tables);

#endif
