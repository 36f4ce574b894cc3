// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "record/target/cgroup.h"
#include "record/translate/kernel_stacks.h"
#include "record/translate/spaces.h"
#include "record/translate/translate.h"

/* Where a thread waits. A wait's parts come in separate records, which its number joins. */
struct wait_site {
	uint32_t wait;
	const struct pp_wait_kind *kind;
	uint64_t lock;
	const struct pp_stack *stack;
};

struct wait_waker {
	uint32_t wait;
	uint32_t kind, thread;
	enum pp_wake_cause cause;
	const char *name;
	const struct pp_stack *stack;
};

struct target_thread {
	struct pp_thread_info info; /* without the strings */
	struct pp_target_process *process;
	struct pp_exit last; /* the clocks of its latest record */
	struct wait_site site;
	struct wait_waker waker;
	struct wait_waker as_waker; /* in the last wake-up that came with this thread's stack */
};

struct pp_translator {
	struct pp_item_decoder base;
	struct ppk_config config;
	uint64_t start_stall, latest;
	bool lost;
	const char *const *value_names;
	const struct pp_stream *stream;
	struct pp_spaces *spaces;
	struct pp_kernel_stacks *kernel_stacks;
	GHashTable *threads, *cgroups;
};

static void drop_process(void *id, void *thread, void *unused)
{
	pp_spaces_leave(NULL, ((struct target_thread *)thread)->process);
}

static void free_translator(struct pp_item_decoder *base)
{
	struct pp_translator *translator = (struct pp_translator *)base;

	g_hash_table_foreach(translator->threads, drop_process, NULL);
	g_hash_table_unref(translator->threads);
	g_clear_pointer(&translator->cgroups, g_hash_table_unref);
	pp_spaces_free(translator->spaces);
	pp_kernel_stacks_free(translator->kernel_stacks);
	g_free(translator);
}

static void move_waker(struct wait_waker *waker, struct pp_stacks *stacks)
{
	waker->stack = pp_stacks_copy(stacks, waker->stack);
	waker->name = pp_stacks_string(stacks, waker->name);
}

static void move_thread(void *id, void *data, void *stacks)
{
	struct target_thread *thread = data;

	thread->site.stack = pp_stacks_copy(stacks, thread->site.stack);
	move_waker(&thread->waker, stacks);
	move_waker(&thread->as_waker, stacks);
}

static void move_stacks(struct pp_item_decoder *base, struct pp_stacks *stacks)
{
	struct pp_translator *translator = (struct pp_translator *)base;

	g_hash_table_foreach(translator->threads, move_thread, stacks);
}

static const struct ppk_stack *stack_of(const struct ppk_event *event)
{
	return event->head.flags & PPK_HAS_STACK ? (const struct ppk_stack *)(event + 1) : NULL;
}

size_t pp_translate_used(const struct ppk_head *head, size_t size)
{
	const struct ppk_event *event = (const void *)head;
	const struct ppk_mapping *mapping = (const void *)head;

	if (head->type == PPK_MAPPING)
		return offsetof(struct ppk_mapping, names) + mapping->names_size;
	if (stack_of(event))
		return sizeof(*event) + sizeof(struct ppk_stack) + stack_of(event)->user_size;
	return MIN(size, sizeof(*event));
}

static struct target_thread *find(struct pp_translator *translator, uint32_t id)
{
	return g_hash_table_lookup(translator->threads, GUINT_TO_POINTER(id));
}

static const char *cgroup_path(struct pp_translator *translator, uint64_t id)
{
	void *key = GSIZE_TO_POINTER(id);

	if (!translator->cgroups || !g_hash_table_contains(translator->cgroups, key)) {
		g_clear_pointer(&translator->cgroups, g_hash_table_unref);
		translator->cgroups = pp_cgroup_list();
		if (!g_hash_table_contains(translator->cgroups, key))
			g_hash_table_insert(translator->cgroups, key, NULL);
	}
	return g_hash_table_lookup(translator->cgroups, key);
}

static uint32_t visible_pid(uint32_t pid)
{
	return pid & PPK_FOREIGN_PID ? 0 : pid;
}

static struct target_thread *add_thread(struct pp_translator *translator,
					const struct ppk_identity *who)
{
	struct target_thread *thread = g_new0(struct target_thread, 1),
			     *parent = find(translator, who->parent);
	bool root = translator->config.target == PP_TARGET_COMMAND && who->head.thread == 1;

	thread->process = pp_spaces_join(translator->spaces, who, parent ? parent->process : NULL);
	thread->info = (struct pp_thread_info){
		.flags = (root ? PP_THREAD_ROOT : 0) |
			 (who->head.flags & PPK_KTHREAD ? PP_THREAD_KERNEL : 0),
		.parent = parent ? who->parent : 0,
		.process = thread->process->id,
		.born = who->born,
	};
	g_hash_table_insert(translator->threads, GUINT_TO_POINTER(who->head.thread), thread);
	return thread;
}

