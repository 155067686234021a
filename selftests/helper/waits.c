// SPDX-License-Identifier: GPL-2.0
/* No thread of the program waits for the helper without a bound, or while it is real-time. */
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "helper.h"

#define WATCHED_BYTES MiB
#ifndef UFFD_USER_MODE_ONLY
#define UFFD_USER_MODE_ONLY 1
#endif

static void become_pinned_and_real_time(void)
{
	check(pin(pthread_self(), sched_getcpu()), "cannot pin");
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 10 }))
		skip("SCHED_FIFO: %m");
}

static long sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static bool polled;

static void *note_poll(void *arg)
{
	WRITE_ONCE(polled, true);
	return arg;
}

/* The new thread shares the CPU and the priority, so it runs only if its creator sleeps. */
static bool creates_without_sleeping(void)
{
	pthread_t poller;
	bool slept;

	WRITE_ONCE(polled, false);
	poller = spawn(note_poll, NULL);
	slept = READ_ONCE(polled);
	pthread_join(poller, NULL);
	return !slept;
}

/* The kernel may make it sleep for a lock now and then. From the third, threads come in a row. */
TEST(a_real_time_thread_creates_without_waiting)
{
	int without = 0;

	become_pinned_and_real_time();
	for (int round = 0; round < 40; round++) {
		without += creates_without_sleeping();
		await(thread_count() == 1);
	}
	check(without > 30, "it slept in %d of 40 rounds", 40 - without);
}

/* Under a filter the helper keeps the CPU and the priority, so it cannot run before we sleep. */
static void filter_nothing(void)
{
	refuse_call(SYS_acct, EPERM);
}

TEST(a_real_time_thread_stops_it_without_waiting, .before_exec = filter_nothing)
{
	long before;

	become_pinned_and_real_time();
	check_eq(pcmalloc_ctl("purge_thread", NULL, "always"), 0);
	await(helper_tid());
	before = sleeps();
	check_eq(pcmalloc_ctl("purge_thread", NULL, "off"), 0);
	check_eq(sleeps(), before);
	await(!helper_tid());
}

TEST(a_helper_that_has_yet_to_end_is_used_again, .before_exec = filter_nothing, .conf = QUICK_DECAY)
{
	become_pinned_and_real_time();
	for (int round = 0; round < 50; round++) {
		check_eq(pcmalloc_ctl("purge_thread", NULL, "off"), 0);
		check_eq(pcmalloc_ctl("purge_thread", NULL, "always"), 0);
	}
	check_eq(thread_count(), 2);
	check_idle_return();
}

/* Discarding a page of the block then blocks until the event is read, or the descriptor closed. */
static int watch_for_removal(void *block)
{
	struct uffdio_api api = { .api = UFFD_API, .features = UFFD_FEATURE_EVENT_REMOVE };
	struct uffdio_register watch = { .range = { (uintptr_t)block, WATCHED_BYTES },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };
	int fd = (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY);

	if (fd < 0 || ioctl(fd, UFFDIO_API, &api))
		skip("userfaultfd: %m");
	check(!ioctl(fd, UFFDIO_REGISTER, &watch), "UFFDIO_REGISTER: %m");
	return fd;
}

TEST(the_last_thread_ends_though_the_helper_is_stuck, .timeout = 20,
     .conf = "dirty_ratio:10000,dirty_decay:200ms")
{
	pthread_t monitor = keep_a_thread();
	void *block = memset(opaque(valloc(WATCHED_BYTES)), 1, WATCHED_BYTES);
	struct pollfd event = { .fd = watch_for_removal(block), .events = POLLIN };

	xmalloc(16 * MiB);
	free(block);
	await(poll(&event, 1, 0) == 1);
	end_thread(monitor);
	/* A second's wait for each of these would pass the timeout. */
	for (unsigned int i = 0; i < 25 * slowdown(); i++)
		end_thread(keep_a_thread());
	check(helper_tid(), "the helper was not stuck");
	close(event.fd);
	await(!helper_tid());
}
