// SPDX-License-Identifier: GPL-2.0
/* What a thread's record says. */
#include <sys/resource.h>

#include "device.h"

static int device;

TEST(identity)
{
	volatile struct pcmalloc_record *records = map_records(device = open_device());

	check_eq(records[0].generation, 0);
	check_eq(attach(device), 0);
	check_eq(attach(open_device()), 0);
	check_eq(records[0].generation, 1);
	check_eq(records[0].alive, 1);
	check_eq(records[0].tid, gettid());
	check_eq(records[1].generation, 0);
}

static long usage_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

TEST(switches_agree_with_getrusage)
{
	volatile struct pcmalloc_record *record = map_records(device = open_device());
	long outer = usage_switches(), inner, counted;

	attach(device);
	inner = usage_switches();
	for (int i = 0; i < 200; i++)
		usleep(1000);
	inner = usage_switches() - inner;
	counted = record->switches;
	outer = usage_switches() - outer;
	check(inner >= 100 && inner <= counted && counted <= outer, "%ld is not in %ld..%ld",
	      counted, inner, outer);
}

TEST(migrations_are_exact)
{
	volatile struct pcmalloc_record *record = map_records(device = open_device());
	int cpus[CPU_SETSIZE], count = allowed_cpus(cpus);

	if (count < 2)
		skip("needs two CPUs");
	pin(pthread_self(), cpus[0]);
	attach(device);
	for (int moves = 0; moves < 100; moves++) {
		pin(pthread_self(), cpus[moves % count]);
		usleep(100);
		check_eq(record->last_cpu, cpus[moves % count]);
		check_eq(record->migrations, moves);
	}
}

static void *attach_and_return(void *slot)
{
	check_eq(attach(device), slot);
	usleep(1000);
	return (void *)(long)gettid();
}

static void *attach_and_exit_raw(void *tid)
{
	attach(device);
	*(pid_t *)tid = gettid();
	return (void *)syscall(SYS_exit, 0);
}

TEST(death_and_reuse)
{
	volatile struct pcmalloc_record *records = map_records(device = open_device());

	attach(device);
	for (int generation = 1; generation <= 100; generation++) {
		pid_t tid = 0;
		void *result;

		if (generation % 2) {
			pthread_join(spawn(attach_and_return, (void *)1), &result);
			tid = (long)result;
		} else {
			pthread_join(spawn(attach_and_exit_raw, &tid), NULL);
		}
		/* A join can return a moment before the record changes. */
		await(!records[1].alive);
		check_eq(records[1].generation, generation);
		check_eq(records[1].tid, tid);
		await(tgkill(getpid(), tid, 0));
	}
	check_eq(records[0].alive, 1);
	check_eq(records[2].generation, 0);
}

TEST(outlives_descriptor_and_mapping)
{
	void *first = (void *)map_records(device = open_device());

	attach(device);
	munmap(first, records_size(device));
	close(device);
	check_eq(map_records(open_device())->tid, gettid());
}

TEST(tid_is_that_of_own_namespace)
{
	pid_t pid;

	close(open_device());
	if (unshare(CLONE_NEWPID))
		skip("unshare: %m");
	pid = fork();
	if (!pid) {
		attach(device = open_device());
		check_eq(map_records(device)->tid, 1);
		_exit(0);
	}
	reap(pid);
}

TEST(memory_is_charged_to_the_cgroup)
{
	const char *stat = join_new_cgroup("memory.stat");
	long before = proc_number(stat, "\nkernel ");
	size_t size = records_size(device = open_device());
	volatile struct pcmalloc_record *records = map_records(device);

	for (size_t i = 0; i < size / sizeof(*records); i += PAGE / sizeof(*records))
		check_eq(records[i].generation, 0);
	await(proc_number(stat, "\nkernel ") - before > (long)size * 3 / 4);
	munmap((void *)records, size);
	close(device);
	await(proc_number(stat, "\nkernel ") - before < (long)size / 4);
}
