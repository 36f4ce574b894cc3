// SPDX-License-Identifier: GPL-2.0-only
/* Scripts rely on these keys. Add to them freely; rename or remove none. */
#include "base/text.h"
#include "model/frames.h"
#include "analysis/threads.h"
#include "analysis/timeline.h"
#include "analysis/waits.h"
#include "view/json/json.h"
#include "view/text/report.h"
#include "view/verdict.h"

static json_t *take_text(char *text)
{
	json_t *string = json_string(text);

	g_free(text);
	return string;
}

static json_t *sym_json(const struct pp_frame *frame)
{
	return pp_json_text(frame ? frame->sym : NULL);
}

static json_t *fix_json(const struct pp_fix *fix)
{
	return json_pack("{ss ss? so so so sb sI sI so}", "kind", pp_fix_kind_name(fix->kind),
			 "class", fix->kind == PP_FIX_WAIT ? pp_wait_class_name(fix->class) : NULL,
			 "comm", pp_json_text(fix->comm), "sym",
			 sym_json(fix->site ? fix->site->frame : NULL), "path",
			 pp_json_names(fix->site), "spread", fix->spread, "saving_ns",
			 PP_INT(fix->saving), "estimated_ns", PP_INT(fix->estimated * fix->saving),
			 "text", take_text(pp_fix_text(fix)));
}

static json_t *verdict_json(const struct pp_report *report)
{
	json_t *waiting = json_object(), *fixes = json_array();
	struct pp_verdict verdict;

	pp_verdict_make(report->profile, report->t0, report->t1, &verdict);
	for (int i = 0; i < PP_WAIT_CLASSES; i++)
		json_object_set_new(waiting, pp_wait_class_name(i),
				    json_integer(verdict.waiting[i]));
	for (size_t i = 0; i < verdict.nr_fixes; i++)
		json_array_append_new(fixes, fix_json(&verdict.fixes[i]));
	return json_pack("{so sI sI so sI so}", "summary",
			 take_text(pp_verdict_summary(report->profile, &verdict)), "parallel_ns",
			 PP_INT(verdict.parallel), "serial_ns", PP_INT(verdict.serial),
			 "waiting_ns", waiting, "unexplained_ns", PP_INT(verdict.unexplained),
			 "fixes", fixes);
}

static json_t *histogram_json(const GArray *histogram)
{
	json_t *levels = json_array();

	for (size_t level = 0; level < histogram->len; level++)
		json_array_append_new(levels,
				      json_pack("{sI sI}", "level", PP_INT(level), "wall_ns",
						PP_INT(g_array_index(histogram, uint64_t, level))));
	return levels;
}

/* A stretch of the recording, and what took most of it. */
static json_t *stretch_json(const struct pp_report *report, uint64_t t0, uint64_t t1,
			    const struct pp_slice *slice)
{
	return json_pack("{sI sI so so ss?}", "from_ns", PP_INT(t0 - report->profile->t0), "to_ns",
			 PP_INT(t1 - report->profile->t0), "comm",
			 pp_json_text(slice ? slice->who->comm : NULL), "sym",
			 sym_json(slice ? pp_stack_site(slice->stack)->frame : NULL), "class",
			 slice && pp_slice_is_wait(slice) ? pp_wait_class_name(slice->class) :
							    NULL);
}

static json_t *phases_json(const struct pp_report *report)
{
	struct pp_phase phases[PP_MAX_PHASES];
	size_t nr = pp_timeline_phases(report->profile, report->t0, report->t1, phases);
	json_t *list = json_array();

	for (const struct pp_phase *phase = phases; phase < phases + nr; phase++) {
		json_t *object = stretch_json(report, phase->t0, phase->t1, phase->main);

		json_object_update_new(object,
				       json_pack("{sI ss sf}", "sym_ns", PP_INT(phase->main_ns),
						 "kind", pp_phase_kind_name(phase->kind),
						 "parallelism", phase->level));
		json_array_append_new(list, object);
	}
	return list;
}

