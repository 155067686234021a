// SPDX-License-Identifier: GPL-2.0
/* Every CPU's cache works, and a process pays only for those it needs. */
#include <pcmalloc.h>

#include "load.h"

static int cpus[CPU_SETSIZE];

static int need_many_cpus(void)
{
	int count = allowed_cpus(cpus);

	if (count < 16)
		skip("needs 16 CPUs; scripts/vm --cpus 64 runs this in a guest");
	return count;
}

static u64 figure(const char *name)
{
	u64 value = 0;

	check_eq(pcmalloc_ctl(name, &value, NULL), 0);
	return value;
}

static void *work_on_own_cpu(void *index)
{
	check(pin(pthread_self(), cpus[(long)index]), "cannot set the affinity");
	churn(2000);
	return NULL;
}

TEST(a_thread_on_each_cpu, .conf = "purge_thread:off")
{
	int count = need_many_cpus();

	run_threads(count, work_on_own_cpu);
	if (figure("mode") == PCMALLOC_MODE_RSEQ_CPU)
		check_eq(figure("cache.count"), count);
	check(figure("bytes.cached"), "nothing was cached");
	pcmalloc_trim();
	check_eq(figure("bytes.cached"), 0);
}

TEST(one_thread_visits_each_cpu)
{
	int count = need_many_cpus();

	for (long i = 0; i < count; i++)
		work_on_own_cpu((void *)i);
	if (figure("mode") == PCMALLOC_MODE_RSEQ_CID)
		check(figure("cache.count") <= 4, "%zu caches", figure("cache.count"));
}
