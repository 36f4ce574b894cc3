// SPDX-License-Identifier: GPL-2.0-only
/* Samples of page faults. x86 passes a tracepoint on its way to the point where perf samples. */
#include "compat.h"

#if PP_HAVE_FAULT_TRACEPOINTS

#include <linux/sched/task_stack.h>

#include "core/hook.h"
#include "pmu/pages.h"
#include "pmu/pmu.h"
#include "pmu/sample_event.h"

/* Entries to look at for one fault: 128 MiB in 4 KiB pages. */
#define PP_FAULT_BUDGET 32768

/* The last page fault on a CPU that perf could sample. */
struct pp_fault {
	const struct task_struct *task;
	const struct pt_regs *regs;
	unsigned long progress;
	unsigned long ip;
	unsigned long addr;
	u64 dirty_pages;
};

static DEFINE_PER_CPU(struct pp_fault, pp_last_fault);
/* The vma_dirty_pages events on this CPU. */
static DEFINE_PER_CPU(struct hlist_head, pp_dirty_siblings);

/* Grows when the task finishes a fault, or leaves the CPU and could take one elsewhere. */
static unsigned long pp_progress(void)
{
	return current->min_flt + current->maj_flt + current->nvcsw + current->nivcsw;
}

/*
 * A fault that fails makes no progress, but it leaves its registers changed: a fixup or a signal
 * sets the instruction pointer, and a later system call sets orig_ax. The frame is on this task's
 * stack, though it may be dead.
 */
static bool pp_is_in_fault(const struct pp_fault *fault)
{
	return in_task() && fault->task == current && fault->progress == pp_progress() &&
	       object_is_on_stack(fault->regs) && READ_ONCE_NOCHECK(fault->regs->ip) == fault->ip &&
	       READ_ONCE_NOCHECK(fault->regs->orig_ax) == -1UL;
}

/* As perf_swevent_event() is about to decide. A mistake costs time, or leaves a value unknown. */
static bool pp_will_sample(struct perf_event *leader, struct pt_regs *regs)
{
	const struct perf_event_attr *attr = &leader->attr;

	if (!is_sampling_event(leader) ||
	    (user_mode(regs) ? attr->exclude_user : attr->exclude_kernel))
		return false;
	return (attr->sample_type & PERF_SAMPLE_PERIOD && !attr->freq) ||
	       (leader->hw.sample_period == 1 && !attr->freq) ||
	       local64_read(&leader->hw.period_left) >= -1;
}

static bool pp_wants_dirty_pages(struct pt_regs *regs)
{
	struct pp_sample_event *sibling;

	lockdep_assert_irqs_disabled();
	hlist_for_each_entry(sibling, this_cpu_ptr(&pp_dirty_siblings), cpu_node) {
		if (pp_will_sample(sibling->event->group_leader, regs) &&
		    pp_sample_event_covers(sibling, instruction_pointer(regs)))
			return true;
	}
	return false;
}

/*
 * A sample has interrupts off throughout, which is no place for a long walk. Here they may go on:
 * the address has been read, the code that faulted had them on, and the handler's next step is to
 * turn them on and take this lock. Only preemption must wait, which PREEMPT_RT cannot afford.
 */
static u64 pp_count_before_sample(struct pt_regs *regs, unsigned long addr)
{
	struct mm_struct *mm = current->mm;
	u64 dirty = PARPROF_UNKNOWN;

	if (IS_ENABLED(CONFIG_PREEMPT_RT) || !mm || regs_irqs_disabled(regs) ||
	    pp_is_kernel_address(addr) || !pp_wants_dirty_pages(regs))
		return PARPROF_UNKNOWN;
	preempt_disable();
	local_irq_enable();
	if (mmap_read_trylock(mm)) {
		dirty = pp_dirty_pages(mm, addr, PP_FAULT_BUDGET);
		mmap_read_unlock(mm);
	}
	local_irq_disable();
	preempt_enable();
	return dirty;
}

static void pp_on_page_fault(void *data, unsigned long addr, struct pt_regs *regs,
			     unsigned long error_code)
{
	u64 dirty_pages;

	/* perf samples none of these, and causes some when it copies a stack for a sample. */
	if (!in_task() || pagefault_disabled() || (!user_mode(regs) && pp_is_kernel_address(addr)))
		return;
	dirty_pages = pp_count_before_sample(regs, addr);
	*this_cpu_ptr(&pp_last_fault) = (struct pp_fault){
		.task = current,
		.regs = regs,
		.progress = pp_progress(),
		.ip = instruction_pointer(regs),
		.addr = addr,
		.dirty_pages = dirty_pages,
	};
}

static void pp_fault_add(struct pp_sample_event *sibling)
{
	if (pp_event_number(sibling->event) == PARPROF_EVENT_vma_dirty_pages)
		hlist_add_head(&sibling->cpu_node, this_cpu_ptr(&pp_dirty_siblings));
}

static bool pp_fault_find(const struct pp_sample_event *sibling, struct pp_sample *sample)
{
	const struct pp_fault *fault = this_cpu_ptr(&pp_last_fault);

	if (!pp_is_in_fault(fault))
		return false;
	sample->ip = fault->ip;
	sample->addr = fault->addr;
	sample->has_addr = true;
	sample->dirty_pages = fault->dirty_pages;
	return true;
}

static struct pp_hook pp_user_fault_hook = { "page_fault_user", pp_on_page_fault };
static struct pp_hook pp_kernel_fault_hook = { "page_fault_kernel", pp_on_page_fault };
static struct pp_hook *const pp_fault_hooks[] = { &pp_user_fault_hook, &pp_kernel_fault_hook,
						  NULL };

const struct pp_finder pp_fault_finder = {
	.hooks = pp_fault_hooks,
	.add = pp_fault_add,
	.find = pp_fault_find,
};

#endif
