// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps time for a file without switches. A sample adds its period to its thread or, if it read the
 * module's counters, their advance.
 */
#include "file/classify.h"
#include "perf/abi/stack.h"
#include "perf/data/session.h"
#include "perf/data/weight.h"

struct sampled_timing {
	struct pp_import_session *session;
	struct pp_tasks tasks;
	bool siblings;
	uint64_t now;
	/* Wall time is known only after the fact, and waits here for an interval with room. */
	struct pp_histogram pending;
	uint64_t from, stall;
	struct pp_level levels[PP_MAX_LEVEL + 1];
};

static void *open_sampled(struct pp_import_session *session)
{
	struct sampled_timing *sampled = g_new0(struct sampled_timing, 1);

	sampled->session = session;
	sampled->siblings = session->summary->timing == PP_TIMING_SIBLINGS;
	sampled->now = sampled->from = session->t0;
	pp_tasks_init(&sampled->tasks, session->resolver, session->sink);
	session->tasks = &sampled->tasks;
	return sampled;
}

/* Only threads that do something are announced. */
static void begin(void *self)
{
}

static struct pp_task *task_of(struct sampled_timing *sampled, uint32_t pid, uint32_t tid)
{
	return pp_tasks_find(&sampled->tasks, tid) ?: pp_tasks_add(&sampled->tasks, pid, tid);
}

static struct pp_task *announced(struct sampled_timing *sampled, struct pp_task *task)
{
	if (!task->id)
		pp_tasks_announce(&sampled->tasks, task, sampled->session->t0);
	return task;
}

static void put_levels(struct sampled_timing *sampled)
{
	struct pp_record record = { .type = PP_REC_LEVELS, .time = sampled->now };
	uint64_t left = sampled->now - sampled->from;
	uint32_t nr = pp_histogram_take(&sampled->pending, &left, sampled->levels + 1);

	sampled->levels[0] = (struct pp_level){ 0, left };
	record.levels = (struct pp_levels){ sampled->from, nr + !!left, sampled->levels + !left };
	if (record.levels.nr)
		pp_tasks_put(&sampled->tasks, &record);
	sampled->stall += left;
	sampled->from = sampled->now;
}

/* The counters do not tell blocked from runnable. */
static void count_blocked(const struct sampled_timing *sampled, struct pp_task *task, uint64_t time)
{
	struct pp_clocks *clocks = &task->sched.clocks;
	uint64_t life = time - task->info.born;

	if (sampled->siblings && life > clocks->running + clocks->blocked)
		clocks->blocked = life - clocks->running;
}

static void add_siblings(struct sampled_timing *sampled, struct pp_task *task,
			 struct pp_imported_sample *imported, uint64_t period)
{
	uint64_t running = MAX(imported->has_running ? imported->running : period, imported->wall);
	uint64_t level = 1;

	if (imported->parallelism && running)
		level = (imported->parallelism + running / 2) / running;
	else if (imported->wall)
		level = (running + imported->wall / 2) / imported->wall;
	imported->sample.level = CLAMP(level, 1, PP_MAX_LEVEL);
	task->sched.clocks.running += running;
	task->sched.clocks.wall += imported->wall;
	pp_histogram_add(&sampled->pending, imported->sample.level, imported->wall);
	if (sampled->now - sampled->from >= PP_LEVELS_INTERVAL)
		put_levels(sampled);
}

static void take_sample(struct sampled_timing *sampled, const struct pp_perf_event *event)
{
	struct pp_task *task = announced(sampled, task_of(sampled, event->pid, event->tid));
	uint64_t ns = pp_evsel_of(event)->primary ? pp_weight_of(event) : 0;
	struct pp_record record = { .type = PP_REC_SAMPLE, .thread = task->id };
	struct pp_imported_sample imported;

	pp_session_read(sampled->session, task, event, &imported);
	/* Without timestamps, samples are laid end to end. */
	if (!sampled->session->summary->first)
		sampled->now += ns;
	if (!sampled->siblings) {
		task->sched.clocks.running += ns;
		task->sched.clocks.wall += ns;
	} else if (imported.has_wall) {
		imported.sample.flags &= ~PP_SAMPLE_SECONDARY;
		add_siblings(sampled, task, &imported, ns);
	} else {
		imported.sample.flags |= PP_SAMPLE_SECONDARY;
	}
	task->seen = record.time = sampled->now;
	count_blocked(sampled, task, record.time);
	record.sample = imported.sample;
	record.sample.clocks = task->sched.clocks;
	record.sample.stall = sampled->stall;
	pp_tasks_put(&sampled->tasks, &record);
}

static void put_wait(struct sampled_timing *sampled, struct pp_task *task, struct pp_wait wait)
{
	struct pp_record record = { PP_REC_WAIT, task->id, task->seen, .wait = wait };

	task->sched.clocks.blocked += wait.times.blocked + wait.short_blocked.weight;
	record.wait.clocks = task->sched.clocks;
	record.wait.class = pp_wait_class_of(pp_wait_kind_of_stack(wait.stack), PP_CAUSE_OTHER);
	record.wait.stall = sampled->stall;
	pp_tasks_put(&sampled->tasks, &record);
}

