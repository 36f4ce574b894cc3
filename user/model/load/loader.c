// SPDX-License-Identifier: GPL-2.0-only
/* Records are filed under their threads as they come, and checked only once all are in. */
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/progress.h"
#include "model/load/late.h"
#include "model/load/levels.h"
#include "model/load/loader.h"
#include "model/load/slices.h"

#define BLOCK_SIZE (256 * 1024)
#define MAX_DAYS 400
#define MAX_ELAPSED (PP_SEC * 3600 * 24 * MAX_DAYS)
#define MAX_NOTES 64
/* An event with its clocks, and the slices and readings that it usually leads to. */
#define EVENT_BYTES \
	(sizeof(struct pp_event) + sizeof(struct pp_clocks) + 2 * sizeof(struct pp_slice) + 48)
/* A logged wait, and what it leads to in the graph. */
#define LOGGED_BYTES (sizeof(struct pp_logged_wait) + 640)
/* The rest of the log is left out. Its time is in the clocks, so that only costs detail. */
#define MAX_LOGGED 250000
#define THREAD_BYTES (sizeof(struct pp_thread) + 512)

struct pp_loader {
	struct pp_sink sink;
	struct pp_tables *tables;
	struct pp_stacks *stacks;
	size_t bytes, max_bytes, max_logged;
	bool started;
	uint64_t max_threshold;
	const char *empty; /* "", interned */
	char *spare; /* what is left of the latest block */
	size_t spare_size;

	GPtrArray *threads; /* struct pp_raw_thread */
	GHashTable *thread_by_id;
	GArray *clocks; /* a column of the events */
	GArray *readings, *intervals, *logged;
	GArray *damage; /* uint64_t: when each gap in the file begins, in order */
	GPtrArray *value_names, *notes;
	GHashTable *late_names; /* stacks, by ticket */
};

/* Makes @memory, from g_malloc(), last as long as the tables. */
static void *own(struct pp_loader *loader, void *memory)
{
	g_ptr_array_add(loader->tables->allocations, memory);
	return memory;
}

/* Copies what is too small and too common for an allocation of its own. */
static void *keep(struct pp_loader *loader, const void *data, size_t size)
{
	void *copy;

	if (!size)
		return NULL;
	if (size > loader->spare_size) {
		loader->spare_size = MAX(size, BLOCK_SIZE);
		loader->spare = own(loader, g_malloc(loader->spare_size));
	}
	copy = memcpy(loader->spare, data, size);
	loader->spare += size;
	loader->spare_size -= size;
	loader->bytes += size;
	return copy;
}

static const char *intern(struct pp_loader *loader, const char *text)
{
	return text && *text ? pp_stacks_string(loader->stacks, text) : loader->empty;
}

static struct pp_raw_thread *find_thread(struct pp_loader *loader, uint32_t id)
{
	struct pp_raw_thread *raw = g_hash_table_lookup(loader->thread_by_id, GUINT_TO_POINTER(id));

	if (raw)
		return raw;
	raw = g_new0(struct pp_raw_thread, 1);
	raw->thread = own(loader, g_new0(struct pp_thread, 1));
	raw->thread->id = id;
	raw->events = g_array_new(FALSE, FALSE, sizeof(struct pp_event));
	raw->identities = g_array_new(FALSE, FALSE, sizeof(struct pp_identity));
	g_ptr_array_add(loader->threads, raw);
	g_hash_table_insert(loader->thread_by_id, GUINT_TO_POINTER(id), raw);
	loader->bytes += THREAD_BYTES;
	return raw;
}

static void put_start(struct pp_loader *loader, const struct pp_record *record)
{
	struct pp_tables *tables = loader->tables;
	struct pp_start *start = &tables->start;

	*start = record->start;
	start->source = intern(loader, start->source);
	start->event = intern(loader, start->event);
	start->target = intern(loader, start->target);
	start->safe_target = intern(loader, start->safe_target);
	start->typed = NULL;
	start->kernel = intern(loader, start->kernel);
	start->call_graph = intern(loader, start->call_graph);
	start->period = MIN(start->period, MAX_ELAPSED);
	tables->t0 = MIN(record->time, PP_MAX_TOTAL);
	tables->t1 = tables->t0;
	loader->started = true;
}

