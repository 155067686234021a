// SPDX-License-Identifier: MIT
/*
 * The area is thread-local, so it lies at one offset from every thread pointer, as glibc's does, and
 * the sequences are the same. A thread registers at its first slow path. It has room for only one
 * area, so if the program was first, the thread stays off the sequences.
 *
 * The kernel writes to the area for as long as the thread runs. glibc keeps a thread's memory until
 * it is gone, but a detached thread of musl's unmaps its own. There a destructor unregisters first,
 * and a thread registers only if that destructor is sure to run.
 */
#include <pthread.h>
#include <sys/prctl.h>

#include "base/filter.h"
#include "base/own_rseq.h"
#include "base/process.h"
#include "base/subprocess.h"
#include "base/syscall.h"

/* What precedes each abort handler in cache/rseq_*.h. */
#ifdef __aarch64__
#define SIGNATURE 0xd428bc00
#else
#define SIGNATURE 0x53053053
#endif
#define UNREGISTER 1
#define TUNABLE_OFF "glibc.pthread.rseq=0"

static __tls struct rseq_area area __attribute__((aligned(32))) = { .cpu_id = -1 };
static __tls bool given_up;

static bool started;
/* For musl's destructor. Its value is &area once the thread has tried to register. */
static pthread_key_t end_key;

/* A program that wants rseq for itself turns glibc's off with a tunable, which binds us too. */
static bool reserved_for_program(const char *tunables)
{
	const char *found = tunables ? strstr(tunables, TUNABLE_OFF) : NULL;

	return found && strchr(":", found[strlen(TUNABLE_OFF)]);
}

/*
 * False in a child of vfork() or clone() that runs on another thread's variables: it would leave an
 * area that looks registered to that thread. The id of a thread's clock holds the tid that libc knows.
 */
static bool is_libcs_thread(void)
{
	clockid_t clock;

	return !pthread_getcpuclockid(pthread_self(), &clock) &&
	       ~(clock >> 3) == raw_syscall(SYS_gettid);
}

static void thread_ends(void *value)
{
	given_up = true;
	if (value == &area)
		raw_syscall(SYS_rseq, &area, sizeof(area), UNREGISTER, SIGNATURE);
}

/* musl disables cancellation before it calls destructors, and the last of them may allocate. */
static bool may_be_ending(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	pthread_setcancelstate(state, NULL);
	return state == PTHREAD_CANCEL_DISABLE;
}

/* musl's keys need no memory, and its lock on them is never held over a call to malloc. */
static bool watch_for_end(void)
{
	return (pthread_getspecific(end_key) || !may_be_ending()) &&
	       !pthread_setspecific(end_key, &area);
}

static bool register_thread(void)
{
	if (given_up || !filter_spares(SYS_rseq) || !is_libcs_thread() ||
	    (LIBC_IS_MUSL && !watch_for_end()))
		return false;
	given_up = raw_syscall(SYS_rseq, &area, sizeof(area), 0, SIGNATURE);
	return !given_up;
}

/* Runs in a subprocess, to see whether a filter kills for rseq. It must leave no core file. */
static void probe_rseq(void *unused __maybe_unused)
{
	raw_syscall(SYS_prctl, PR_SET_DUMPABLE, 0);
	raw_syscall(SYS_rseq);
}

bool own_rseq_start(const char *tunables, bool asked_for)
{
	/* A libc that knows of rseq and has not registered was told not to, or was refused. */
	if (&__rseq_size || reserved_for_program(tunables))
		return false;
	/* Filters that are older than rseq kill for it, as @system-service does on RHEL 8. */
	if (!asked_for && process_has_seccomp() && !subprocess_run(probe_rseq, NULL, false))
		return false;
	if ((LIBC_IS_MUSL && pthread_key_create(&end_key, thread_ends)) || !register_thread())
		return false;
	rseq_area_offset = (char *)&area - (char *)__builtin_thread_pointer();
	store_release(started, true);
	return true;
}

struct rseq_area *own_rseq_register(void)
{
	return load_acquire(started) && register_thread() ? &area : NULL;
}

void own_rseq_thread_begins(void)
{
	if (LIBC_IS_MUSL && load_acquire(started) && !pthread_getspecific(end_key))
		pthread_setspecific(end_key, &end_key);
}
