// SPDX-License-Identifier: GPL-2.0-only
/* Takes a chunk's payload through the decoder, the model and the views. */
#include "file/decode.h"
#include "model/load/loader.h"
#include "view/export/export.h"
#include "view/json/report.h"
#include "view/json/whatif.h"
#include "view/text/diff.h"
#include "view/text/report.h"
#include "view/text/script.h"
#include "view/text/whatif.h"

#define MEMORY (64 << 20)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static pp_exporter *const exporters[] = {
	pp_write_html, pp_write_perfetto, pp_write_pprof, pp_write_speedscope, pp_write_svg,
};

static void check(const struct pp_profile *profile)
{
	uint64_t elapsed = profile->tables->t1 - profile->tables->t0, time = profile->tables->t0;

	if (!pp_has_switches(profile->tables))
		return;
	g_assert(profile->total[PP_METRIC_CRITICAL] == elapsed);
	g_assert(profile->total[PP_METRIC_WALL] >= elapsed);
	for (size_t i = 0; i < profile->path.nr_segments; time = profile->path.segments[i++].t1)
		g_assert(profile->path.segments[i].t0 == time);
	pp_for_each_slice(slice, profile) {
		g_assert(profile->tables->t0 <= slice->t0 && slice->t0 <= slice->t1 &&
			 slice->t1 <= profile->tables->t1);
	}
}

static void show(FILE *out, const struct pp_profile *profile, size_t choice)
{
	struct pp_filter filter = {
		.from = choice & 1 ? (profile->tables->t1 - profile->tables->t0) / 3 : 0
	};
	struct pp_report report = {
		.selection = pp_select(profile, &filter),
		.query = { .nr_keys = 3, .metric = (choice >> 1) % PP_METRICS },
		.sections = choice & 8 ? ~0U : 0,
		.tree = choice >> 4 & 1,
		.grouping = choice >> 5 & 1,
	};
	g_autofree const char **keys = pp_key_names(profile->tables);
	struct pp_diff *diff = pp_diff_new(profile, profile, report.query.metric);

	for (size_t i = 0; i < report.query.nr_keys; i++)
		pp_key_find(profile->tables, keys[(choice + 3 * i) % g_strv_length((char **)keys)],
			    &report.query.keys[i]);
	report.query.children = choice % 3 == 1;
	report.query.hierarchy = choice % 3 == 2;
	pp_write_report(out, &report);
	pp_write_report_json(out, &report);
	pp_write_script(out, &report.selection, choice & 2);
	pp_write_folded(out, &report.selection, report.query.metric);
	exporters[choice % G_N_ELEMENTS(exporters)](out, &report.selection, report.query.metric);
	pp_write_diff(out, diff, 0);
	pp_write_diff_json(out, diff, 0, false);
	pp_diff_free(diff);
}

static void predict(FILE *out, const struct pp_profile *profile, size_t choice)
{
	g_autoptr(GArray) speedups = g_array_new(FALSE, FALSE, sizeof(struct pp_speedup));
	g_autoptr(GPtrArray) names = pp_list_names(profile, choice % PP_SUBJECTS);
	struct pp_question question = { speedups, choice / PP_SUBJECTS % 3 };
	struct pp_speedup speedup = { names->pdata[0], 50 };
	struct pp_answer answer;

	if (speedup.name && choice % 7)
		g_array_append_val(speedups, speedup);
	answer = pp_answer_question(profile, &question);
	g_assert(answer.prediction.low <= answer.prediction.ns);
	g_assert(answer.prediction.ns <= answer.prediction.high);
	pp_write_answer(out, &answer);
	pp_write_answer_json(out, &answer);
	pp_answer_free(&answer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pp_loader *loader = pp_loader_new(MEMORY);
	struct pp_decoder *decoder = pp_decoder_new(pp_loader_stacks(loader), MEMORY);
	FILE *out = fopen("/dev/null", "we");
	const struct pp_profile *profile;
	const char *fault;

	/* Whatever came before a fault is as good a stream of records as any. */
	pp_decode(decoder, data, size, pp_loader_sink(loader), &fault);
	pp_decoder_free(decoder);
	profile = pp_profile_new(pp_loader_finish(loader));
	check(profile);
	show(out, profile, size);
	predict(out, profile, size);
	fclose(out);
	pp_profile_free(profile);
	return 0;
}
