// SPDX-License-Identifier: GPL-2.0-only
#include "perf/abi/stack.h"
#include "perf/data/evlist.h"
#include "perf/data/offcpu.h"

#define SUM_TIME (UINT64_MAX << 32) /* perf stamps the sums from here on */
#define MAX_WAIT (1ULL << 56)
#define MAX_CANDIDATES 256 /* of a thread's sums, the largest that are matched with its waits */

struct offcpu_sum {
	uint64_t ns; /* what is left of it */
	struct pp_perf_event event; /* its chain is owned */
};

struct pp_offcpu {
	GHashTable *sums; /* by tid: GArray */
};

struct pp_offcpu *pp_offcpu_new(void)
{
	struct pp_offcpu *offcpu = g_new(struct pp_offcpu, 1);

	offcpu->sums = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	return offcpu;
}

void pp_offcpu_free(struct pp_offcpu *offcpu)
{
	g_hash_table_unref(offcpu->sums);
	g_free(offcpu);
}

bool pp_offcpu_is_sum(const struct pp_perf_event *event)
{
	return pp_evsel_of(event)->role == PP_ROLE_OFF_CPU && event->time >= SUM_TIME;
}

bool pp_offcpu_unpack(struct pp_perf_event *event, const struct pp_tasks *tasks)
{
	struct pp_perf_sample *sample = &event->sample;
	struct pp_bytes raw = sample->raw;
	const struct pp_task *first;

	event->header.misc = PERF_RECORD_MISC_USER;
	/* In newer files the fields are those of whoever made way, and the wait is in the raw data. */
	if (event->attr->sample_type & PERF_SAMPLE_RAW) {
		event->pid = pp_take_u32(&raw);
		event->tid = pp_take_u32(&raw);
		*sample = (struct pp_perf_sample){ .period = pp_take_u64(&raw) };
		sample->chain = pp_take_words(&raw);
	}
	/* For a single wait, perf writes the pid and the tid in each other's place. */
	first = tasks ? pp_tasks_find(tasks, event->pid) : NULL;
	if (first && first->info.pid == event->tid) {
		event->pid = first->info.pid;
		event->tid = first->info.tid;
	}
	return !raw.overrun && sample->period && sample->period < MAX_WAIT;
}

static void clear_sum(void *data)
{
	g_free((void *)((struct offcpu_sum *)data)->event.sample.chain.at);
}

static GArray *sums_of(const struct pp_offcpu *offcpu, uint32_t tid)
{
	return g_hash_table_lookup(offcpu->sums, GUINT_TO_POINTER(tid));
}

void pp_offcpu_add_sum(struct pp_offcpu *offcpu, const struct pp_perf_event *event)
{
	struct offcpu_sum sum = { .event = *event };
	struct pp_words chain;
	GArray *sums;

	if (!pp_offcpu_unpack(&sum.event, NULL))
		return;
	sum.ns = sum.event.sample.period;
	chain = sum.event.sample.chain;
	chain.at = g_memdup2(chain.at, chain.nr * sizeof(uint64_t));
	sum.event.sample = (struct pp_perf_sample){ .chain = chain };
	sums = sums_of(offcpu, sum.event.tid);
	if (!sums) {
		sums = g_array_new(false, false, sizeof(sum));
		g_array_set_clear_func(sums, clear_sum);
		g_hash_table_insert(offcpu->sums, GUINT_TO_POINTER(sum.event.tid), sums);
	}
	g_array_append_val(sums, sum);
}

static int largest_first(const void *a, const void *b)
{
	const struct offcpu_sum *x = a, *y = b;

	return (x->ns < y->ns) - (x->ns > y->ns);
}

static void sort_sums(void *tid, void *sums, void *unused)
{
	g_array_sort(sums, largest_first);
}

void pp_offcpu_seal(struct pp_offcpu *offcpu)
{
	g_hash_table_foreach(offcpu->sums, sort_sums, NULL);
}

bool pp_offcpu_has_sums(const struct pp_offcpu *offcpu)
{
	return g_hash_table_size(offcpu->sums);
}

/*
 * A sum as long as the wait is that wait. Failing that, drawing on the largest brings them all
 * down together, so each stack ends with its own total even if single waits are misplaced.
 */
const struct pp_stack *pp_offcpu_match(struct pp_offcpu *offcpu, struct pp_resolver *resolver,
				       const struct pp_task *task, uint64_t ns)
{
	GArray *sums = sums_of(offcpu, task->info.tid);
	uint64_t margin = ns / 256 + 20 * PP_USEC;
	struct offcpu_sum *best = NULL;

	for (size_t i = 0; sums && i < MIN(sums->len, MAX_CANDIDATES); i++) {
		struct offcpu_sum *sum = &g_array_index(sums, struct offcpu_sum, i);

		if (sum->ns && sum->ns + margin >= ns && sum->ns <= ns + margin) {
			best = sum;
			break;
		}
		if (sum->ns > (best ? best->ns : ns / 2))
			best = sum;
	}
	if (!best)
		return NULL;
	best->ns -= MIN(best->ns, ns);
	return pp_perf_stack(resolver, PP_ARCH_OTHER, &best->event);
}

uint64_t pp_offcpu_take(struct pp_offcpu *offcpu, struct pp_resolver *resolver,
			const struct pp_task *task, const struct pp_stack **stack)
{
	GArray *sums = sums_of(offcpu, task->info.tid);
	const struct offcpu_sum *sum;
	uint64_t ns;

	if (!sums || !sums->len)
		return 0;
	sum = &g_array_index(sums, struct offcpu_sum, sums->len - 1);
	ns = sum->ns;
	*stack = pp_perf_stack(resolver, PP_ARCH_OTHER, &sum->event);
	g_array_remove_index(sums, sums->len - 1);
	return ns;
}

static void list_thread(void *tid, void *value, void *threads)
{
	GArray *sums = value;

	if (sums->len)
		g_hash_table_insert(
			threads, tid,
			GUINT_TO_POINTER(g_array_index(sums, struct offcpu_sum, 0).event.pid));
}

GHashTable *pp_offcpu_threads(const struct pp_offcpu *offcpu)
{
	GHashTable *threads = g_hash_table_new(NULL, NULL);

	g_hash_table_foreach(offcpu->sums, list_thread, threads);
	return threads;
}