static void put_thread(struct pp_loader *loader, const struct pp_record *record)
{
	const struct pp_thread_info *info = &record->info;
	struct pp_raw_thread *raw = find_thread(loader, record->thread);
	struct pp_identity who = {
		.comm = intern(loader, info->comm),
		.cgroup = intern(loader, info->cgroup),
		.pid = info->pid,
		.tid = info->tid,
		.since = record->time,
	};

	if (!raw->identities->len) {
		raw->thread->t0 = info->born;
		raw->thread->process = info->process;
		raw->parent_id = info->parent;
	}
	raw->thread->flags |= info->flags;
	g_array_append_val(raw->identities, who);
	loader->bytes += sizeof(who);
}

static void add_reading(struct pp_loader *loader, uint64_t time, uint64_t stall)
{
	struct pp_stall_reading reading = { time, stall };

	if (pp_has_switches(loader->tables))
		g_array_append_val(loader->readings, reading);
}

static struct pp_thread *add_event(struct pp_loader *loader, const struct pp_record *record,
				   struct pp_event *event, const struct pp_clocks *clocks)
{
	struct pp_raw_thread *raw = find_thread(loader, record->thread);

	event->time = record->time;
	event->index = loader->clocks->len;
	g_array_append_vals(loader->clocks, clocks, 1);
	event->name = event->name ?: loader->empty;
	g_array_append_val(raw->events, *event);
	loader->bytes += EVENT_BYTES;
	return raw->thread;
}

static void add_unique(GPtrArray *list, const char *text, size_t max)
{
	if (list->len < max && !g_ptr_array_find(list, text, NULL))
		g_ptr_array_add(list, (void *)text);
}

static void put_sample(struct pp_loader *loader, const struct pp_record *record)
{
	const struct pp_cpu_sample *sample = &record->sample;
	struct pp_value values[PP_MAX_VALUES];
	struct pp_event event = {
		.kind = sample->flags & PP_SAMPLE_SECONDARY ? PP_EVENT_SECONDARY : PP_EVENT_SAMPLE,
		.stack = sample->stack,
		.name = sample->event && *sample->event ? intern(loader, sample->event) :
							  loader->tables->start.event,
		.period = sample->period,
		.cpu = sample->cpu,
		.level = MIN(sample->level, PP_MAX_LEVEL),
	};

	for (uint32_t i = 0; i < MIN(sample->nr_values, PP_MAX_VALUES); i++) {
		values[i] = sample->values[i];
		values[i].name = intern(loader, values[i].name);
		add_unique(loader->value_names, values[i].name, PP_MAX_VALUE_NAMES);
		event.nr_values++;
	}
	event.values = keep(loader, values, event.nr_values * sizeof(*values));
	add_event(loader, record, &event, &sample->clocks);
	if (event.kind == PP_EVENT_SAMPLE) {
		add_reading(loader, record->time, sample->stall);
		loader->tables->nr_timed_samples++;
	}
	loader->tables->nr_samples++;
}

static void add_wait(struct pp_loader *loader, const struct pp_record *record,
		     const struct pp_wait *wait)
{
	struct pp_offcpu_wait offcpu = {
		.blocked = MIN(wait->times.blocked, MAX_ELAPSED),
		.runnable = MIN(wait->times.runnable, MAX_ELAPSED),
		.lock = wait->lock,
		.short_blocked = wait->short_blocked,
		.short_runnable = wait->short_runnable,
		.waker_name = intern(loader, wait->waker_name),
		.waker_stack = wait->waker_stack,
		.waker_id = wait->waker,
		.waker_kind = wait->waker_kind,
		.class = wait->class < PP_WAIT_CLASSES ? wait->class : PP_WAIT_OTHER,
		.flags = wait->flags,
	};
	struct pp_event event = {
		.kind = PP_EVENT_WAIT,
		.stack = wait->stack,
		.period = pp_offcpu_ns(&offcpu),
		.offcpu = keep(loader, &offcpu, sizeof(offcpu)),
		.cpu = wait->cpu,
	};
	uint64_t stall = pp_less(wait->stall, wait->times.stall_runnable);

	add_event(loader, record, &event, &wait->clocks);
	add_reading(loader, record->time, wait->stall);
	/* A source need not follow the stall clock through a wait that it only samples. */
	if (offcpu.flags & PP_WAIT_SHORT)
		return;
	if (offcpu.runnable)
		add_reading(loader, pp_less(record->time, offcpu.runnable), stall);
	if (offcpu.blocked)
		add_reading(loader, pp_less(record->time, event.period),
			    pp_less(stall, wait->times.stall_blocked));
}

