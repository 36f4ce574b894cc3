// SPDX-License-Identifier: GPL-2.0-only
/* Takes a chunk's payload through the decoder, the model and the views. */
#include "file/decode.h"
#include "view/text/diff.h"
#include "view/export/export.h"
#include "view/export/folded.h"
#include "view/text/report.h"
#include "view/text/script.h"

#define MEMORY (64 << 20)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static pp_exporter *const exporters[] = {
	pp_write_html, pp_write_perfetto, pp_write_pprof, pp_write_speedscope, pp_write_svg,
};

static void check(const struct pp_profile *profile)
{
	uint64_t elapsed = profile->t1 - profile->t0, time = profile->t0;

	if (!(profile->start.features & PP_HAS_SWITCHES))
		return;
	g_assert(profile->total[PP_METRIC_CRITICAL] == elapsed);
	g_assert(profile->total[PP_METRIC_WALL] >= elapsed);
	for (size_t i = 0; i < profile->nr_segments; time = profile->path[i++].t1)
		g_assert(profile->path[i].t0 == time);
	for (size_t i = 0; i < profile->nr_slices; i++) {
		const struct pp_slice *slice = &profile->slices[i];

		g_assert(profile->t0 <= slice->t0 && slice->t0 <= slice->t1 &&
			 slice->t1 <= profile->t1);
	}
}

static void show(FILE *out, const struct pp_profile *profile, size_t choice)
{
	struct pp_filter filter = { .from = choice & 1 ? (profile->t1 - profile->t0) / 3 : 0 };
	struct pp_report report = {
		.profile = profile,
		.query = { &filter, .nr_keys = 3, .metric = (choice >> 1) % PP_METRICS },
		.sections = choice & 8 ? ~0U : 0,
		.tree = choice >> 4 & 1,
		.grouping = choice >> 5 & 1,
	};
	struct pp_diff *diff = pp_diff_new(profile, profile, report.query.metric);

	for (size_t i = 0; i < report.query.nr_keys; i++) {
		enum pp_key_kind kind = (choice + 3 * i) % PP_KEY_VALUE;

		report.query.keys[i] = (struct pp_key){ kind, pp_key_names[kind] };
	}
	report.query.children = choice % 3 == 1;
	report.query.hierarchy = choice % 3 == 2;
	pp_filter_window(profile, &filter, &report.t0, &report.t1);
	pp_filter_total(profile, &filter, report.total);
	pp_write_report(out, &report);
	pp_write_report_json(out, &report);
	pp_write_script(out, profile, &filter, choice & 2);
	pp_write_folded(out, profile, &filter, report.query.metric);
	exporters[choice % G_N_ELEMENTS(exporters)](out, profile, &filter, report.query.metric);
	pp_write_diff(out, diff, 0);
	pp_write_diff_json(out, diff, 0, false);
	pp_diff_free(diff);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pp_profile *profile = pp_profile_new();
	struct pp_decoder *decoder = pp_decoder_new(profile->stacks, MEMORY);
	FILE *out = fopen("/dev/null", "we");
	const char *fault;

	pp_profile_limit(profile, MEMORY);
	/* Whatever came before a fault is as good a stream of records as any. */
	pp_decode(decoder, data, size, pp_profile_sink(profile), &fault);
	pp_decoder_free(decoder);
	pp_profile_finish(profile);
	check(profile);
	show(out, profile, size);
	fclose(out);
	pp_profile_free(profile);
	return 0;
}
