// SPDX-License-Identifier: GPL-2.0-only
/* The sample events: their life, and what each may learn of its leader's sample. */
#include "pmu/sample_event.h"

#include <linux/mm.h>
#include <linux/security.h>
#include <linux/slab.h>

#include "compat.h"
#include "core/hook.h"
#include "core/registry.h"
#include "pmu/pages.h"
#include "pmu/pmu.h"

#define PP_ROW_TIME(name, number)
#define PP_ROW_SAMPLE(name, number) [number] = pp_event_##name,
#define PP_ROW(name, number, kind, unit) PP_ROW_##kind(name, number)

static u64 (*const pp_sample_events[])(const struct pp_sample *) = { PARPROF_EVENTS(PP_ROW) };

/*
 * perf lets only those who may profile the kernel clear exclude_kernel, so the flag is both the
 * wish and the right. Addresses decide, not the mode: user code can jump into the kernel's range.
 */
bool pp_sample_event_covers(const struct pp_sample_event *sibling, unsigned long ip)
{
	const struct perf_event_attr *attr = &sibling->event->attr;

	if (pp_is_kernel_address(ip) ? attr->exclude_kernel : attr->exclude_user)
		return false;
	return !sibling->context || pp_context_counts_current(sibling->context);
}

/* The note prevails over what the finder has found. */
static bool pp_read_note(const struct parprof_note *note, struct pp_sample *sample)
{
	u32 flags = READ_ONCE(note->flags);
	unsigned long addr = READ_ONCE(note->addr);

	if (addr != sample->addr)
		sample->dirty_pages = PARPROF_UNKNOWN;
	sample->ip = READ_ONCE(note->ip);
	sample->addr = addr;
	sample->value = READ_ONCE(note->value);
	sample->has_addr = flags & PARPROF_NOTE_ADDR;
	sample->has_value = flags & PARPROF_NOTE_VALUE;
	return flags & PARPROF_NOTE_VALID;
}

static bool pp_find_sample(const struct pp_sample_event *sibling, struct pp_sample *sample)
{
	struct perf_event *event = sibling->event;
	bool found;

	/* An event whose leader has been closed leads itself. */
	if (!is_sampling_event(event->group_leader))
		return false;
	found = sibling->finder && sibling->finder->find(sibling, sample);
	if (sibling->note)
		found = pp_read_note(sibling->note, sample);
	if (!found || !pp_sample_event_covers(sibling, sample->ip))
		return false;
	if (event->attr.exclude_kernel && pp_is_kernel_address(sample->addr)) {
		sample->addr = 0;
		sample->has_addr = false;
	}
	return true;
}

void pp_sample_event_read(struct perf_event *event)
{
	struct pp_sample sample = { .dirty_pages = PARPROF_UNKNOWN };
	u64 value = PARPROF_UNKNOWN;

	lockdep_assert_irqs_disabled();
	if (pp_find_sample(event->pmu_private, &sample))
		value = pp_sample_events[pp_event_number(event)](&sample);
	pp_gauge_set(event, value);
}

void pp_sample_event_add(struct perf_event *event)
{
	struct pp_sample_event *sibling = event->pmu_private;

	if (sibling->finder && sibling->finder->add)
		sibling->finder->add(sibling);
}

void pp_sample_event_del(struct perf_event *event)
{
	struct pp_sample_event *sibling = event->pmu_private;

	lockdep_assert_irqs_disabled();
	hlist_del_init(&sibling->cpu_node);
}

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

static const struct pp_finder *pp_choose_finder(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader;

	if (!is_sampling_event(leader))
		return NULL;
	/* A note gives the addresses, and leaves only the count that must precede the sample. */
	if (event->attr.config2 && pp_event_number(event) != PARPROF_EVENT_vma_dirty_pages)
		return NULL;
	if (PP_HAVE_FAULT_TRACEPOINTS && pp_is_software(leader, PERF_COUNT_SW_PAGE_FAULTS))
		return &pp_fault_finder;
	if (PP_HAVE_PMU_INTERRUPTS && !is_software_event(leader))
		return &pp_hardware_finder;
	return pp_is_clock(leader) ? &pp_clock_finder : NULL;
}

static int pp_take_finder(struct pp_sample_event *sibling)
{
	const struct pp_finder *finder = pp_choose_finder(sibling->event);
	int err = finder && finder->hooks ? pp_hooks_get(finder->hooks) : 0;

	if (!err)
		sibling->finder = finder;
	return err;
}

static int pp_take_context(struct pp_sample_event *sibling)
{
	u64 id = sibling->event->attr.config1;
	struct pp_context *context = id ? pp_context_named(id) : NULL;

	if (IS_ERR(context))
		return PTR_ERR(context);
	sibling->context = context;
	return 0;
}

static int pp_take_note(struct pp_sample_event *sibling)
{
	const struct perf_event *event = sibling->event;
	unsigned long address = event->attr.config2;
	struct page *page;
	int err;

	if (!address)
		return 0;
	if (event->attach_state & PERF_ATTACH_TASK ||
	    !IS_ALIGNED(address, sizeof(struct parprof_note)))
		return -EINVAL;
	/* A note can name any address, in whichever task is on the CPU or in the kernel. */
	if (!perfmon_capable())
		return -EACCES;
	err = event->attr.exclude_kernel ? 0 : security_locked_down(LOCKDOWN_PERF);
	if (err)
		return err;
	if (pin_user_pages_fast(address & PAGE_MASK, 1, FOLL_LONGTERM, &page) != 1)
		return -EFAULT;
	sibling->note = page_address(page) + offset_in_page(address);
	return 0;
}

static void pp_sample_event_destroy(struct perf_event *event)
{
	struct pp_sample_event *sibling = event->pmu_private;

	if (!event->parent) {
		if (sibling->finder && sibling->finder->hooks)
			pp_hooks_put(sibling->finder->hooks);
		if (sibling->context)
			pp_context_put(sibling->context);
		if (sibling->note)
			unpin_user_page(virt_to_page(sibling->note));
	}
	kfree(sibling);
}

int pp_sample_event_init(struct perf_event *event)
{
	struct pp_sample_event *sibling;
	int err = 0;

	if (event->attr.config & PP_CONTEXT_FLAGS)
		return -EINVAL;
	sibling = kzalloc(sizeof(*sibling), GFP_KERNEL);
	if (!sibling)
		return -ENOMEM;
	sibling->event = event;
	event->pmu_private = sibling;
	if (event->parent) {
		const struct pp_sample_event *parent = event->parent->pmu_private;

		/* A child keeps its parent alive, and with it the hooks and the context. */
		sibling->finder = parent->finder;
		sibling->context = parent->context;
	} else {
		err = pp_take_note(sibling) ?: pp_take_context(sibling) ?: pp_take_finder(sibling);
	}
	if (err)
		pp_sample_event_destroy(event);
	else
		event->destroy = pp_sample_event_destroy;
	return err;
}
