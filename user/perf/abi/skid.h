/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * PEBS and IBS note the instruction that caused a sample, but the call chain is taken by an
 * interrupt that arrives later. During that skid the thread may call, return or enter the kernel.
 */
#ifndef PP_PERF_ABI_SKID_H
#define PP_PERF_ABI_SKID_H

#include "perf/abi/event.h"

/* Whether the sample's own address may be earlier than its call chain and registers. */
bool pp_skid_is_possible(const struct pp_perf_event *event);

/* As pp_resolver_stack(), but the leaf is the sample's own address @ip, below those that called it. */
const struct pp_stack *pp_skid_stack(struct pp_resolver *sym, uint32_t pid,
				     struct pp_raw_stack late, uint64_t ip, bool in_kernel);

#endif
