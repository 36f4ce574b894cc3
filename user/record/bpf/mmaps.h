/* SPDX-License-Identifier: GPL-2.0-only */
/* perf's records of the code that the target maps, for kernels that let BPF hook no function. */
#ifndef PP_RECORD_BPF_MMAPS_H
#define PP_RECORD_BPF_MMAPS_H

#include "record/source/queue.h"
#include "record/target/target.h"

struct pp_mmaps;

/* Does what the limits allow. What it misses is counted, and looked for in /proc. */
struct pp_mmaps *pp_mmaps_open(const struct pp_target *target, unsigned int nr_cpus);
void pp_mmaps_close(struct pp_mmaps *mmaps);

/* Queues, as struct pp_mapping_item and in order, what happened up to the past @time. */
void pp_mmaps_queue(struct pp_mmaps *mmaps, uint64_t time, struct pp_queue *queue);
/* How many records did not fit in its buffers. @mmaps may be NULL. */
uint64_t pp_mmaps_lost(const struct pp_mmaps *mmaps);

#endif
