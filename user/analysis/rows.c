// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/rows.h"
#include "base/dict.h"

/* Slices with one stack, and the same values in the keys that do not come from the stack. */
struct slice_sum {
	const struct pp_stack *stack;
	struct pp_cell cells[PP_MAX_KEYS];
	uint64_t ns[PP_METRICS];
	uint64_t estimated, samples;
};

/* A sample's time may be cut into several slices, of which one ends at the sample. */
static bool ends_at_its_sample(const struct pp_slice *slice)
{
	return slice->state == PP_STATE_RUNNING && slice->event && !pp_slice_is_estimate(slice) &&
	       slice->event->time == slice->t1;
}

static GArray *sum_slices(const struct pp_selection *selection, const struct pp_query *query)
{
	struct pp_dict *sums = pp_dict_new_sized(sizeof(struct slice_sum),
						 offsetof(struct slice_sum, cells) +
							 query->nr_keys * sizeof(struct pp_cell));
	struct slice_sum new;

	pp_for_each_selected(slice, new.ns, selection) {
		struct slice_sum *sum;

		new.stack = slice->stack;
		for (size_t key = 0; key < query->nr_keys; key++)
			new.cells[key] = pp_key_cell(&query->keys[key], selection->profile, slice);
		sum = pp_dict_get(sums, &new);
		pp_add_metrics(sum->ns, new.ns);
		sum->estimated += pp_slice_is_estimate(slice) ? new.ns[query->metric] : 0;
		sum->samples += ends_at_its_sample(slice) && slice->t1 <= selection->t1;
	}
	return pp_dict_finish(sums);
}

static struct pp_row *row_of(const struct pp_query *query, struct pp_dict *rows,
			     struct slice_sum *sum, const struct pp_frame *frame)
{
	for (size_t key = 0; key < query->nr_keys; key++)
		if (query->keys[key].of_frame)
			sum->cells[key] = query->keys[key].of_frame(frame);
	return pp_dict_get(rows, sum->cells);
}

static int by_time(const void *left, const void *right, void *data)
{
	const struct pp_row *a = left, *b = right;
	const struct pp_query *query = data;
	int order = PP_COMPARE(b->total[query->metric], a->total[query->metric]) ?:
			    PP_COMPARE(b->total[PP_METRIC_THREAD], a->total[PP_METRIC_THREAD]);

	for (size_t key = 0; key < query->nr_keys && !order; key++) {
		const struct pp_cell *x = &a->cells[key], *y = &b->cells[key];

		order = g_strcmp0(x->text, y->text) ?: PP_COMPARE(x->number, y->number);
	}
	return order;
}

static void add_to_total(const struct pp_query *query, struct pp_row *row,
			 const struct slice_sum *sum, const struct pp_stack *function)
{
	struct pp_row_stack stack = { sum->stack, function, sum->ns[query->metric], sum->samples };

	pp_add_metrics(row->total, sum->ns);
	row->estimated += sum->estimated;
	if (!query->stacks || !stack.ns)
		return;
	if (!row->stacks)
		row->stacks = g_array_new(FALSE, FALSE, sizeof(stack));
	g_array_append_val(row->stacks, stack);
}

static void clear_row(void *row)
{
	g_clear_pointer(&((struct pp_row *)row)->stacks, g_array_unref);
}

static GArray *flat_rows(const struct pp_selection *selection, const struct pp_query *query)
{
	struct pp_dict *rows =
		pp_dict_new_sized(sizeof(struct pp_row), query->nr_keys * sizeof(struct pp_cell));
	g_autoptr(GArray) sums = sum_slices(selection, query);

	for (size_t i = 0; i < sums->len; i++) {
		struct slice_sum *sum = &g_array_index(sums, struct slice_sum, i);
		const struct pp_stack *stack = sum->stack, *symbol = pp_stack_symbol(stack);
		struct pp_row *row = row_of(query, rows, sum, symbol->frame);

		pp_add_metrics(row->self, sum->ns);
		row->samples += sum->samples;
		add_to_total(query, row, sum, symbol);
		row->mark = i + 1;
		if (stack->frame->flags & PP_FRAME_WAIT) {
			row->waits[stack->frame->offset] += sum->ns[query->metric];
			stack = stack->caller;
		}
		for (; query->children && stack; stack = stack->caller) {
			row = row_of(query, rows, sum, stack->frame);
			/* A recursive function counts once. */
			if (row->mark != i + 1)
				add_to_total(query, row, sum, stack);
			row->mark = i + 1;
		}
	}
	return pp_dict_finish(rows);
}

/* Appends a row for each value of the key @depth in @leaves, and after each its own parts. */
static void nest(const struct pp_query *query, const GPtrArray *leaves, uint32_t depth, GArray *out)
{
	struct pp_dict *table =
		pp_dict_new_sized(sizeof(struct pp_row), (depth + 1) * sizeof(struct pp_cell));
	g_autoptr(GPtrArray) parts =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GArray) rows = NULL;

	for (size_t i = 0; i < leaves->len; i++) {
		struct pp_row *leaf = leaves->pdata[i], *row = pp_dict_get(table, leaf->cells);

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
			row->stacks = g_steal_pointer(&leaf->stacks);
		for (int wait = 0; wait < PP_WAIT_CLASSES; wait++)
			row->waits[wait] += leaf->waits[wait];
	}
	rows = pp_dict_finish(table);
	g_array_sort_with_data(rows, by_time, (void *)query);
	pp_for_each(const struct pp_row, row, rows) {
		g_array_append_vals(out, row, 1);
		if (depth + 1 < query->nr_keys)
			nest(query, parts->pdata[row->mark - 1], depth + 1, out);
	}
}

GArray *pp_rows(const struct pp_selection *selection, const struct pp_query *query)
{
	g_autoptr(GArray) rows = flat_rows(selection, query);
	g_autoptr(GPtrArray) leaves = g_ptr_array_new();
	GArray *nested;

	g_array_set_clear_func(rows, clear_row);
	if (!query->hierarchy) {
		g_array_sort_with_data(rows, by_time, (void *)query);
		return g_steal_pointer(&rows);
	}
	pp_for_each(struct pp_row, row, rows)
		g_ptr_array_add(leaves, row);
	nested = g_array_new(FALSE, FALSE, sizeof(struct pp_row));
	g_array_set_clear_func(nested, clear_row);
	nest(query, leaves, 0, nested);
	return nested;
}
