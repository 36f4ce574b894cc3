/* SPDX-License-Identifier: GPL-2.0-only */
/* Our BPF programs, loaded and attached for one target. Nothing is pinned. */
#ifndef PP_RECORD_PROBES_PROBES_H
#define PP_RECORD_PROBES_PROBES_H

#include <glib.h>

#include "probes/abi.h"
#include "record/target/target.h"
#include "uapi/parprof.h"

struct pp_probes {
	struct ppk_config config;
	const struct pp_target *target;
	unsigned int nr_cpus; /* possible ones */
	bool sees_mappings; /* otherwise they must come from perf */
	bool ring_shrunk;

	/* The kernel's memory. */
	volatile struct ppk_shared *shared;
	volatile struct ppk_cpu *cpus;
	const struct ppk_log *logs;
	const volatile __u64 *stopwatches;
	struct parprof_note *notes;

	int ring_fd, sample_ring_fd, events_fd, user_program_fd, sample_fd;

	/* Private. */
	struct pp_cpus searched; /* by the last visit */
	struct parprof_bpf *skeleton;
	GPtrArray *links;
	struct bpf_link *sweep;
};

/*
 * Fills in the target's and the machine's part of @config. A command is measured from its exec, and
 * other targets once @shared has a start. Returns NULL with "cause; remedy" in @why, for g_free().
 */
struct pp_probes *pp_probes_open(const struct pp_target *target, const struct ppk_config *config,
				 char **why);
void pp_probes_close(struct pp_probes *probes);

/* For struct pp_kernel_namer, with the probes as @data. For one thread only. */
const char *pp_probes_function_at(void *data, uint64_t address);

/* Tells BPF of the processes that pp_target_named() finds now. They join while it is attaching. */
int pp_probes_name_members(struct pp_probes *probes);
/*
 * Brings up to date the threads that are on a CPU. A visit is an interrupt, so CPUs that run no known
 * member are left alone, unless we @search those that the target may use for members not yet met.
 */
void pp_probes_visit(struct pp_probes *probes, bool search);
/*
 * The same for the others, as of @time. Calls @pause, if there is one, after every few records.
 * Before the start, it makes room for the threads that are to be seeded.
 */
void pp_probes_sweep(struct pp_probes *probes, uint64_t time, uint64_t stall,
		     void (*pause)(void *data), void *data);

#endif
