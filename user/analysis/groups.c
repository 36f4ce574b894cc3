// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/groups.h"
#include "base/dict.h"

/* One running thread. A fixed point makes each rise cancel its fall exactly. */
#define ONE (INT64_C(1) << 24)

const char *const pp_grouping_names[PP_GROUPINGS + 1] = { "process", "cgroup" };

struct level_edge {
	uint64_t time;
	int64_t rise;
};

struct group_sum {
	uint64_t key;
	struct pp_group group;
	GArray *edges;
	bool by_leader; /* where the name is from */
};

static GArray *sweep(GArray *edges, uint64_t t0, uint64_t t1)
{
	GArray *histogram = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	struct level_edge end = { t1, 0 };
	int64_t level = 0;

	g_array_append_val(edges, end);
	pp_sort(edges, struct level_edge, time);
	pp_for_each(const struct level_edge, edge, edges) {
		uint64_t ns = edge->time - t0, above = pp_scale(ns, level % ONE, ONE);

		pp_add_at_level(histogram, MIN(level / ONE, PP_MAX_LEVEL), ns - above);
		pp_add_at_level(histogram, MIN(level / ONE + 1, PP_MAX_LEVEL), above);
		level += edge->rise;
		t0 = edge->time;
	}
	return histogram;
}

static void add_slice(struct group_sum *sum, const struct pp_slice *slice, uint64_t t0, uint64_t t1)
{
	uint64_t length = slice->t1 - slice->t0;
	int64_t rise = pp_scale(ONE, MIN(slice->ns, length), length);
	struct level_edge edges[] = { { MAX(slice->t0, t0), rise }, { MIN(slice->t1, t1), -rise } };

	if (!sum->edges)
		sum->edges = g_array_new(FALSE, FALSE, sizeof(struct level_edge));
	g_array_append_vals(sum->edges, edges, G_N_ELEMENTS(edges));
}

static void clear_group(void *group)
{
	g_array_unref(((struct pp_group *)group)->histogram);
}

GArray *pp_groups(const struct pp_selection *selection, enum pp_grouping grouping)
{
	struct pp_dict *table = pp_dict_new(struct group_sum, group);
	GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct pp_group));
	g_autoptr(GArray) sums = NULL;
	uint64_t t0 = selection->t0, t1 = selection->t1, ns[PP_METRICS];

	pp_for_each_selected(slice, ns, selection) {
		const struct pp_identity *who = slice->who;
		uint64_t key =
			grouping == PP_BY_CGROUP ? (uintptr_t)who->cgroup : who->thread->process;
		struct group_sum *sum;

		if (!who->thread->id)
			continue;
		sum = pp_dict_get(table, &key);
		if (grouping == PP_BY_CGROUP) {
			sum->group.name = who->cgroup;
		} else if (!sum->by_leader || who->pid == who->tid) {
			sum->group.name = who->comm;
			sum->group.pid = who->pid;
			sum->by_leader = who->pid == who->tid;
		}
		sum->group.cpu += ns[PP_METRIC_CPU];
		if (ns[PP_METRIC_CPU])
			add_slice(sum, slice, t0, t1);
	}
	sums = pp_dict_finish(table);
	pp_for_each(struct group_sum, sum, sums) {
		if (!sum->edges)
			continue;
		sum->group.histogram = sweep(sum->edges, t0, t1);
		g_array_append_val(groups, sum->group);
		g_array_unref(sum->edges);
	}
	pp_sort_descending(groups, struct pp_group, cpu);
	g_array_set_clear_func(groups, clear_group);
	return groups;
}
