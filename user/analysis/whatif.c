// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <string.h>

#include "analysis/assumptions.h"
#include "analysis/fixes.h"
#include "analysis/whatif.h"

#define MAX_PROGRAMS 4

const double pp_candidate_percents[PP_CANDIDATE_STEPS] = { 25, 50, 100 };

struct whatif_oracle {
	const struct pp_profile *profile;
	struct pp_predictor predictor; /* without a replay if there are no context switches */
	bool only_likely; /* no range is wanted */
};

/* A function's or a program's waits for a lock are the holder's doing, and go only with the lock. */
static void speed_up(const struct pp_graph *graph, const struct pp_speedup *speedup, double *kept)
{
	g_autoptr(GHashTable) memo = g_hash_table_new(NULL, NULL);
	enum pp_activity_kind last = pp_subject_of(speedup->name) >= PP_SUBJECT_CLASS ?
					     PP_ACTIVITY_TURN :
					     PP_ACTIVITY_DELAY;

	for (uint32_t i = 1; i < graph->activities->len; i++)
		if (pp_activity_at(graph, i)->kind <= last &&
		    pp_is_named(pp_activity_at(graph, i), speedup->name, memo))
			kept[i] *= 1 - speedup->percent / 100;
}

static uint64_t between(uint64_t from, uint64_t to, double share)
{
	return llround(from + share * ((double)to - from));
}

/* Of all activities on the chain that held the run up, one of the function with the most. */
static const struct pp_activity *find_limit(const struct whatif_oracle *oracle,
					    const struct pp_scenario *scenario, uint64_t elapsed)
{
	const struct pp_graph *graph = &oracle->profile->graph;
	g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
	uint64_t *limits = pp_find_limits(&oracle->predictor, scenario);
	uint32_t best = 0;

	for (uint32_t i = 1; i < graph->activities->len; i++) {
		void *key = !limits[i] ?
				    NULL :
				    (void *)pp_functions_activity(graph->tables->functions,
								  pp_activity_at(graph, i)->stack);
		uint32_t first = GPOINTER_TO_UINT(g_hash_table_lookup(firsts, key)) ?: i;

		g_hash_table_insert(firsts, key, GUINT_TO_POINTER(first));
		limits[first] += first == i ? 0 : limits[i];
		best = limits[first] > limits[best] ? first : best;
	}
	best = limits[best] > elapsed / 4 ? best : 0;
	g_free(limits);
	return best ? pp_activity_at(graph, best) : NULL;
}

/* With only CPU time to go by, the saving lies between nothing and all that was removed. */
static struct pp_prediction estimate(const struct pp_profile *profile,
				     const struct pp_speedup *speedups, size_t nr, uint32_t cpus)
{
	const struct pp_tables *tables = profile->tables;
	g_autoptr(GPtrArray) memos =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
	double elapsed = tables->t1 - tables->t0, cpu = profile->total[PP_METRIC_CPU], left = 0;
	double level = fmax(cpu / fmax(elapsed, 1), 1), ns, low, high = elapsed;

	while (memos->len < nr)
		g_ptr_array_add(memos, g_hash_table_new(NULL, NULL));
	pp_for_each_slice(slice, profile) {
		struct pp_activity activity = pp_activity_of_slice(slice);
		double kept = slice->state == PP_STATE_RUNNING;

		for (size_t i = 0; i < nr; i++)
			if (pp_is_named(&activity, speedups[i].name, memos->pdata[i]))
				kept *= 1 - speedups[i].percent / 100;
		left += kept * slice->ns;
	}
	ns = fmax(elapsed - (cpu - left) / level, 0);
	low = fmax(elapsed - (cpu - left), 0);
	if (cpus) {
		ns = fmax(ns, left / cpus);
		low = left / cpus;
		high += left / cpus;
	}
	return pp_allow_for_reruns(tables,
				   (struct pp_prediction){ ns, fmin(low, ns), fmax(high, ns) });
}

static struct pp_prediction replay(const struct whatif_oracle *oracle,
				   const struct pp_scenario *scenario)
{
	if (!oracle->only_likely)
		return pp_predict(&oracle->predictor, scenario);
	return (struct pp_prediction){ .ns = oracle->predictor.replayed -
					     pp_predict_saving(&oracle->predictor, scenario) };
}

/* "class:cpu" is no activity's time. It goes as far as its percentage towards enough CPUs. */
static struct pp_prediction predict(const struct whatif_oracle *oracle,
				    const struct pp_speedup *speedups, size_t nr, uint32_t cpus,
				    const struct pp_activity **limit)
{
	const struct pp_graph *graph = &oracle->profile->graph;
	struct pp_prediction range, unqueued;
	struct pp_scenario scenario;
	double queueing = 1;

	if (!oracle->predictor.replay)
		return estimate(oracle->profile, speedups, nr, cpus);
	scenario = pp_scenario_new(graph);
	scenario.cpus = cpus ?: graph->cpus;
	for (size_t i = 0; i < nr; i++) {
		speed_up(graph, &speedups[i], scenario.kept);
		if (!strcmp(speedups[i].name, "class:cpu"))
			queueing *= 1 - speedups[i].percent / 100;
	}
	range = replay(oracle, &scenario);
	if (queueing < 1) {
		scenario.cpus = PP_ENOUGH_CPUS;
		unqueued = replay(oracle, &scenario);
		range = (struct pp_prediction){ between(unqueued.ns, range.ns, queueing),
						between(unqueued.low, range.low, queueing),
						between(unqueued.high, range.high, queueing) };
	}
	if (limit)
		*limit = find_limit(oracle, &scenario, range.ns);
	g_free(scenario.kept);
	return pp_allow_for_reruns(graph->tables, range);
}

