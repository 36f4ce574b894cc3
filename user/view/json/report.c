// SPDX-License-Identifier: GPL-2.0-only
/* Scripts rely on these keys. Add to them freely; rename or remove none. */
#include "analysis/threads.h"
#include "analysis/timeline.h"
#include "analysis/waits.h"
#include "base/text.h"
#include "view/json/json.h"
#include "view/json/report.h"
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
	json_t *path = json_array();

	for (size_t i = 0; fix->path[i]; i++)
		json_array_insert_new(path, 0, sym_json(fix->path[i]));
	return PP_OBJECT(
		{ "kind", json_string(pp_fix_kind_name(fix->kind)) },
		{ "class",
		  pp_json_text(fix->kind == PP_FIX_WAIT ? pp_wait_class_name(fix->class) : NULL) },
		{ "comm", pp_json_text(fix->comm) }, { "sym", sym_json(fix->path[0]) },
		{ "path", path }, { "spread", json_boolean(fix->spread) },
		{ "saving_ns", json_integer(fix->saving) },
		{ "saving_low_ns", json_integer(fix->least) },
		{ "saving_high_ns", json_integer(fix->most) },
		{ "estimated_ns", json_integer(fix->estimated * fix->saving) },
		{ "text", take_text(pp_fix_text(fix)) });
}

static json_t *fixes_json(const struct pp_fix *fixes, size_t nr)
{
	json_t *list = json_array();

	for (size_t i = 0; i < nr; i++)
		json_array_append_new(list, fix_json(&fixes[i]));
	return list;
}

static json_t *together_json(const struct pp_fixes *fixes)
{
	if (!fixes->nr_partners)
		return json_null();
	return PP_OBJECT({ "saving_ns", json_integer(fixes->together) },
			 { "fixes", fixes_json(fixes->partners, fixes->nr_partners) });
}

static json_t *verdict_json(const struct pp_report *report)
{
	json_t *waiting = json_object();
	struct pp_verdict verdict = pp_judge(&report->selection, PP_SHOWN_FIXES);

	for (int i = 0; i < PP_WAIT_CLASSES; i++)
		json_object_set_new(waiting, pp_wait_class_name(i),
				    json_integer(verdict.waiting[i]));
	return PP_OBJECT(
		{ "summary", take_text(pp_verdict_summary(report->selection.profile, &verdict)) },
		{ "parallel_ns", json_integer(verdict.parallel) },
		{ "serial_ns", json_integer(verdict.serial) }, { "waiting_ns", waiting },
		{ "unexplained_ns", json_integer(verdict.unexplained) },
		{ "fixes", fixes_json(verdict.fixes.best, verdict.fixes.nr) },
		{ "combined_saving_ns", json_integer(verdict.fixes.combined) },
		{ "together", together_json(&verdict.fixes) });
}

static json_t *histogram_json(const GArray *histogram)
{
	json_t *levels = json_array();

	for (size_t level = 0; level < histogram->len; level++)
		PP_APPEND(levels, { "level", json_integer(level) },
			  { "wall_ns", json_integer(g_array_index(histogram, uint64_t, level)) });
	return levels;
}

/* A stretch of the recording, and what took most of it. */
static json_t *stretch_json(const struct pp_report *report, uint64_t t0, uint64_t t1,
			    const struct pp_slice *slice)
{
	return PP_OBJECT({ "from_ns", json_integer(t0 - report->selection.tables->t0) },
			 { "to_ns", json_integer(t1 - report->selection.tables->t0) },
			 { "comm", pp_json_text(slice ? slice->who->comm : NULL) },
			 { "sym", sym_json(slice ? pp_stack_site(slice->stack)->frame : NULL) },
			 { "class", pp_json_text(slice && pp_slice_is_wait(slice) ?
							 pp_wait_class_name(slice->class) :
							 NULL) });
}

static json_t *phases_json(const struct pp_report *report)
{
	struct pp_phase phases[PP_MAX_PHASES];
	size_t nr = pp_timeline_phases(&report->selection, phases);
	json_t *list = json_array();

	for (const struct pp_phase *phase = phases; phase < phases + nr; phase++) {
		json_t *object = stretch_json(report, phase->t0, phase->t1, phase->main);

		PP_ADD(object, { "sym_ns", json_integer(phase->main_ns) },
		       { "kind", json_string(pp_phase_kind_name(phase->kind)) },
		       { "parallelism", json_real(phase->level) });
		json_array_append_new(list, object);
	}
	return list;
}

