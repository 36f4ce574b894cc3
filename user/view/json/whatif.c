// SPDX-License-Identifier: GPL-2.0-only
/* Scripts rely on these keys. Add to them freely; rename or remove none. */
#include "view/json/json.h"
#include "view/json/whatif.h"

static json_t *add_prediction(json_t *object, const struct pp_prediction *range)
{
	return PP_ADD(object, { "predicted_ns", json_integer(range->ns) },
		      { "low_ns", json_integer(range->low) },
		      { "high_ns", json_integer(range->high) });
}

static json_t *candidates_json(const struct pp_answer *answer)
{
	json_t *candidates = json_array();

	for (size_t i = 0; i < answer->nr_candidates; i++) {
		const struct pp_candidate *each = &answer->candidates[i];
		json_t *steps = json_array();

		for (int step = 0; step < PP_CANDIDATE_STEPS; step++)
			PP_APPEND(steps, { "percent", json_real(pp_candidate_percents[step]) },
				  { "predicted_ns", json_integer(each->ns[step]) });
		json_array_append_new(candidates,
				      add_prediction(PP_OBJECT({ "name", pp_json_text(each->name) },
							       { "predictions", steps }),
						     &each->whole));
	}
	return candidates;
}

static json_t *scaling_json(const struct pp_answer *answer)
{
	json_t *steps = json_array();

	for (int step = 0; step < PP_SCALING_STEPS; step++)
		json_array_append_new(steps,
				      add_prediction(PP_OBJECT({ "cpus", json_integer(1 << step) }),
						     &answer->scaling[step]));
	return steps;
}

static json_t *limit_json(const struct pp_activity *limit)
{
	if (!limit)
		return json_null();
	return PP_OBJECT({ "comm", pp_json_text(limit->comm) },
			 { "sym", pp_json_text(pp_stack_site(limit->stack)->frame->sym) },
			 { "class", pp_json_text(pp_activity_class(limit)) });
}

void pp_write_answer_json(FILE *out, const struct pp_answer *answer)
{
	const struct pp_tables *tables = answer->profile->tables;
	json_t *assumptions = json_array(), *faster = json_array();
	json_t *root = PP_OBJECT({ "version", json_integer(PP_JSON_VERSION) },
				 { "elapsed_ns", json_integer(answer->elapsed) },
				 { "replayed_ns", json_integer(answer->replayed) });

	for (char **assumption = answer->assumptions; *assumption; assumption++)
		json_array_append_new(assumptions, pp_json_text(*assumption));
	pp_for_each(const struct pp_speedup, speedup, answer->question->speedups)
		PP_APPEND(faster, { "name", pp_json_text(speedup->name) },
			  { "percent", json_real(speedup->percent) });
	PP_ADD(add_prediction(root, &answer->prediction), { "assumptions", assumptions },
	       { "complete", json_boolean(pp_is_complete(tables) && !tables->command_ran_on) },
	       { "faster", faster },
	       { "cpus", json_integer(answer->question->cpus ?: answer->profile->graph.cpus) },
	       { "limit", limit_json(answer->limit) });
	if (!pp_asks_for_change(answer->question))
		PP_ADD(root, { "candidates", candidates_json(answer) },
		       { "scaling", scaling_json(answer) });
	pp_json_write(out, root, JSON_INDENT(1));
}
