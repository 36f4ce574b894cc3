/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * PEBS and IBS note the instruction that caused a sample, but the call chain is taken by an
 * interrupt that arrives later. During that skid the thread may call, return or enter the kernel.
 */
#ifndef PP_PERF_SKID_H
#define PP_PERF_SKID_H

#include "perf/event.h"

/* Whether the sample's own address may be earlier than its call chain and registers. */
bool pp_skid_is_possible(const struct pp_perf_event *event);

/* Returns the sample's own address, below the frames of @late that were its callers. */
const struct pp_stack *pp_skid_undo(struct pp_sym *sym, const struct pp_perf_event *event,
				    const struct pp_stack *late);

#endif
