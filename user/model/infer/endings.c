// SPDX-License-Identifier: GPL-2.0-only
/* Threads that end because another says so, and what the run itself ends with. */
#include "base/dict.h"
#include "model/infer/rules.h"

/* How long after the threads that it killed a thread may still have ended their process. */
#define KILL_LATENCY (200 * PP_MSEC)
/* A thread that is joined within the last of so many parts of its work was told to stop. */
#define STOP_ODDS 500

struct process_exit {
	uint64_t process;
	const struct pp_thread *last; /* to exit by itself */
	uint64_t first_kill;
	bool has_kill, leader_killed;
};

static struct pp_dict *find_exits(const struct pp_draft *draft)
{
	struct pp_dict *exits = pp_dict_new(struct process_exit, last);

	pp_for_each_thread(thread, draft) {
		struct process_exit *end = pp_dict_get(exits, &(uint64_t){ thread->process });

		if (thread->killed) {
			end->first_kill =
				end->has_kill ? MIN(end->first_kill, thread->t1) : thread->t1;
			end->has_kill = true;
			end->leader_killed |= thread->who->pid == thread->who->tid;
		} else if (thread->exited && (!end->last || thread->t1 >= end->last->t1)) {
			end->last = thread;
		}
	}
	return exits;
}

/* The thread that ended the process of @thread, or NULL. */
static const struct pp_thread *killer_of(struct pp_dict *exits, const struct pp_thread *thread)
{
	const struct process_exit *end = pp_dict_get(exits, &(uint64_t){ thread->process });

	/* When a signal ends a process, the last thread to leave by itself is not the cause. */
	if (thread->killed && end->last &&
	    (!end->leader_killed || end->last->t1 + KILL_LATENCY >= end->first_kill))
		return end->last;
	return NULL;
}

/* The last pause of @thread by @time in which it blocked, or NULL. */
static const struct pp_pause *last_block(const struct pp_draft *draft,
					 const struct pp_thread *thread, uint64_t time)
{
	const struct pp_pause *first = (struct pp_pause *)pp_life_of(draft, thread)->pauses->data;
	const struct pp_pause *pause = pp_pause_until(draft, thread, time);

	while (pause && pause->type == PP_PAUSE_PREEMPTED)
		pause = pause == first ? NULL : pause - 1;
	return pause;
}

static void end_at(struct pp_draft *draft, const struct pp_thread *thread, struct pp_point cause,
		   unsigned int readings)
{
	if (cause.time >= cause.thread->t0)
		pp_fill(draft, PP_POINT(thread, thread->t0), cause.time, cause.time, cause,
			readings);
}

/* Whether the thread waits for no other, and only briefly for anything, from @time on. */
static bool is_leaving(const struct pp_draft *draft, const struct pp_thread *thread, uint64_t time)
{
	const struct pp_pause *pause = last_block(draft, thread, thread->t1);

	for (; pause && pause->woken >= time; pause = last_block(draft, thread, pause->began - 1))
		if (pause->type == PP_PAUSE_DEPENDENCY ||
		    pause->woken - MAX(pause->began, time) >= draft->period)
			return false;
	return true;
}

/* The last thread of a process wakes its parent, but may only have been told to go. */
static void kill_thread(struct pp_draft *draft, const struct pp_thread *thread,
			const struct pp_thread *killer)
{
	const struct pp_pause *farewell = pp_life_of(draft, thread)->farewell, *pause;
	uint64_t end = thread->t1, time;

	if (farewell && farewell->thread->process != thread->process)
		end = MIN(end, farewell->woken);
	time = MIN(end, killer->t1);
	pause = last_block(draft, thread, end);
	if (pause && pause->waker == killer &&
	    pp_busy_between(draft, thread, pause->woken, end) < draft->period)
		time = MIN(time, pause->woken);
	if (is_leaving(draft, killer, time))
		end_at(draft, thread, PP_POINT(killer, time), PP_ALWAYS);
}

/* Whether it neither waits for another thread nor wakes one, but at its exit. */
static bool is_loner(const struct pp_draft *draft, const struct pp_thread *thread)
{
	const struct pp_life *life = pp_life_of(draft, thread);

	pp_for_each(const struct pp_pause, pause, life->pauses)
		if (pause->type == PP_PAUSE_DEPENDENCY)
			return false;
	return life->wakes->len == !!life->farewell;
}

