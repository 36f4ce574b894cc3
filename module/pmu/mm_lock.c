// SPDX-License-Identifier: GPL-2.0-only
/*
 * An unlock may wake a writer, which would deadlock under the scheduler's locks, and any event in
 * the group or any BPF program may read us from there. So an irq_work unlocks, as it does for
 * bpf_find_vma(). The mm outlasts that, since exit_mmap() takes the lock for writing.
 */
#include "pmu/mm_lock.h"

#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/percpu.h>

struct pp_pending_unlock {
	struct irq_work work;
	struct mm_struct *mm;
	unsigned int count;
};

static DEFINE_PER_CPU(struct pp_pending_unlock, pp_pending_unlock);

static void pp_unlock_pending(struct irq_work *work)
{
	struct pp_pending_unlock *pending = container_of(work, struct pp_pending_unlock, work);
	struct mm_struct *mm = pending->mm;
	unsigned int count = pending->count;

	lockdep_assert_irqs_disabled();
	pending->count = 0;
	while (count--)
		mmap_read_unlock_non_owner(mm);
}

struct mm_struct *pp_mm_trylock(void)
{
	const struct pp_pending_unlock *pending = this_cpu_ptr(&pp_pending_unlock);
	struct mm_struct *mm = current->mm;

	lockdep_assert_irqs_disabled();
	/* PREEMPT_RT allows not even a try, and an NMI could meet @pending half written. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT) || in_nmi() || !mm)
		return NULL;
	if (pending->count && pending->mm != mm)
		return NULL;
	return mmap_read_trylock(mm) ? mm : NULL;
}

void pp_mm_unlock(struct mm_struct *mm)
{
	struct pp_pending_unlock *pending = this_cpu_ptr(&pp_pending_unlock);

	lockdep_assert_irqs_disabled();
	mmap_assert_locked(mm);
	rwsem_release(&mm->mmap_lock.dep_map, _RET_IP_);
	pending->mm = mm;
	pending->count++;
	irq_work_queue(&pending->work);
}

void __init pp_mm_lock_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		init_irq_work(&per_cpu(pp_pending_unlock, cpu).work, pp_unlock_pending);
}

void pp_mm_lock_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu(pp_pending_unlock, cpu).work);
}
