// SPDX-License-Identifier: GPL-2.0-only
/* The kernel's own walkers either sleep or are not exported. */
#include "pages.h"

#include "compat.h"
#include "uapi/parprof.h"

static struct pp_leaf pp_hole(unsigned long size)
{
	return (struct pp_leaf){ .size = size };
}

struct pp_leaf pp_leaf_find(struct mm_struct *mm, unsigned long addr)
{
	pgd_t *pgdp = pgd_offset(mm, addr), pgd = READ_ONCE(*pgdp);
	p4d_t *p4dp, p4d;
	pud_t *pudp, pud;
	pte_t *ptep, pte;
	pmd_t pmd;

	if (pgd_none(pgd))
		return pp_hole(PGDIR_SIZE);
	p4dp = p4d_offset_lockless(pgdp, pgd, addr);
	p4d = READ_ONCE(*p4dp);
	if (!p4d_present(p4d))
		return pp_hole(P4D_SIZE);

	pudp = pud_offset_lockless(p4dp, p4d, addr);
	pud = READ_ONCE(*pudp);
	if (!pud_present(pud))
		return pp_hole(PUD_SIZE);
	if (pud_leaf(pud))
		return (struct pp_leaf){ pud_leaf_size(pud), __pte(pud_val(pud)) };

	pmd = READ_ONCE(*pmd_offset_lockless(pudp, pud, addr));
	if (!pmd_present(pmd))
		return pp_hole(PMD_SIZE);
	if (pmd_leaf(pmd))
		return (struct pp_leaf){ pmd_leaf_size(pmd), __pte(pmd_val(pmd)) };
	if (pmd_bad(pmd))
		return pp_hole(PMD_SIZE);

	ptep = pte_offset_kernel(&pmd, addr);
	pte = ptep_get_lockless(ptep);
	return (struct pp_leaf){ pte_present(pte) ? pte_leaf_size(pte) : PAGE_SIZE, pte, ptep };
}

u64 pp_page_size(unsigned long addr)
{
	struct mm_struct *mm = current->mm;
	struct pp_leaf leaf;

	addr = untagged_addr(addr);
	if (addr >= TASK_SIZE_MAX) {
		/* init_mm is not exported, but a kernel thread's borrowed mm will do. */
		mm = current->active_mm;
		if (!PP_HAVE_KERNEL_IN_MM || !mm)
			return PARPROF_UNKNOWN;
	}
	if (!addr || !mm)
		return 0;
	leaf = pp_leaf_find(mm, addr);
	return pte_present(leaf.entry) ? leaf.size : 0;
}
