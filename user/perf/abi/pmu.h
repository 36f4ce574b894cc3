/* SPDX-License-Identifier: GPL-2.0-only */
/* The events of the module's PMU, by name. */
#ifndef PP_PERF_ABI_PMU_H
#define PP_PERF_ABI_PMU_H

#include "uapi/parprof.h"

struct ppnl_event {
	const char *name;
	enum parprof_event number;
	enum parprof_event_kind kind;
	const char *unit;
};

/* Ends with a NULL name. */
extern const struct ppnl_event ppnl_events[];

/* NULL if there is no such event. */
const struct ppnl_event *ppnl_event_find(const char *name);

#endif