static int put_identity(struct pp_translator *translator, const struct ppk_identity *who)
{
	static const enum pp_thread_change changes[] = {
		[PPK_ATTACHED] = PP_THREAD_ATTACHED, [PPK_FORKED] = PP_THREAD_FORKED,
		[PPK_EXECED] = PP_THREAD_EXECED,     [PPK_RENAMED] = PP_THREAD_RENAMED,
		[PPK_MOVED] = PP_THREAD_MOVED,	     [PPK_REPEATED] = PP_THREAD_RENAMED,
	};
	struct pp_record record = {
		.type = PP_REC_THREAD,
		.thread = who->head.thread,
		.time = who->head.time,
	};
	struct target_thread *thread = find(translator, record.thread);
	enum pp_thread_change change = changes[who->head.type];

	/* Any of these records stands in for the first, if that was lost. */
	if (!thread) {
		thread = add_thread(translator, who);
		change = who->parent || who->head.type == PPK_FORKED ? PP_THREAD_FORKED :
								       PP_THREAD_ATTACHED;
		record.time = who->born;
	} else if (who->head.type == PPK_EXECED || who->head.type == PPK_REPEATED) {
		pp_spaces_exec(translator->spaces, thread->process, who->exec_id);
	}
	pp_resolver_set_owner(translator->stream->resolver, who->pid, who->uid, who->gid);
	record.info = thread->info;
	record.info.change = change;
	record.info.pid = visible_pid(who->pid);
	record.info.tid = visible_pid(who->tid);
	record.info.comm = who->comm;
	record.info.cgroup = cgroup_path(translator, who->cgroup_id);
	return pp_sink_put(translator->stream->sink, &record);
}

/* Of a 32-bit task's calls only futex matters, for its address. The others show in the stack. */
static long syscall_of(const struct ppk_call *call)
{
	const int futex = 240, futex_time64 = 422; /* on both x86 and arm */

	if (!call->compat)
		return call->number;
	return call->number == futex || call->number == futex_time64 ? SYS_futex : PP_NO_SYSCALL;
}

/* A record's own stack is the best, unless its user part was out of reach. */
static void note_site(struct pp_translator *translator, struct target_thread *thread,
		      const struct ppk_event *event)
{
	const struct ppk_stack *stack = stack_of(event);
	struct wait_site *site = &thread->site;
	struct pp_wait_evidence evidence;

	if (site->wait == event->wait && site->stack && (!stack || stack->user == PPK_USER_REGS))
		return;
	*site = (struct wait_site){ .wait = event->wait };
	if (!stack)
		return;
	evidence = (struct pp_wait_evidence){
		.by_stack = pp_kernel_stacks_wait(translator->kernel_stacks,
						  translator->stream->resolver, stack),
		.syscall = syscall_of(&stack->call),
		.file_type = stack->call.file_type,
		.anonymous_name = stack->call.anonymous_name,
		.in_iowait = stack->call.in_iowait,
	};
	site->stack = pp_spaces_stack(translator->spaces, thread->process, stack, true);
	site->kind = pp_wait_kind_of(&evidence);
	site->lock = evidence.syscall == SYS_futex ? stack->call.argument : 0;
}

static void note_waker(struct pp_translator *translator, struct target_thread *thread,
		       const struct ppk_event *event)
{
	const struct pp_stream *stream = translator->stream;
	const struct ppk_stack *stack = stack_of(event);
	struct target_thread *running = find(translator, event->waker);
	struct wait_waker *waker = &thread->waker;
	struct pp_wake wake;
	const char *name;

	if (event->head.flags & PPK_SAME_CALL) {
		*waker = running ? running->as_waker : (struct wait_waker){};
		waker->wait = event->wait;
		return;
	}
	wake = pp_kernel_stacks_wake(translator->kernel_stacks, translator->stream->resolver,
				     stack);
	name = wake.device;
	*waker = (struct wait_waker){ .wait = event->wait, .kind = wake.kind, .cause = wake.cause };
	if (waker->kind == PP_WAKER_THREAD) {
		if (event->head.flags & PPK_IDLE_WAKER) {
			waker->kind = PP_WAKER_INTERRUPT;
		} else if (running) {
			waker->kind = PP_WAKER_THREAD;
			waker->thread = event->waker;
			waker->stack =
				pp_spaces_stack(translator->spaces, running->process, stack, true);
		} else {
			waker->kind = PP_WAKER_OUTSIDE;
			name = event->waker_comm;
		}
	}
	waker->name = pp_stacks_string(stream->stacks, name);
	if (running)
		running->as_waker = *waker;
}

