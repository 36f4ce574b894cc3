/* SPDX-License-Identifier: GPL-2.0-only */
/* The event that takes the samples. */
#ifndef PP_RECORD_SOURCE_LEADER_H
#define PP_RECORD_SOURCE_LEADER_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "record/source/source.h"

#define PP_MAX_CORE_PMUS 4

struct pp_leader {
	char name[48]; /* with its modifiers, as perf writes them */
	uint32_t frequency; /* samples a second; a guess with a fixed period of what is no clock */
	uint64_t period; /* as in struct pp_start */
	bool is_steady; /* a timer that was asked for a frequency, and would keep it exactly */
	bool has_address; /* its samples have a data address */
	/*
	 * One for each core PMU of a hybrid CPU; on a given CPU all but one fail with ENOENT or
	 * EINVAL. They differ only in type and config. Also set are the size, frequency or period,
	 * modifiers, clock and PERF_SAMPLE_ADDR.
	 */
	struct perf_event_attr attrs[PP_MAX_CORE_PMUS];
	unsigned int nr_attrs;
};

/* The names that pp_leader_choose() takes, ending with NULL. It also takes perf's rNNNN. */
const char *const *pp_leader_names(void);
bool pp_leader_is_raw(const char *name);

/* The most samples a second that the kernel allows now. It lowers this on slow machines. */
uint32_t pp_leader_max_frequency(void);

/*
 * As in perf, cycles give way to cpu-clock, and the frequency and the precision to what the machine
 * allows. Returns false with "cause; remedy" in @why, for g_free().
 */
bool pp_leader_choose(struct pp_leader *leader, const struct pp_source_options *options,
		      char **why);
/* Tells the user where that choice differs from @options. */
void pp_leader_explain(const struct pp_source_options *options);

/* perf_event_open() with close-on-exec. Returns the descriptor or a negative errno. */
int pp_event_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group, unsigned long flags);
/* The same for @attr, which derives from the leader's first, on the PMU that owns @cpu. */
int pp_leader_open(const struct pp_leader *leader, struct perf_event_attr attr, pid_t pid, int cpu,
		   unsigned long flags);

#endif
