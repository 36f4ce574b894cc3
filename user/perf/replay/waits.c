// SPDX-License-Identifier: GPL-2.0-only
#include "perf/replay/waits.h"
#include "file/classify.h"
#include "perf/abi/stack.h"

/* The adaptive threshold keeps the file to 5,000 waits a second. */
#define WAIT_COST (200 * PP_USEC)
/* It doubles with each step of backlog, up to a second. */
#define BACKLOG_STEP (100 * PP_MSEC)
#define BACKLOG_MAX (11 * BACKLOG_STEP - 1)
/* How many quanta of short waits may pile up until one of them has a stack. */
#define PATIENCE 64

void pp_waits_keep_sample(struct pp_converter *converter, const struct pp_perf_event *event)
{
	struct pp_task *task = pp_convert_sampled(converter, event);

	if (!task)
		return;
	if (!task->facts.sample)
		task->facts.sample = g_byte_array_new();
	g_byte_array_set_size(task->facts.sample, 0);
	g_byte_array_append(task->facts.sample, event->data, event->header.size);
	task->facts.attr = event->attr;
}

void pp_waits_wake(struct pp_converter *converter, struct pp_task *task,
		   const struct pp_task *waker, const struct pp_stack *waker_stack)
{
	struct pp_wake wake = pp_wake_of_stack(waker_stack);

	pp_sched_wake(&task->sched, converter->replay.now.time, converter->replay.now.stall);
	task->facts.cause = wake.cause;
	if (waker) {
		task->facts.waker_kind = PP_WAKER_THREAD;
		task->facts.waker = waker->id;
		task->facts.waker_stack = waker_stack;
		return;
	}
	task->facts.waker_kind = wake.kind == PP_WAKER_TIMER ? PP_WAKER_TIMER : PP_WAKER_INTERRUPT;
}

static const struct pp_stack *stack_of(struct pp_converter *converter, struct pp_task *task,
				       uint64_t ns)
{
	const struct pp_converter_options *options = &converter->options;
	struct pp_wait_facts *facts = &task->facts;
	struct pp_perf_event event;

	if (facts->attr && pp_perf_parse(facts->sample->data, facts->attr, &event))
		facts->stack = pp_perf_stack(converter->tasks.sym, options->arch, &event);
	facts->attr = NULL;
	if (!facts->stack && options->find_stack)
		facts->stack = options->find_stack(options->context, task, ns);
	return facts->stack;
}

enum pp_wait_class pp_waits_classify(const struct pp_stack *stack)
{
	return pp_wait_class_of(pp_wait_kind_of_stack(stack), PP_CAUSE_OTHER);
}

static uint32_t class_of(const struct pp_task *task, bool blocked, const struct pp_stack *stack)
{
	if (!task->wait.blocked && !blocked)
		return PP_WAIT_CPU;
	return pp_wait_class_of(pp_wait_kind_of_stack(stack), task->facts.cause);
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
	if (ns && (has_stack || waits->pending / quantum >= PATIENCE))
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
	wait->waker_kind = task->facts.waker_kind;
	wait->waker = task->facts.waker;
	wait->waker_stack = task->facts.waker_stack;
	pp_tasks_put(&converter->tasks, record);
	pp_budget_charge(&converter->budget, record->time, WAIT_COST, BACKLOG_MAX);
	/* A thread that has never run has left no CPU. */
	converter->stackless += !wait->stack && !weight && wait->clocks.running;
}

void pp_waits_end(struct pp_converter *converter, struct pp_task *task, uint32_t flags)
{
	struct pp_record record = { PP_REC_WAIT, task->id, converter->replay.now.time,
				    .wait.flags = flags };
	struct pp_wait_facts *facts = &task->facts;
	uint64_t threshold = converter->totals.threshold;
	struct pp_wait *wait = &record.wait;

	if (record.time < facts->captured)
		facts->stack = NULL;
	if (task->wait.blocked + task->wait.runnable < threshold && !facts->shown) {
		bool has_stack = facts->attr || facts->stack || !converter->options.wait_stacks;

		wait->flags |= PP_WAIT_SHORT;
		take_share(&task->short_blocked, task->wait.blocked, threshold, has_stack,
			   &wait->short_blocked);
		take_share(&task->short_runnable, task->wait.runnable, threshold, has_stack,
			   &wait->short_runnable);
	}
	if (!(wait->flags & PP_WAIT_SHORT) || wait->short_blocked.weight ||
	    wait->short_runnable.weight)
		put_wait(converter, task, &record);
	*facts = (struct pp_wait_facts){ .sample = facts->sample };
	adapt(converter);
}

void pp_waits_show(struct pp_converter *converter, struct pp_task *task)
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
		task->facts.shown = true;
	}
	pp_tasks_put(&converter->tasks, &record);
}
