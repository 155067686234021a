// SPDX-License-Identifier: MIT
/*
 * Attached threads. Each has a record in the module's table if it can get one, and otherwise in
 * the plain table, so a process that loses access to the device keeps working. Slots below
 * FIRST_PLAIN are the module's.
 *
 * A registry, and a thread's place in it, belong to one process generation. So a forked child
 * starts with none and needs no fork handler. It leaves the inherited one mapped: its other threads
 * may be looking at the generation there.
 */
#include <sched.h>

#include "base/os.h"
#include "base/process.h"
#include "base/syscall.h"
#include "options/options.h"
#include "threads/device.h"
#include "threads/plain.h"
#include "threads/slots.h"

#define FIRST_PLAIN PCMALLOC_MAX_SLOTS

struct registry {
	u32 generation;
	u32 record_count;
	const struct pcmalloc_record *records; /* the module's mapping, which fork() leaves out */
	struct plain_table plain;
};

/* Set once in each process generation. */
static struct registry *registry;

static __tls struct {
	u32 generation;
	u32 slot;
} self;

static bool is_of_this_process(const struct registry *candidate)
{
	return candidate && candidate->generation == process_generation();
}

static bool registry_set_up(void)
{
	struct registry *seen = load_acquire(registry), *fresh;

	if (is_of_this_process(seen))
		return true;
	fresh = os_map(sizeof(*fresh));
	if (!fresh)
		return false;
	fresh->generation = process_generation();
	if (!try_cmpxchg(registry, &seen, fresh))
		os_unmap(fresh, sizeof(*fresh));
	return true;
}

static long map_records(long device)
{
	struct pcmalloc_abi_info info = { 0 };
	long result;
	size_t size;

	if (load_acquire(registry->records))
		return 0;
	result = raw_syscall(SYS_ioctl, device, PCMALLOC_IOC_INFO, &info);
	if (result)
		return result;
	size = info.max_slots * sizeof(struct pcmalloc_record);
	result = raw_syscall(SYS_mmap, NULL, size, PROT_READ, MAP_SHARED, device, 0);
	if (syscall_failed(result))
		return result;
	WRITE_ONCE(registry->record_count, info.max_slots);
	if (!replace_if(registry->records, NULL, (void *)result))
		raw_syscall(SYS_munmap, result, size);
	return 0;
}

static long module_attach(void)
{
	struct pcmalloc_attach attach = { 0 };
	long device = device_open(), error;

	if (device < 0)
		return device;
	error = map_records(device);
	if (!error)
		error = raw_syscall(SYS_ioctl, device, PCMALLOC_IOC_ATTACH, &attach);
	raw_syscall(SYS_close, device);
	return error ? error : attach.slot;
}

/* Follows the protocol at struct pcmalloc_record. */
static bool module_read(const struct pcmalloc_record *record, struct pcmalloc_slot_info *info)
{
	info->generation = load_acquire(record->generation);
	if (!load_acquire(record->alive))
		return false;
	info->has = PCMALLOC_SLOT_HAS_CPU | PCMALLOC_SLOT_HAS_COUNTS;
	info->tid = READ_ONCE(record->tid);
	info->last_cpu = READ_ONCE(record->last_cpu);
	info->switches = READ_ONCE(record->switches);
	info->migrations = READ_ONCE(record->migrations);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return READ_ONCE(record->generation) == info->generation;
}

static long attach(void)
{
	long slot;

	if (self.generation == process_generation())
		return 0;
	if (!registry_set_up())
		return -ENOMEM;
	slot = module_attach();
	if (slot < 0) {
		slot = plain_attach(&registry->plain);
		if (slot < 0)
			return slot;
		slot += FIRST_PLAIN;
	}
	self.slot = slot;
	self.generation = registry->generation;
	return 0;
}

/* Returns whether the slot's thread is alive. */
static bool slot_read(u32 slot, struct pcmalloc_slot_info *info)
{
	*info = (struct pcmalloc_slot_info){ .slot = slot };
	if (slot < FIRST_PLAIN)
		return module_read(&registry->records[slot], info);
	return plain_read(&registry->plain, slot - FIRST_PLAIN, info);
}

static bool module_ever_used(u32 slot)
{
	const struct pcmalloc_record *records = load_acquire(registry->records);

	return records && slot < READ_ONCE(registry->record_count) &&
	       READ_ONCE(records[slot].generation);
}

/* Finds the first live thread at or after *@cursor, which starts at 0, and moves past it. */
static bool next_thread(u32 *cursor, struct pcmalloc_slot_info *info)
{
	if (!is_of_this_process(load_acquire(registry)))
		return false;
	do {
		if (*cursor < FIRST_PLAIN && !module_ever_used(*cursor))
			*cursor = FIRST_PLAIN;
		if (*cursor >= FIRST_PLAIN &&
		    !plain_ever_used(&registry->plain, *cursor - FIRST_PLAIN))
			return false;
	} while (!slot_read((*cursor)++, info));
	return true;
}

int pcmalloc_slot_self(struct pcmalloc_slot_info *info)
{
	long error = attach();

	if (error)
		return (int)-error;
	slot_read(self.slot, info);
	if (!info->has) {
		int saved = errno, cpu = sched_getcpu();

		errno = saved;
		if (cpu >= 0) {
			info->has = PCMALLOC_SLOT_HAS_CPU;
			info->last_cpu = cpu;
		}
	}
	return 0;
}

size_t pcmalloc_slot_list(struct pcmalloc_slot_info *infos, size_t capacity)
{
	struct pcmalloc_slot_info info;
	size_t count = 0;

	for (u32 cursor = 0; next_thread(&cursor, &info); count++)
		if (count < capacity)
			infos[count] = info;
	return count;
}

void threads_total(struct thread_totals *totals)
{
	struct pcmalloc_slot_info info;

	*totals = (struct thread_totals){ 0 };
	for (u32 cursor = 0; next_thread(&cursor, &info); totals->threads++) {
		totals->switches += info.switches;
		totals->migrations += info.migrations;
	}
}

void threads_attach_if_asked(void)
{
	if (option(kernel) == TRISTATE_ON)
		attach();
}
