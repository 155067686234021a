// SPDX-License-Identifier: MIT
/*
 * Workloads for the sweep of the CPUs. pcmalloc-bench has confined this process to the CPUs of the
 * point. Each gets two threads, which stay on it, and the same amount of work at every point.
 */
#include <semaphore.h>
#include <sys/resource.h>

#include "../../measure/cpus.h"
#include "worker.h"

#define PRIVATE_BLOCKS 1024
#define QUEUE_DEPTH 8
#define BATCH_BLOCKS 1024

/* From the producer on one CPU to the consumer on the next. */
static struct queue {
	sem_t room __cacheline_aligned, filled __cacheline_aligned;
	struct tag *batches[QUEUE_DEPTH][BATCH_BLOCKS] __cacheline_aligned;
} * queues;

static long nr_cpus, lock_waits;
static int *cpus;

static void move_to(long index)
{
	struct cpu_mask one = { 0 };

	cpus_add(&one, cpus[index % nr_cpus]);
	if (sched_setaffinity(0, sizeof(one), one.set))
		err(1, "sched_setaffinity");
}

/*
 * The kernel counts every time that a thread goes to sleep. Apart from the workload's own waits,
 * that is at a lock: the allocator's, or the kernel's in a page fault or a call such as mmap.
 */
static long times_slept(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

/* Returns how often the thread slept. */
static long await(sem_t *semaphore)
{
	long before;

	if (!sem_trywait(semaphore))
		return 0;
	before = times_slept();
	sem_wait(semaphore);
	return times_slept() - before;
}

/* Returns the count from which finish_work() measures. */
static long start_work(long cpu_index)
{
	move_to(cpu_index);
	team_meet(); /* all are in place */
	team_meet(); /* the clock has started */
	return times_slept();
}

static void finish_work(long unrelated_sleeps)
{
	__atomic_add_fetch(&lock_waits, times_slept() - unrelated_sleeps, __ATOMIC_RELAXED);
	team_meet();
}

static void private_thread(struct client *client)
{
	struct tag *blocks[PRIVATE_BLOCKS] = { 0 };
	long unrelated_sleeps = start_work(client->id / 2);

	replace_small(client, blocks, PRIVATE_BLOCKS, scaled(12000000));
	give_all(client, blocks, PRIVATE_BLOCKS);
	finish_work(unrelated_sleeps);
}

static void handoff_thread(struct client *client)
{
	struct queue *queue = &queues[client->id / 2];
	bool consumer = client->id % 2;
	long unrelated_sleeps = start_work(client->id / 2 + consumer);

	for (long round = scaled(4000); round; round--) {
		struct tag **batch = queue->batches[round % QUEUE_DEPTH];

		unrelated_sleeps += await(consumer ? &queue->filled : &queue->room);
		if (consumer)
			give_all(client, batch, BATCH_BLOCKS);
		for (size_t i = 0; !consumer && i < BATCH_BLOCKS; i++)
			batch[i] = take(client, small_size(client), EVERY_PAGE);
		sem_post(consumer ? &queue->room : &queue->filled);
	}
	finish_work(unrelated_sleeps);
}

/* Starting, placing and joining the threads is not timed. */
static void run_on_cpus(long count, void (*body)(struct client *client))
{
	struct cpu_mask allowed = cpus_allowed();

	if (cpus_count(&allowed) != count)
		errx(1, "it may use %d CPUs, and not %ld", cpus_count(&allowed), count);
	cpus = map_table(count * sizeof(*cpus));
	for (int cpu = 0; nr_cpus < count; cpu++)
		if (cpus_has(&allowed, cpu))
			cpus[nr_cpus++] = cpu;
	team_start(2 * count, body);
	team_meet();
	clock_start();
	team_meet();
	team_meet();
	clock_stop();
	team_join();
	print_metric(LOCK_WAITS, (double)lock_waits);
}

void run_cpus_private(struct client *client __maybe_unused, long count)
{
	run_on_cpus(count, private_thread);
}

void run_cpus_handoff(struct client *client __maybe_unused, long count)
{
	queues = map_table(count * sizeof(*queues));
	for (long i = 0; i < count; i++) {
		sem_init(&queues[i].room, 0, QUEUE_DEPTH);
		sem_init(&queues[i].filled, 0, 0);
	}
	run_on_cpus(count, handoff_thread);
}
