/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lifetimes: open files (and so mappings) and attached threads hold their context; a context
 * holds its mm_struct, but not the memory in it, and the module.
 *
 * Lock order: mmap_lock, then context->lock. contexts_lock nests with neither.
 */
#ifndef PCMALLOC_INTERNAL_H
#define PCMALLOC_INTERNAL_H

#include <linux/idr.h>
#include <linux/kref.h>
#include <linux/mm_types.h>
#include <linux/mutex.h>
#include <linux/pcmalloc.h>

#if !defined(CONFIG_64BIT) || !defined(CONFIG_PREEMPT_NOTIFIERS) || !defined(CONFIG_TRACEPOINTS)
#error "pcmalloc needs CONFIG_64BIT, CONFIG_TRACEPOINTS and CONFIG_PREEMPT_NOTIFIERS (from KVM)"
#endif

#define RECORDS_PER_PAGE (PAGE_SIZE / sizeof(struct pcmalloc_record))

/* What the module keeps for one address space. */
struct pcmalloc_context {
	struct mm_struct *mm;
	struct kref ref;
	struct hlist_node node;
	struct mutex lock; /* orders attaching threads, and guards additions to pages */
	struct ida slots;
	struct xarray pages; /* of records; freed only with the context */
};

extern unsigned int pcmalloc_max_slots;

struct pcmalloc_context *pcmalloc_context_get(struct mm_struct *mm);
void pcmalloc_context_put(struct pcmalloc_context *context);
struct page *pcmalloc_context_page(struct pcmalloc_context *context, pgoff_t index);
int pcmalloc_context_mmap(struct pcmalloc_context *context, struct vm_area_struct *vma);

int pcmalloc_slots_init(void);
void pcmalloc_slots_exit(void);
int pcmalloc_slot_attach(struct pcmalloc_context *context);

int pcmalloc_scan_ranges(struct pcmalloc_range __user *ranges, u32 count);

#endif
