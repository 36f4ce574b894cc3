// SPDX-License-Identifier: GPL-2.0-only
#include "base/dict.h"
#include "model/infer/infer.h"
#include "model/infer/rules.h"

/* With its unused first element. */
static GArray *new_table(size_t size)
{
	return g_array_set_size(g_array_new(FALSE, TRUE, size), 1);
}

static void open_draft(struct pp_draft *draft)
{
	draft->links = g_array_new(FALSE, FALSE, sizeof(struct pp_link));
	draft->marks = g_array_new(FALSE, FALSE, sizeof(struct pp_mark));
	draft->lives = g_new(struct pp_life, draft->tables->nr_threads);
	pp_for_each_thread(thread, draft)
		*pp_life_of(draft, thread) = (struct pp_life){
			.pauses = g_array_new(FALSE, FALSE, sizeof(struct pp_pause)),
			.wakes = g_array_new(FALSE, FALSE, sizeof(struct pp_wake_up)),
			.cuts = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
			.children = g_ptr_array_new(),
		};
}

static void close_draft(struct pp_draft *draft)
{
	pp_for_each_thread(thread, draft) {
		struct pp_life *life = pp_life_of(draft, thread);

		g_array_unref(life->pauses);
		g_array_unref(life->wakes);
		g_array_unref(life->cuts);
		g_ptr_array_unref(life->children);
	}
	g_free(draft->lives);
	g_array_unref(draft->marks);
	g_array_unref(draft->links);
	g_clear_pointer(&draft->locked_sites, pp_dict_free);
}

static void apply_rules(struct pp_draft *draft, struct pp_dependency *waits)
{
	pp_list_pauses(draft, waits);
	pp_guess_wakers(draft, waits);
	pp_list_wakes(draft);

	pp_infer_spins(draft);
	pp_infer_loops(draft);
	pp_infer_locks(draft);
	pp_infer_pools(draft);
	pp_infer_jobs(draft);
	pp_infer_streams(draft);
	pp_link_wakes(draft);
	pp_infer_endings(draft);

	pp_make_nodes(draft);
	pp_find_ends(draft);
	pp_make_mixes(draft);
	pp_make_turns(draft);
	pp_find_spare_cpus(draft);
	pp_make_paces(draft);
}

struct pp_graph pp_infer_graph(const struct pp_tables *tables)
{
	struct pp_dependency *waits = g_new0(struct pp_dependency, tables->nr_events);
	struct pp_graph graph = {
		.tables = tables,
		.waits = waits,
		.cpus = MAX(tables->start.cpus, 1),
		.ends = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		.activities = new_table(sizeof(struct pp_activity)),
		.parts = new_table(sizeof(struct pp_part)),
		.mixes = new_table(sizeof(struct pp_mix)),
		.turns = new_table(sizeof(struct pp_turn)),
		.paces = new_table(sizeof(struct pp_pace)),
		.spin_starts = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
		.spin_ends = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
	};
	struct pp_draft draft = { tables, &graph, .period = tables->start.period ?: PP_MSEC };

	if (pp_has_switches(tables)) {
		open_draft(&draft);
		apply_rules(&draft, waits);
		close_draft(&draft);
	}
	return graph;
}
