/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A sampling group on each CPU that the target uses, whose samples only our BPF program sees. Events
 * that tasks inherit would cost thousands of instructions a switch.
 */
#ifndef PP_RECORD_BPF_SAMPLER_H
#define PP_RECORD_BPF_SAMPLER_H

#include "record/counter/counter.h"
#include "record/source/leader.h"

struct pp_sampler;

/*
 * @siblings are names of the module's events. All arguments outlive the sampler. Returns NULL with
 * "cause; remedy" in @why, for g_free().
 */
struct pp_sampler *pp_sampler_open(const struct pp_counter *counter, const struct pp_target *target,
				   const struct pp_leader *leader, const char *const *siblings,
				   char **why);
void pp_sampler_close(struct pp_sampler *sampler);

/*
 * Adds the CPUs to which the target has moved, and those that are back: one that goes offline loses
 * its events for good. Varies the period of a timer on those in use. Returns whether any events
 * were opened.
 */
bool pp_sampler_follow_cpus(struct pp_sampler *sampler, bool thorough);
/* Sets @throttles, @enabled and @active. */
void pp_sampler_totals(const struct pp_sampler *sampler, struct pp_checkpoint *totals);

#endif
