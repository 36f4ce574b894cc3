/* SPDX-License-Identifier: GPL-2.0-only */
/* What a sample event has to work with. See docs/adding-an-event.md. */
#ifndef PP_SAMPLE_H
#define PP_SAMPLE_H

#include <linux/types.h>

#include "uapi/parprof.h"

/*
 * The sample that the leader is taking of the current task. It holds a kernel address only if the
 * event was opened with the right to profile the kernel.
 */
struct pp_sample {
	unsigned long ip;
	unsigned long addr;
	u64 value;
	/* What pp_dirty_pages() gave for @addr as its fault began, or PARPROF_UNKNOWN. */
	u64 dirty_pages;
	bool has_addr;
	bool has_value;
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
