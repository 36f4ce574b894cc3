/* SPDX-License-Identifier: GPL-2.0-only */
/* Looks into page tables with no lock. Interrupts must be off, which keeps a table from going. */
#ifndef PP_PAGES_H
#define PP_PAGES_H

#include <linux/mm.h>
#include <linux/uaccess.h>

/* The entry at which a walk ended. */
struct pp_leaf {
	/* The bytes that it maps or leaves unmapped. */
	unsigned long size;
	/* At any level. It is not present if nothing is mapped. */
	pte_t entry;
	/* Where it is, if in the last level; else NULL. */
	pte_t *slot;
};

struct pp_leaf pp_leaf_find(struct mm_struct *mm, unsigned long addr);

static inline bool pp_is_kernel_address(unsigned long addr)
{
	return untagged_addr(addr) >= TASK_SIZE_MAX;
}

/* Of the current task's page at @addr: 0 if none is mapped, or PARPROF_UNKNOWN. */
u64 pp_page_size(unsigned long addr);

/*
 * The dirty base pages in the mapping that holds @addr, as smaps counts them. PARPROF_UNKNOWN if
 * there is none, or if it has more than @budget entries; a hole or a huge page is one. Needs the
 * mmap lock. Alone of these it may be called with interrupts on, and holds them off for one table
 * at a time.
 */
u64 pp_dirty_pages(struct mm_struct *mm, unsigned long addr, long budget);

#endif