/* The wait of its parent that the thread's end follows too closely for chance, or NULL. */
static const struct pp_pause *find_stop(const struct pp_draft *draft,
					const struct pp_thread *thread)
{
	const struct pp_pause *join = pp_life_of(draft, thread)->farewell, *own;

	/* Another process is stopped by a signal. */
	if (!thread->exited || !thread->parent || !thread->nr_slices ||
	    (thread->process != thread->parent->process && !thread->killed))
		return NULL;
	join = join ?: last_block(draft, thread->parent, thread->t1);
	if (!join || join->type != PP_PAUSE_DEPENDENCY ||
	    pp_life_of(draft, join->waker)->farewell != join)
		return NULL;
	own = last_block(draft, thread, thread->t1);
	if ((own && own->woken > join->began) ||
	    pp_busy_between(draft, thread, join->began, thread->t1) >= thread->running / STOP_ODDS)
		return NULL;
	return is_loner(draft, thread) ? join : NULL;
}

struct shared_code {
	uint64_t pool;
	const struct pp_frame *function, *caller;
	bool ends_by_itself;
};

static struct shared_code *code_of(const struct pp_draft *draft, struct pp_dict *codes,
				   const struct pp_thread *thread)
{
	const struct pp_stack *site = pp_stack_site(thread->slices[thread->nr_slices / 2].stack);
	const struct pp_stack *caller = pp_site_caller(site);
	struct shared_code key = { .pool = pp_life_of(draft, thread)->pool };

	if (!key.pool)
		key = (struct shared_code){ 0, site->frame,
					    .caller = caller ? caller->frame : NULL };
	return pp_dict_get(codes, &key);
}

/* Threads that have the same work end together anyway, so one that was not stopped speaks for all. */
static void stop_threads(struct pp_draft *draft)
{
	struct pp_dict *codes = pp_dict_new(struct shared_code, ends_by_itself);
	g_autoptr(GPtrArray) stopped = g_ptr_array_new();

	pp_for_each_thread(thread, draft) {
		if (find_stop(draft, thread))
			g_ptr_array_add(stopped, (void *)thread);
		else if (thread->nr_slices && !thread->killed)
			code_of(draft, codes, thread)->ends_by_itself = true;
	}
	for (size_t i = 0; i < stopped->len; i++) {
		const struct pp_thread *thread = stopped->pdata[i];
		const struct pp_pause *join = find_stop(draft, thread);

		if (code_of(draft, codes, thread)->ends_by_itself)
			continue;
		end_at(draft, thread, PP_POINT(join->thread, join->began), PP_LIKELY | PP_LOOSE);
		draft->graph->findings.stopped++;
	}
	pp_dict_free(codes);
}

/* The last thread to leave the command's process. */
static const struct pp_thread *find_final(const struct pp_draft *draft)
{
	const struct pp_thread *last = NULL;

	pp_for_each_thread(thread, draft)
		if (!last ? thread->flags & PP_THREAD_ROOT :
			    last->exited && thread->process == last->process &&
				    thread->t1 > last->t1)
			last = thread;
	return last;
}

void pp_infer_endings(struct pp_draft *draft)
{
	struct pp_dict *exits = find_exits(draft);

	pp_for_each_thread(thread, draft) {
		const struct pp_thread *killer = killer_of(exits, thread);

		if (killer)
			kill_thread(draft, thread, killer);
	}
	pp_dict_free(exits);
	stop_threads(draft);
	draft->graph->final = find_final(draft);
}

struct program_time {
	const char *comm;
	uint64_t running;
	const struct pp_thread *last; /* the busiest of its threads that end last */
};

static const struct pp_thread *last_of_busiest_program(const struct pp_draft *draft)
{
	struct pp_dict *programs = pp_dict_new(struct program_time, running);
	struct program_time best = {};

	pp_for_each_thread(thread, draft) {
		struct program_time *program = pp_dict_get(programs, &thread->who->comm);

		program->running += thread->running;
		if (!program->last ||
		    (PP_COMPARE(thread->t1, program->last->t1) ?:
			     PP_COMPARE(thread->running, program->last->running)) > 0)
			program->last = thread;
		if (program->running >= best.running)
			best = *program;
	}
	pp_dict_free(programs);
	return best.last;
}

/*
 * A command ends with its process. Any other target is done when the recorded work of its busiest
 * program is: that of its last thread, and of those at least half as busy.
 */
void pp_find_ends(struct pp_draft *draft)
{
	struct pp_graph *graph = draft->graph;
	const struct pp_thread *last = graph->final ?: last_of_busiest_program(draft);

	graph->tail = draft->tables->t1 - (last ? last->t1 : draft->tables->t0);
	if (!last)
		return;
	pp_for_each_thread(thread, draft) {
		const struct pp_pause *pause = pp_pause_until(draft, thread, thread->t1);
		bool idle =
			thread != last && !thread->exited && pause && pause->resumed == thread->t1;
		uint32_t end = pp_node_until(graph, thread, idle ? pause->began : thread->t1);

		if (thread->t1 > last->t1)
			continue;
		if (graph->final ?
			    thread->process == last->process && (thread == last || thread->exited) :
			    thread->who->comm == last->who->comm &&
				    thread->running >= last->running / 2)
			g_array_append_val(graph->ends, end);
	}
}