static void put_wait(struct pp_loader *loader, const struct pp_record *record)
{
	struct pp_wait wait = record->wait;

	wait.flags &= PP_WAIT_SHORT | PP_WAIT_CUT;
	add_wait(loader, record, &wait);
}

static void put_state(struct pp_loader *loader, const struct pp_record *record)
{
	const struct pp_state *state = &record->state;
	struct pp_event event = { .kind = PP_EVENT_CLOCKS };
	struct pp_wait wait = {
		.clocks = state->clocks,
		.stack = state->stack,
		.times = state->times,
		.stall = state->stall,
		.lock = state->lock,
		.class = state->class,
		.flags = PP_WAIT_OPEN | PP_WAIT_CUT,
	};

	if (state->state == PP_STATE_RUNNABLE && !state->times.blocked)
		wait.class = PP_WAIT_CPU;
	if (state->state != PP_STATE_RUNNING) {
		add_wait(loader, record, &wait);
	} else {
		add_event(loader, record, &event, &state->clocks);
		add_reading(loader, record->time, state->stall);
	}
}

static void put_exit(struct pp_loader *loader, const struct pp_record *record)
{
	struct pp_event event = { .kind = PP_EVENT_CLOCKS };
	struct pp_thread *thread = add_event(loader, record, &event, &record->exit.clocks);

	thread->exited = true;
	thread->killed = record->exit.flags & PP_EXIT_KILLED;
	add_reading(loader, record->time, record->exit.stall);
}

static void put_levels(struct pp_loader *loader, const struct pp_record *record)
{
	const struct pp_levels *levels = &record->levels;
	struct pp_interval interval = {
		.t0 = levels->from,
		.t1 = record->time,
		.levels = keep(loader, levels->levels, levels->nr * sizeof(*levels->levels)),
		.nr = levels->nr,
	};

	g_array_append_val(loader->intervals, interval);
	loader->bytes += sizeof(interval);
}

static void put_log(struct pp_loader *loader, const struct pp_record *record)
{
	size_t room = loader->max_logged - loader->logged->len;

	g_array_append_vals(loader->logged, record->log.waits, MIN(record->log.nr, room));
}

static void put_note(struct pp_loader *loader, const struct pp_record *record)
{
	const char *text = intern(loader, record->note.text);

	if (*text)
		add_unique(loader->notes, text, MAX_NOTES);
}

static void put_name(struct pp_loader *loader, const struct pp_record *record)
{
	g_hash_table_insert(loader->late_names, GUINT_TO_POINTER(record->name.ticket),
			    (void *)record->name.stack);
	loader->bytes += sizeof(record->name);
}

static void put_checkpoint(struct pp_loader *loader, const struct pp_record *record)
{
	loader->tables->totals = record->checkpoint;
	loader->max_threshold = MAX(loader->max_threshold, record->checkpoint.threshold);
}

static void put_end(struct pp_loader *loader, const struct pp_record *record)
{
	loader->tables->ended = true;
	loader->tables->command_ran_on = record->end.flags & PP_END_COMMAND_RAN_ON;
	loader->tables->t1 = MAX(record->time, loader->tables->t0);
}

static void put_damage(struct pp_loader *loader, const struct pp_record *record)
{
	g_array_append_val(loader->damage, loader->tables->t1);
	loader->tables->nr_damaged++;
	loader->bytes += sizeof(uint64_t);
}

