// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "model/frames.h"
#include "analysis/rows.h"
#include "base/table.h"
#include "analysis/waits.h"

const char *const pp_key_names[PP_KEY_VALUE + 1] = {
	"comm", "pid", "tid", "dso", "sym", "parallelism", "class", "cgroup", "waker", "lock",
};

/* Slices with one stack, and the same values in the keys that do not come from the stack. */
struct bundle {
	const struct pp_stack *stack;
	struct pp_cell cells[PP_MAX_KEYS];
	uint64_t ns[PP_METRICS];
	uint64_t estimated, samples;
};

static struct pp_cell text(const char *value)
{
	return (struct pp_cell){ value, 0 };
}

static struct pp_cell number(uint64_t value)
{
	return (struct pp_cell){ NULL, value };
}

static struct pp_cell cell_of(const struct pp_key *key, const struct pp_slice *slice)
{
	static const char none[] = "", unknown[] = "unknown";
	const struct pp_pause *pause =
		slice->state == PP_STATE_BLOCKED && slice->event ? slice->event->pause : NULL;
	const struct pp_value *value;

	switch (key->kind) {
	case PP_KEY_COMM:
		return text(slice->who->comm);
	case PP_KEY_PID:
		return number(slice->who->pid);
	case PP_KEY_TID:
		return number(slice->who->tid);
	case PP_KEY_PARALLELISM:
		return number(slice->level);
	case PP_KEY_CLASS:
		return text(pp_slice_is_wait(slice) ? pp_wait_class_name(slice->class) : none);
	case PP_KEY_CGROUP:
		return text(slice->who->cgroup);
	case PP_KEY_WAKER:
		return text(pause ? pp_waker_label(slice->event) : none);
	case PP_KEY_LOCK:
		return pause && pause->lock ? number(pause->lock) : text(none);
	case PP_KEY_VALUE:
		value = pp_slice_value(slice, key->name);
		return !value ? text(none) : value->known ? number(value->value) : text(unknown);
	default:
		return text(none);
	}
}

/* A sample's time may be cut into several slices, of which one ends at the sample. */
static bool ends_at_its_sample(const struct pp_slice *slice)
{
	return slice->state == PP_STATE_RUNNING && slice->event && !pp_slice_is_estimate(slice) &&
	       slice->event->time == slice->t1;
}

static GArray *make_bundles(const struct pp_profile *profile, const struct pp_query *query)
{
	struct pp_table *bundles = pp_table_new(sizeof(struct bundle),
						offsetof(struct bundle, cells) +
							query->nr_keys * sizeof(struct pp_cell));
	uint64_t t0, t1;

	pp_filter_window(profile, query->filter, &t0, &t1);
	for (size_t i = 0; i < profile->nr_slices; i++) {
		const struct pp_slice *slice = &profile->slices[i];
		struct bundle new, *bundle;

		if (!pp_filter_weigh(profile, query->filter, slice, new.ns))
			continue;
		new.stack = slice->stack;
		for (size_t key = 0; key < query->nr_keys; key++)
			new.cells[key] = cell_of(&query->keys[key], slice);
		bundle = pp_table_get(bundles, &new);
		pp_add_metrics(bundle->ns, new.ns);
		bundle->estimated += pp_slice_is_estimate(slice) ? new.ns[query->metric] : 0;
		bundle->samples += ends_at_its_sample(slice) && slice->t1 <= t1;
	}
	return pp_table_finish(bundles);
}

static struct pp_row *row_of(const struct pp_profile *profile, const struct pp_query *query,
			     struct pp_table *rows, struct bundle *bundle,
			     const struct pp_frame *frame)
{
	for (size_t key = 0; key < query->nr_keys; key++) {
		if (query->keys[key].kind == PP_KEY_SYM)
			bundle->cells[key] = text(frame->sym);
		else if (query->keys[key].kind == PP_KEY_DSO)
			bundle->cells[key] =
				text(pp_stacks_string(profile->stacks, pp_frame_dso(frame)));
	}
	return pp_table_get(rows, bundle->cells);
}

static int by_time(const void *left, const void *right, void *data)
{
	const struct pp_row *a = left, *b = right;
	const struct pp_query *query = data;
	int order = 0;

	if (a->total[query->metric] != b->total[query->metric])
		return a->total[query->metric] < b->total[query->metric] ? 1 : -1;
	if (a->total[PP_METRIC_THREAD] != b->total[PP_METRIC_THREAD])
		return a->total[PP_METRIC_THREAD] < b->total[PP_METRIC_THREAD] ? 1 : -1;
	for (size_t key = 0; key < query->nr_keys && !order; key++) {
		const struct pp_cell *x = &a->cells[key], *y = &b->cells[key];

		order = g_strcmp0(x->text, y->text) ?:
				(x->number > y->number) - (x->number < y->number);
	}
	return order;
}

