// SPDX-License-Identifier: GPL-2.0-only
#include "perf/replay/convert.h"
#include "perf/replay/waits.h"

/* An NMI can sample a thread for this long after its switch-out, or before its switch-in. */
#define SWITCH_WINDOW (200 * PP_USEC)
/* How long a tid stays that of a dying thread, unless a fork reuses it. */
#define MOURNING (2 * PP_SEC)
/* Records do not say why a thread ended. This soon after its process's first, it was killed. */
#define GROUP_EXIT (100 * PP_MSEC)

struct pp_converter *pp_converter_new(const struct pp_converter_options *options,
				      struct pp_resolver *sym, struct pp_sink *sink, uint64_t start)
{
	struct pp_converter *converter = g_new0(struct pp_converter, 1);

	converter->options = *options;
	converter->totals.threshold = options->threshold ?: PP_THRESHOLD_MIN;
	converter->departed = g_hash_table_new(NULL, NULL);
	pp_tasks_init(&converter->tasks, sym, sink);
	pp_replay_init(&converter->replay, start);
	return converter;
}

void pp_converter_free(struct pp_converter *converter)
{
	pp_tasks_clear(&converter->tasks);
	g_hash_table_unref(converter->departed);
	g_free(converter);
}

void pp_converter_move_stacks(struct pp_converter *converter, struct pp_stacks *stacks)
{
	g_autoptr(GPtrArray) tasks = pp_tasks_list(&converter->tasks);

	for (size_t i = 0; i < tasks->len; i++) {
		struct pp_task *task = tasks->pdata[i];

		task->facts.stack = pp_stacks_copy(stacks, task->facts.stack);
		task->facts.waker_stack = pp_stacks_copy(stacks, task->facts.waker_stack);
	}
}

static void put_levels(struct pp_converter *converter)
{
	struct pp_record record = { .type = PP_REC_LEVELS, .time = converter->replay.now.time };

	record.levels = pp_replay_take_levels(&converter->replay, converter->levels);
	if (record.levels.nr)
		pp_tasks_put(&converter->tasks, &record);
}

void pp_convert_advance(struct pp_converter *converter, uint64_t time)
{
	while (pp_replay_advance(&converter->replay, time))
		put_levels(converter);
}

enum pp_run_state pp_convert_state(const struct pp_converter *converter, const struct pp_task *task)
{
	return pp_sched_state(&task->sched, converter->replay.now.time);
}

static bool is_running(const struct pp_task *task)
{
	return task->sched.state == PP_STATE_RUNNING;
}

static struct pp_task *occupant(const struct pp_converter *converter, uint32_t cpu)
{
	return cpu < PP_MAX_LEVEL ? converter->on_cpu[cpu] : NULL;
}

static void vacate(struct pp_converter *converter, const struct pp_task *task)
{
	if (occupant(converter, task->cpu) == task)
		converter->on_cpu[task->cpu] = NULL;
}

/* Nothing marks the last switch of a thread that has called exit, so we take the first. */
static void switch_out(struct pp_converter *converter, struct pp_task *task,
		       enum pp_run_state state)
{
	if (task->exiting) {
		pp_convert_exit(converter, task, 0);
		return;
	}
	vacate(converter, task);
	task->seen = converter->replay.now.time;
	pp_replay_switch_out(&converter->replay, &task->sched, state);
}

void pp_convert_join(struct pp_converter *converter, struct pp_task *task, enum pp_run_state state)
{
	task->seen = converter->replay.now.time;
	pp_tasks_announce(&converter->tasks, task, converter->replay.now.time);
	task->short_blocked.stretch = task->short_runnable.stretch = converter->totals.threshold;
	pp_replay_join(&converter->replay, &task->sched, state);
}

