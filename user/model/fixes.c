// SPDX-License-Identifier: GPL-2.0-only
/*
 * Groups the critical path into things that a person could fix, and bounds what each could save.
 * A group is a function or a wait; the functions that are each a small part of their program are
 * taken together.
 */
#include "model/fixes.h"
#include "model/frames.h"
#include "model/model.h"
#include "model/table.h"

#define CODE PP_WAIT_CLASSES /* in place of a class */
#define OWN_SHARE 0.2 /* of its program's code, for a function to stand alone */
#define USUAL_SHARE 0.8
#define LEAST_SHARE 0.01 /* of the elapsed time, to be worth naming */
#define CROWDED_SHARE 0.4 /* spent behind the target's own threads, for CPUs to come first */
#define MAX_CALLERS 2

struct weight {
	uint64_t ns; /* on the critical path */
	uint64_t running, serial; /* parts of @ns */
	uint64_t final; /* of the run's last thread, on the path or not */
};

struct item {
	const char *comm;
	const struct pp_stack *site;
	uint64_t class;
	struct weight weight;
	bool spread, taken;
};

/* Items with the same function, or with the same @comm if they are spread. */
struct group {
	const void *subject;
	uint64_t class;
	uint64_t ns;
};

struct finder {
	const struct pp_profile *profile;
	GArray *items;
	uint64_t queued, stalled; /* the path's waits for a CPU, and how much of that nothing ran */
	uint64_t final_work; /* what the last thread did that did not depend on another */
};

static struct item *item_at(const struct finder *finder, size_t i)
{
	return &g_array_index(finder->items, struct item, i);
}

static bool is_own_work(const struct pp_slice *slice)
{
	const struct pp_pause *pause = slice->event ? slice->event->pause : NULL;

	if (slice->state != PP_STATE_BLOCKED)
		return slice->state == PP_STATE_RUNNING;
	return pause && pause->waker_kind == PP_WAKER_TIMER && slice->class == PP_WAIT_SLEEP;
}

static void add_slice(struct finder *finder, struct pp_table *items, const struct pp_slice *slice,
		      uint64_t ns, uint64_t final)
{
	struct item key = { slice->who->comm, pp_stack_site(slice->stack), .class = CODE }, *item;

	/* Removing code or a wait also removes the queueing for a CPU that comes with it. */
	if (slice->state == PP_STATE_BLOCKED)
		key.class = slice->class;
	else if (slice->state == PP_STATE_RUNNABLE && slice->event && slice->event->pause->blocked)
		key.class = slice->event->pause->class;
	item = pp_table_get(items, &key);
	item->weight.ns += ns;
	item->weight.final += final;
	finder->final_work += final;
	if (slice->state == PP_STATE_RUNNING) {
		item->weight.running += ns;
		item->weight.serial += slice->level == 1 ? ns : 0;
	}
}

static void collect(struct finder *finder, uint64_t t0, uint64_t t1)
{
	const struct pp_profile *profile = finder->profile;
	struct pp_table *items = pp_table_new(sizeof(struct item), offsetof(struct item, weight));
	const struct pp_thread *final = profile->path ? pp_final_thread(profile) : NULL;

	for (size_t i = 0; i < profile->nr_slices; i++) {
		const struct pp_slice *slice = &profile->slices[i];
		uint64_t ns = profile->path ? slice->critical : pp_slice_ns(slice, PP_METRIC_CPU);
		uint64_t own = slice->who->thread == final && is_own_work(slice) ? slice->ns : 0;

		ns = pp_slice_part(slice, ns, t0, t1);
		own = pp_slice_part(slice, own, t0, t1);
		if (!slice->who->thread->id || !(ns || own))
			continue;
		if (slice->state == PP_STATE_RUNNABLE) {
			finder->queued += ns;
			finder->stalled += pp_slice_part(slice, slice->wall, t0, t1);
		}
		/* Without a stack, queueing belongs to no code in particular. */
		if (slice->state != PP_STATE_RUNNABLE || (slice->event && slice->event->stack))
			add_slice(finder, items, slice, ns, own);
	}
	finder->items = pp_table_finish(items);
}

