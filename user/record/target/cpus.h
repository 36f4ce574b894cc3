/* SPDX-License-Identifier: GPL-2.0-only */
/* Sets of CPUs. Nothing here interrupts a CPU. */
#ifndef PP_RECORD_TARGET_CPUS_H
#define PP_RECORD_TARGET_CPUS_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

#include "file/records.h"

#define PP_MAX_CPUS (PP_MAX_LEVEL + 1)

struct pp_cpus {
	cpu_set_t sets[PP_MAX_CPUS / CPU_SETSIZE];
};

static inline bool pp_cpus_has(const struct pp_cpus *cpus, unsigned int cpu)
{
	return CPU_ISSET_S(cpu, sizeof(*cpus), cpus->sets);
}

static inline unsigned int pp_cpus_count(const struct pp_cpus *cpus)
{
	return CPU_COUNT_S(sizeof(*cpus), cpus->sets);
}

/* Adds a list such as "0-3,8". Returns false if @list is anything else. */
bool pp_cpus_parse(struct pp_cpus *cpus, const char *list);
/* The reverse, for g_free(). */
char *pp_cpus_format(const struct pp_cpus *cpus);
/* Adds the list @name of /sys/devices/system/cpu, such as "online", if the kernel has it. */
void pp_cpus_read(struct pp_cpus *cpus, const char *name);
/* Adds those that isolcpus or nohz_full set aside. */
void pp_cpus_read_isolated(struct pp_cpus *cpus);
/* Adds those of @allowed that are not @avoided, or all if that leaves none. */
void pp_cpus_add_preferred(struct pp_cpus *cpus, const struct pp_cpus *allowed,
			   const struct pp_cpus *avoided);
/* For the calling thread, and those that it starts. */
void pp_cpus_keep_off_isolated(void);

/* True also where sysfs does not say. */
bool pp_cpu_is_online(unsigned int cpu);
/*
 * Whether @cpu has gone or come since the last call, which ends its CPU-wide perf events for good.
 * Zero @generation to begin. It is 0 after the call if the CPU takes no events now.
 */
bool pp_cpu_was_plugged(unsigned int cpu, uint64_t *generation);

#endif
