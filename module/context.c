// SPDX-License-Identifier: GPL-2.0
/*
 * One context for each address space, with its pages of records and their mapping. Every open by
 * a process finds the same context, so the process need not keep a descriptor.
 */
#include <linux/hashtable.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/version.h>

#include "internal.h"

static DEFINE_MUTEX(contexts_lock);
static DEFINE_HASHTABLE(contexts, 8);

static struct pcmalloc_context *context_find(struct mm_struct *mm)
{
	struct pcmalloc_context *context;

	lockdep_assert_held(&contexts_lock);
	hash_for_each_possible(contexts, context, node, (unsigned long)mm)
		if (context->mm == mm)
			return context;
	return NULL;
}

/* Returns NULL when out of memory. */
struct pcmalloc_context *pcmalloc_context_get(struct mm_struct *mm)
{
	/* Allocated first, so that reclaim in one cgroup does not hold up the others. */
	struct pcmalloc_context *fresh = kzalloc(sizeof(*fresh), GFP_KERNEL_ACCOUNT);
	struct pcmalloc_context *context;

	if (!fresh)
		return NULL;
	mutex_lock(&contexts_lock);
	context = context_find(mm);
	if (context) {
		kref_get(&context->ref);
		kfree(fresh);
	} else {
		context = fresh;
		context->mm = mm;
		mmgrab(mm);
		__module_get(THIS_MODULE);
		kref_init(&context->ref);
		mutex_init(&context->lock);
		ida_init(&context->slots);
		xa_init_flags(&context->pages, XA_FLAGS_ACCOUNT);
		hash_add(contexts, &context->node, (unsigned long)mm);
	}
	mutex_unlock(&contexts_lock);
	return context;
}

/* Entered with contexts_lock held. */
static void context_release(struct kref *ref)
{
	struct pcmalloc_context *context = container_of(ref, struct pcmalloc_context, ref);
	unsigned long index;
	struct page *page;

	hash_del(&context->node);
	mutex_unlock(&contexts_lock);

	xa_for_each(&context->pages, index, page)
		put_page(page);
	xa_destroy(&context->pages);
	WARN_ON_ONCE(!ida_is_empty(&context->slots));
	mmdrop(context->mm);
	kfree(context);
	/* The caller is a file, which holds the module too, or work that unloading waits for. */
	module_put(THIS_MODULE);
}

void pcmalloc_context_put(struct pcmalloc_context *context)
{
	kref_put_mutex(&context->ref, context_release, &contexts_lock);
}

/* The page of records at @index, made on first use. Returns NULL when out of memory. */
struct page *pcmalloc_context_page(struct pcmalloc_context *context, pgoff_t index)
{
	struct page *page = xa_load(&context->pages, index);

	lockdep_assert_held(&context->lock);
	if (page)
		return page;
	page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	if (page && xa_insert(&context->pages, index, page, GFP_KERNEL_ACCOUNT)) {
		put_page(page);
		return NULL;
	}
	return page;
}

static vm_fault_t records_fault(struct vm_fault *vmf)
{
	struct pcmalloc_context *context = vmf->vma->vm_private_data;

	/* MADV_DOFORK can carry the mapping into a child. */
	if (vmf->vma->vm_mm != context->mm)
		return VM_FAULT_SIGBUS;
	mutex_lock(&context->lock);
	vmf->page = pcmalloc_context_page(context, vmf->pgoff);
	mutex_unlock(&context->lock);
	if (!vmf->page)
		return VM_FAULT_OOM;
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct records_operations = {
	.fault = records_fault,
};

int pcmalloc_context_mmap(struct pcmalloc_context *context, struct vm_area_struct *vma)
{
	const vm_flags_t set = VM_DONTCOPY | VM_DONTEXPAND, clear = VM_MAYWRITE;
	unsigned long pages = DIV_ROUND_UP(pcmalloc_max_slots, RECORDS_PER_PAGE);

	if (vma->vm_mm != context->mm)
		return -EPERM;
	if (vma->vm_flags & VM_WRITE)
		return -EACCES;
	if (vma->vm_pgoff >= pages || vma_pages(vma) > pages - vma->vm_pgoff)
		return -EINVAL;
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
	vm_flags_mod(vma, set, clear);
#else
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
#endif
	vma->vm_ops = &records_operations;
	vma->vm_private_data = context;
	return 0;
}
