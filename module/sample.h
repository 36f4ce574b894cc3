/* SPDX-License-Identifier: GPL-2.0-only */
/* What a sample event has to work with. See docs/adding-an-event.md. */
#ifndef PP_SAMPLE_H
#define PP_SAMPLE_H

#include <linux/types.h>

#include "uapi/parprof.h"

/* The sample that the leader is taking of the current task. */
struct pp_sample {
	unsigned long ip;
	unsigned long addr;
	u64 value;
	bool has_addr;
	bool has_value;
	/* Whether a sleeping lock may be tried and released here. */
	bool may_trylock;
};

/*
 * Each sample event is a function pp_event_NAME() in events/NAME.c, which returns its value or
 * PARPROF_UNKNOWN. It runs with interrupts off, perhaps in NMI.
 */
#define PP_DECLARE_TIME(name)
#define PP_DECLARE_SAMPLE(name) u64 pp_event_##name(const struct pp_sample *sample);
#define PP_DECLARE(name, number, kind, unit) PP_DECLARE_##kind(name)
PARPROF_EVENTS(PP_DECLARE)

#endif
