// SPDX-License-Identifier: GPL-2.0-only
/* Keeps time for a file that has every switch, by handing its records to the converter. */
#include "perf/abi/stack.h"
#include "perf/data/session.h"
#include "perf/replay/convert.h"

struct exact_timing {
	struct pp_import_session *session;
	struct pp_converter *converter;
};

static const struct pp_stack *find_stack(void *context, const struct pp_task *task, uint64_t ns)
{
	struct pp_import_session *session = context;

	/* perf leaves preemptions out of its sums. */
	if (!ns || !task->wait.blocked)
		return NULL;
	return pp_offcpu_match(session->summary->offcpu, session->resolver, task, ns);
}

static bool is_inherited(const struct pp_evlist *evlist)
{
	for (size_t i = 0; i < evlist->evsels->len; i++) {
		const struct pp_evsel *evsel = evlist->evsels->pdata[i];

		if (evsel->attr.inherit)
			return true;
	}
	return false;
}

static void *open_exact(struct pp_import_session *session)
{
	const struct pp_perf_summary *summary = session->summary;
	bool cpu_wide = summary->cpu_wide_switches || summary->timing == PP_TIMING_TRACEPOINTS;
	struct pp_converter_options options = {
		.arch = summary->file->arch,
		.threshold = PP_THRESHOLD_MIN,
		.follow_forks = cpu_wide || is_inherited(&summary->file->evlist),
		.cpu_wide = cpu_wide,
		.context = session,
		.find_stack = find_stack,
	};
	struct exact_timing *exact = g_new(struct exact_timing, 1);

	exact->session = session;
	exact->converter =
		pp_converter_new(&options, session->resolver, session->sink, session->t0);
	session->tasks = &exact->converter->tasks;
	return exact;
}

/* perf may list more threads than it measured, so a silent one needs an active sibling. */
static void begin(void *self)
{
	struct exact_timing *exact = self;
	const struct pp_initial_states *initial = exact->session->summary->initial;
	g_autoptr(GPtrArray) tasks = pp_tasks_list(exact->session->tasks);
	g_autoptr(GHashTable) active = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < tasks->len; i++) {
		const struct pp_task *task = tasks->pdata[i];

		if (exact->converter->options.cpu_wide || (task->info.flags & PP_THREAD_ROOT) ||
		    pp_initial_find(initial, task->info.tid) != PP_INITIAL_UNSEEN)
			g_hash_table_add(active, GUINT_TO_POINTER(task->info.process));
	}
	for (size_t i = 0; i < tasks->len; i++) {
		struct pp_task *task = tasks->pdata[i];
		enum pp_initial_state first = pp_initial_find(initial, task->info.tid);

		if (first == PP_INITIAL_UNBORN ||
		    !g_hash_table_contains(active, GUINT_TO_POINTER(task->info.process)))
			pp_tasks_remove(exact->session->tasks, task);
		else
			pp_convert_join(exact->converter, task,
					first == PP_INITIAL_RUNNING ? PP_STATE_RUNNING :
								      PP_STATE_BLOCKED);
	}
}

/* The sample comes just before the switch that ends its wait. */
static void take_off_cpu(struct exact_timing *exact, struct pp_perf_event *event)
{
	struct pp_import_session *session = exact->session;
	struct pp_task *task;

	if (!pp_offcpu_unpack(event, session->tasks))
		return;
	task = pp_tasks_find(session->tasks, event->tid);
	if (task && task->sched.state != PP_STATE_RUNNING)
		task->open_wait.stack = pp_perf_stack(session->resolver, PP_ARCH_OTHER, event);
}

static void take_wake(struct exact_timing *exact, const struct pp_perf_event *event,
		      const struct pp_task *waker, const struct pp_stack *stack)
{
	bool by_interrupt = false;
	struct pp_task *task =
		pp_tasks_find(exact->session->tasks, pp_sched_trace_woken(event, &by_interrupt));

	if (!task || pp_convert_state(exact->converter, task) != PP_STATE_BLOCKED ||
	    !(by_interrupt || waker))
		return;
	pp_convert_wake(exact->converter, task, by_interrupt ? NULL : waker, stack);
}

static void take_sample(struct exact_timing *exact, const struct pp_perf_event *event)
{
	struct pp_import_session *session = exact->session;
	struct pp_task *task = pp_convert_sampled(exact->converter, event);
	enum pp_evsel_role role = pp_evsel_of(event)->role;
	struct pp_imported_sample imported = {};
	struct pp_perf_event out, in;

	if (task) {
		pp_session_read(session, task, event, &imported);
		pp_convert_sample(exact->converter, task, &imported.sample);
	} else if (!event->tid) {
		imported.sample.stack = pp_session_put_idle(session, event);
	}
	if (task && (role == PP_ROLE_LEAVING || role == PP_ROLE_SCHED_SWITCH) &&
	    (event->attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		task->open_wait.stack = imported.sample.stack;
	if (role == PP_ROLE_SCHED_WAKE && (session->start.features & PP_HAS_WAKERS))
		take_wake(exact, event, task, imported.sample.stack);
	if (role == PP_ROLE_SCHED_SWITCH && session->summary->timing == PP_TIMING_TRACEPOINTS &&
	    pp_sched_trace_split(session->summary->sched, event, &out, &in)) {
		pp_convert_event(exact->converter, &out);
		pp_convert_event(exact->converter, &in);
	}
}

static void take(void *self, struct pp_perf_event *event)
{
	struct exact_timing *exact = self;

	if (event->header.type == PERF_RECORD_LOST)
		pp_convert_loss(exact->converter, event, false);
	else if (event->header.type != PERF_RECORD_SAMPLE)
		pp_convert_event(exact->converter, event);
	else if (pp_evsel_of(event)->role == PP_ROLE_OFF_CPU)
		take_off_cpu(exact, event);
	else
		take_sample(exact, event);
}

static uint64_t end(void *self)
{
	struct exact_timing *exact = self;
	struct pp_converter *converter = exact->converter;

	/* After a command's last exit, a late record of perf's own does not lengthen the run. */
	if (g_hash_table_size(converter->tasks.by_tid))
		pp_convert_advance(converter, exact->session->summary->last);
	converter->totals.lost = exact->session->totals.lost;
	converter->totals.throttles = exact->session->totals.throttles;
	pp_convert_checkpoint(converter, true);
	return converter->replay.now.time;
}

static void close_exact(void *self)
{
	struct exact_timing *exact = self;

	pp_converter_free(exact->converter);
	g_free(exact);
}

const struct pp_timing_ops pp_exact_timing = { open_exact, begin, take, end, close_exact };
