/* SPDX-License-Identifier: GPL-2.0-only */
/* A target's time at each level, counted by the module or by BPF. */
#ifndef PP_RECORD_COUNTER_COUNTER_H
#define PP_RECORD_COUNTER_COUNTER_H

#include "record/module/client.h"
#include "record/probes/probes.h"

/* Totals since @start, which is 0 until a command has called exec. */
struct pp_counts {
	uint64_t start, now;
	uint32_t level;
	uint32_t nr_levels;
	uint64_t *level_ns;
	uint64_t switches, cgroup_switches;
	uint64_t missed; /* threads that were left out */
};

struct pp_counter {
	struct pp_counts counts; /* as last read */
	struct pp_probes *probes; /* NULL where the module alone will do */
	struct ppnl *module; /* or NULL */
	struct ppnl_info module_info;
	uint64_t context;

	/* Private. */
	bool for_command;
	struct ppnl_context base, snapshot;
};

/*
 * @config says whether to use the module, and whether BPF has to record too. Returns NULL with
 * "cause; remedy" in @why, for g_free().
 */
struct pp_counter *pp_counter_open(const struct pp_target *target, const struct ppk_config *config,
				   char **why);
void pp_counter_close(struct pp_counter *counter);

/* A command starts by itself. A recorder must sweep soon after this. */
void pp_counter_start(struct pp_counter *counter);
const struct pp_counts *pp_counter_read(struct pp_counter *counter);
/* The integral of N dt: the target's CPU time. */
uint64_t pp_counts_cpu(const struct pp_counts *counts);
/* Reads for the last time. With probes, the run may have ended before the reading's @now. */
const struct pp_counts *pp_counter_stop(struct pp_counter *counter, bool command_exited);

#endif