void pp_convert_exit(struct pp_converter *converter, struct pp_task *task, uint32_t flags)
{
	struct pp_replay *replay = &converter->replay;
	struct pp_record record = { PP_REC_EXIT, task->id, replay->now.time, .exit.flags = flags };
	void *first_ended =
		g_hash_table_lookup(converter->departed, GUINT_TO_POINTER(task->info.pid));

	if (first_ended && task->info.tid != task->info.pid &&
	    replay->now.time - GPOINTER_TO_SIZE(first_ended) < GROUP_EXIT)
		record.exit.flags |= PP_EXIT_KILLED;
	vacate(converter, task);
	if (is_running(task)) {
		pp_replay_switch_out(replay, &task->sched, PP_STATE_BLOCKED);
	} else {
		task->sched = pp_replay_read(replay, &task->sched, &task->wait);
		pp_waits_end(converter, task, PP_WAIT_CUT);
	}
	record.exit.clocks = task->sched.clocks;
	record.exit.stall = replay->now.stall;
	pp_tasks_put(&converter->tasks, &record);
	if (!(flags & PP_EXIT_LEFT))
		g_hash_table_insert(converter->departed, GUINT_TO_POINTER(task->info.tid),
				    GSIZE_TO_POINTER(replay->now.time));
	pp_tasks_remove(&converter->tasks, task);
}

/* The thread of @event, which is on a CPU. */
static struct pp_task *find_or_discover(struct pp_converter *converter,
					const struct pp_perf_event *event)
{
	const struct pp_converter_options *options = &converter->options;
	struct pp_task *task = pp_tasks_find(&converter->tasks, event->tid);

	if (task || !event->tid || event->tid == PP_PERF_NONE ||
	    g_hash_table_contains(converter->departed, GUINT_TO_POINTER(event->tid)))
		return task;
	task = pp_tasks_add(&converter->tasks, event->pid, event->tid);
	if (options->discover)
		options->discover(options->context, task);
	pp_convert_join(converter, task, PP_STATE_RUNNING);
	return task;
}

/* @task is NULL for the idle task and other strangers. */
static void switch_in(struct pp_converter *converter, struct pp_task *task, uint32_t cpu)
{
	struct pp_task *other = occupant(converter, cpu);

	/* Its switch-out was lost, or it had left the target. */
	if (other && other != task)
		switch_out(converter, other, PP_STATE_BLOCKED);
	if (!task)
		return;
	vacate(converter, task);
	task->cpu = cpu;
	task->seen = converter->replay.now.time;
	if (cpu < PP_MAX_LEVEL)
		converter->on_cpu[cpu] = task;
	if (is_running(task))
		return;
	pp_replay_switch_in(&converter->replay, &task->sched, &task->wait);
	pp_waits_end(converter, task, 0);
}

