// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>

#include "file/records.h"
#include "perf/replay/onset.h"

#define NEVER UINT64_MAX

/* The earliest of each kind. */
struct entry {
	uint64_t forked, active, switched;
	uint32_t cpu; /* of the switch */
	bool out;
};

struct pp_census {
	GHashTable *threads;
	uint64_t first_switch[PP_MAX_LEVEL]; /* by CPU */
	bool used[PP_MAX_LEVEL];
};

struct pp_census *pp_census_new(void)
{
	struct pp_census *census = g_new0(struct pp_census, 1);

	census->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	for (size_t cpu = 0; cpu < PP_MAX_LEVEL; cpu++)
		census->first_switch[cpu] = NEVER;
	return census;
}

void pp_census_free(struct pp_census *census)
{
	g_hash_table_unref(census->threads);
	g_free(census);
}

static struct entry *entry_of(struct pp_census *census, uint32_t tid)
{
	struct entry *entry = g_hash_table_lookup(census->threads, GUINT_TO_POINTER(tid));

	if (!entry) {
		entry = g_new(struct entry, 1);
		*entry = (struct entry){ .forked = NEVER, .active = NEVER, .switched = NEVER };
		g_hash_table_insert(census->threads, GUINT_TO_POINTER(tid), entry);
	}
	return entry;
}

static void note_earliest(uint64_t *earliest, uint64_t time)
{
	*earliest = MIN(*earliest, time);
}

static void note_switch(struct pp_census *census, const struct pp_perf_event *event)
{
	struct entry *entry = entry_of(census, event->tid);

	if (event->cpu < PP_MAX_LEVEL)
		note_earliest(&census->first_switch[event->cpu], event->time);
	if (event->time >= entry->switched)
		return;
	entry->switched = event->time;
	entry->cpu = event->cpu;
	entry->out = event->header.misc & PERF_RECORD_MISC_SWITCH_OUT;
}

void pp_census_note(struct pp_census *census, const struct pp_perf_event *event)
{
	if (!event->time)
		return;
	if (event->cpu < PP_MAX_LEVEL)
		census->used[event->cpu] = true;
	switch (event->header.type) {
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		note_switch(census, event);
		break;
	case PERF_RECORD_FORK:
		note_earliest(&entry_of(census, event->tid)->forked, event->time);
		break;
	case PERF_RECORD_SAMPLE:
	case PERF_RECORD_EXIT:
		note_earliest(&entry_of(census, event->tid)->active, event->time);
		break;
	default:
		break;
	}
}

size_t pp_census_size(const struct pp_census *census)
{
	return g_hash_table_size(census->threads);
}

enum pp_sighting pp_census_find(const struct pp_census *census, uint32_t tid)
{
	const struct entry *entry = g_hash_table_lookup(census->threads, GUINT_TO_POINTER(tid));

	if (!entry)
		return PP_SIGHTING_NONE;
	if (entry->forked < MIN(entry->active, entry->switched))
		return PP_SIGHTING_UNBORN;
	/* A switch outranks a sample, which an NMI can take just before the switch is written. */
	if (entry->switched == NEVER || entry->forked < entry->switched)
		return PP_SIGHTING_RUNNING;
	if (!entry->out)
		return PP_SIGHTING_WAITING;
	/* If the CPU had another thread first, this one joined the target later. */
	if (entry->cpu < PP_MAX_LEVEL && census->first_switch[entry->cpu] < entry->switched)
		return PP_SIGHTING_WAITING;
	return PP_SIGHTING_RUNNING;
}

bool pp_census_saw_cpu(const struct pp_census *census, uint32_t cpu)
{
	return cpu < PP_MAX_LEVEL && census->used[cpu];
}
