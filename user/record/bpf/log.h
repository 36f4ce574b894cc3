/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads the CPUs' wait logs. */
#ifndef PP_RECORD_BPF_LOG_H
#define PP_RECORD_BPF_LOG_H

#include "record/probes/probes.h"
#include "record/source/queue.h"

/* Queues the entries from @read on, which holds a position for each CPU. Without @all, a few may stay. */
void pp_queue_logs(const struct pp_probes *probes, uint64_t *read, bool all,
		   struct pp_queue *queue);

#endif
