// SPDX-License-Identifier: GPL-2.0-only
#include "perf/abi/pmu.h"

#include <string.h>

#define ROW(name, number, kind, unit) { #name, number, PARPROF_KIND_##kind, unit },

const struct ppnl_event ppnl_events[] = { PARPROF_EVENTS(ROW){ 0 } };

const struct ppnl_event *ppnl_event_find(const char *name)
{
	for (const struct ppnl_event *event = ppnl_events; event->name; event++) {
		if (!strcmp(event->name, name))
			return event;
	}
	return NULL;
}
