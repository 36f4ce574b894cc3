// SPDX-License-Identifier: GPL-2.0-only
/* Finds the threads that are alike enough to be the workers of a pool. */
#include "base/dict.h"
#include "model/infer/pools.h"
#include "model/infer/rules.h"

/* A library may start threads of all kinds in one function. So many more are tried after it. */
#define MAX_TRAMPOLINES 2

/* Threads of one origin and name that start in the same function. */
struct thread_pool {
	uint64_t process; /* of their parents */
	const struct pp_frame *entry;
	uint64_t name;
	GArray *workers;
};

/* Unlike pp_site_caller(), this also knows the functions of a stripped program. */
static const struct pp_stack *caller_of(const struct pp_stack *stack)
{
	for (stack = stack->caller; stack; stack = stack->caller)
		if (!(stack->frame->flags &
		      (PP_FRAME_INLINED | PP_FRAME_RUNTIME | PP_FRAME_KERNEL)))
			break;
	return stack;
}

/* The program's outermost function after @skipped others, in the middle of the thread's life. */
static const struct pp_frame *entry_of(const struct pp_thread *thread, unsigned int skipped)
{
	const struct pp_stack *site = NULL, *outer;

	for (size_t i = thread->nr_slices / 2; !site && i < thread->nr_slices; i++)
		if (thread->slices[i].event &&
		    !(thread->slices[i].doubts & 1 << PP_DOUBT_TRUNCATED))
			site = pp_stack_site(thread->slices[i].stack);
	for (outer = site; outer && skipped--;)
		outer = caller_of(outer);
	for (; outer && caller_of(outer); outer = caller_of(outer))
		site = caller_of(site);
	return outer ? site->frame : NULL;
}

/* Workers are often numbered. */
static uint64_t hash_without_digits(const char *name)
{
	uint64_t hash = 0;

	for (; *name; name++)
		if (!g_ascii_isdigit(*name))
			hash = hash * 131 + (unsigned char)*name;
	return hash;
}

static bool is_under(const struct pp_stack *stack, const struct pp_frame *frame)
{
	while (stack && stack->frame != frame)
		stack = stack->caller;
	return stack;
}

/* A thread that starts workers may then call their function itself. */
static void add_parent(struct thread_pool *pool)
{
	const struct pp_worker *first = (struct pp_worker *)pool->workers->data;
	const struct pp_thread *parent = first->thread->parent;
	struct pp_worker worker = { .thread = parent };

	if (parent->process != first->thread->process || entry_of(parent, 0) == pool->entry)
		return;
	for (size_t i = pp_thread_slice_from(parent, first->t0);
	     i < parent->nr_slices && parent->slices[i].t0 < first->t1; i++) {
		if (is_under(parent->slices[i].stack, pool->entry)) {
			worker.t0 = worker.t0 ?: parent->slices[i].t0;
			worker.t1 = parent->slices[i].t1;
		}
	}
	if (worker.t1)
		g_array_append_val(pool->workers, worker);
}

static void find_pools(struct pp_draft *draft, unsigned int skipped)
{
	struct pp_dict *dict = pp_dict_new(struct thread_pool, workers);
	g_autoptr(GArray) pools = NULL;

	pp_for_each_thread(thread, draft) {
		struct pp_worker worker = { thread, thread->t0, thread->t1 };
		struct thread_pool *pool,
			key = { thread->parent ? thread->parent->process : thread->process,
				entry_of(thread, skipped),
				.name = hash_without_digits(thread->who->comm) };

		if (!key.entry || pp_life_of(draft, thread)->pool)
			continue;
		pool = pp_dict_get(dict, &key);
		pool->workers = pool->workers ?: g_array_new(FALSE, FALSE, sizeof(worker));
		g_array_append_val(pool->workers, worker);
	}
	pools = pp_dict_finish(dict);
	pp_for_each(struct thread_pool, pool, pools) {
		if (!skipped && ((struct pp_worker *)pool->workers->data)->thread->parent)
			add_parent(pool);
		if (pool->workers->len > 1)
			pp_link_pool(draft, pool->workers);
		g_array_unref(pool->workers);
	}
}

void pp_infer_pools(struct pp_draft *draft)
{
	for (unsigned int skipped = 0; skipped <= MAX_TRAMPOLINES; skipped++)
		find_pools(draft, skipped);
}
