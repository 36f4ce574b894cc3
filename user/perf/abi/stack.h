/* SPDX-License-Identifier: GPL-2.0-only */
/* From a sample's call chain, registers or branch stack to named frames. */
#ifndef PP_PERF_ABI_STACK_H
#define PP_PERF_ABI_STACK_H

#include "perf/abi/event.h"

/* The sample_regs_user that unwinding needs on this machine. */
uint64_t pp_perf_host_regs(void);

const struct pp_stack *pp_perf_stack(struct pp_resolver *resolver, enum pp_arch arch,
				     const struct pp_perf_event *event);
/*
 * PEBS and IBS note the instruction that caused a sample, but the call chain is taken by an
 * interrupt that arrives later. During that skid the thread may call, return or enter the kernel.
 * This is pp_resolver_stack(), but the leaf is the sample's own address @ip, below those that called it.
 */
const struct pp_stack *pp_skid_stack(struct pp_resolver *resolver, uint32_t pid,
				     struct pp_raw_stack late, uint64_t ip, bool in_kernel);

#endif
