/* SPDX-License-Identifier: GPL-2.0-only */
/* Looks into page tables with no lock. Interrupts must be off, which keeps a table from going. */
#ifndef PP_PAGES_H
#define PP_PAGES_H

#include <linux/mm.h>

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

/* Of the current task's page at @addr: 0 if none is mapped, or PARPROF_UNKNOWN. */
u64 pp_page_size(unsigned long addr);

#endif
