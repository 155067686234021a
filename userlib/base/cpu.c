// SPDX-License-Identifier: MIT
#include <sched.h>
#include <sys/auxv.h>

#include "base/cpu.h"
#include "base/filter.h"
#include "base/process.h"
#include "base/syscall.h"

#ifdef __x86_64__
#define GETCPU_IS_IN_VDSO true
#else
#define GETCPU_IS_IN_VDSO false
#endif

ptrdiff_t rseq_area_offset;

void cpu_init(void)
{
	if (&__rseq_size && __rseq_size)
		rseq_area_offset = __rseq_offset;
}

/* Asks the kernel, since __rseq_size is 20 or 32 whether or not the area has mm_cid. */
bool cpu_has_mm_cid(void)
{
	int saved = errno;
	size_t size = getauxval(AT_RSEQ_FEATURE_SIZE);

	errno = saved;
	return size >= offsetof(struct rseq_area, mm_cid) + sizeof(int);
}

unsigned int cpu_without_rseq(void)
{
	int saved = errno, cpu;

	/* sched_getcpu() may be a system call, and a single thread can use any CPU's cache. */
	if (!process_threaded() || !(GETCPU_IS_IN_VDSO || filter_spares(SYS_getcpu)))
		return 0;
	cpu = sched_getcpu();
	errno = saved;
	return cpu < 0 ? 0 : cpu;
}

unsigned int current_node(unsigned int *cpu)
{
	unsigned int node = 0;

	raw_syscall(SYS_getcpu, cpu, &node, NULL);
	*cpu %= MAX_CPUS;
	return node;
}
