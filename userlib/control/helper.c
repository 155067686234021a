// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "arena/chunk.h"
#include "base/os.h"
#include "base/syscall.h"
#include "cache/cache.h"
#include "control/helper.h"
#include "control/housekeeping.h"
#include "options/options.h"

/* Of mapped chunks. A smaller heap holds too little to be worth a thread. */
#define WORTH_PURGING_BYTES (2 * STEP_BYTES)
#define STACK_BYTES (128 * KiB)
/* The program's thread-local variables come out of the stack, and may need far more. */
#define MAX_STACK_BYTES (512 * MiB)
#define RETRY_MS 10000
/* When in doubt: long enough for all that was freed to have gone back. */
#define IDLE_EXIT_MS 10000

u32 helper_generation;
bool helper_awaits_threads;

static u64 retry_after_ms;
static sigset_t program_signal_mask;

enum company {
	OTHER_THREADS,
	LAST_THREAD,
	COMPANY_UNKNOWN
};

/*
 * A main thread that has exited stays listed, but loses its "exe" link. The directory has two
 * links and one for each thread. Neither call needs a descriptor.
 */
static enum company find_company(void)
{
	struct stat tasks = { 0 };
	char byte;

	if (raw_syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) ||
	    tasks.st_nlink < 4)
		return COMPANY_UNKNOWN;
	if (tasks.st_nlink > 5 ||
	    raw_syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", &byte, 1) != -ENOENT)
		return OTHER_THREADS;
	/* One more may be the purge thread of a prefixed copy of this library. */
	return tasks.st_nlink == 4 ? LAST_THREAD : COMPANY_UNKNOWN;
}

static size_t activity(void)
{
	size_t misses = 0;

	for_each_cache(cache)
		misses += READ_ONCE(cache->refills) + READ_ONCE(cache->flushes);
	return misses;
}

static void *outlive(void *thread)
{
	pthread_join((pthread_t)thread, NULL);
	return NULL;
}

/*
 * The last thread to end runs the program's exit handlers, which need a stack of the usual size.
 * So a thread with such a stack takes over, for as long as it takes this one to end.
 */
static void hand_over(enum company company)
{
	pthread_t heir;

	if (company == LAST_THREAD)
		pthread_sigmask(SIG_SETMASK, &program_signal_mask, NULL);
	if (company == OTHER_THREADS ||
	    pthread_create(&heir, NULL, outlive, (void *)pthread_self()))
		heir = pthread_self();
	pthread_detach(heir);
}

/* The process ends when its last thread does, so this one must not outlive the others. */
static void *purge_thread(void *unused)
{
	enum company company = OTHER_THREADS;
	size_t last_activity = 0;
	u64 idle_ms = 0;

	raw_syscall(SYS_prctl, PR_SET_NAME, "pcmalloc");
	process_note_thread();
	while (option(purge_thread)) {
		u64 wait = housekeeping_run(true);
		size_t now_activity;

		rcu_reclaim();
		os_sleep_ms(wait);
		company = find_company();
		now_activity = activity();
		idle_ms = now_activity == last_activity ? idle_ms + wait : 0;
		last_activity = now_activity;
		if (company == LAST_THREAD)
			break;
		if (company == COMPANY_UNKNOWN && idle_ms >= IDLE_EXIT_MS) {
			housekeeping_trim();
			break;
		}
	}
	hand_over(company);
	WRITE_ONCE(helper_generation, 0);
	return unused;
}

/* An explicit stack size also spares the lock on the default attributes, which callers may hold. */
static int create_thread(size_t stack_size)
{
	pthread_attr_t attributes;
	sigset_t all, saved;
	pthread_t thread;
	int error;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, stack_size);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	program_signal_mask = saved;
	error = pthread_create(&thread, &attributes, purge_thread, NULL);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	pthread_attr_destroy(&attributes);
	return error;
}

static void start(void)
{
	u32 generation = process_generation(), seen = READ_ONCE(helper_generation);
	int saved = errno, error = EINVAL;

	/* Claimed first, since pthread_create() allocates. */
	if (seen == generation ||
	    !__atomic_compare_exchange_n(&helper_generation, &seen, generation, false,
					 __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		return;
	for (size_t size = STACK_BYTES; error == EINVAL && size <= MAX_STACK_BYTES; size *= 4)
		error = create_thread(size);
	if (error) {
		WRITE_ONCE(retry_after_ms, os_now_ms() + RETRY_MS);
		WRITE_ONCE(helper_generation, 0);
	}
	errno = saved;
}

void helper_consider(void)
{
	bool wanted = option(purge_thread) && READ_ONCE(chunk_mapped_bytes) > WORTH_PURGING_BYTES;
	bool awaits = wanted && process_never_threaded();

	if (awaits != READ_ONCE(helper_awaits_threads))
		WRITE_ONCE(helper_awaits_threads, awaits);
	if (!wanted || !process_threaded() || process_is_vfork_child())
		return;
	if (!READ_ONCE(retry_after_ms) || os_now_ms() >= READ_ONCE(retry_after_ms))
		start();
}
