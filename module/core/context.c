// SPDX-License-Identifier: GPL-2.0-only
/* Reading a context's counts. */
#include <linux/hardirq.h>
#include <linux/percpu.h>
#include <linux/slab.h>

#include "core/context.h"

/* Enough to outlast an update on another CPU. One on this CPU cannot end until the NMI does. */
#define PP_NMI_ATTEMPTS 32

void pp_context_start(struct pp_context *context)
{
	unsigned long flags;

	if (READ_ONCE(context->start))
		return;
	raw_spin_lock_irqsave(&context->lock, flags);
	raw_write_seqcount_begin(&context->seq);
	if (!context->start) {
		/* If a member is running, begin where it was counted in, as its events do. */
		if (!context->clock.level)
			pp_level_advance(&context->clock, pp_now());
		memset(context->level_ns, 0, flex_array_size(context, level_ns, nr_cpu_ids + 1));
		WRITE_ONCE(context->start, context->clock.sums.running);
	}
	raw_write_seqcount_end(&context->seq);
	raw_spin_unlock_irqrestore(&context->lock, flags);
}

static void pp_snapshot_levels(struct pp_context *context, struct pp_snapshot *snapshot)
{
	struct pp_level_clock clock;
	u64 now, pending;

	raw_spin_lock_irq(&context->lock);
	now = pp_now();
	clock = context->clock;
	snapshot->start = context->start;
	if (snapshot->start)
		memcpy(snapshot->level_ns, context->level_ns,
		       flex_array_size(snapshot, level_ns, nr_cpu_ids + 1));
	raw_spin_unlock_irq(&context->lock);

	pending = pp_level_advance(&clock, now);
	if (snapshot->start)
		snapshot->level_ns[clock.level] += pending;
	snapshot->now = clock.sums.running;
	snapshot->level = clock.level;
	snapshot->level_count = nr_cpu_ids + 1;
	while (snapshot->level_count > 1 && !snapshot->level_ns[snapshot->level_count - 1])
		snapshot->level_count--;
}

struct pp_snapshot *pp_context_snapshot(struct pp_context *context)
{
	struct pp_snapshot *snapshot;
	int cpu;

	snapshot = kzalloc(struct_size(snapshot, level_ns, nr_cpu_ids + 1), GFP_KERNEL);
	if (!snapshot)
		return NULL;
	pp_snapshot_levels(context, snapshot);
	for_each_possible_cpu(cpu) {
		const struct pp_cpu_context *cpuctx = per_cpu_ptr(context->cpus, cpu);

		/* Each CPU adds to its own, and a count from just before or after will do. */
		snapshot->switches += data_race(cpuctx->switches);
		/* Likewise. */
		snapshot->cgroup_switches += data_race(cpuctx->cgroup_switches);
	}
	return snapshot;
}

static __always_inline bool pp_read_was_whole(struct pp_context *context, unsigned int seq)
{
	return !(seq & 1) && !read_seqcount_retry(&context->seq, seq);
}

static bool pp_may_read_again(unsigned int *attempts)
{
	cpu_relax();
	return !in_nmi() || ++*attempts < PP_NMI_ATTEMPTS;
}

bool pp_context_read(struct pp_context *context, struct pp_integrals *sums)
{
	const struct pp_cpu_context *cpuctx = this_cpu_ptr(context->cpus);
	unsigned int attempts = 0;

	lockdep_assert_irqs_disabled();
	do {
		unsigned int seq = raw_read_seqcount(&context->seq);
		u64 now = cpuctx->share.in ? pp_now() : 0;
		struct pp_level_clock clock = context->clock;
		struct pp_level_cpu share = cpuctx->share;

		if (likely(pp_read_was_whole(context, seq))) {
			*sums = pp_level_read(clock, share, now);
			return true;
		}
	} while (pp_may_read_again(&attempts));
	return false;
}

bool pp_context_read_stall(struct pp_context *context, u64 *stall)
{
	unsigned int attempts = 0;

	lockdep_assert_irqs_disabled();
	do {
		unsigned int seq = raw_read_seqcount(&context->seq);
		u64 ns = context->level_ns[0];

		if (!context->start)
			ns = 0;
		else if (!context->clock.level)
			ns += max_t(s64, pp_now() - context->clock.sums.running, 0);
		if (likely(pp_read_was_whole(context, seq))) {
			*stall = ns;
			return true;
		}
	} while (pp_may_read_again(&attempts));
	return false;
}