static void convert_switch(struct pp_converter *converter, const struct pp_perf_event *event)
{
	bool preempted = event->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	struct pp_task *task = find_or_discover(converter, event);

	if (!(event->header.misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		switch_in(converter, task, event->cpu);
		return;
	}
	/* A thread that has been reaped has no tid. */
	if (event->tid == PP_PERF_NONE)
		task = occupant(converter, event->cpu);
	/* Two events that watch the same thread both report each switch. */
	if (task && is_running(task))
		switch_out(converter, task, preempted ? PP_STATE_RUNNABLE : PP_STATE_BLOCKED);
}

static void convert_fork(struct pp_converter *converter, const struct pp_perf_event *event)
{
	struct pp_task *old = pp_tasks_find(&converter->tasks, event->tid);

	if (!converter->options.follow_forks || !event->tid)
		return;
	if (old && !old->exiting && old->info.pid == event->pid &&
	    converter->replay.now.time - old->info.born < PP_SEC)
		return; /* reported twice, or found in /proc just before */
	if (old)
		pp_convert_exit(converter, old, 0);
	g_hash_table_remove(converter->departed, GUINT_TO_POINTER(event->tid));
	pp_convert_join(converter, pp_tasks_fork(&converter->tasks, event), PP_STATE_RUNNABLE);
}

static void convert_exit(struct pp_converter *converter, const struct pp_perf_event *event)
{
	struct pp_task *task = pp_tasks_find(&converter->tasks, event->tid);

	if (!task)
		return;
	switch_in(converter, task, event->cpu);
	if (converter->options.cpu_wide)
		task->exiting = true;
	else
		pp_convert_exit(converter, task, 0);
}

/* A thread that calls exec kills the others of its process, and takes the tid of the first. */
static struct pp_task *find_execing(struct pp_converter *converter,
				    const struct pp_perf_event *event)
{
	struct pp_task *task = pp_tasks_find(&converter->tasks, event->tid);

	if (task && !task->exiting)
		return task;
	if (task)
		pp_convert_exit(converter, task, PP_EXIT_KILLED);
	g_hash_table_remove(converter->departed, GUINT_TO_POINTER(event->tid));
	task = pp_tasks_only_thread(&converter->tasks, event->pid);
	if (!task)
		return find_or_discover(converter, event);
	pp_tasks_renumber(&converter->tasks, task, event->tid);
	return task;
}

static void convert_comm(struct pp_converter *converter, const struct pp_perf_event *event)
{
	bool exec = event->header.misc & PERF_RECORD_MISC_COMM_EXEC;
	struct pp_task *task = exec ? find_execing(converter, event) :
				      pp_tasks_find(&converter->tasks, event->tid);

	if (!task)
		return;
	if (exec)
		switch_in(converter, task, event->cpu);
	pp_tasks_rename(&converter->tasks, task, event->comm, exec, converter->replay.now.time);
}

void pp_convert_event(struct pp_converter *converter, const struct pp_perf_event *event)
{
	pp_convert_advance(converter, event->time);
	switch (event->header.type) {
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		convert_switch(converter, event);
		break;
	case PERF_RECORD_FORK:
		convert_fork(converter, event);
		break;
	case PERF_RECORD_EXIT:
		convert_exit(converter, event);
		break;
	case PERF_RECORD_COMM:
		convert_comm(converter, event);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		pp_tasks_map(&converter->tasks, event);
		break;
	default:
		break;
	}
}

struct pp_task *pp_convert_sampled(struct pp_converter *converter,
				   const struct pp_perf_event *event)
{
	struct pp_task *task;

	pp_convert_advance(converter, event->time);
	task = find_or_discover(converter, event);
	if (!task)
		return NULL;
	if (!is_running(task) && pp_perf_cpumode(event) != PERF_RECORD_MISC_USER &&
	    converter->replay.now.time - task->seen < SWITCH_WINDOW)
		return NULL;
	switch_in(converter, task, event->cpu);
	return task;
}

void pp_convert_sample(struct pp_converter *converter, struct pp_task *task,
		       const struct pp_sample *sample)
{
	const struct pp_replay *replay = &converter->replay;
	struct pp_record record = { PP_REC_SAMPLE, task->id, replay->now.time, .sample = *sample };

	pp_sched_run(&task->sched, &replay->now);
	record.sample.clocks = task->sched.clocks;
	record.sample.stall = replay->now.stall;
	record.sample.level = MIN(replay->clock.level, PP_MAX_LEVEL);
	pp_tasks_put(&converter->tasks, &record);
}

/* The kernel reports a loss with the next record that fits, so it names the likeliest victim. */
void pp_convert_loss(struct pp_converter *converter, const struct pp_perf_event *lost,
		     bool only_samples)
{
	struct pp_task *task = pp_tasks_find(&converter->tasks, lost->tid);
	struct pp_task *other = occupant(converter, lost->cpu);

	if (task)
		task->sched.clocks.lost += lost->lost;
	if (other && other != task && !only_samples)
		other->sched.clocks.lost++;
}

static gboolean is_long_gone(void *tid, void *when, void *now)
{
	return GPOINTER_TO_SIZE(now) - GPOINTER_TO_SIZE(when) > MOURNING;
}

void pp_convert_checkpoint(struct pp_converter *converter, bool last)
{
	struct pp_record record = { .type = PP_REC_CHECKPOINT, .time = converter->replay.now.time };
	g_autoptr(GPtrArray) tasks = pp_tasks_list(&converter->tasks);

	put_levels(converter);
	for (size_t i = 0; i < tasks->len; i++) {
		struct pp_task *task = tasks->pdata[i];

		if (last && task->exiting)
			pp_convert_exit(converter, task, 0);
		else if (last || !task->facts.shown)
			pp_waits_show(converter, task);
	}
	g_hash_table_foreach_remove(converter->departed, is_long_gone,
				    GSIZE_TO_POINTER(record.time));
	converter->totals.switches = converter->replay.switches;
	record.checkpoint = converter->totals;
	pp_tasks_put(&converter->tasks, &record);
}