static int put(struct pp_sink *sink, const struct pp_record *record)
{
	static const struct {
		void (*put)(struct pp_loader *loader, const struct pp_record *record);
		bool of_thread;
	} types[] = {
		[PP_REC_THREAD] = { put_thread, true },
		[PP_REC_SAMPLE] = { put_sample, true },
		[PP_REC_WAIT] = { put_wait, true },
		[PP_REC_STATE] = { put_state, true },
		[PP_REC_EXIT] = { put_exit, true },
		[PP_REC_LEVELS] = { put_levels },
		[PP_REC_NOTE] = { put_note },
		[PP_REC_CHECKPOINT] = { put_checkpoint },
		[PP_REC_END] = { put_end },
		[PP_REC_NAME] = { put_name },
		[PP_REC_LOG] = { put_log },
		[PP_REC_DAMAGE] = { put_damage },
	};
	struct pp_loader *loader = (struct pp_loader *)sink;
	struct pp_tables *tables = loader->tables;

	if (record->type == PP_REC_START && !loader->started)
		put_start(loader, record);
	if (!loader->started || record->type >= G_N_ELEMENTS(types) || !types[record->type].put)
		return 0;
	if (record->time > tables->t0 + MAX_ELAPSED) {
		pp_error(
			"the recording lasts longer than the limit of %d days, so its times cannot be right; record again",
			MAX_DAYS);
		return -ERANGE;
	}
	if (loader->tables->ended || (types[record->type].of_thread && !record->thread)) {
		tables->nr_inconsistent++;
		return 0;
	}
	tables->t1 = MAX(tables->t1, record->time);
	types[record->type].put(loader, record);
	if (loader->bytes +
		    pp_less(pp_stacks_bytes(loader->stacks), pp_stacks_allowance(loader->stacks)) >
	    loader->max_bytes) {
		pp_error(
			"the recording needs more than the limit of %zu MiB of memory; record for a shorter time or with a lower -F",
			loader->max_bytes >> 20);
		return -ENOMEM;
	}
	return 0;
}

struct pp_loader *pp_loader_new(size_t max_bytes)
{
	struct pp_loader *loader = g_new(struct pp_loader, 1);
	struct pp_tables *tables = g_new0(struct pp_tables, 1);
	struct pp_stacks *stacks = pp_stacks_new();

	*loader = (struct pp_loader){
		.sink.put = put,
		.tables = tables,
		.stacks = stacks,
		.max_bytes = max_bytes,
		.max_logged = MIN(MAX_LOGGED, max_bytes / 2 / LOGGED_BYTES),
		.empty = pp_stacks_string(stacks, ""),
		.threads = g_ptr_array_new_with_free_func(g_free),
		.thread_by_id = g_hash_table_new(NULL, NULL),
		.clocks = g_array_new(FALSE, FALSE, sizeof(struct pp_clocks)),
		.readings = g_array_new(FALSE, FALSE, sizeof(struct pp_stall_reading)),
		.intervals = g_array_new(FALSE, FALSE, sizeof(struct pp_interval)),
		.logged = g_array_new(FALSE, FALSE, sizeof(struct pp_logged_wait)),
		.damage = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
		.value_names = g_ptr_array_new(),
		.notes = g_ptr_array_new(),
		.late_names = g_hash_table_new(NULL, NULL),
	};
	tables->functions = pp_functions_new(stacks);
	tables->allocations = g_ptr_array_new_with_free_func(g_free);
	tables->unknown.comm = intern(loader, "[unknown]");
	tables->unknown.cgroup = loader->empty;
	/* Its strings must be valid even if no START comes. */
	put_start(loader, &(struct pp_record){});
	loader->started = false;
	return loader;
}

void pp_loader_limit_log(struct pp_loader *loader, size_t nr)
{
	loader->max_logged = MIN(loader->max_logged, nr);
}

struct pp_sink *pp_loader_sink(struct pp_loader *loader)
{
	return &loader->sink;
}

struct pp_stacks *pp_loader_stacks(struct pp_loader *loader)
{
	return loader->stacks;
}

struct pp_tables *pp_loader_header(struct pp_loader *loader)
{
	return loader->tables;
}

static int by_birth(const void *left, const void *right)
{
	const struct pp_thread *a = (*(struct pp_raw_thread *const *)left)->thread;
	const struct pp_thread *b = (*(struct pp_raw_thread *const *)right)->thread;

	return PP_COMPARE(a->t0, b->t0) ?: PP_COMPARE(a->id, b->id);
}

static struct pp_thread *thread_at(const struct pp_loader *loader, size_t index)
{
	return ((struct pp_raw_thread *)loader->threads->pdata[index])->thread;
}