static struct group *group_of(struct pp_table *groups, const void *subject, uint64_t class)
{
	return pp_table_get(groups, &(struct group){ subject, class, 0 });
}

static void mark_spread(struct finder *finder)
{
	struct pp_table *programs = pp_table_new(sizeof(struct group), offsetof(struct group, ns));
	struct pp_table *functions = pp_table_new(sizeof(struct group), offsetof(struct group, ns));

	for (size_t i = 0; i < finder->items->len; i++) {
		const struct item *item = item_at(finder, i);

		group_of(programs, item->comm, item->class)->ns += item->weight.ns;
		group_of(functions, item->site->frame, item->class)->ns += item->weight.ns;
	}
	for (size_t i = 0; i < finder->items->len; i++) {
		struct item *item = item_at(finder, i);

		item->spread = item->class == CODE &&
			       group_of(functions, item->site->frame, CODE)->ns <
				       OWN_SHARE * group_of(programs, item->comm, CODE)->ns;
	}
	pp_table_free(functions);
	pp_table_free(programs);
}

/* What to group @item by at @depth: its function at 0, then each of its callers. */
static const void *subject_of(const struct item *item, unsigned int depth)
{
	const struct pp_stack *site = item->site;

	if (!depth && (item->spread || site->frame->sym[0] == '['))
		return item->comm;
	while (depth-- && site)
		site = pp_site_caller(site);
	return site ? site->frame : NULL;
}

/* Returns the largest group of @members at @depth, and its time in @ns. */
static GPtrArray *largest_group(const GPtrArray *members, unsigned int depth, uint64_t *ns)
{
	struct pp_table *groups = pp_table_new(sizeof(struct group), offsetof(struct group, ns));
	GPtrArray *chosen = g_ptr_array_new();
	struct group best = {};

	for (size_t i = 0; i < members->len; i++) {
		const struct item *item = members->pdata[i];
		struct group *group = group_of(groups, subject_of(item, depth), item->class);

		group->ns += item->weight.ns;
		if (group->subject && group->ns > best.ns)
			best = *group;
	}
	for (size_t i = 0; best.ns && i < members->len; i++) {
		struct item *item = members->pdata[i];

		if (subject_of(item, depth) == best.subject && item->class == best.class)
			g_ptr_array_add(chosen, item);
	}
	pp_table_free(groups);
	*ns = best.ns;
	return chosen;
}

/* The innermost call that holds most of the @total time of @members, or NULL. */
static const struct pp_stack *common_caller(const GPtrArray *members, uint64_t total)
{
	struct pp_table *groups = pp_table_new(sizeof(struct group), offsetof(struct group, ns));
	const struct pp_stack *best = NULL;

	for (size_t i = 0; i < members->len; i++) {
		const struct item *item = members->pdata[i];

		for (const struct pp_stack *site = item->site; site; site = pp_site_caller(site)) {
			struct group *group = group_of(groups, site, CODE);

			group->ns += item->weight.ns;
			if (group->ns >= USUAL_SHARE * total &&
			    (!best || site->depth > best->depth))
				best = site;
		}
	}
	pp_table_free(groups);
	return best;
}

/* @site and @callers of the functions that its author would know above it. */
static const struct pp_stack *shorten(struct pp_stacks *stacks, const struct pp_stack *site,
				      unsigned int callers)
{
	if (!site)
		return NULL;
	return pp_stacks_push(stacks,
			      callers ? shorten(stacks, pp_site_caller(site), callers - 1) : NULL,
			      site->frame);
}

/*
 * A helper such as a sleep or a copy says little without its caller, so if one caller has most of
 * its time the fix is about that call alone. Returns how many callers the @members now share.
 */
static unsigned int narrow(GPtrArray **members, uint64_t ns)
{
	unsigned int callers = 0;

	for (; callers < MAX_CALLERS; callers++) {
		uint64_t part;
		g_autoptr(GPtrArray) chosen = largest_group(*members, callers + 1, &part);

		if (part <= (callers ? 0.99 : 0.5) * ns)
			break;
		g_ptr_array_unref(*members);
		*members = g_steal_pointer(&chosen);
		ns = part;
	}
	return callers;
}

