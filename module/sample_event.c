// SPDX-License-Identifier: GPL-2.0-only
/* The sample events. perf passes a sibling no registers, so this finds the leader's sample. */
#include <linux/mm.h>
#include <linux/uaccess.h>

#include <asm/irq_regs.h>

#include "compat.h"
#include "hook.h"
#include "pmu.h"
#include "sample.h"

#define PP_ROW_TIME(name, number)
#define PP_ROW_SAMPLE(name, number) [number] = pp_event_##name,
#define PP_ROW(name, number, kind, unit) PP_ROW_##kind(name, number)

static u64 (*const pp_sample_events[])(const struct pp_sample *) = { PARPROF_EVENTS(PP_ROW) };

/* The last page fault on a CPU that perf could sample. */
struct pp_fault {
	const struct task_struct *task;
	unsigned long progress;
	unsigned long ip;
	unsigned long addr;
};

static DEFINE_PER_CPU(struct pp_fault, pp_last_fault);

/* Grows when the task finishes a fault, or leaves the CPU and could take one elsewhere. */
static unsigned long pp_progress(void)
{
	return current->min_flt + current->maj_flt + current->nvcsw + current->nivcsw;
}

static void pp_on_page_fault(void *data, unsigned long addr, struct pt_regs *regs,
			     unsigned long error_code)
{
	/* perf samples none of these, and causes some when it copies a stack for a sample. */
	if (!in_task() || pagefault_disabled() || (!user_mode(regs) && addr >= TASK_SIZE_MAX))
		return;
	*this_cpu_ptr(&pp_last_fault) = (struct pp_fault){
		.task = current,
		.progress = pp_progress(),
		.ip = instruction_pointer(regs),
		.addr = addr,
	};
}

static struct pp_hook pp_user_fault_hook = { "page_fault_user", pp_on_page_fault };
static struct pp_hook pp_kernel_fault_hook = { "page_fault_kernel", pp_on_page_fault };
static struct pp_hook *const pp_fault_hooks[] = { &pp_user_fault_hook, &pp_kernel_fault_hook,
						  NULL };

static bool pp_is_software(const struct perf_event *event, enum perf_sw_ids id)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == id;
}

/* The kernel may give these two a type of their own once they are open. */
static bool pp_is_clock(const struct perf_event *event)
{
	const char *pmu = event->pmu->name;

	return pp_is_software(event, PERF_COUNT_SW_CPU_CLOCK) ||
	       pp_is_software(event, PERF_COUNT_SW_TASK_CLOCK) ||
	       (pmu && (!strcmp(pmu, "cpu_clock") || !strcmp(pmu, "task_clock")));
}

static bool pp_sample_from_note(const struct parprof_note *note, struct pp_sample *sample)
{
	u32 flags = READ_ONCE(note->flags);

	sample->ip = READ_ONCE(note->ip);
	sample->addr = READ_ONCE(note->addr);
	sample->value = READ_ONCE(note->value);
	sample->has_addr = flags & PARPROF_NOTE_ADDR;
	sample->has_value = flags & PARPROF_NOTE_VALUE;
	return flags & PARPROF_NOTE_VALID;
}

static bool pp_sample_from_fault(struct pp_sample *sample)
{
	const struct pp_fault *fault = this_cpu_ptr(&pp_last_fault);

	sample->ip = fault->ip;
	sample->addr = fault->addr;
	sample->has_addr = true;
	return in_task() && fault->task == current && fault->progress == pp_progress();
}

static bool pp_sample_from_interrupt(struct perf_event *leader, struct pp_sample *sample)
{
	struct pt_regs *regs = get_irq_regs();

	/* In NMI, any registers are those of an interrupt that it has interrupted. */
	if (in_nmi() || !in_hardirq() || !regs)
		return false;
	sample->ip = instruction_pointer(regs);
	if (!is_software_event(leader))
		return true;
	/* A timer that is active but not queued is in its callback. */
	return pp_is_clock(leader) && hrtimer_active(&leader->hw.hrtimer) &&
	       !hrtimer_is_queued(&leader->hw.hrtimer);
}

static bool pp_find_sample(struct perf_event *event, struct pp_sample *sample)
{
	struct perf_event *leader = event->group_leader;

	if (!is_sampling_event(leader))
		return false;
	if (event->pmu_private)
		return pp_sample_from_note(event->pmu_private, sample);
	/* read(2) gets here with this lock held, often in an interrupt. A sample does not take it. */
	if (raw_spin_is_locked(&event->ctx->lock))
		return false;
	if (pp_is_software(leader, PERF_COUNT_SW_PAGE_FAULTS))
		return pp_sample_from_fault(sample);
	return pp_sample_from_interrupt(leader, sample);
}

/*
 * An unlock may wake a waiter, and only a page fault is sure not to have come from inside the
 * scheduler. On PREEMPT_RT an unlock may also turn interrupts on.
 */
static bool pp_may_trylock(const struct perf_event *event)
{
	const struct perf_event *leader = event->group_leader;

	if (IS_ENABLED(CONFIG_PREEMPT_RT) || !in_task() || raw_spin_is_locked(&event->ctx->lock))
		return false;
	return pp_is_software(leader, PERF_COUNT_SW_PAGE_FAULTS) ||
	       pp_is_software(leader, PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
	       pp_is_software(leader, PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

void pp_sample_event_read(struct perf_event *event)
{
	struct pp_sample sample = { .may_trylock = pp_may_trylock(event) };
	u64 value = PARPROF_UNKNOWN;

	if (pp_find_sample(event, &sample))
		value = pp_sample_events[pp_event_number(event)](&sample);
	pp_gauge_set(event, value);
}

static void pp_unpin_note(struct perf_event *event)
{
	unpin_user_page(virt_to_page(event->pmu_private));
}

static int pp_pin_note(struct perf_event *event)
{
	unsigned long address = event->attr.config2;
	struct page *page;

	if (event->attach_state & PERF_ATTACH_TASK ||
	    !IS_ALIGNED(address, sizeof(struct parprof_note)))
		return -EINVAL;
	/* A note can name any address, the kernel's included. */
	if (!perfmon_capable())
		return -EACCES;
	if (pin_user_pages_fast(address & PAGE_MASK, 1, FOLL_LONGTERM, &page) != 1)
		return -EFAULT;
	event->pmu_private = page_address(page) + offset_in_page(address);
	event->destroy = pp_unpin_note;
	return 0;
}

static void pp_unhook_faults(struct perf_event *event)
{
	pp_hooks_put(pp_fault_hooks);
}

int pp_sample_event_init(struct perf_event *event)
{
	int err;

	if (event->attr.config1 ||
	    event->attr.config & (PARPROF_CONFIG_GLOBAL | PARPROF_CONFIG_EXCLUDE_OWNER))
		return -EINVAL;
	if (event->attr.config2)
		return pp_pin_note(event);
	/* A child keeps its parent alive, and with it the parent's hooks. */
	if (!PP_HAVE_FAULT_TRACEPOINTS || event->parent ||
	    !pp_is_software(event->group_leader, PERF_COUNT_SW_PAGE_FAULTS))
		return 0;
	err = pp_hooks_get(pp_fault_hooks);
	if (!err)
		event->destroy = pp_unhook_faults;
	return err;
}
