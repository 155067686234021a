// SPDX-License-Identifier: GPL-2.0
/*
 * A thread has one rseq area and the program may need it too. Only the kernel writes the CPU
 * fields of libc's. If libc was told not to register one, the program can register its own.
 */
#include "base/cpu.h"
#include "load.h"
#include "process.h"

static int cpus[CPU_SETSIZE], cpu_count;

static void follow_cpus(const volatile struct rseq_area *area)
{
	for (int i = 0; i < 40; i++) {
		int cpu = cpus[i % cpu_count];

		if (!pin(pthread_self(), cpu))
			skip("cannot move to CPU %d", cpu);
		churn(500);
		check_eq(area->cpu_id, cpu);
		check_eq(area->cpu_id_start, cpu);
	}
}

static void *use_libc_area(void *arg)
{
	follow_cpus((void *)((char *)__builtin_thread_pointer() + __rseq_offset));
	return arg;
}

TEST(libc_area)
{
	if (!&__rseq_size || !__rseq_size)
		skip("libc has not registered rseq");
	cpu_count = allowed_cpus(cpus);
	run_threads(2, use_libc_area);
	use_libc_area(NULL);
}

static void *unregister_if_odd(void *index)
{
	void *area = (char *)__builtin_thread_pointer() + __rseq_offset;

	churn(1000);
	if ((long)index % 2)
		check(!syscall(SYS_rseq, area, max_size(__rseq_size, ORIGINAL_RSEQ_SIZE),
			       RSEQ_FLAG_UNREGISTER, RSEQ_SIG),
		      "cannot unregister rseq: %m");
	churn(500000);
	return NULL;
}

/* An area that is not registered reads as concurrency id 0, which another thread has. */
TEST(libc_area_unregistered)
{
	if (!&__rseq_size || !__rseq_size)
		skip("libc has not registered rseq");
	run_threads(8, unregister_if_odd);
}

static void *use_own_area(void *arg)
{
	static __thread struct rseq_area area __cacheline_aligned;

	churn(500);
	if (syscall(SYS_rseq, &area, ORIGINAL_RSEQ_SIZE, 0, RSEQ_SIG)) {
		if (errno == ENOSYS || errno == EPERM)
			skip("rseq: %m");
		fail("the program cannot register rseq: %m");
	}
	follow_cpus(&area);
	return arg;
}

TEST(own_area, .before_exec = turn_off_libc_rseq)
{
	cpu_count = allowed_cpus(cpus);
	run_threads(2, use_own_area);
	use_own_area(NULL);
}
