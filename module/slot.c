// SPDX-License-Identifier: GPL-2.0
/*
 * Per-thread slots. A preempt notifier keeps an attached thread's record current. Only the thread
 * itself attaches and detaches, the latter from probes on exit and exec, so its notifier list
 * needs no lock and its record has one writer.
 */
#include <linux/mm.h>
#include <linux/preempt.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/tracepoint.h>
#include <linux/version.h>
#include <linux/workqueue.h>
#include <trace/events/sched.h>

#include "internal.h"

struct slot {
	struct preempt_notifier notifier;
	struct pcmalloc_record *record;
	struct pcmalloc_context *context;
	struct work_struct free_work;
	int index;
};

static struct workqueue_struct *free_queue;

static void slot_sched_in(struct preempt_notifier *notifier, int cpu)
{
	struct pcmalloc_record *record = container_of(notifier, struct slot, notifier)->record;

	if (record->last_cpu != cpu) {
		WRITE_ONCE(record->last_cpu, cpu);
		WRITE_ONCE(record->migrations, record->migrations + 1);
	}
}

static void slot_sched_out(struct preempt_notifier *notifier, struct task_struct *next)
{
	struct pcmalloc_record *record = container_of(notifier, struct slot, notifier)->record;

	WRITE_ONCE(record->switches, record->switches + 1);
}

static struct preempt_ops slot_operations = {
	.sched_in = slot_sched_in,
	.sched_out = slot_sched_out,
};

static struct slot *current_slot(void)
{
	struct preempt_notifier *notifier;

	hlist_for_each_entry(notifier, &current->preempt_notifiers, link)
		if (notifier->ops == &slot_operations)
			return container_of(notifier, struct slot, notifier);
	return NULL;
}

#ifdef CONFIG_PREEMPT_RT
#error "slots are released in a tracepoint, where ida_free() would sleep on PREEMPT_RT"
#endif

static void slot_free(struct work_struct *work)
{
	struct slot *slot = container_of(work, struct slot, free_work);

	pcmalloc_context_put(slot->context);
	kfree(slot);
}

/* The barriers pair with the reader described at struct pcmalloc_record. */
static void slot_start(struct slot *slot)
{
	struct pcmalloc_record *record = slot->record;

	/* A reader of this generation must not see the last thread alive. */
	smp_store_release(&record->generation, record->generation + 1);
	/* A reader of the fields below must see that the generation has changed. */
	smp_wmb();
	WRITE_ONCE(record->tid, task_pid_vnr(current));
	WRITE_ONCE(record->switches, 0);
	WRITE_ONCE(record->migrations, 0);
	preempt_notifier_init(&slot->notifier, &slot_operations);

	preempt_disable();
	WRITE_ONCE(record->last_cpu, smp_processor_id());
	preempt_notifier_register(&slot->notifier);
	preempt_enable();
	/* A reader that sees it alive must see the fields above. */
	smp_store_release(&record->alive, 1);
}

static int slot_claim(struct slot *slot, struct pcmalloc_context *context)
{
	struct page *page;

	slot->index = ida_alloc_max(&context->slots, pcmalloc_max_slots - 1, GFP_KERNEL_ACCOUNT);
	if (slot->index < 0)
		return slot->index;
	page = pcmalloc_context_page(context, slot->index / RECORDS_PER_PAGE);
	if (!page) {
		ida_free(&context->slots, slot->index);
		return -ENOMEM;
	}
	slot->record = page_address(page);
	slot->record += slot->index % RECORDS_PER_PAGE;
	slot->context = context;
	kref_get(&context->ref);
	INIT_WORK(&slot->free_work, slot_free);
	slot_start(slot);
	return slot->index;
}

/* Returns the calling thread's slot number, or a negative errno. */
int pcmalloc_slot_attach(struct pcmalloc_context *context)
{
	struct slot *slot = current_slot();
	int index;

	if (slot)
		return slot->index;
	slot = kzalloc(sizeof(*slot), GFP_KERNEL_ACCOUNT);
	if (!slot)
		return -ENOMEM;
	mutex_lock(&context->lock);
	index = slot_claim(slot, context);
	mutex_unlock(&context->lock);
	if (index < 0)
		kfree(slot);
	return index;
}

/* Probes cannot sleep, so the context is dropped from a workqueue. */
static void detach_current(void)
{
	struct slot *slot = current_slot();

	if (!slot)
		return;
	preempt_disable();
	preempt_notifier_unregister(&slot->notifier);
	/* A reader that sees it dead must see the final counts. */
	smp_store_release(&slot->record->alive, 0);
	ida_free(&slot->context->slots, slot->index);
	preempt_enable();
	queue_work(free_queue, &slot->free_work);
}

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 16, 0)
static void probe_exit(void *data, struct task_struct *task, bool group_dead)
#else
static void probe_exit(void *data, struct task_struct *task)
#endif
{
	detach_current();
}

static void probe_exec(void *data, struct task_struct *task, pid_t old_pid,
		       struct linux_binprm *binprm)
{
	detach_current();
}

static struct tracepoint *exit_tracepoint, *exec_tracepoint;

/* Neither tracepoint is exported by name. */
static void match_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	if (!strcmp(tracepoint->name, "sched_process_exit"))
		exit_tracepoint = tracepoint;
	else if (!strcmp(tracepoint->name, "sched_process_exec"))
		exec_tracepoint = tracepoint;
}

int pcmalloc_slots_init(void)
{
	int error;

	check_trace_callback_type_sched_process_exit(probe_exit);
	check_trace_callback_type_sched_process_exec(probe_exec);
	for_each_kernel_tracepoint(match_tracepoint, NULL);
	if (!exit_tracepoint || !exec_tracepoint)
		return -ENODEV;

	free_queue = alloc_workqueue("pcmalloc", WQ_UNBOUND, 0);
	if (!free_queue)
		return -ENOMEM;
	error = tracepoint_probe_register(exit_tracepoint, probe_exit, NULL);
	if (error)
		goto destroy_queue;
	error = tracepoint_probe_register(exec_tracepoint, probe_exec, NULL);
	if (error)
		goto unregister_exit;
	preempt_notifier_inc();
	return 0;

unregister_exit:
	tracepoint_probe_unregister(exit_tracepoint, probe_exit, NULL);
	tracepoint_synchronize_unregister();
destroy_queue:
	destroy_workqueue(free_queue);
	return error;
}

void pcmalloc_slots_exit(void)
{
	preempt_notifier_dec();
	tracepoint_probe_unregister(exec_tracepoint, probe_exec, NULL);
	tracepoint_probe_unregister(exit_tracepoint, probe_exit, NULL);
	tracepoint_synchronize_unregister();
	destroy_workqueue(free_queue);
}