static json_t *threads_json(const struct pp_report *report)
{
	g_autoptr(GArray) sums = pp_sum_threads(report->profile, report->query.filter);
	json_t *threads = json_array();

	for (size_t i = 0; i < sums->len; i++) {
		const struct pp_thread_sum *sum = &g_array_index(sums, struct pp_thread_sum, i);

		json_array_append_new(threads,
				      json_pack("{sI sI so so sI sI sI sI sI sI}", "pid",
						PP_INT(sum->who->pid), "tid", PP_INT(sum->who->tid),
						"comm", pp_json_text(sum->who->comm), "cgroup",
						pp_json_text(sum->who->cgroup), "lifetime_ns",
						PP_INT(sum->lifetime), "running_ns",
						PP_INT(sum->state[PP_STATE_RUNNING]), "runnable_ns",
						PP_INT(sum->state[PP_STATE_RUNNABLE]), "blocked_ns",
						PP_INT(sum->state[PP_STATE_BLOCKED]), "wall_ns",
						PP_INT(sum->ns[PP_METRIC_WALL]), "critical_ns",
						PP_INT(sum->ns[PP_METRIC_CRITICAL])));
	}
	return threads;
}

static json_t *cell_json(const struct pp_key *key, const struct pp_cell *cell)
{
	if (!cell->text)
		return key->kind == PP_KEY_LOCK ? pp_json_address(cell->number) :
						  pp_json_count(cell->number);
	return *cell->text || key->kind < PP_KEY_CLASS ? pp_json_text(cell->text) : json_null();
}

static void add_details(json_t *object, const struct pp_report *report, const struct pp_row *row)
{
	json_t *waiting = json_object();

	for (int i = 0; i < PP_WAIT_CLASSES; i++)
		if (row->waits[i])
			json_object_set_new(waiting, pp_wait_class_name(i),
					    json_integer(row->waits[i]));
	json_object_set_new(object, "waiting_ns", waiting);
	json_object_set_new(object, "estimated_ns", json_integer(row->estimated));
	if (report->show_samples)
		json_object_set_new(object, "samples", json_integer(row->samples));
}

static json_t *rows_json(const struct pp_report *report)
{
	const struct pp_query *query = &report->query;
	g_autoptr(GArray) rows = pp_rows(report->profile, query);
	json_t *list = json_array(), *parents[PP_MAX_KEYS];

	for (size_t i = 0; i < rows->len; i++) {
		const struct pp_row *row = &g_array_index(rows, struct pp_row, i);
		size_t nr_keys = query->hierarchy ? row->depth + 1 : query->nr_keys;
		json_t *object;

		if (pp_report_hides_time(report, row->total))
			continue;
		object = json_object();
		for (size_t key = 0; key < nr_keys; key++) {
			g_autofree char *name = pp_text_printable(query->keys[key].name);

			json_object_set_new(object, name,
					    cell_json(&query->keys[key], &row->cells[key]));
		}
		pp_json_set_metrics(object, "", row->self);
		add_details(object, report, row);
		if (query->children)
			pp_json_set_metrics(object, "children_", row->total);
		json_array_append_new(row->depth ? parents[row->depth - 1] : list, object);
		if (nr_keys < query->nr_keys)
			json_object_set_new(object, "rows", parents[row->depth] = json_array());
	}
	return list;
}

static json_t *path_json(const struct pp_report *report)
{
	const struct pp_profile *profile = report->profile;
	json_t *segments = json_array();

	for (size_t i = 0; i < profile->nr_segments; i++) {
		const struct pp_segment *segment = &profile->path[i];
		const struct pp_identity *who = pp_thread_who(segment->thread, segment->t1);
		uint64_t t0 = MAX(segment->t0, report->t0), t1 = MIN(segment->t1, report->t1);
		json_t *object;

		if (t0 >= t1 || pp_report_hides(report, t1 - t0, report->t1 - report->t0))
			continue;
		object = stretch_json(report, t0, t1, segment->main);
		json_object_update_new(object, json_pack("{sI sI sI}", "pid", PP_INT(who->pid),
							 "tid", PP_INT(who->tid), "estimated_ns",
							 PP_INT(MIN(segment->estimated, t1 - t0))));
		json_array_append_new(segments, object);
	}
	return segments;
}

