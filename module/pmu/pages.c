// SPDX-License-Identifier: GPL-2.0-only
/* The kernel's own walkers either sleep or are not exported. */
#include "pmu/pages.h"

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

	lockdep_assert_irqs_disabled();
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
	if (pp_is_kernel_address(addr)) {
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

/* A page can be dirty through another mapping, or through write(2). */
static bool pp_is_dirty(pte_t entry)
{
	if (!pte_present(entry) || pte_special(entry))
		return false;
	return pte_dirty(entry) || (pfn_valid(pte_pfn(entry)) && PageDirty(pte_page(entry)));
}

struct pp_dirty_walk {
	struct mm_struct *mm;
	unsigned long addr, end;
	long budget;
	u64 dirty;
};

/* Goes over one page table, huge page or hole. */
static void pp_dirty_step(struct pp_dirty_walk *walk)
{
	struct pp_leaf leaf = pp_leaf_find(walk->mm, walk->addr);
	unsigned long next =
		min(ALIGN(walk->addr + 1, leaf.slot ? PMD_SIZE : leaf.size), walk->end);
	unsigned long pages = (next - walk->addr) >> PAGE_SHIFT;

	walk->addr = next;
	walk->budget -= leaf.slot ? pages : 1;
	if (walk->budget < 0)
		return;
	if (leaf.slot) {
		while (pages--)
			walk->dirty += pp_is_dirty(ptep_get_lockless(leaf.slot++));
	} else if (pp_is_dirty(leaf.entry)) {
		walk->dirty += pages;
	}
}

u64 pp_dirty_pages(struct mm_struct *mm, unsigned long addr, long budget)
{
	struct pp_dirty_walk walk = { .mm = mm, .budget = budget };
	struct vm_area_struct *vma;
	unsigned long flags;

	mmap_assert_locked(mm);
	vma = vma_lookup(mm, untagged_addr(addr));
	if (!vma)
		return PARPROF_UNKNOWN;
	walk.addr = vma->vm_start;
	walk.end = vma->vm_end;
	while (walk.addr < walk.end && walk.budget >= 0) {
		local_irq_save(flags);
		pp_dirty_step(&walk);
		local_irq_restore(flags);
	}
	return walk.budget < 0 ? PARPROF_UNKNOWN : walk.dirty;
}
