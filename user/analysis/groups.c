// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/groups.h"
#include "model/model.h"
#include "base/table.h"

/* One running thread. A fixed point makes each rise cancel its fall exactly. */
#define ONE (INT64_C(1) << 24)

const char *const pp_grouping_names[PP_GROUPINGS + 1] = { "process", "cgroup" };

struct edge {
	uint64_t time;
	int64_t rise;
};

struct outline {
	uint64_t key;
	struct pp_group group;
	GArray *edges;
	bool by_leader; /* where the name is from */
};

static int by_time(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return (a->time > b->time) - (a->time < b->time);
}

static int by_cpu(const void *left, const void *right)
{
	const struct pp_group *a = left, *b = right;

	return (a->cpu < b->cpu) - (a->cpu > b->cpu);
}

static void add_time(GArray *histogram, size_t level, uint64_t ns)
{
	level = MIN(level, PP_MAX_LEVEL);
	if (ns && level >= histogram->len)
		g_array_set_size(histogram, level + 1);
	if (ns)
		g_array_index(histogram, uint64_t, level) += ns;
}

static GArray *sweep(GArray *edges, uint64_t t0, uint64_t t1)
{
	GArray *histogram = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	struct edge end = { t1, 0 };
	int64_t level = 0;

	g_array_append_val(edges, end);
	g_array_sort(edges, by_time);
	for (size_t i = 0; i < edges->len; i++) {
		const struct edge *edge = &g_array_index(edges, struct edge, i);
		uint64_t ns = edge->time - t0, above = pp_scale(ns, level % ONE, ONE);

		add_time(histogram, level / ONE, ns - above);
		add_time(histogram, level / ONE + 1, above);
		level += edge->rise;
		t0 = edge->time;
	}
	return histogram;
}

static void add_slice(struct outline *outline, const struct pp_slice *slice, uint64_t t0,
		      uint64_t t1)
{
	uint64_t length = slice->t1 - slice->t0;
	int64_t rise = pp_scale(ONE, MIN(slice->ns, length), length);
	struct edge edges[] = { { MAX(slice->t0, t0), rise }, { MIN(slice->t1, t1), -rise } };

	if (!outline->edges)
		outline->edges = g_array_new(FALSE, FALSE, sizeof(struct edge));
	g_array_append_vals(outline->edges, edges, G_N_ELEMENTS(edges));
}

static void clear_group(void *group)
{
	g_array_unref(((struct pp_group *)group)->histogram);
}

GArray *pp_groups(const struct pp_profile *profile, const struct pp_filter *filter,
		  enum pp_grouping grouping)
{
	struct pp_table *table = pp_table_new(sizeof(struct outline), sizeof(uint64_t));
	GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct pp_group));
	g_autoptr(GArray) outlines = NULL;
	uint64_t t0, t1, ns[PP_METRICS];

	pp_filter_window(profile, filter, &t0, &t1);
	for (size_t i = 0; i < profile->nr_slices; i++) {
		const struct pp_slice *slice = &profile->slices[i];
		const struct pp_identity *who = slice->who;
		uint64_t key =
			grouping == PP_BY_CGROUP ? (uintptr_t)who->cgroup : who->thread->process;
		struct outline *outline;

		if (!who->thread->id || !pp_filter_weigh(profile, filter, slice, ns))
			continue;
		outline = pp_table_get(table, &key);
		if (grouping == PP_BY_CGROUP) {
			outline->group.name = who->cgroup;
		} else if (!outline->by_leader || who->pid == who->tid) {
			outline->group.name = who->comm;
			outline->group.pid = who->pid;
			outline->by_leader = who->pid == who->tid;
		}
		outline->group.cpu += ns[PP_METRIC_CPU];
		if (ns[PP_METRIC_CPU])
			add_slice(outline, slice, t0, t1);
	}
	outlines = pp_table_finish(table);
	for (size_t i = 0; i < outlines->len; i++) {
		struct outline *outline = &g_array_index(outlines, struct outline, i);

		if (!outline->edges)
			continue;
		outline->group.histogram = sweep(outline->edges, t0, t1);
		g_array_append_val(groups, outline->group);
		g_array_unref(outline->edges);
	}
	g_array_sort(groups, by_cpu);
	g_array_set_clear_func(groups, clear_group);
	return groups;
}
