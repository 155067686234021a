// SPDX-License-Identifier: GPL-2.0
/* Records and the list of live threads, which must behave alike with and without the module. */
#include <pcmalloc.h>

#include "../module/device.h"

#define THREADS 70 /* more than one page of the module's records */

static bool with_module;

#define TEST_BOTH(id)                            \
	static void id(void);                    \
	TEST(id##_plain, .conf = "kernel:off")   \
	{                                        \
		id();                            \
	}                                        \
	TEST(id##_module, .conf = "kernel:auto") \
	{                                        \
		close(open_device());            \
		with_module = true;              \
		id();                            \
	}                                        \
	static void id(void)

static struct pcmalloc_slot_info self(void)
{
	struct pcmalloc_slot_info info;

	check_eq(pcmalloc_slot_self(&info), 0);
	check_eq(info.tid, gettid());
	check_eq(info.has, PCMALLOC_SLOT_HAS_CPU | (with_module ? PCMALLOC_SLOT_HAS_COUNTS : 0));
	return info;
}

static size_t live(void)
{
	return pcmalloc_slot_list(NULL, 0);
}

TEST_BOTH(own_record)
{
	int cpus[CPU_SETSIZE], last = allowed_cpus(cpus) - 1, lowest_free = dup(1);
	struct pcmalloc_slot_info first;

	close(lowest_free);
	check_eq(live(), 0);
	pin(pthread_self(), cpus[0]);
	errno = EDOM;
	first = self();
	check_eq(errno, EDOM);
	check_eq(dup(1), lowest_free);
	check_eq(first.generation, 1);
	check_eq(first.last_cpu, cpus[0]);

	pin(pthread_self(), cpus[last]);
	usleep(10000);
	check_eq(self().slot, first.slot);
	check_eq(self().last_cpu, cpus[last]);
	check_eq(self().migrations, with_module && last);
	check_eq(self().switches > first.switches, with_module);
	check_eq(live(), 1);
}

static pthread_barrier_t barrier;
static struct pcmalloc_slot_info selves[THREADS];

static void *attach_and_wait(void *index)
{
	selves[(long)index] = self();
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	return (long)index % 2 ? (void *)syscall(SYS_exit, 0) : NULL;
}

TEST_BOTH(list_follows_births_and_deaths)
{
	struct pcmalloc_slot_info list[THREADS + 1];
	pthread_t threads[THREADS];

	pthread_barrier_init(&barrier, NULL, THREADS + 1);
	for (int generation = 1; generation <= 2; generation++) {
		for (long i = 0; i < THREADS; i++)
			threads[i] = spawn(attach_and_wait, (void *)i);
		pthread_barrier_wait(&barrier);
		list[1].tid = 0;
		check_eq(pcmalloc_slot_list(list, 1), THREADS);
		check_eq(list[1].tid, 0);
		check_eq(pcmalloc_slot_list(list, THREADS + 1), THREADS);
		for (int i = 0; i < THREADS; i++) {
			const struct pcmalloc_slot_info *listed =
				&list[selves[i].slot - list->slot];

			check_eq(listed->tid, selves[i].tid);
			check_eq(listed->generation, generation);
		}
		pthread_barrier_wait(&barrier);
		for (int i = 0; i < THREADS; i++)
			pthread_join(threads[i], NULL);
		await(!live());
	}
}

static void *attach_only(void *unused)
{
	self();
	return unused;
}

static void check_child_starts_afresh(pid_t pid)
{
	if (!pid) {
		check_eq(live(), 0);
		/* Takes the slot that this thread had in the parent. */
		run_threads(1, attach_only);
		await(!live());
		check_eq(self().generation, 2);
		check_eq(live(), 1);
		_exit(0);
	}
	reap(pid);
}

TEST_BOTH(forking)
{
	self();
	check_child_starts_afresh(fork());
	check_child_starts_afresh(_Fork());
	check_eq(self().generation, 1);
	check_eq(live(), 1);
}

static void refuse_advice(void)
{
	refuse_call(SYS_madvise, EINVAL);
}

TEST(forking_without_wipe_on_fork, .conf = "kernel:off", .before_exec = refuse_advice)
{
	forking();
}

#define BIRTHS 400

/* By slot and generation. Whoever sees a thread first writes its tid, and the rest must agree. */
static pid_t tids[BIRTHS][BIRTHS + 1];

static void *agree(const struct pcmalloc_slot_info *info)
{
	pid_t *known = &tids[info->slot % PCMALLOC_MAX_SLOTS][info->generation];
	pid_t before = __atomic_exchange_n(known, info->tid, __ATOMIC_RELAXED);

	check(!before || before == info->tid, "threads %d and %d share a record", before,
	      info->tid);
	return NULL;
}

static void *live_briefly(void *unused __maybe_unused)
{
	struct pcmalloc_slot_info info = self();

	return agree(&info);
}

static void *keep_listing(void *unused)
{
	struct pcmalloc_slot_info list[BIRTHS];

	while (running()) {
		for (size_t count = pcmalloc_slot_list(list, BIRTHS); count--;)
			agree(&list[count]);
		sched_yield();
	}
	return unused;
}

TEST_BOTH(listing_races_reuse)
{
	pthread_t lister = spawn(keep_listing, NULL);

	for (int round = 0; round < BIRTHS / 8; round++)
		run_threads(8, live_briefly);
	stop_threads(&lister, 1);
	await(!live());
}

TEST(losing_the_device, .conf = "kernel:auto")
{
	close(open_device());
	with_module = true;
	self();
	refuse_call(SYS_openat, EACCES);
	with_module = false;
	pthread_barrier_init(&barrier, NULL, 2);
	spawn(attach_and_wait, NULL);
	pthread_barrier_wait(&barrier);
	check_eq(live(), 2);
}

TEST(refused_memory_is_reported)
{
	refuse_call(SYS_mmap, ENOMEM);
	check_eq(pcmalloc_slot_self(selves), ENOMEM);
	check_eq(live(), 0);
}
