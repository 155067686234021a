// SPDX-License-Identifier: GPL-2.0
/* Every kind of thread gets the caches and ends safely, whether libc registers rseq or we do. */
#include <semaphore.h>

#include "base/cpu.h"
#include "load.h"
#include "pcmalloc.h"
#include "process.h"

#define DETACHED_THREADS 1000
#define TIMER_RUNS 20

static pthread_key_t key;
static int ended;

static uint64_t statistic(const char *name)
{
	uint64_t value;

	check_eq(pcmalloc_ctl(name, &value, NULL), 0);
	return value;
}

/* Any thread's refill counts, so a "no" needs purge_thread:off: starting the helper allocates. */
static bool uses_caches(void)
{
	uint64_t refills = statistic("cache.refills");

	list_free(list_mixed(4 * MiB));
	return statistic("cache.refills") > refills;
}

TEST(the_mode_is_the_one_asked_for)
{
	const char *conf = getenv("PCMALLOC_CONF") ?: "";

	check_eq(statistic("mode"), strstr(conf, "rseq:cid") ? PCMALLOC_MODE_RSEQ_CID :
				    strstr(conf, "rseq:cpu") ? PCMALLOC_MODE_RSEQ_CPU :
							       PCMALLOC_MODE_FALLBACK);
}

static void *disable_cancellation(void *arg)
{
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	check(uses_caches(), "the thread is off the caches");
	return arg;
}

TEST(a_thread_that_cannot_be_cancelled)
{
	run_threads(1, disable_cancellation);
}

static void *allocate_and_end(void *arg)
{
	churn(20);
	__atomic_add_fetch(&ended, 1, __ATOMIC_RELEASE);
	return arg;
}

static void allocate_in_last_round(void *round)
{
	if ((uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS)
		pthread_setspecific(key, (char *)round + 1);
	else
		allocate_and_end(NULL);
}

static void *leave_it_to_destructor(void *arg)
{
	pthread_setspecific(key, (void *)1);
	return arg;
}

/* On musl each unmaps its own rseq area, and one that is preempted then would be killed. */
TEST(detached_threads)
{
	pthread_attr_t detached;
	pthread_t thread;

	pthread_key_create(&key, allocate_in_last_round);
	pthread_attr_init(&detached);
	pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
	for (int i = 0; i < DETACHED_THREADS; i++)
		check_eq(pthread_create(&thread, &detached,
					i % 2 ? allocate_and_end : leave_it_to_destructor, NULL),
			 0);
	await(load_acquire(ended) == DETACHED_THREADS && thread_count() == 1);
}

static void on_timer(union sigval unused __maybe_unused)
{
	churn(5000);
	__atomic_add_fetch(&ended, 1, __ATOMIC_RELEASE);
}

/* No pthread_create() of the program's announces these, yet the locks must be taken. */
TEST(threads_that_libc_starts)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer };
	const struct itimerspec soon = { .it_value.tv_nsec = 1000 };
	timer_t timer;

	check(!timer_create(CLOCK_MONOTONIC, &event, &timer), "timer_create: %m");
	for (int run = 0; run < TIMER_RUNS; run++) {
		timer_settime(timer, 0, &soon, NULL);
		while (load_acquire(ended) == run) {
			churn(500);
			malloc_trim(0);
		}
	}
	timer_delete(timer);
}

static long register_area(struct rseq_area *area, int flags)
{
	return syscall(SYS_rseq, area, ORIGINAL_RSEQ_SIZE, flags, RSEQ_SIG) ? errno : 0;
}

static void *register_first(void *arg)
{
	static __thread struct rseq_area area __cacheline_aligned;

	check_eq(register_area(&area, 0), 0);
	check(!uses_caches(), "the thread runs sequences that the kernel will not restart");
	check_eq(register_area(&area, 1), 0);
	return arg;
}

static void need_own_registration(void)
{
	if (&__rseq_size || statistic("mode") == PCMALLOC_MODE_FALLBACK)
		skip("the library registers no rseq area here");
}

TEST(the_program_registers_first, .conf = "purge_thread:off")
{
	need_own_registration();
	run_threads(1, register_first);
	check(uses_caches(), "the main thread is off the caches");
}

static int allocate_in_child(void *unused __maybe_unused)
{
	churn(100);
	return 0;
}

static void *clone_before_allocating(void *done)
{
	static char stack[256 * KiB] __cacheline_aligned;
	static struct rseq_area other __cacheline_aligned;
	clockid_t clock;

	reap(clone(allocate_in_child, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD,
		   NULL));
	/* Before 2.25, glibc's clone() erases the thread's id. Nothing tells it from its child then. */
	if (pthread_getcpuclockid(pthread_self(), &clock) == ESRCH) {
		check(!uses_caches(), "the thread uses an area that its child registered");
		check_eq(register_area(&other, 0), 0);
	} else {
		check(uses_caches(), "the thread is off the caches");
		check(register_area(&other, 0) == EINVAL,
		      "the thread uses an area that its child registered");
	}
	sem_post(done);
	return NULL;
}

TEST(a_child_on_our_memory_allocates_first, .conf = "purge_thread:off")
{
	static sem_t done;

	need_own_registration();
	sem_init(&done, 0, 0);
	spawn(clone_before_allocating, &done);
	/* pthread_join() does not wait for a thread without an id. */
	check_eq(sem_wait(&done), 0);
}