static void add_to_total(const struct pp_query *query, struct pp_row *row,
			 const struct bundle *bundle, const struct pp_stack *function)
{
	struct pp_chain chain = { bundle->stack, function, bundle->ns[query->metric],
				  bundle->samples };

	pp_add_metrics(row->total, bundle->ns);
	row->estimated += bundle->estimated;
	if (!query->chains || !chain.ns)
		return;
	if (!row->chains)
		row->chains = g_array_new(FALSE, FALSE, sizeof(chain));
	g_array_append_val(row->chains, chain);
}

static void clear_row(void *row)
{
	g_clear_pointer(&((struct pp_row *)row)->chains, g_array_unref);
}

static GArray *flat_rows(const struct pp_profile *profile, const struct pp_query *query)
{
	struct pp_table *rows =
		pp_table_new(sizeof(struct pp_row), query->nr_keys * sizeof(struct pp_cell));
	g_autoptr(GArray) bundles = make_bundles(profile, query);

	for (size_t i = 0; i < bundles->len; i++) {
		struct bundle *bundle = &g_array_index(bundles, struct bundle, i);
		const struct pp_stack *stack = bundle->stack, *symbol = pp_stack_symbol(stack);
		struct pp_row *row = row_of(profile, query, rows, bundle, symbol->frame);

		pp_add_metrics(row->self, bundle->ns);
		row->samples += bundle->samples;
		add_to_total(query, row, bundle, symbol);
		row->mark = i + 1;
		if (stack->frame->flags & PP_FRAME_WAIT) {
			row->waits[stack->frame->offset] += bundle->ns[query->metric];
			stack = stack->caller;
		}
		for (; query->children && stack; stack = stack->caller) {
			row = row_of(profile, query, rows, bundle, stack->frame);
			/* A recursive function counts once. */
			if (row->mark != i + 1)
				add_to_total(query, row, bundle, stack);
			row->mark = i + 1;
		}
	}
	return pp_table_finish(rows);
}

/* Appends a row for each value of the key @depth in @leaves, and after each its own parts. */
static void nest(const struct pp_query *query, const GPtrArray *leaves, uint32_t depth, GArray *out)
{
	struct pp_table *table =
		pp_table_new(sizeof(struct pp_row), (depth + 1) * sizeof(struct pp_cell));
	g_autoptr(GPtrArray) parts =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GArray) rows = NULL;

	for (size_t i = 0; i < leaves->len; i++) {
		struct pp_row *leaf = leaves->pdata[i], *row = pp_table_get(table, leaf->cells);

		if (!row->mark) {
			g_ptr_array_add(parts, g_ptr_array_new());
			row->mark = parts->len;
			row->depth = depth;
		}
		g_ptr_array_add(parts->pdata[row->mark - 1], leaf);
		pp_add_metrics(row->self, leaf->self);
		pp_add_metrics(row->total, leaf->total);
		row->estimated += leaf->estimated;
		row->samples += leaf->samples;
		if (depth + 1 == query->nr_keys)
			row->chains = g_steal_pointer(&leaf->chains);
		for (int wait = 0; wait < PP_WAIT_CLASSES; wait++)
			row->waits[wait] += leaf->waits[wait];
	}
	rows = pp_table_finish(table);
	g_array_sort_with_data(rows, by_time, (void *)query);
	for (size_t i = 0; i < rows->len; i++) {
		const struct pp_row *row = &g_array_index(rows, struct pp_row, i);

		g_array_append_vals(out, row, 1);
		if (depth + 1 < query->nr_keys)
			nest(query, parts->pdata[row->mark - 1], depth + 1, out);
	}
}

GArray *pp_rows(const struct pp_profile *profile, const struct pp_query *query)
{
	g_autoptr(GArray) rows = flat_rows(profile, query);
	g_autoptr(GPtrArray) leaves = g_ptr_array_new();
	GArray *nested;

	g_array_set_clear_func(rows, clear_row);
	if (!query->hierarchy) {
		g_array_sort_with_data(rows, by_time, (void *)query);
		return g_steal_pointer(&rows);
	}
	for (size_t i = 0; i < rows->len; i++)
		g_ptr_array_add(leaves, &g_array_index(rows, struct pp_row, i));
	nested = g_array_new(FALSE, FALSE, sizeof(struct pp_row));
	g_array_set_clear_func(nested, clear_row);
	nest(query, leaves, 0, nested);
	return nested;
}
