// SPDX-License-Identifier: GPL-2.0-only
/* The dirty base pages in the mapping that holds the sample's data address, as smaps counts them. */
#include "pmu/mm_lock.h"
#include "pmu/pages.h"
#include "pmu/sample.h"

/* Entries to look at with interrupts off: two tables of 4 KiB. fault.c counts larger mappings. */
#define PP_SAMPLE_BUDGET 1024

u64 pp_event_vma_dirty_pages(const struct pp_sample *sample)
{
	struct mm_struct *mm;
	u64 dirty;

	if (!sample->has_addr)
		return PARPROF_UNKNOWN;
	if (sample->dirty_pages != PARPROF_UNKNOWN)
		return sample->dirty_pages;
	mm = pp_mm_trylock();
	if (!mm)
		return PARPROF_UNKNOWN;
	dirty = pp_dirty_pages(mm, sample->addr, PP_SAMPLE_BUDGET);
	pp_mm_unlock(mm);
	return dirty;
}
