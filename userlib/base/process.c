// SPDX-License-Identifier: MIT
#include "base/os.h"
#include "base/process.h"
#include "base/syscall.h"

/* Stand-ins for the page that fork() wipes: before it is mapped, and where it cannot be. */
static u32 not_mapped, not_available;
u32 *process_generation_word = &not_mapped;

/* The latest generation in the high half; the pid that it belongs to in the low half. */
static u64 identity;
static bool forked_from_threads;
static u32 threaded_generation;

static __tls int vfork_parent;

static u32 *map_generation_word(void)
{
	/* This may run before os_init(); the kernel rounds the size up to a page. */
	u32 *page = os_map(sizeof(u32)), *installed = &not_mapped;
	u32 *word = page && os_advise(page, sizeof(u32), MADV_WIPEONFORK) ? page : &not_available;

	if (__atomic_compare_exchange_n(&process_generation_word, &installed, word, false,
					__ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		installed = word;
	if (page && installed != page)
		os_unmap(page, sizeof(u32));
	return installed;
}

/* Threads that race here agree: the first to record the new pid picks the generation. */
u32 process_find_generation(void)
{
	u32 *word = load_acquire(process_generation_word);
	u32 pid = vfork_parent ?: raw_syscall(SYS_getpid);
	u64 known = READ_ONCE(identity);

	if (word == &not_mapped)
		word = map_generation_word();
	while ((u32)known != pid) {
		u64 next = ((known >> 32) + 1) << 32 | pid;

		if (__atomic_compare_exchange_n(&identity, &known, next, false, __ATOMIC_RELAXED,
						__ATOMIC_RELAXED))
			known = next;
	}
	if (word != &not_available)
		WRITE_ONCE(*word, known >> 32);
	return known >> 32;
}

bool process_threaded(void)
{
	u32 generation;

	if (process_never_threaded())
		return false;
	generation = process_generation();
	return (generation == 1 && !READ_ONCE(forked_from_threads)) ||
	       READ_ONCE(threaded_generation) == generation;
}

void process_note_thread(void)
{
	if (process_never_threaded() || process_threaded() ||
	    raw_syscall(SYS_gettid) == raw_syscall(SYS_getpid))
		return;
	WRITE_ONCE(threaded_generation, process_generation());
}

void process_after_fork_in_child(void)
{
	vfork_parent = 0;
	if (process_never_threaded())
		return;
	WRITE_ONCE(forked_from_threads, true);
	/*
	 * If no earlier handler has noticed the fork, do not rely on the pid: in a new pid
	 * namespace it may equal the parent's.
	 */
	if (!READ_ONCE(*process_generation_word) && process_generation_word != &not_available)
		WRITE_ONCE(identity, identity >> 32 << 32);
}

void process_before_vfork(void)
{
	if (!vfork_parent)
		vfork_parent = (int)raw_syscall(SYS_getpid);
}

bool process_is_vfork_child(void)
{
	if (vfork_parent && vfork_parent == raw_syscall(SYS_getpid))
		vfork_parent = 0;
	return vfork_parent;
}
