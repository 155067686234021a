// SPDX-License-Identifier: GPL-2.0
/* CPUs come and go under load, among them ones that were offline when the process started. */
#include "load.h"
#include "pcmalloc.h"
#include "process.h"

#define THREADS 6

static void set_online(int cpu, bool online)
{
	char path[64];

	sprintf(path, "/sys/devices/system/cpu/cpu%d/online", cpu);
	check_eq(write_file(path, online ? "1" : "0"), 0);
}

/* Takes the last three CPUs offline. */
static void start_with_few(void)
{
	int count = sysconf(_SC_NPROCESSORS_CONF);

	if (!getenv("PCMALLOC_GUEST") || count < 4)
		skip("runs only in a guest of scripts/vm --cpus 4, or more");
	for (int cpu = count - 3; cpu < count; cpu++)
		set_online(cpu, false);
}

static void *allocate(void *index)
{
	while (running()) {
		churn(1000);
		if (!index)
			pcmalloc_trim();
	}
	return NULL;
}

TEST(under_load, .before_exec = start_with_few)
{
	int count = sysconf(_SC_NPROCESSORS_CONF);
	pthread_t threads[THREADS];

	for (long i = 0; i < THREADS; i++)
		threads[i] = spawn(allocate, (void *)i);
	for (int step = 0; step < 15; step++) {
		int cpu = count - 1 - step % 3;
		bool online = step / 3 % 2 == 0;

		set_online(cpu, online);
		/* The kernel has to move these two when their CPU goes. */
		for (int i = 0; online && i < 2; i++)
			check(pin(threads[step % 3 * 2 + i], cpu), "cannot move to CPU %d", cpu);
		usleep(50000);
	}
	stop_threads(threads, THREADS);
}