static json_t *threads_json(const struct pp_report *report)
{
	g_autoptr(GArray) sums = pp_sum_threads(&report->selection);
	json_t *threads = json_array();

	pp_for_each(const struct pp_thread_sum, sum, sums)
		PP_APPEND(threads, { "pid", json_integer(sum->who->pid) },
			  { "tid", json_integer(sum->who->tid) },
			  { "comm", pp_json_text(sum->who->comm) },
			  { "cgroup", pp_json_text(sum->who->cgroup) },
			  { "lifetime_ns", json_integer(sum->lifetime) },
			  { "running_ns", json_integer(sum->state[PP_STATE_RUNNING]) },
			  { "runnable_ns", json_integer(sum->state[PP_STATE_RUNNABLE]) },
			  { "blocked_ns", json_integer(sum->state[PP_STATE_BLOCKED]) },
			  { "wall_ns", json_integer(sum->ns[PP_METRIC_WALL]) },
			  { "critical_ns", json_integer(sum->ns[PP_METRIC_CRITICAL]) },
			  { "slack_ns", json_integer(sum->slack) });
	return threads;
}

static json_t *cell_json(const struct pp_key *key, const struct pp_cell *cell)
{
	if (!cell->text)
		return key->address ? pp_json_address(cell->number) : pp_json_count(cell->number);
	return *cell->text || !key->optional ? pp_json_text(cell->text) : json_null();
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
	g_autoptr(GArray) rows = pp_rows(&report->selection, query);
	json_t *list = json_array(), *parents[PP_MAX_KEYS] = {};

	pp_for_each(const struct pp_row, row, rows) {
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
	const struct pp_profile *profile = report->selection.profile;
	json_t *segments = json_array();

	for (size_t i = 0; i < profile->path.nr_segments; i++) {
		const struct pp_segment *segment = &profile->path.segments[i];
		const struct pp_identity *who = pp_thread_who(segment->thread, segment->t1);
		uint64_t t0 = MAX(segment->t0, report->selection.t0),
			 t1 = MIN(segment->t1, report->selection.t1);
		json_t *object;

		if (t0 >= t1 ||
		    pp_report_hides(report, t1 - t0, pp_selection_elapsed(&report->selection)))
			continue;
		object = stretch_json(report, t0, t1, profile->activities[i]);
		PP_ADD(object, { "pid", json_integer(who->pid) }, { "tid", json_integer(who->tid) },
		       { "estimated_ns", json_integer(MIN(segment->estimated, t1 - t0)) });
		json_array_append_new(segments, object);
	}
	return segments;
}

/* A list, because few JSON readers can nest as deeply as a stack does. */
static json_t *tree_json(const struct pp_report *report)
{
	struct pp_tree *tree = pp_sum_tree(&report->selection, report->tree);
	enum pp_metric metric = report->query.metric;
	json_t *nodes = json_array();
	bool shown;

	pp_tree_sort(tree, metric);
	for (struct pp_tree_node *node = tree->root->child; node;
	     node = pp_node_next(node, shown)) {
		json_t *object;

		shown = !pp_report_hides_time(report, node->ns->total);
		if (!shown)
			continue;
		object = PP_OBJECT(
			{ "id", json_integer(node->id) },
			{ "parent", json_integer(node->parent->id) },
			{ "name", sym_json(node->frame) },
			{ "dso", pp_json_text(pp_frame_dso(node->frame)) },
			{ "share", json_real((double)node->ns->total[metric] /
					     MAX(report->selection.total[metric], 1)) },
			{ "parent_share", json_real((double)node->ns->total[metric] /
						    MAX(node->parent->ns->total[metric], 1)) },
			{ "class",
			  pp_json_text(node->wait ? pp_wait_class_name(node->wait->offset) :
						    NULL) });
		pp_json_set_metrics(object, "", node->ns->total);
		pp_json_set_metrics(object, "self_", node->ns->self);
		json_array_append_new(nodes, object);
	}
	pp_tree_free(tree);
	return nodes;
}

static json_t *wake_json(const struct pp_wake_sum *sum)
{
	return PP_OBJECT({ "comm", pp_json_text(sum->comm) }, { "sym", sym_json(sum->site) },
			 { "class", json_string(pp_wait_class_name(sum->class)) },
			 { "waker_kind", json_string(pp_waker_kind_name(sum->example->offcpu)) },
			 { "waker", pp_json_text(sum->waker) },
			 { "waker_sym", sym_json(sum->waker_site) },
			 { "waits", json_integer(MIN(sum->count + 0.5, 0x1p62)) },
			 { "blocked_ns", json_integer(sum->ns[PP_METRIC_THREAD]) },
			 { "wall_ns", json_integer(sum->ns[PP_METRIC_WALL]) },
			 { "critical_ns", json_integer(sum->ns[PP_METRIC_CRITICAL]) });
}

static json_t *wakes_json(const struct pp_report *report, bool by_lock)
{
	g_autoptr(GArray) sums = pp_sum_wakes(&report->selection, by_lock);
	json_t *list = json_array(), *wakes = list;

	for (size_t i = 0; i < sums->len; i++) {
		const struct pp_wake_sum *sum = &g_array_index(sums, struct pp_wake_sum, i);

		if (by_lock && (!i || !pp_same_lock(sum - 1, sum))) {
			wakes = json_array();
			PP_APPEND(list, { "pid", json_integer(sum->example->who->pid) },
				  { "lock", pp_json_address(sum->lock) },
				  { "blocked_ns", json_integer(sum->lock_ns) },
				  { "wakers", wakes });
		}
		json_array_append_new(wakes, wake_json(sum));
	}
	return list;
}

static json_t *groups_json(const struct pp_report *report)
{
	g_autoptr(GArray) groups = pp_groups(&report->selection, report->grouping);
	json_t *list = json_array();

	pp_for_each(const struct pp_group, group, groups)
		PP_APPEND(list, { "name", pp_json_text(group->name) },
			  { "pid", report->grouping == PP_BY_PROCESS ? json_integer(group->pid) :
								       json_null() },
			  { "cpu_ns", json_integer(group->cpu) },
			  { "mean", json_real(pp_histogram_mean(group->histogram)) },
			  { "parallelism", histogram_json(group->histogram) });
	return list;
}

static json_t *doubts_json(const struct pp_selection *selection)
{
	static const char *const names[PP_DOUBTS] = {
		[PP_DOUBT_LOST] = "lost",	    [PP_DOUBT_UNSAMPLED] = "unsampled",
		[PP_DOUBT_ESTIMATED] = "estimated", [PP_DOUBT_TRUNCATED] = "truncated",
		[PP_DOUBT_SHORTENED] = "shortened",
	};
	json_t *object = json_object();

	for (int doubt = 0; doubt < PP_DOUBTS; doubt++) {
		json_t *times = json_object();

		pp_json_set_metrics(times, "", selection->doubts[doubt]);
		json_object_set_new(object, names[doubt], times);
	}
	return object;
}

static json_t *recording_json(const struct pp_report *report)
{
	const struct pp_profile *profile = report->selection.profile;
	const struct pp_tables *tables = profile->tables;
	const struct pp_start *start = &tables->start;
	/* Time in a kernel that may not be sampled calls for no samples, and its length is unknown. */
	uint64_t expected =
		start->features & PP_HAS_KERNEL_SAMPLES ? pp_expected_samples(tables) : 0;
	json_t *root =
		PP_OBJECT({ "version", json_integer(PP_JSON_VERSION) },
			  { "source", pp_json_text(start->source) },
			  { "complete", json_boolean(pp_is_complete(tables)) },
			  { "elapsed_ns", json_integer(pp_selection_elapsed(&report->selection)) },
			  { "samples", pp_json_count(tables->nr_samples) },
			  { "lost", pp_json_count(tables->totals.lost) },
			  { "warnings", pp_json_warnings(&report->selection, report->query.metric,
							 pp_json_text) });

	PP_ADD(root, { "target", pp_json_text(start->target) },
	       { "event", pp_json_text(start->event) }, { "kernel", pp_json_text(start->kernel) },
	       { "call_graph", pp_json_text(start->call_graph) },
	       { "cpus", json_integer(start->cpus) }, { "start_ns", json_integer(tables->t0) },
	       { "switches", pp_json_count(tables->totals.switches) },
	       { "expected_samples", json_integer(expected) },
	       { "truncated_ns",
		 json_integer(profile->doubts[PP_DOUBT_TRUNCATED][PP_METRIC_THREAD]) },
	       { "critical_estimated_ns", json_integer(profile->path.estimated) });
	PP_ADD(root, { "command_ran_on", json_boolean(tables->command_ran_on) },
	       { "recorder_cpu_ns", pp_json_count(tables->totals.recorder_cpu) },
	       { "doubts", doubts_json(&report->selection) });
	pp_json_set_metrics(root, "", report->selection.total);
	return root;
}

void pp_write_report_json(FILE *out, const struct pp_report *report)
{
	g_autoptr(GArray) histogram = pp_timeline_histogram(&report->selection);
	json_t *root = recording_json(report);

	PP_ADD(root, { "verdict", verdict_json(report) }, { "phases", phases_json(report) },
	       { "parallelism", histogram_json(histogram) }, { "threads", threads_json(report) },
	       { "rows", rows_json(report) });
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
