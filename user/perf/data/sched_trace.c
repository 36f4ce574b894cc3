// SPDX-License-Identifier: GPL-2.0-only
#include "perf/data/evlist.h"
#include "perf/data/sched_trace.h"

/* Above these, prev_state only marks a preemption, with a bit that varies by kernel. */
#define SLEEPING_STATES 0xff
#define COMMON_FLAGS_OFFSET 2
#define FLAGS_HARD_OR_SOFT_IRQ 0x18

struct pp_sched_trace {
	GHashTable *pids; /* by tid, since the tracepoint names only the next thread's tid */
	uint32_t next[PP_MAX_LEVEL]; /* by CPU */
	bool seen[PP_MAX_LEVEL];
	uint64_t nr_linked, nr_unlinked;
	bool has_idle;
};

struct pp_sched_trace *pp_sched_trace_new(void)
{
	struct pp_sched_trace *sched = g_new0(struct pp_sched_trace, 1);

	sched->pids = g_hash_table_new(NULL, NULL);
	return sched;
}

void pp_sched_trace_free(struct pp_sched_trace *sched)
{
	g_hash_table_unref(sched->pids);
	g_free(sched);
}

static bool field(const struct pp_perf_event *event, const char *name, uint64_t *value)
{
	return pp_tracepoint_read(pp_evsel_of(event)->tracepoint, name, event->sample.raw, value);
}

bool pp_sched_trace_note(struct pp_sched_trace *sched, const struct pp_perf_event *event)
{
	uint64_t next;
	bool linked;

	if (event->cpu >= PP_MAX_LEVEL || !field(event, "next_pid", &next))
		return false;
	g_hash_table_insert(sched->pids, GUINT_TO_POINTER(event->tid),
			    GUINT_TO_POINTER(event->pid));
	linked = !sched->seen[event->cpu] || sched->next[event->cpu] == event->tid ||
		 event->tid == PP_PERF_NONE;
	if (sched->seen[event->cpu])
		++*(linked ? &sched->nr_linked : &sched->nr_unlinked);
	sched->has_idle |= !event->tid;
	sched->seen[event->cpu] = true;
	sched->next[event->cpu] = next;
	return linked;
}

/*
 * Events that follow tasks see them leave but not return, so a thread that sleeps breaks the chain.
 * Only an event on the CPU itself samples the idle task, and there a few breaks are losses.
 */
bool pp_sched_trace_is_whole(const struct pp_sched_trace *sched)
{
	if (sched->has_idle)
		return sched->nr_linked > 4 * sched->nr_unlinked;
	return sched->nr_linked && !sched->nr_unlinked;
}

bool pp_sched_trace_split(const struct pp_sched_trace *sched, const struct pp_perf_event *event,
			  struct pp_perf_event *out, struct pp_perf_event *in)
{
	uint64_t state, next;

	if (!field(event, "prev_state", &state) || !field(event, "next_pid", &next))
		return false;
	*out = *event;
	out->header.type = PERF_RECORD_SWITCH_CPU_WIDE;
	*in = *out;
	out->header.misc = PERF_RECORD_MISC_SWITCH_OUT;
	if (!(state & SLEEPING_STATES))
		out->header.misc |= PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	in->header.misc = 0;
	in->tid = next;
	in->pid = GPOINTER_TO_UINT(g_hash_table_lookup(sched->pids, GUINT_TO_POINTER(in->tid))) ?:
			  in->tid;
	return true;
}

uint32_t pp_sched_trace_woken(const struct pp_perf_event *event, bool *by_interrupt)
{
	const struct pp_trace_field common_flags = { .offset = COMMON_FLAGS_OFFSET, .size = 1 };
	uint64_t tid, flags;

	if (!field(event, "pid", &tid) || !pp_field_read(&common_flags, event->sample.raw, &flags))
		return 0;
	*by_interrupt = (flags & FLAGS_HARD_OR_SOFT_IRQ) || !event->tid;
	return tid;
}