static void fill_sample(struct pp_translator *translator, struct target_thread *thread,
			const struct ppk_event *event, struct pp_cpu_sample *sample,
			struct pp_value *values)
{
	sample->stack =
		pp_spaces_stack(translator->spaces, thread->process, stack_of(event), false);
	sample->period = event->period;
	sample->cpu = event->cpu;
	sample->level = MIN(event->level, PP_MAX_LEVEL);
	sample->values = values;
	for (uint32_t i = 0; translator->value_names[i]; sample->nr_values = ++i) {
		bool known = event->known & 1U << i;

		values[i] = (struct pp_value){ translator->value_names[i],
					       known ? event->values[i] : 0, known };
	}
}

/* The stall clock is read a little after the time. */
static struct pp_wait_times times_of(const struct ppk_event *event)
{
	struct pp_wait_times times = event->times;

	times.stall_blocked = MIN(times.stall_blocked, times.blocked);
	times.stall_runnable = MIN(times.stall_runnable, times.runnable);
	return times;
}

static void fill_wait(const struct target_thread *thread, const struct ppk_event *event,
		      struct pp_wait *wait)
{
	const struct wait_waker *waker =
		thread->waker.wait == event->wait ? &thread->waker : &(struct wait_waker){};

	wait->stack = thread->site.stack;
	wait->times = times_of(event);
	wait->cpu = event->cpu;
	wait->class = event->state == PP_STATE_BLOCKED ?
			      pp_wait_class_of(thread->site.kind, waker->cause) :
			      PP_WAIT_CPU;
	wait->lock = wait->class == PP_WAIT_LOCK ? thread->site.lock : 0;
	wait->flags = event->head.flags & PPK_SHORT ? PP_WAIT_SHORT : 0;
	wait->short_blocked = event->short_blocked;
	wait->short_runnable = event->short_runnable;
	wait->waker_kind = waker->kind;
	wait->waker = waker->thread;
	wait->waker_name = waker->name;
	wait->waker_stack = waker->stack;
}

static void fill_state(const struct target_thread *thread, const struct ppk_event *event,
		       struct pp_state *state)
{
	state->state = event->state;
	if (event->state == PP_STATE_RUNNING)
		return;
	state->stack = thread->site.stack;
	state->times = times_of(event);
	state->class = event->times.blocked ? pp_wait_class_of(thread->site.kind, PP_CAUSE_OTHER) :
					      PP_WAIT_CPU;
	state->lock = state->class == PP_WAIT_LOCK ? thread->site.lock : 0;
}

static uint64_t last_seen(const struct target_thread *thread)
{
	const struct pp_clocks *clocks = &thread->last.clocks;

	return thread->info.born + clocks->running + clocks->runnable + clocks->blocked;
}

static int put_event(struct pp_translator *translator, struct target_thread *thread,
		     const struct ppk_event *event)
{
	struct pp_record record = { .thread = event->head.thread, .time = event->head.time };
	uint64_t stall = pp_less(event->stall, translator->start_stall);
	struct pp_value values[PPK_MAX_VALUES];
	struct pp_clocks clocks = event->clocks;

	clocks.wall = MIN(clocks.wall, clocks.running);
	/* A sweep or an NMI takes no lock, and may have read the clocks during an update. */
	if (clocks.running + clocks.runnable + clocks.blocked != record.time - thread->info.born &&
	    event->head.type != PPK_EXIT)
		return 0;
	if (record.time >= last_seen(thread))
		thread->last = (struct pp_exit){ .clocks = clocks, .stall = stall };
	switch (event->head.type) {
	case PPK_SAMPLE:
		record.type = PP_REC_SAMPLE;
		record.sample = (struct pp_cpu_sample){ .clocks = clocks, .stall = stall };
		fill_sample(translator, thread, event, &record.sample, values);
		break;
	case PPK_WAIT:
		record.type = PP_REC_WAIT;
		record.wait = (struct pp_wait){ .clocks = clocks, .stall = stall };
		note_site(translator, thread, event);
		fill_wait(thread, event, &record.wait);
		break;
	case PPK_STATE:
		record.type = PP_REC_STATE;
		record.state = (struct pp_state){ .clocks = clocks, .stall = stall };
		if (event->wait >= thread->site.wait)
			note_site(translator, thread, event);
		else
			return 0;
		fill_state(thread, event, &record.state);
		break;
	default:
		record.type = PP_REC_EXIT;
		record.exit = (struct pp_exit){ .clocks = clocks, .stall = stall };
		record.exit.flags = (event->head.flags & PPK_KILLED ? PP_EXIT_KILLED : 0) |
				    (event->head.flags & PPK_LEFT ? PP_EXIT_LEFT : 0);
		pp_spaces_leave(translator->spaces, thread->process);
		g_hash_table_remove(translator->threads, GUINT_TO_POINTER(record.thread));
	}
	return pp_sink_put(translator->stream->sink, &record);
}

