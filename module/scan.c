// SPDX-License-Identifier: GPL-2.0
/*
 * MADV_FREE statistics: a read-only walk of the caller's page tables, since the kernel exports no
 * walker that copes with huge pages. mmap_lock is held for one PMD's worth at a time. It keeps the
 * upper levels in place; a PMD entry can still change, so each is checked again under its lock.
 */
#include <linux/mm.h>
#include <linux/overflow.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "internal.h"

/* The test for a lazy page is that of LazyFree in smaps. */
static u64 *counter_for(struct pcmalloc_range *range, struct page *page, bool written)
{
	struct folio *folio = page_folio(page);

	/* A shared page of zeroes, small or huge. */
	if (!folio_test_anon(folio))
		return &range->absent;
	if (folio_test_swapbacked(folio))
		return &range->resident;
	return written || folio_test_dirty(folio) ? &range->redirtied : &range->lazy;
}

/* This and scan_table() return false, having counted nothing, if *@pmd is no longer @seen. */
static bool scan_huge(pmd_t *pmd, pmd_t seen, unsigned long pages, struct pcmalloc_range *range)
{
	spinlock_t *lock = pmd_lock(current->mm, pmd);
	bool same = pmd_same(seen, READ_ONCE(*pmd));

	if (same && pmd_present(seen))
		*counter_for(range, pmd_page(seen), pmd_dirty(seen)) += pages;
	else if (same)
		range->swapped += pages;
	spin_unlock(lock);
	return same;
}

static void scan_entries(pte_t *pte, unsigned long pages, struct pcmalloc_range *range)
{
	for (; pages; pages--, pte++) {
		pte_t entry = ptep_get(pte);

		if (pte_present(entry))
			++*counter_for(range, pte_page(entry), pte_dirty(entry));
		else if (pte_none(entry))
			range->absent++;
		else
			range->swapped++;
	}
}

static bool scan_table(pmd_t *pmd, pmd_t seen, unsigned long start, unsigned long pages,
		       struct pcmalloc_range *range)
{
	spinlock_t *lock = pte_lockptr(current->mm, &seen);
	bool same;

	spin_lock(lock);
	same = pmd_same(seen, READ_ONCE(*pmd));
	if (same)
		scan_entries(pte_offset_kernel(&seen, start), pages, range);
	spin_unlock(lock);
	return same;
}

static pmd_t *find_pmd(unsigned long address)
{
	pgd_t *pgd = pgd_offset(current->mm, address);
	p4d_t *p4d;
	pud_t *pud;

	if (pgd_none(READ_ONCE(*pgd)))
		return NULL;
	p4d = p4d_offset(pgd, address);
	if (p4d_none(READ_ONCE(*p4d)))
		return NULL;
	pud = pud_offset(p4d, address);
	if (pud_none(READ_ONCE(*pud)))
		return NULL;
	return pmd_offset(pud, address);
}

/* Returns false if it lost a race and counted nothing. */
static bool scan_pmd(unsigned long start, unsigned long end, struct pcmalloc_range *range)
{
	unsigned long pages = (end - start) >> PAGE_SHIFT;
	pmd_t *pmd = find_pmd(start);
	bool counted = true;
	pmd_t seen;

	/* A page table that is taken out under our feet is freed after a grace period. */
	rcu_read_lock();
	seen = pmd ? READ_ONCE(*pmd) : __pmd(0);
	if (pmd_none(seen))
		range->absent += pages;
	else if (!pmd_present(seen) || pmd_trans_huge(seen))
		counted = scan_huge(pmd, seen, pages, range);
	else
		counted = scan_table(pmd, seen, start, pages, range);
	rcu_read_unlock();
	return counted;
}

/* Counts from *@address to the end of its PMD or mapping, or to @end, and advances it. */
static int scan_step(unsigned long *address, unsigned long end, struct pcmalloc_range *range)
{
	struct vm_area_struct *vma;
	int error = 0;

	if (fatal_signal_pending(current) || mmap_read_lock_killable(current->mm))
		return -EINTR;
	vma = vma_lookup(current->mm, *address);
	if (!vma) {
		error = -ENOMEM;
	} else if (!vma_is_anonymous(vma)) {
		error = -EOPNOTSUPP;
	} else {
		end = pmd_addr_end(*address, min(end, vma->vm_end));
		if (scan_pmd(*address, end, range))
			*address = end;
	}
	mmap_read_unlock(current->mm);
	cond_resched();
	return error;
}

static int scan_range(struct pcmalloc_range *range)
{
	unsigned long address = range->start, length = range->length, end;
	int error = 0;

	if (range->reserved || !PAGE_ALIGNED(address | length) ||
	    check_add_overflow(address, length, &end))
		return -EINVAL;
	*range = (struct pcmalloc_range){ .start = address, .length = length };
	while (!error && address < end)
		error = scan_step(&address, end, range);
	return error;
}

/* Stops at the first bad range, leaving it and those after it as they were. */
int pcmalloc_scan_ranges(struct pcmalloc_range __user *ranges, u32 count)
{
	struct pcmalloc_range range;
	int error;
	u32 i;

	if (count > PCMALLOC_MAX_RANGES)
		return -E2BIG;
	for (i = 0; i < count; i++) {
		if (copy_from_user(&range, &ranges[i], sizeof(range)))
			return -EFAULT;
		error = scan_range(&range);
		if (error)
			return error;
		if (copy_to_user(&ranges[i], &range, sizeof(range)))
			return -EFAULT;
	}
	return 0;
}
