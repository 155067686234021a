// SPDX-License-Identifier: MIT
#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>

#include "base/filter.h"
#include "base/os.h"
#include "base/process.h"
#include "base/syscall.h"

/* Stands in for the page that fork() wipes, until that is mapped. */
static u32 not_mapped;
u32 *process_generation_word = &not_mapped;

/*
 * The generation word where MADV_WIPEONFORK is missing, as in gVisor. It is zero during a fork and
 * until there are threads, and the generation then follows from getpid(). So the child of a process
 * without threads, which seldom needs the generation, may allocate even if no fork handler has run.
 */
static union unwiped {
	struct {
		u32 generation;
		u32 forks; /* under way; one more until the handlers are registered */
	};
	u64 both;
} unwiped = { .forks = 1 };

/*
 * The latest generation, in the high half. Where there is no such page, the low half is the pid
 * that it belongs to.
 */
static u64 identity;
#define ONE_GENERATION (1UL << 32)

static bool forked_from_threads;
static u32 threaded_generation;

static __tls int vfork_parent;
static __tls bool forked_from_vfork_child;

static u32 *map_generation_word(void)
{
	/* This may run before os_init(); the kernel rounds the size up to a page. */
	u32 *page = os_map(sizeof(u32)), *installed = &not_mapped, *word = &unwiped.generation;

	if (page && os_advise(page, sizeof(u32), MADV_WIPEONFORK)) {
		word = page;
		*word = 1;
	}
	if (try_cmpxchg(process_generation_word, &installed, word))
		installed = word;
	if (page && installed != page)
		os_unmap(page, sizeof(u32));
	return installed;
}

/* Threads that race here agree: the first to record the new pid picks the generation. */
static u32 generation_by_pid(void)
{
	u32 pid = vfork_parent ?: raw_syscall(SYS_getpid);
	u64 known = READ_ONCE(identity);

	while ((u32)known != pid) {
		u64 next = round_down(known, ONE_GENERATION) + ONE_GENERATION + pid;

		if (try_cmpxchg(identity, &known, next))
			known = next;
	}
	return known / ONE_GENERATION;
}

static u32 find_unwiped_generation(void)
{
	union unwiped known = { .generation = generation_by_pid() };

	if (!process_never_threaded())
		replace_if(unwiped.both, 0, known.both);
	return known.generation;
}

u32 process_find_generation(void)
{
	u32 *word = load_acquire(process_generation_word), seen, fresh;

	if (word == &not_mapped)
		word = map_generation_word();
	if (word == &unwiped.generation)
		return find_unwiped_generation();
	seen = READ_ONCE(*word);
	if (seen)
		return seen;
	fresh = 1 +
		__atomic_add_fetch(&identity, ONE_GENERATION, __ATOMIC_RELAXED) / ONE_GENERATION;
	try_cmpxchg(*word, &seen, fresh);
	return seen ?: fresh;
}

/* The fork handler brings the identity up to date. */
u32 process_recall_generation(void)
{
	u64 known = load_acquire(process_generation_word) == &unwiped.generation ? identity : 0;

	return known / ONE_GENERATION ?: process_find_generation();
}

bool process_threaded(void)
{
	u32 generation;

	if (process_never_threaded())
		return false;
	generation = process_generation();
	return (libc_tells_of_threads() && generation == 1 && !READ_ONCE(forked_from_threads)) ||
	       READ_ONCE(threaded_generation) == generation;
}

void process_note_thread(void)
{
	static __tls u32 noted_generation;

	if (process_never_threaded() || noted_generation == process_generation() ||
	    process_is_vfork_child())
		return;
	noted_generation = process_generation();
	if (!process_threaded() && raw_syscall(SYS_gettid) != raw_syscall(SYS_getpid))
		WRITE_ONCE(threaded_generation, noted_generation);
}

/* Reads the thread's CPU clock: a filter that allows malloc allows clock_gettime(). */
bool process_has_thread(pid_t tid)
{
	struct timespec used;

	return raw_syscall(SYS_clock_gettime, (clockid_t)(~(u32)tid << 3 | 6), &used) != -EINVAL;
}

/* The directory has two links, and one for each thread. */
long process_count_threads(void)
{
	struct stat tasks = { 0 };

	raw_syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0);
	return tasks.st_nlink > 2 ? (long)tasks.st_nlink - 2 : 0;
}

/* The kernel checks that the owner of a priority-inheriting futex is alive. */
bool process_main_thread_ended(void)
{
	u32 owner = raw_syscall(SYS_getpid);

	return raw_syscall(SYS_futex, &owner, FUTEX_TRYLOCK_PI_PRIVATE) == -ESRCH;
}

bool process_has_seccomp(void)
{
	long mode = filter_added() ? SECCOMP_MODE_FILTER : raw_syscall(SYS_prctl, PR_GET_SECCOMP);

	return mode && mode != -EINVAL;
}

static void count_forks(int change)
{
	union unwiped old = { .both = READ_ONCE(unwiped.both) }, new = { 0 };

	do {
		new.forks = old.forks + change;
	} while (!try_cmpxchg(unwiped.both, &old.both, new.both));
}

void process_rely_on_fork_handlers(void)
{
	count_forks(-1);
}

void process_before_fork(void)
{
	u32 *word = load_acquire(process_generation_word);

	/* CRIU before 2025 restores the page without this advice. */
	if (word != &not_mapped && word != &unwiped.generation)
		os_advise(word, sizeof(*word), MADV_WIPEONFORK);
	/* A mark left by an earlier vfork() would make the child take itself for its parent. */
	process_is_vfork_child();
	count_forks(1);
}

void process_after_fork_in_parent(void)
{
	count_forks(-1);
}

void process_after_fork_in_child(void)
{
	forked_from_vfork_child |= vfork_parent != 0;
	vfork_parent = 0;
	WRITE_ONCE(forked_from_threads, !process_never_threaded());
	WRITE_ONCE(unwiped.both, 0);
	filter_after_fork_in_child();
	process_generation();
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

bool process_thread_lost_rseq(void)
{
	return process_is_vfork_child() || forked_from_vfork_child;
}