static void take_off_cpu(struct sampled_timing *sampled, struct pp_perf_event *event)
{
	struct pp_task *task;

	if (!pp_offcpu_unpack(event, &sampled->tasks))
		return;
	task = announced(sampled, task_of(sampled, event->pid, event->tid));
	task->seen = sampled->now;
	put_wait(sampled, task,
		 (struct pp_wait){
			 .stack = pp_perf_stack(sampled->tasks.resolver, PP_ARCH_OTHER, event),
			 .times.blocked = MIN(event->sample.period, task->seen - task->info.born),
			 .cpu = event->cpu < PP_MAX_LEVEL ? event->cpu : 0,
		 });
}

static void put_sums(struct sampled_timing *sampled, struct pp_task *task)
{
	struct pp_wait wait = { .flags = PP_WAIT_SHORT };

	while ((wait.short_blocked.weight =
			pp_offcpu_take(sampled->session->summary->offcpu, sampled->tasks.resolver,
				       task, &wait.stack)))
		put_wait(sampled, announced(sampled, task), wait);
}

/* Samples may follow an EXIT record, so a thread is kept until its tid is needed. */
static void end_thread(struct sampled_timing *sampled, struct pp_task *task)
{
	struct pp_record record = { .type = task->exiting ? PP_REC_EXIT : PP_REC_STATE };

	if (!task->exiting)
		task->seen = sampled->now;
	put_sums(sampled, task);
	if (task->id) {
		count_blocked(sampled, task, task->seen);
		record.thread = task->id;
		record.time = task->seen;
		if (task->exiting)
			record.exit = (struct pp_exit){ task->sched.clocks, sampled->stall, 0 };
		else
			record.state =
				(struct pp_state){ task->sched.clocks, .stall = sampled->stall };
		pp_tasks_put(&sampled->tasks, &record);
	}
	pp_tasks_remove(&sampled->tasks, task);
}

static void take_fork(struct sampled_timing *sampled, const struct pp_perf_event *event)
{
	struct pp_task *task = pp_tasks_find(&sampled->tasks, event->tid);

	if (task)
		end_thread(sampled, task);
	task = pp_tasks_find(&sampled->tasks, event->parent.tid);
	if (task)
		announced(sampled, task);
	pp_tasks_announce(&sampled->tasks, pp_tasks_fork(&sampled->tasks, event), sampled->now);
}

static void take(void *self, struct pp_perf_event *event)
{
	bool exec = event->header.misc & PERF_RECORD_MISC_COMM_EXEC;
	struct sampled_timing *sampled = self;
	struct pp_task *task;

	event->time = sampled->now = MAX(sampled->now, event->time);
	switch (event->header.type) {
	case PERF_RECORD_SAMPLE:
		if (pp_evsel_of(event)->role == PP_ROLE_OFF_CPU)
			take_off_cpu(sampled, event);
		else if (event->tid)
			take_sample(sampled, event);
		else
			pp_session_put_idle(sampled->session, event);
		break;
	case PERF_RECORD_FORK:
		take_fork(sampled, event);
		break;
	case PERF_RECORD_COMM:
		task = task_of(sampled, event->pid, event->tid);
		task->exiting = false;
		pp_tasks_rename(&sampled->tasks, task, event->comm, exec, sampled->now);
		break;
	case PERF_RECORD_EXIT:
		task = task_of(sampled, event->pid, event->tid);
		task->exiting = true;
		task->seen = sampled->now;
		break;
	default:
		break;
	}
}

static void add_waiter(void *tid, void *pid, void *sampled)
{
	task_of(sampled, GPOINTER_TO_UINT(pid), GPOINTER_TO_UINT(tid));
}

static uint64_t end(void *self)
{
	struct sampled_timing *sampled = self;
	struct pp_import_session *session = sampled->session;
	struct pp_record record = { .type = PP_REC_CHECKPOINT, .checkpoint = session->totals };
	g_autoptr(GHashTable) waiters = pp_offcpu_threads(session->summary->offcpu);
	g_autoptr(GPtrArray) tasks = NULL;

	record.time = sampled->now = MAX(sampled->now, session->summary->last);
	if (sampled->siblings)
		put_levels(sampled);
	g_hash_table_foreach(waiters, add_waiter, sampled);
	tasks = pp_tasks_list(&sampled->tasks);
	for (size_t i = 0; i < tasks->len; i++)
		end_thread(sampled, tasks->pdata[i]);
	pp_tasks_put(&sampled->tasks, &record);
	return record.time;
}

static void close_sampled(void *self)
{
	struct sampled_timing *sampled = self;

	pp_tasks_clear(&sampled->tasks);
	g_free(sampled);
}

const struct pp_timing_ops pp_sampled_timing = { open_sampled, begin, take, end, close_sampled };