/* A list, because few JSON readers can nest as deeply as a stack does. */
static json_t *tree_json(const struct pp_report *report)
{
	struct pp_tree *tree = pp_tree_new(report->profile, report->query.filter, report->tree);
	enum pp_metric metric = report->query.metric;
	json_t *nodes = json_array();
	bool shown;

	pp_tree_sort(tree, metric);
	for (struct pp_node *node = tree->root->child; node; node = pp_node_next(node, shown)) {
		json_t *object;

		shown = !pp_report_hides_time(report, node->total);
		if (!shown)
			continue;
		object = json_pack(
			"{sI sI so so sf sf}", "id", PP_INT(node->id), "parent",
			PP_INT(node->parent->id), "name", sym_json(node->frame), "dso",
			pp_json_text(pp_frame_dso(node->frame)), "share",
			(double)node->total[metric] / MAX(report->total[metric], 1), "parent_share",
			(double)node->total[metric] / MAX(node->parent->total[metric], 1));
		json_object_set_new(object, "class",
				    node->wait ?
					    json_string(pp_wait_class_name(node->wait->offset)) :
					    json_null());
		pp_json_set_metrics(object, "", node->total);
		pp_json_set_metrics(object, "self_", node->self);
		json_array_append_new(nodes, object);
	}
	pp_tree_free(tree);
	return nodes;
}

static json_t *wake_json(const struct pp_wake_sum *sum)
{
	return json_pack("{so so ss ss so so sI sI sI sI}", "comm", pp_json_text(sum->comm), "sym",
			 sym_json(sum->site), "class", pp_wait_class_name(sum->class), "waker_kind",
			 pp_waker_kind_name(sum->example->pause), "waker", pp_json_text(sum->waker),
			 "waker_sym", sym_json(sum->waker_site), "waits",
			 PP_INT(MIN(sum->count + 0.5, 0x1p62)), "blocked_ns",
			 PP_INT(sum->ns[PP_METRIC_THREAD]), "wall_ns",
			 PP_INT(sum->ns[PP_METRIC_WALL]), "critical_ns",
			 PP_INT(sum->ns[PP_METRIC_CRITICAL]));
}

static json_t *wakes_json(const struct pp_report *report, bool by_lock)
{
	g_autoptr(GArray) sums = pp_sum_wakes(report->profile, report->query.filter, by_lock);
	json_t *list = json_array(), *wakes = list;

	for (size_t i = 0; i < sums->len; i++) {
		const struct pp_wake_sum *sum = &g_array_index(sums, struct pp_wake_sum, i);

		if (by_lock && (!i || !pp_same_lock(sum - 1, sum))) {
			wakes = json_array();
			json_array_append_new(list,
					      json_pack("{sI so sI so}", "pid",
							PP_INT(sum->example->who->pid), "lock",
							pp_json_address(sum->lock), "blocked_ns",
							PP_INT(sum->lock_ns), "wakers", wakes));
		}
		json_array_append_new(wakes, wake_json(sum));
	}
	return list;
}

static json_t *groups_json(const struct pp_report *report)
{
	g_autoptr(GArray) groups =
		pp_groups(report->profile, report->query.filter, report->grouping);
	json_t *list = json_array();

	for (size_t i = 0; i < groups->len; i++) {
		const struct pp_group *group = &g_array_index(groups, struct pp_group, i);

		json_array_append_new(
			list,
			json_pack("{so so sI sf so}", "name", pp_json_text(group->name), "pid",
				  report->grouping == PP_BY_PROCESS ? json_integer(group->pid) :
								      json_null(),
				  "cpu_ns", PP_INT(group->cpu), "mean",
				  pp_histogram_mean(group->histogram), "parallelism",
				  histogram_json(group->histogram)));
	}
	return list;
}