static struct pp_fix describe(struct finder *finder, const GPtrArray *members, unsigned int callers,
			      uint64_t elapsed)
{
	const struct item *largest = members->pdata[0];
	struct weight sum = {};
	struct pp_fix fix;

	for (size_t i = 0; i < members->len; i++) {
		struct item *item = members->pdata[i];

		item->taken = true;
		sum.ns += item->weight.ns;
		sum.running += item->weight.running;
		sum.serial += item->weight.serial;
		sum.final += item->weight.final;
		if (item->weight.ns > largest->weight.ns)
			largest = item;
	}
	fix = (struct pp_fix){ .comm = largest->comm, .spread = largest->spread, .saving = sum.ns };
	fix.site = shorten(finder->profile->stacks,
			   fix.spread ? common_caller(members, sum.ns) : largest->site, callers);
	if (!finder->profile->path) {
		fix.kind = PP_FIX_CODE;
		return fix;
	}
	/* Whatever else gets faster, the last thread still has the rest of its own work to do. */
	fix.saving = MIN(fix.saving, pp_less(elapsed, finder->final_work - sum.final));
	if (largest->class != CODE) {
		fix.kind = PP_FIX_WAIT;
		fix.class = largest->class;
	} else {
		fix.kind = sum.serial * 2 >= sum.running ? PP_FIX_SERIAL : PP_FIX_PARALLEL;
	}
	return fix;
}

static bool next_fix(struct finder *finder, uint64_t elapsed, struct pp_fix *fix)
{
	g_autoptr(GPtrArray) left = g_ptr_array_new();
	g_autoptr(GPtrArray) members = NULL;
	unsigned int callers = 0;
	uint64_t ns;

	for (size_t i = 0; i < finder->items->len; i++)
		if (!item_at(finder, i)->taken)
			g_ptr_array_add(left, item_at(finder, i));
	members = largest_group(left, 0, &ns);
	if (!ns)
		return false;
	if (!((struct item *)members->pdata[0])->spread)
		callers = narrow(&members, ns);
	*fix = describe(finder, members, callers, elapsed);
	return true;
}

static int by_saving(const void *left, const void *right)
{
	const struct pp_fix *a = left, *b = right;

	return (a->saving < b->saving) - (a->saving > b->saving);
}

void pp_find_fixes(const struct pp_profile *profile, uint64_t t0, uint64_t t1,
		   struct pp_verdict *verdict)
{
	g_autoptr(GArray) fixes = g_array_new(FALSE, FALSE, sizeof(struct pp_fix));
	struct pp_fix fix, cpus = { .kind = PP_FIX_CPUS, .comm = profile->model->empty };
	struct finder finder = { .profile = profile };
	bool crowded;

	collect(&finder, t0, t1);
	mark_spread(&finder);
	/* Narrowing and bounding change the order, so look at more than will be shown. */
	while (fixes->len < 2 * PP_MAX_FIXES && next_fix(&finder, t1 - t0, &fix))
		g_array_append_val(fixes, fix);
	g_array_unref(finder.items);

	/* Code that mostly queues behind itself always seems to be worth more than CPUs are. */
	cpus.saving = finder.queued;
	crowded = pp_less(finder.queued, finder.stalled) > CROWDED_SHARE * (t1 - t0);
	if (!crowded)
		g_array_append_val(fixes, cpus);
	g_array_sort(fixes, by_saving);
	if (crowded)
		g_array_prepend_val(fixes, cpus);
	for (size_t i = 0; i < fixes->len && verdict->nr_fixes < PP_MAX_FIXES; i++)
		if (g_array_index(fixes, struct pp_fix, i).saving > LEAST_SHARE * (t1 - t0))
			verdict->fixes[verdict->nr_fixes++] =
				g_array_index(fixes, struct pp_fix, i);
}