static void make_threads(struct pp_loader *loader)
{
	struct pp_clocks *clocks = (struct pp_clocks *)loader->clocks->data;
	struct pp_tables *tables = loader->tables;
	size_t nr = loader->threads->len;
	const struct pp_thread **threads = own(loader, g_new(const struct pp_thread *, nr));
	uint64_t budget = PP_MAX_TOTAL; /* so that no sum over all threads overflows */

	pp_apply_late_names(loader->stacks, loader->late_names, loader->threads);
	for (size_t i = 0; i < nr; i++) {
		struct pp_raw_thread *raw = loader->threads->pdata[i];

		if (!pp_complete_thread(tables, raw, clocks, loader->max_threshold, budget / 4))
			tables->nr_inconsistent++;
		budget -= raw->thread->running + raw->thread->runnable + raw->thread->blocked;
	}
	g_ptr_array_sort(loader->threads, by_birth);
	for (size_t i = 0; i < nr; i++)
		thread_at(loader, i)->index = i;
	for (size_t i = 0; i < nr; i++) {
		const struct pp_raw_thread *raw = loader->threads->pdata[i];
		const struct pp_raw_thread *parent =
			g_hash_table_lookup(loader->thread_by_id, GUINT_TO_POINTER(raw->parent_id));

		/* A parent is older, which rules out circles. */
		if (parent && parent->thread->index < i)
			raw->thread->parent = parent->thread;
		threads[i] = raw->thread;
	}
	tables->threads = threads;
	tables->nr_threads = nr;
	tables->nr_events = loader->clocks->len;
}

static int by_thread_and_time(const void *left, const void *right)
{
	const struct pp_logged_wait *a = left, *b = right;

	return PP_COMPARE(a->thread, b->thread) ?: PP_COMPARE(a->time, b->time);
}

static void share_out_log(struct pp_loader *loader)
{
	const struct pp_logged_wait *all;
	size_t nr;

	g_array_sort(loader->logged, by_thread_and_time);
	all = own(loader, g_array_steal(loader->logged, &nr));
	for (size_t i = 0; i < nr; i++) {
		const struct pp_raw_thread *raw =
			g_hash_table_lookup(loader->thread_by_id, GUINT_TO_POINTER(all[i].thread));

		if (raw && !raw->thread->nr_logged++)
			raw->thread->logged = &all[i];
	}
}

static void make_levels(struct pp_loader *loader)
{
	struct pp_tables *tables = loader->tables;

	tables->nr_inconsistent += pp_order_intervals(loader->intervals, tables->t0, tables->t1);
	pp_order_stalls(loader->readings, loader->intervals, tables->t0, tables->t1);
	tables->intervals = own(loader, g_array_steal(loader->intervals, &tables->nr_intervals));
	tables->stalls = own(loader, g_array_steal(loader->readings, &tables->nr_stalls));
}

static void make_slices(struct pp_loader *loader)
{
	struct pp_tables *tables = loader->tables;
	g_autoptr(GArray) slices = pp_cut_slices(tables, (struct pp_clocks *)loader->clocks->data,
						 (uint64_t *)loader->damage->data);

	tables->slices = own(loader, g_array_steal(slices, &tables->nr_slices));
	for (size_t i = 0, at = 0; i < tables->nr_threads; i++) {
		struct pp_thread *thread = thread_at(loader, i);

		thread->slices = &tables->slices[at];
		for (; at < tables->nr_slices && tables->slices[at].who->thread == thread; at++)
			thread->nr_slices++;
	}
}

static const char *const *own_list(struct pp_loader *loader, GPtrArray *list)
{
	g_ptr_array_add(list, NULL);
	return own(loader, g_ptr_array_free(list, FALSE));
}

/* Frees all that the tables do not point to. */
static const struct pp_tables *release(struct pp_loader *loader)
{
	struct pp_tables *tables = loader->tables;

	for (size_t i = 0; i < loader->threads->len; i++) {
		struct pp_raw_thread *raw = loader->threads->pdata[i];

		own(loader, g_array_free(raw->events, FALSE));
		own(loader, g_array_free(raw->identities, FALSE));
	}
	tables->value_names = own_list(loader, loader->value_names);
	tables->notes = own_list(loader, loader->notes);
	g_hash_table_unref(loader->late_names);
	g_array_unref(loader->damage);
	g_array_unref(loader->intervals);
	g_array_unref(loader->logged);
	g_array_unref(loader->readings);
	g_array_unref(loader->clocks);
	g_hash_table_unref(loader->thread_by_id);
	g_ptr_array_unref(loader->threads);
	g_free(loader);
	return tables;
}

const struct pp_tables *pp_loader_finish(struct pp_loader *loader)
{
	pp_progress("analysing", 0, 100);
	make_threads(loader);
	share_out_log(loader);
	if (pp_has_switches(loader->tables))
		make_levels(loader);
	pp_progress("analysing", 25, 100);
	make_slices(loader);
	return release(loader);
}

void pp_loader_abandon(struct pp_loader *loader)
{
	pp_tables_free(release(loader));
}