static json_t *doubts_json(const struct pp_doubts *doubts)
{
	static const char *const names[PP_DOUBTS] = {
		[PP_DOUBT_LOST] = "lost",	    [PP_DOUBT_UNSAMPLED] = "unsampled",
		[PP_DOUBT_ESTIMATED] = "estimated", [PP_DOUBT_TRUNCATED] = "truncated",
		[PP_DOUBT_SHORTENED] = "shortened",
	};
	json_t *object = json_object();

	for (int doubt = 0; doubt < PP_DOUBTS; doubt++) {
		json_t *times = json_object();

		pp_json_set_metrics(times, "", doubts->ns[doubt]);
		json_object_set_new(object, names[doubt], times);
	}
	return object;
}

static json_t *recording_json(const struct pp_report *report)
{
	const struct pp_profile *profile = report->profile;
	const struct pp_start *start = &profile->start;
	struct pp_doubts doubts = pp_sum_doubts(profile, report->query.filter);
	json_t *root = json_pack("{si so sb sI so so so}", "version", PP_JSON_VERSION, "source",
				 pp_json_text(start->source), "complete", profile->complete,
				 "elapsed_ns", PP_INT(report->t1 - report->t0), "samples",
				 pp_json_count(profile->nr_samples), "lost",
				 pp_json_count(profile->totals.lost), "warnings",
				 pp_json_warnings(profile, &doubts, report->query.metric));

	json_object_update_new(
		root,
		json_pack("{so so so so sI sI so sI sI sI}", "target", pp_json_text(start->target),
			  "event", pp_json_text(start->event), "kernel",
			  pp_json_text(start->kernel), "call_graph",
			  pp_json_text(start->call_graph), "cpus", PP_INT(start->cpus), "start_ns",
			  PP_INT(profile->t0), "switches", pp_json_count(profile->totals.switches),
			  "expected_samples", PP_INT(profile->expected_samples), "truncated_ns",
			  PP_INT(profile->truncated), "critical_estimated_ns",
			  PP_INT(profile->path_estimated)));
	json_object_update_new(root, json_pack("{sb so so}", "command_ran_on",
					       profile->command_ran_on, "recorder_cpu_ns",
					       pp_json_count(profile->totals.recorder_cpu),
					       "doubts", doubts_json(&doubts)));
	pp_json_set_metrics(root, "", report->total);
	return root;
}

void pp_write_report_json(FILE *out, const struct pp_report *report)
{
	g_autoptr(GArray) histogram =
		pp_timeline_histogram(report->profile, report->t0, report->t1);
	json_t *root = recording_json(report);

	json_object_set_new(root, "verdict", verdict_json(report));
	json_object_set_new(root, "phases", phases_json(report));
	json_object_set_new(root, "parallelism", histogram_json(histogram));
	json_object_set_new(root, "threads", threads_json(report));
	json_object_set_new(root, "rows", rows_json(report));
	if (report->sections & PP_SECTION_PATH)
		json_object_set_new(root, "critical_path", path_json(report));
	if (report->sections & PP_SECTION_TREE)
		json_object_set_new(root, "tree", tree_json(report));
	if (report->sections & PP_SECTION_WAKERS)
		json_object_set_new(root, "wakers", wakes_json(report, false));
	if (report->sections & PP_SECTION_LOCKS)
		json_object_set_new(root, "locks", wakes_json(report, true));
	if (report->sections & PP_SECTION_GROUPS)
		json_object_set_new(root, "groups", groups_json(report));
	pp_json_write(out, root, JSON_INDENT(1));
}
