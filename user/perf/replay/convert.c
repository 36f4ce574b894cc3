// SPDX-License-Identifier: GPL-2.0-only
#include "file/classify.h"
#include "perf/abi/stack.h"
#include "perf/replay/convert.h"

/* An NMI can sample a thread for this long after its switch-out, or before its switch-in. */
#define SWITCH_WINDOW (200 * PP_USEC)
/* How long a tid stays that of a dying thread, unless a fork reuses it. */
#define TID_LINGERS (2 * PP_SEC)
/* Records do not say why a thread ended. This soon after its process's first, it was killed. */
#define GROUP_EXIT (100 * PP_MSEC)
/* The adaptive threshold keeps the file to 5,000 waits a second. */
#define WAIT_COST (200 * PP_USEC)
/* It doubles with each step of backlog, up to a second. */
#define BACKLOG_STEP (100 * PP_MSEC)
#define BACKLOG_MAX (11 * BACKLOG_STEP - 1)
/* How many quanta of short waits may pile up until one of them has a stack. */
#define MAX_QUANTA_WITHOUT_STACK 64

struct pp_converter *pp_converter_new(const struct pp_converter_options *options,
				      struct pp_resolver *resolver, struct pp_sink *sink,
				      uint64_t start)
{
	struct pp_converter *converter = g_new0(struct pp_converter, 1);

	converter->options = *options;
	converter->totals.threshold = options->threshold ?: PP_THRESHOLD_MIN;
	converter->exited = g_hash_table_new(NULL, NULL);
	pp_tasks_init(&converter->tasks, resolver, sink);
	pp_replay_init(&converter->replay, start);
	return converter;
}

void pp_converter_free(struct pp_converter *converter)
{
	pp_tasks_clear(&converter->tasks);
	g_hash_table_unref(converter->exited);
	g_free(converter);
}

