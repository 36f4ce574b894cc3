// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>

#include "file/records.h"
#include "perf/replay/initial.h"

#define NEVER UINT64_MAX

/* The earliest of each kind. */
struct first_records {
	uint64_t forked, active, switched;
	uint32_t cpu; /* of the switch */
	bool out;
};

struct pp_initial_states {
	GHashTable *threads;
	uint64_t first_switch[PP_MAX_LEVEL]; /* by CPU */
	bool used[PP_MAX_LEVEL];
};

struct pp_initial_states *pp_initial_new(void)
{
	struct pp_initial_states *initial = g_new0(struct pp_initial_states, 1);

	initial->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	for (size_t cpu = 0; cpu < PP_MAX_LEVEL; cpu++)
		initial->first_switch[cpu] = NEVER;
	return initial;
}

void pp_initial_free(struct pp_initial_states *initial)
{
	g_hash_table_unref(initial->threads);
	g_free(initial);
}

static struct first_records *entry_of(struct pp_initial_states *initial, uint32_t tid)
{
	struct first_records *entry = g_hash_table_lookup(initial->threads, GUINT_TO_POINTER(tid));

	if (!entry) {
		entry = g_new(struct first_records, 1);
		*entry = (struct first_records){ .forked = NEVER,
						 .active = NEVER,
						 .switched = NEVER };
		g_hash_table_insert(initial->threads, GUINT_TO_POINTER(tid), entry);
	}
	return entry;
}

static void note_earliest(uint64_t *earliest, uint64_t time)
{
	*earliest = MIN(*earliest, time);
}

static void note_switch(struct pp_initial_states *initial, const struct pp_perf_event *event)
{
	struct first_records *entry = entry_of(initial, event->tid);

	if (event->cpu < PP_MAX_LEVEL)
		note_earliest(&initial->first_switch[event->cpu], event->time);
	if (event->time >= entry->switched)
		return;
	entry->switched = event->time;
	entry->cpu = event->cpu;
	entry->out = event->header.misc & PERF_RECORD_MISC_SWITCH_OUT;
}

void pp_initial_note(struct pp_initial_states *initial, const struct pp_perf_event *event)
{
	if (!event->time)
		return;
	if (event->cpu < PP_MAX_LEVEL)
		initial->used[event->cpu] = true;
	switch (event->header.type) {
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		note_switch(initial, event);
		break;
	case PERF_RECORD_FORK:
		note_earliest(&entry_of(initial, event->tid)->forked, event->time);
		break;
	case PERF_RECORD_SAMPLE:
	case PERF_RECORD_EXIT:
		note_earliest(&entry_of(initial, event->tid)->active, event->time);
		break;
	default:
		break;
	}
}

size_t pp_initial_size(const struct pp_initial_states *initial)
{
	return g_hash_table_size(initial->threads);
}

enum pp_initial_state pp_initial_find(const struct pp_initial_states *initial, uint32_t tid)
{
	const struct first_records *entry =
		g_hash_table_lookup(initial->threads, GUINT_TO_POINTER(tid));

	if (!entry)
		return PP_INITIAL_UNSEEN;
	if (entry->forked < MIN(entry->active, entry->switched))
		return PP_INITIAL_UNBORN;
	/* A switch outranks a sample, which an NMI can take just before the switch is written. */
	if (entry->switched == NEVER || entry->forked < entry->switched)
		return PP_INITIAL_RUNNING;
	if (!entry->out)
		return PP_INITIAL_WAITING;
	/* If the CPU had another thread first, this one joined the target later. */
	if (entry->cpu < PP_MAX_LEVEL && initial->first_switch[entry->cpu] < entry->switched)
		return PP_INITIAL_WAITING;
	return PP_INITIAL_RUNNING;
}

bool pp_initial_saw_cpu(const struct pp_initial_states *initial, uint32_t cpu)
{
	return cpu < PP_MAX_LEVEL && initial->used[cpu];
}