/* The name that comes closest to a fix. A helper's own would take in its other callers. */
static char *name_of(const struct pp_fix *fix)
{
	const struct pp_frame *frame = fix->partial ? fix->path[1] : fix->path[0];

	if (fix->kind == PP_FIX_CPUS)
		return g_strdup("class:cpu");
	if (!frame || frame->flags & PP_FRAME_NAMELESS || !strcmp(frame->sym, "main"))
		return g_strconcat(pp_subject_prefixes[PP_SUBJECT_COMM], fix->comm, NULL);
	return g_strdup(frame->sym);
}

/* To be told that the only program is worth making faster is no help. */
static bool is_whole_run(const struct pp_profile *profile, const char *program)
{
	uint64_t others = 0;

	program += strlen(pp_subject_prefixes[PP_SUBJECT_COMM]);
	pp_for_each_slice(slice, profile)
		if (strcmp(slice->who->comm, program) != 0)
			others += pp_slice_ns(&profile->blame, slice, PP_METRIC_WALL);
	return others < PP_LEAST_SAVING * profile->total[PP_METRIC_WALL];
}

static GPtrArray *list_candidates(const struct pp_profile *profile)
{
	g_autoptr(GPtrArray) programs = pp_list_names(profile, PP_SUBJECT_COMM);
	struct pp_selection all = pp_select(profile, NULL);
	struct pp_fixes fixes = pp_find_fixes(&all, PP_MAX_FIXES);
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < fixes.nr; i++)
		g_ptr_array_add(names, name_of(&fixes.best[i]));
	if (!programs->pdata[0] || is_whole_run(profile, programs->pdata[0]))
		return names;
	for (size_t i = 0; i < MAX_PROGRAMS && programs->pdata[i]; i++)
		g_ptr_array_add(names, g_strdup(programs->pdata[i]));
	return names;
}

static void rank_candidates(const struct whatif_oracle *oracle, struct pp_answer *answer)
{
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct pp_candidate));
	g_autoptr(GPtrArray) names = list_candidates(oracle->profile);
	const int whole = PP_CANDIDATE_STEPS - 1;
	struct whatif_oracle hasty = { oracle->profile, oracle->predictor, .only_likely = true };

	for (guint i = 0, first; i < names->len; i++) {
		struct pp_candidate candidate = { .name = names->pdata[i] };
		struct pp_speedup speedup = { candidate.name, pp_candidate_percents[whole] };

		if (g_ptr_array_find_with_equal_func(names, candidate.name, g_str_equal, &first) &&
		    first < i)
			continue;
		candidate.whole = predict(oracle, &speedup, 1, 0, NULL);
		if (candidate.whole.ns < (1 - PP_LEAST_SAVING) * answer->replayed)
			g_array_append_val(found, candidate);
	}
	pp_sort(found, struct pp_candidate, whole.ns);
	for (size_t i = 0; i < MIN(found->len, PP_MAX_CANDIDATES); i++) {
		struct pp_candidate *candidate = &answer->candidates[answer->nr_candidates++];

		*candidate = g_array_index(found, struct pp_candidate, i);
		candidate->name = g_strdup(candidate->name);
		for (int step = 0; step < whole; step++)
			candidate->ns[step] =
				predict(&hasty,
					&(struct pp_speedup){ candidate->name,
							      pp_candidate_percents[step] },
					1, 0, NULL)
					.ns;
		candidate->ns[whole] = candidate->whole.ns;
	}
}

/* Once twice the CPUs have changed nothing at all, more will not either. */
static void scale(const struct whatif_oracle *oracle, struct pp_answer *answer)
{
	for (int step = 0; step < PP_SCALING_STEPS; step++) {
		struct pp_prediction *at = &answer->scaling[step];

		if (1U << step == oracle->profile->graph.cpus && oracle->predictor.replay)
			*at = answer->prediction;
		else if (1U << step > 4 * oracle->profile->graph.cpus &&
			 !memcmp(at - 1, at - 2, sizeof(*at)))
			*at = at[-1];
		else
			*at = predict(oracle, NULL, 0, 1 << step, NULL);
	}
}

struct pp_answer pp_answer_question(const struct pp_profile *profile,
				    const struct pp_question *question)
{
	uint64_t elapsed = profile->tables->t1 - profile->tables->t0;
	struct pp_answer answer = { profile, question, elapsed, .replayed = elapsed };
	struct whatif_oracle oracle = { .profile = profile };

	if (profile->graph.nr_nodes) {
		oracle.predictor = pp_predictor_new(&profile->graph);
		answer.replayed = oracle.predictor.replayed;
	}
	answer.prediction = predict(&oracle, (struct pp_speedup *)question->speedups->data,
				    question->speedups->len, question->cpus, &answer.limit);
	if (!pp_asks_for_change(question)) {
		rank_candidates(&oracle, &answer);
		scale(&oracle, &answer);
	}
	answer.assumptions =
		pp_list_assumptions(profile, question->speedups,
				    question->cpus || !question->speedups->len, answer.replayed);
	if (oracle.predictor.replay)
		pp_predictor_free(&oracle.predictor);
	return answer;
}

void pp_answer_free(const struct pp_answer *answer)
{
	for (size_t i = 0; i < answer->nr_candidates; i++)
		g_free(answer->candidates[i].name);
	g_strfreev(answer->assumptions);
}
