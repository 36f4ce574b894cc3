/* SPDX-License-Identifier: GPL-2.0-only */
/* From a sample's call chain, registers or branch stack to named frames. */
#ifndef PP_PERF_ABI_STACK_H
#define PP_PERF_ABI_STACK_H

#include "perf/abi/event.h"

/* The sample_regs_user that unwinding needs on this machine. */
uint64_t pp_perf_host_regs(void);

const struct pp_stack *pp_perf_stack(struct pp_resolver *sym, enum pp_arch arch,
				     const struct pp_perf_event *event);

#endif
