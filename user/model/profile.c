// SPDX-License-Identifier: GPL-2.0-only
/* The life of a profile, and look-ups in it. */
#include "base/progress.h"
#include "analysis/activity.h"
#include "model/model.h"

const char *const pp_metric_names[PP_METRICS + 1] = { "wall", "cpu", "thread", "critical" };

struct pp_profile *pp_profile_new(void)
{
	struct pp_model *model = g_new0(struct pp_model, 1);

	model->profile.model = model;
	model->profile.stacks = pp_stacks_new();
	model->sink.put = pp_ingest;
	model->max_bytes = SIZE_MAX;
	model->empty = pp_stacks_string(model->profile.stacks, "");
	model->profile.start = (struct pp_start){ .source = model->empty,
						  .event = model->empty,
						  .target = model->empty,
						  .safe_target = model->empty,
						  .kernel = model->empty,
						  .call_graph = model->empty };
	model->track_by_id = g_hash_table_new(NULL, NULL);
	model->tracks = g_ptr_array_new_with_free_func(pp_track_free);
	model->blocks = g_ptr_array_new_with_free_func(g_free);
	model->readings = g_array_new(FALSE, FALSE, sizeof(struct pp_reading));
	model->intervals = g_array_new(FALSE, FALSE, sizeof(struct pp_interval));
	model->slices = g_array_sized_new(FALSE, FALSE, sizeof(struct pp_slice), 1);
	model->path = g_array_new(FALSE, FALSE, sizeof(struct pp_segment));
	model->damage = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	model->gaps = g_array_new(FALSE, FALSE, sizeof(struct pp_gap));
	model->value_names = g_ptr_array_new();
	model->warnings = g_ptr_array_new();
	model->late_names = g_hash_table_new(NULL, NULL);
	pp_frames_init(model);
	return &model->profile;
}

void pp_profile_free(struct pp_profile *profile)
{
	struct pp_model *model;

	if (!profile)
		return;
	model = profile->model;
	g_hash_table_unref(model->activities);
	g_hash_table_unref(model->functions);
	g_array_unref(model->memos);
	g_hash_table_unref(model->late_names);
	g_ptr_array_unref(model->warnings);
	g_ptr_array_unref(model->value_names);
	g_array_unref(model->gaps);
	g_array_unref(model->damage);
	g_array_unref(model->path);
	g_array_unref(model->slices);
	g_array_unref(model->intervals);
	g_array_unref(model->readings);
	g_ptr_array_unref(model->blocks);
	g_ptr_array_unref(model->tracks);
	g_hash_table_unref(model->track_by_id);
	pp_stacks_free(profile->stacks);
	g_free(model);
}

struct pp_sink *pp_profile_sink(struct pp_profile *profile)
{
	return &profile->model->sink;
}

void pp_profile_limit(struct pp_profile *profile, size_t bytes)
{
	profile->model->max_bytes = bytes;
}

static void name_segments(struct pp_profile *profile)
{
	struct pp_tally *tally = pp_tally_new(profile);

	for (size_t i = 0; i < profile->nr_segments; i++) {
		struct pp_segment *segment = &profile->path[i];
		uint64_t ns;

		pp_tally_thread(tally, segment->thread, segment->t0, segment->t1,
				PP_METRIC_CRITICAL);
		segment->main = pp_tally_take(tally, &ns);
	}
	pp_tally_free(tally);
}

void pp_profile_finish(struct pp_profile *profile)
{
	static void (*const passes[])(struct pp_model *) = {
		pp_tidy,      pp_tidy_stalls,	     pp_link_wakers,  pp_cut_slices,
		pp_walk_path, pp_estimate_unsampled, pp_blame_nobody,
	};
	struct pp_model *model = profile->model;

	pp_apply_late_names(model);
	for (size_t i = 0; i < G_N_ELEMENTS(passes); i++) {
		pp_progress("analysing", i, G_N_ELEMENTS(passes));
		passes[i](model);
	}
	name_segments(profile);
	for (size_t i = 0; i < profile->nr_slices; i++) {
		const struct pp_slice *slice = &profile->slices[i];

		pp_track_of(slice->who->thread)->thread.wall += slice->wall;
		if (slice->doubts & 1 << PP_DOUBT_TRUNCATED)
			profile->truncated += slice->ns;
		for (int metric = 0; metric < PP_METRICS; metric++)
			profile->total[metric] += pp_slice_ns(slice, metric);
	}
	profile->complete = model->ended && !model->damage->len;
	profile->value_names = (const char **)model->value_names->pdata;
	profile->nr_value_names = model->value_names->len;
	pp_find_warnings(model);
	pp_progress_clear();
}

const struct pp_identity *pp_thread_who(const struct pp_thread *thread, uint64_t time)
{
	const GArray *identities = pp_track_of(thread)->identities;
	const struct pp_identity *all = (const struct pp_identity *)identities->data;
	size_t nr = pp_count_until(all, identities->len, since, time);

	return &all[pp_less(nr, 1)];
}

size_t pp_thread_slice_from(const struct pp_thread *thread, uint64_t time)
{
	return time ? pp_count_until(thread->slices, thread->nr_slices, t1, time - 1) : 0;
}

uint64_t pp_slice_part(const struct pp_slice *slice, uint64_t ns, uint64_t t0, uint64_t t1)
{
	uint64_t length = slice->t1 - slice->t0;

	if (t0 <= slice->t0 && slice->t1 <= t1)
		return ns;
	if (t1 <= t0 || t1 <= slice->t0 || slice->t1 <= t0)
		return 0;
	return pp_scale(ns, MIN(t1, slice->t1) - slice->t0, length) -
	       pp_scale(ns, pp_less(t0, slice->t0), length);
}

const struct pp_value *pp_slice_value(const struct pp_slice *slice, const char *name)
{
	const struct pp_event *event = slice->event;

	for (unsigned int i = 0; event && i < event->nr_values; i++)
		if (event->values[i].name == name)
			return &event->values[i];
	return NULL;
}
