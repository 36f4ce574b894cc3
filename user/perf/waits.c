// SPDX-License-Identifier: GPL-2.0-only
#include "perf/waits.h"
#include "file/classify.h"
#include "perf/stack.h"

/* The adaptive threshold keeps the file to 5,000 waits a second. */
#define WINDOW (100 * PP_MSEC)
#define WAITS_PER_WINDOW 500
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

	pp_replay_change(&converter->replay, &task->runner, PP_STATE_RUNNABLE);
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

static uint32_t class_of(const struct pp_task *task, const struct pp_stack *stack)
{
	if (!task->runner.wait.blocked && task->runner.state != PP_STATE_BLOCKED)
		return PP_WAIT_CPU;
	return pp_wait_class_of(pp_wait_kind_of_stack(stack), task->facts.cause);
}

static void adapt(struct pp_converter *converter)
{
	uint64_t *threshold = &converter->totals.threshold, now = converter->replay.now;
	bool crowded = converter->window_waits >= WAITS_PER_WINDOW;

	if (converter->options.threshold || (!crowded && now - converter->window < WINDOW))
		return;
	if (crowded)
		*threshold = MIN(2 * *threshold, PP_SEC);
	else if (converter->window_waits < WAITS_PER_WINDOW / 4)
		*threshold = MAX(*threshold / 2, PP_LOWEST_THRESHOLD);
	converter->window = now;
	converter->window_waits = 0;
}

/* See struct pp_share. */
static struct pp_share claim(uint64_t *unclaimed, uint64_t ns, uint64_t quantum, bool worthy)
{
	struct pp_share share = {};

	*unclaimed += ns;
	if (!ns || *unclaimed / quantum < (worthy ? 1 : PATIENCE))
		return share;
	share.carry = *unclaimed % quantum;
	share.weight = *unclaimed - share.carry;
	*unclaimed = share.carry;
	return share;
}

static void put_wait(struct pp_converter *converter, struct pp_task *task, struct pp_record *record)
{
	const struct pp_absence *absence = &task->runner.wait;
	struct pp_wait *wait = &record->wait;
	uint64_t weight = wait->short_blocked.weight + wait->short_runnable.weight;

	wait->clocks = task->runner.clocks;
	wait->stack = stack_of(converter, task, weight ?: absence->blocked + absence->runnable);
	wait->blocked = absence->blocked;
	wait->runnable = absence->runnable;
	wait->stall = converter->replay.stall;
	wait->stall_blocked = absence->stall_blocked;
	wait->stall_runnable = absence->stall_runnable;
	wait->cpu = task->cpu == PP_PERF_NONE ? 0 : task->cpu;
	wait->class = class_of(task, wait->stack);
	wait->waker_kind = task->facts.waker_kind;
	wait->waker = task->facts.waker;
	wait->waker_stack = task->facts.waker_stack;
	pp_tasks_put(&converter->tasks, record);
	converter->window_waits++;
	/* A thread that has never run has left no CPU. */
	converter->stackless += !wait->stack && !weight && wait->clocks.running;
}

void pp_waits_end(struct pp_converter *converter, struct pp_task *task, uint32_t flags)
{
	struct pp_record record = { PP_REC_WAIT, task->id, converter->replay.now,
				    .wait.flags = flags };
	const struct pp_absence *absence = &task->runner.wait;
	struct pp_wait_facts *facts = &task->facts;
	uint64_t threshold = converter->totals.threshold;
	struct pp_wait *wait = &record.wait;

	if (record.time < facts->captured)
		facts->stack = NULL;
	if (absence->blocked + absence->runnable < threshold && !facts->shown) {
		bool worthy = facts->attr || facts->stack || !converter->options.wait_stacks;

		wait->flags |= PP_WAIT_SHORT;
		wait->short_blocked =
			claim(&task->short_blocked, absence->blocked, threshold, worthy);
		wait->short_runnable =
			claim(&task->short_runnable, absence->runnable, threshold, worthy);
	}
	if (!(wait->flags & PP_WAIT_SHORT) || wait->short_blocked.weight ||
	    wait->short_runnable.weight)
		put_wait(converter, task, &record);
	*facts = (struct pp_wait_facts){ .sample = facts->sample };
	adapt(converter);
}

void pp_waits_show(struct pp_converter *converter, struct pp_task *task)
{
	struct pp_record record = { .type = PP_REC_STATE, task->id, converter->replay.now };
	const struct pp_absence *absence = &task->runner.wait;
	struct pp_state *state = &record.state;

	pp_replay_settle(&converter->replay, &task->runner);
	state->clocks = task->runner.clocks;
	state->state = task->runner.state;
	state->stall = converter->replay.stall;
	if (state->state != PP_STATE_RUNNING) {
		state->stack = stack_of(converter, task, 0);
		state->blocked = absence->blocked;
		state->runnable = absence->runnable;
		state->stall_blocked = absence->stall_blocked;
		state->stall_runnable = absence->stall_runnable;
		state->class = class_of(task, state->stack);
		task->facts.shown = true;
	}
	pp_tasks_put(&converter->tasks, &record);
}