/*
 * Every living thread has answered the last sweep, at @end. The others end where they were last
 * seen, or the wait that they were in would seem to last to the end.
 */
static int put_lost_exits(struct pp_translator *translator, uint64_t end)
{
	GHashTableIter threads;
	void *id, *data;
	int err = 0;

	g_hash_table_iter_init(&threads, translator->threads);
	while (!err && g_hash_table_iter_next(&threads, &id, &data)) {
		const struct target_thread *thread = data;
		struct pp_record record = { PP_REC_EXIT, GPOINTER_TO_UINT(id), last_seen(thread),
					    .exit = thread->last };

		if (record.time < end)
			err = pp_sink_put(translator->stream->sink, &record);
	}
	return err;
}

static struct pp_log log_of(const struct pp_log_item *item, size_t size)
{
	size_t nr = (size - sizeof(*item)) / sizeof(*item->waits);
	size_t first = MIN(item->overwritten, nr);

	return (struct pp_log){ nr - first, item->waits + first };
}

static int put_item(struct pp_translator *translator, const struct ppk_head *head, size_t size)
{
	const struct pp_checkpoint_item *checkpoint = (const void *)head;
	const struct pp_levels_item *levels = (const void *)head;
	const struct pp_start_item *start = (const void *)head;
	struct pp_record record = { .time = translator->latest };
	int err = 0;

	switch (head->type) {
	case PP_ITEM_START:
		record.type = PP_REC_START;
		record.start = start->start;
		translator->start_stall = start->stall;
		break;
	case PP_ITEM_LEVELS:
		record.type = PP_REC_LEVELS;
		record.time = head->time;
		record.levels = (struct pp_levels){
			.from = levels->from,
			.nr = (size - sizeof(*levels)) / sizeof(struct pp_level),
			.levels = levels->levels,
		};
		break;
	case PP_ITEM_LOG:
		record.type = PP_REC_LOG;
		record.log = log_of((const void *)head, size);
		break;
	case PP_ITEM_CHECKPOINT:
		record.type = PP_REC_CHECKPOINT;
		record.checkpoint = checkpoint->totals;
		translator->lost = checkpoint->totals.lost;
		break;
	default:
		record.type = PP_REC_END;
		err = translator->lost ? put_lost_exits(translator, head->time) : 0;
	}
	return err ?: pp_sink_put(translator->stream->sink, &record);
}

static int translate(struct pp_item_decoder *base, const void *item, size_t size,
		     const struct pp_stream *stream)
{
	struct pp_translator *translator = (struct pp_translator *)base;
	const struct ppk_head *head = item;
	struct target_thread *thread = find(translator, head->thread);

	translator->stream = stream;
	if (!translator->spaces)
		translator->spaces = pp_spaces_new(&translator->config, stream->resolver);
	if (!pp_item_is_mapping(head) && head->type != PP_ITEM_END)
		translator->latest = MAX(translator->latest, head->time);
	if (head->type >= PP_ITEM_START && head->type <= PP_ITEM_END)
		return put_item(translator, head, size);
	pp_resolver_set_time(stream->resolver, head->time);
	if (head->type < PPK_MAPPING)
		return put_identity(translator, item);
	if (head->type == PPK_MAPPING)
		pp_spaces_map(translator->spaces, item);
	else if (pp_item_is_mapping(head))
		pp_spaces_map_from_perf(translator->spaces, item);
	else if (thread && head->type == PPK_EARLY_STACK)
		note_site(translator, thread, item);
	else if (thread && head->type == PPK_WAKE)
		note_waker(translator, thread, item);
	else if (thread)
		return put_event(translator, thread, item);
	return 0;
}

struct pp_item_decoder *pp_translator_new(const struct ppk_config *config,
					  const char *const *value_names,
					  struct pp_kernel_namer namer)
{
	struct pp_translator *translator = g_new0(struct pp_translator, 1);

	translator->base = (struct pp_item_decoder){ translate, move_stacks, free_translator };
	translator->config = *config;
	translator->value_names = value_names;
	translator->kernel_stacks = pp_kernel_stacks_new(namer);
	translator->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return &translator->base;
}
