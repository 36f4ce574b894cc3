// SPDX-License-Identifier: GPL-2.0-only
/* Samples that are taken in an ordinary interrupt. read(2) from another CPU arrives in one too. */
#include <asm/irq_regs.h>
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <trace/events/irq.h>

#include "core/hook.h"
#include "pmu/sample_event.h"

/* The events on this CPU that have a hardware leader. */
static DEFINE_PER_CPU(struct hlist_head, pp_hardware_siblings);
static DEFINE_PER_CPU(bool, pp_in_handler);

static bool pp_take_interrupted_ip(struct pp_sample *sample)
{
	struct pt_regs *regs = get_irq_regs();

	/* In NMI, any registers are those of an interrupt that it has interrupted. */
	if (in_nmi() || !in_hardirq() || !regs)
		return false;
	sample->ip = instruction_pointer(regs);
	return true;
}

/* A timer that is active but not queued is in its callback, and interrupts do not nest. */
static bool pp_clock_find(const struct pp_sample_event *sibling, struct pp_sample *sample)
{
	struct hrtimer *timer = &sibling->event->group_leader->hw.hrtimer;

	return hrtimer_active(timer) && !hrtimer_is_queued(timer) && pp_take_interrupted_ip(sample);
}

const struct pp_finder pp_clock_finder = { .find = pp_clock_find };

/* perf changes one of these at every overflow, to know when to throttle. */
static void pp_remember_overflows(struct pp_sample_event *sibling)
{
	const struct hw_perf_event *leader = &sibling->event->group_leader->hw;

	sibling->interrupts_seq = leader->interrupts_seq;
	sibling->interrupts = leader->interrupts;
}

static bool pp_has_overflowed(const struct pp_sample_event *sibling)
{
	const struct hw_perf_event *leader = &sibling->event->group_leader->hw;

	return sibling->interrupts_seq != leader->interrupts_seq ||
	       sibling->interrupts != leader->interrupts;
}

static void pp_on_handler_entry(void *data, int irq, struct irqaction *action)
{
	struct pp_sample_event *sibling;

	if (in_nmi() || !in_hardirq())
		return;
	hlist_for_each_entry(sibling, this_cpu_ptr(&pp_hardware_siblings), cpu_node)
		pp_remember_overflows(sibling);
	this_cpu_write(pp_in_handler, true);
}

/* Also ends the handler that an NMI has interrupted, since the overflow may be the NMI's. */
static void pp_on_handler_exit(void *data, int irq, struct irqaction *action, int result)
{
	this_cpu_write(pp_in_handler, false);
}

static void pp_hardware_add(struct pp_sample_event *sibling)
{
	/* Probes are registered untyped. These fail the build if a signature has changed. */
	check_trace_callback_type_irq_handler_entry(pp_on_handler_entry);
	check_trace_callback_type_irq_handler_exit(pp_on_handler_exit);

	pp_remember_overflows(sibling);
	hlist_add_head(&sibling->cpu_node, this_cpu_ptr(&pp_hardware_siblings));
}

/* It is a sample if the leader has overflowed since the running handler began. */
static bool pp_hardware_find(const struct pp_sample_event *sibling, struct pp_sample *sample)
{
	return this_cpu_read(pp_in_handler) && pp_has_overflowed(sibling) &&
	       pp_take_interrupted_ip(sample);
}

static struct pp_hook pp_entry_hook = { "irq_handler_entry", pp_on_handler_entry };
static struct pp_hook pp_exit_hook = { "irq_handler_exit", pp_on_handler_exit };
static struct pp_hook *const pp_handler_hooks[] = { &pp_exit_hook, &pp_entry_hook, NULL };

const struct pp_finder pp_hardware_finder = {
	.hooks = pp_handler_hooks,
	.add = pp_hardware_add,
	.find = pp_hardware_find,
};