void pp_converter_move_stacks(struct pp_converter *converter, struct pp_stacks *stacks)
{
	g_autoptr(GPtrArray) tasks = pp_tasks_list(&converter->tasks);

	for (size_t i = 0; i < tasks->len; i++) {
		struct pp_task *task = tasks->pdata[i];

		task->open_wait.stack = pp_stacks_copy(stacks, task->open_wait.stack);
		task->open_wait.waker_stack = pp_stacks_copy(stacks, task->open_wait.waker_stack);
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

static const struct pp_stack *stack_of(struct pp_converter *converter, struct pp_task *task,
				       uint64_t ns)
{
	const struct pp_converter_options *options = &converter->options;
	struct pp_open_wait *open_wait = &task->open_wait;
	struct pp_perf_event event;

	if (open_wait->attr && pp_perf_parse(open_wait->sample->data, open_wait->attr, &event))
		open_wait->stack = pp_perf_stack(converter->tasks.resolver, options->arch, &event);
	open_wait->attr = NULL;
	if (!open_wait->stack && options->find_stack)
		open_wait->stack = options->find_stack(options->context, task, ns);
	return open_wait->stack;
}

static uint32_t class_of(const struct pp_task *task, bool blocked, const struct pp_stack *stack)
{
	if (!task->wait.blocked && !blocked)
		return PP_WAIT_CPU;
	return pp_wait_class_of(pp_wait_kind_of_stack(stack), task->open_wait.cause);
}

static void adapt(struct pp_converter *converter)
{
	uint64_t backlog = pp_budget_backlog(&converter->budget, converter->replay.now.time);

	converter->totals.threshold = pp_threshold(converter->options.threshold,
						   PP_THRESHOLD_MIN << backlog / BACKLOG_STEP);
}

/* Takes no random bits, so that a file reads the same each time. */
static void take_share(struct pp_short_waits *waits, uint64_t ns, uint64_t quantum, bool has_stack,
		       struct pp_share *share)
{
	waits->pending += ns;
	if (ns && (has_stack || waits->pending / quantum >= MAX_QUANTA_WITHOUT_STACK))
		pp_short_waits_take(waits, quantum, 0, share);
}

static void put_wait(struct pp_converter *converter, struct pp_task *task, struct pp_record *record)
{
	struct pp_wait *wait = &record->wait;
	uint64_t weight = wait->short_blocked.weight + wait->short_runnable.weight;

	wait->clocks = task->sched.clocks;
	wait->times = task->wait;
	wait->stack = stack_of(converter, task, weight ?: task->wait.blocked + task->wait.runnable);
	wait->stall = converter->replay.now.stall;
	wait->cpu = task->cpu == PP_PERF_NONE ? 0 : task->cpu;
	wait->class = class_of(task, wait->flags & PP_WAIT_CUT, wait->stack);
	wait->waker_kind = task->open_wait.waker_kind;
	wait->waker = task->open_wait.waker;
	wait->waker_stack = task->open_wait.waker_stack;
	pp_tasks_put(&converter->tasks, record);
	pp_budget_charge(&converter->budget, record->time, WAIT_COST, BACKLOG_MAX);
	/* A thread that has never run has left no CPU. */
	converter->stackless += !wait->stack && !weight && wait->clocks.running;
}

/* @task's wait is over, and in its clocks. @flags are enum pp_wait_flag. */
static void end_wait(struct pp_converter *converter, struct pp_task *task, uint32_t flags)
{
	struct pp_record record = { PP_REC_WAIT, task->id, converter->replay.now.time,
				    .wait.flags = flags };
	struct pp_open_wait *open_wait = &task->open_wait;
	uint64_t threshold = converter->totals.threshold;
	struct pp_wait *wait = &record.wait;

	if (record.time < open_wait->captured)
		open_wait->stack = NULL;
	if (task->wait.blocked + task->wait.runnable < threshold && !open_wait->shown) {
		bool has_stack =
			open_wait->attr || open_wait->stack || !converter->options.wait_stacks;

		wait->flags |= PP_WAIT_SHORT;
		take_share(&task->short_blocked, task->wait.blocked, threshold, has_stack,
			   &wait->short_blocked);
		take_share(&task->short_runnable, task->wait.runnable, threshold, has_stack,
			   &wait->short_runnable);
	}
	if (!(wait->flags & PP_WAIT_SHORT) || wait->short_blocked.weight ||
	    wait->short_runnable.weight)
		put_wait(converter, task, &record);
	*open_wait = (struct pp_open_wait){ .sample = open_wait->sample };
	adapt(converter);
}

static void put_state(struct pp_converter *converter, struct pp_task *task)
{
	struct pp_sched_thread now = pp_replay_read(&converter->replay, &task->sched, &task->wait);
	struct pp_record record = { .type = PP_REC_STATE, task->id, now.since.time };
	struct pp_state *state = &record.state;

	state->clocks = now.clocks;
	state->state = now.state;
	state->stall = now.since.stall;
	if (state->state != PP_STATE_RUNNING) {
		state->stack = stack_of(converter, task, 0);
		state->times = task->wait;
		state->class = class_of(task, now.state == PP_STATE_BLOCKED, state->stack);
		task->open_wait.shown = true;
	}
	pp_tasks_put(&converter->tasks, &record);
}

static bool is_running(const struct pp_task *task)
{
	return task->sched.state == PP_STATE_RUNNING;
}

static struct pp_task *current_on(const struct pp_converter *converter, uint32_t cpu)
{
	return cpu < PP_MAX_LEVEL ? converter->on_cpu[cpu] : NULL;
}

static void leave_cpu(struct pp_converter *converter, const struct pp_task *task)
{
	if (current_on(converter, task->cpu) == task)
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
	leave_cpu(converter, task);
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
		g_hash_table_lookup(converter->exited, GUINT_TO_POINTER(task->info.pid));

	if (first_ended && task->info.tid != task->info.pid &&
	    replay->now.time - GPOINTER_TO_SIZE(first_ended) < GROUP_EXIT)
		record.exit.flags |= PP_EXIT_KILLED;
	leave_cpu(converter, task);
	if (is_running(task)) {
		pp_replay_switch_out(replay, &task->sched, PP_STATE_BLOCKED);
	} else {
		task->sched = pp_replay_read(replay, &task->sched, &task->wait);
		end_wait(converter, task, PP_WAIT_CUT);
	}
	record.exit.clocks = task->sched.clocks;
	record.exit.stall = replay->now.stall;
	pp_tasks_put(&converter->tasks, &record);
	if (!(flags & PP_EXIT_LEFT))
		g_hash_table_insert(converter->exited, GUINT_TO_POINTER(task->info.tid),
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
	    g_hash_table_contains(converter->exited, GUINT_TO_POINTER(event->tid)))
		return task;
	task = pp_tasks_add(&converter->tasks, event->pid, event->tid);
	if (options->discover)
		options->discover(options->context, task);
	pp_convert_join(converter, task, PP_STATE_RUNNING);
	return task;
}

/* @task is NULL for the idle task, and for others outside the target. */
static void switch_in(struct pp_converter *converter, struct pp_task *task, uint32_t cpu)
{
	struct pp_task *other = current_on(converter, cpu);

	/* Its switch-out was lost, or it had left the target. */
	if (other && other != task)
		switch_out(converter, other, PP_STATE_BLOCKED);
	if (!task)
		return;
	leave_cpu(converter, task);
	task->cpu = cpu;
	task->seen = converter->replay.now.time;
	if (cpu < PP_MAX_LEVEL)
		converter->on_cpu[cpu] = task;
	if (is_running(task))
		return;
	pp_replay_switch_in(&converter->replay, &task->sched, &task->wait);
	end_wait(converter, task, 0);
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
		task = current_on(converter, event->cpu);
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
	g_hash_table_remove(converter->exited, GUINT_TO_POINTER(event->tid));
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
	g_hash_table_remove(converter->exited, GUINT_TO_POINTER(event->tid));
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
		       const struct pp_cpu_sample *sample)
{
	const struct pp_replay *replay = &converter->replay;
	struct pp_record record = { PP_REC_SAMPLE, task->id, replay->now.time, .sample = *sample };

	pp_sched_run(&task->sched, &replay->now);
	record.sample.clocks = task->sched.clocks;
	record.sample.stall = replay->now.stall;
	record.sample.level = MIN(replay->clock.level, PP_MAX_LEVEL);
	pp_tasks_put(&converter->tasks, &record);
}

void pp_convert_wait_sample(struct pp_converter *converter, const struct pp_perf_event *event)
{
	struct pp_task *task = pp_convert_sampled(converter, event);

	if (!task)
		return;
	if (!task->open_wait.sample)
		task->open_wait.sample = g_byte_array_new();
	g_byte_array_set_size(task->open_wait.sample, 0);
	g_byte_array_append(task->open_wait.sample, event->data, event->header.size);
	task->open_wait.attr = event->attr;
}

void pp_convert_wake(struct pp_converter *converter, struct pp_task *task,
		     const struct pp_task *waker, const struct pp_stack *waker_stack)
{
	struct pp_wake wake = pp_wake_of_stack(waker_stack);

	pp_sched_wake(&task->sched, converter->replay.now.time, converter->replay.now.stall);
	task->open_wait.cause = wake.cause;
	if (waker) {
		task->open_wait.waker_kind = PP_WAKER_THREAD;
		task->open_wait.waker = waker->id;
		task->open_wait.waker_stack = waker_stack;
		return;
	}
	task->open_wait.waker_kind =
		wake.kind == PP_WAKER_TIMER ? PP_WAKER_TIMER : PP_WAKER_INTERRUPT;
}

/* The kernel reports a loss with the next record that fits, so it names the likeliest victim. */
void pp_convert_loss(struct pp_converter *converter, const struct pp_perf_event *lost,
		     bool only_samples)
{
	struct pp_task *task = pp_tasks_find(&converter->tasks, lost->tid);
	struct pp_task *other = current_on(converter, lost->cpu);

	if (task)
		task->sched.clocks.lost += lost->lost;
	if (other && other != task && !only_samples)
		other->sched.clocks.lost++;
}

static gboolean has_expired(void *tid, void *when, void *now)
{
	return GPOINTER_TO_SIZE(now) - GPOINTER_TO_SIZE(when) > TID_LINGERS;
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
		else if (last || !task->open_wait.shown)
			put_state(converter, task);
	}
	g_hash_table_foreach_remove(converter->exited, has_expired, GSIZE_TO_POINTER(record.time));
	converter->totals.switches = converter->replay.switches;
	record.checkpoint = converter->totals;
	pp_tasks_put(&converter->tasks, &record);
}
