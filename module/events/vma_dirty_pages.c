// SPDX-License-Identifier: GPL-2.0-only
/* The dirty base pages in the mapping that holds the sample's data address, as smaps counts them. */
#include <linux/sched.h>

#include "pages.h"
#include "sample.h"

/* Entries that one read may look at: 128 MiB in 4 KiB pages. A hole or a huge page is one. */
#define PP_MAX_ENTRIES 32768

/* A page can be dirty through another mapping, or through write(2). */
static bool pp_is_dirty(pte_t entry)
{
	if (!pte_present(entry) || pte_special(entry))
		return false;
	return pte_dirty(entry) || (pfn_valid(pte_pfn(entry)) && PageDirty(pte_page(entry)));
}

static u64 pp_count_dirty(struct mm_struct *mm, unsigned long addr, unsigned long end)
{
	long budget = PP_MAX_ENTRIES;
	u64 dirty = 0;

	while (addr < end) {
		struct pp_leaf leaf = pp_leaf_find(mm, addr);
		unsigned long next = min(ALIGN(addr + 1, leaf.slot ? PMD_SIZE : leaf.size), end);
		unsigned long pages = (next - addr) >> PAGE_SHIFT;

		budget -= leaf.slot ? pages : 1;
		if (budget < 0)
			return PARPROF_UNKNOWN;
		if (leaf.slot) {
			while (pages--)
				dirty += pp_is_dirty(ptep_get_lockless(leaf.slot++));
		} else if (pp_is_dirty(leaf.entry)) {
			dirty += pages;
		}
		addr = next;
	}
	return dirty;
}

u64 pp_event_vma_dirty_pages(const struct pp_sample *sample)
{
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;
	u64 dirty = PARPROF_UNKNOWN;

	if (!sample->has_addr || !sample->may_trylock || !mm || !mmap_read_trylock(mm))
		return PARPROF_UNKNOWN;
	vma = vma_lookup(mm, untagged_addr(sample->addr));
	if (vma)
		dirty = pp_count_dirty(mm, vma->vm_start, vma->vm_end);
	mmap_read_unlock(mm);
	return dirty;
}
