/* SPDX-License-Identifier: GPL-2.0-only */
/* The events of the module's PMU, by name. */
#ifndef PP_NETLINK_EVENTS_H
#define PP_NETLINK_EVENTS_H

#include <linux/perf_event.h>

#include "netlink/client.h"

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

/*
 * Zeroes @attr and describes the event @name in it, on CLOCK_MONOTONIC. A time event measures
 * @context, or its default context if that is 0. A sample event reads @note, which may be NULL,
 * and spends no time on the tasks outside @context.
 *
 * Returns -ENOENT for an unknown name, and -EOPNOTSUPP if the loaded module lacks the event.
 */
int ppnl_event_attr(const struct ppnl_info *info, const char *name, uint64_t context,
		    const struct parprof_note *note, struct perf_event_attr *attr);

#endif
