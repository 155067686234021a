/* SPDX-License-Identifier: MIT */
/* The CPU that a thread runs on, and its rseq area: glibc's, or else that of own_rseq.h. */
#ifndef BASE_CPU_H
#define BASE_CPU_H

#include "base/compiler.h"

/* The kernel's largest NR_CPUS. Tables of this length cost only the pages that are touched. */
#define MAX_CPUS 8192

/* The kernel's struct rseq, whose newer fields older headers lack. */
struct rseq_area {
	u32 cpu_id_start;
	int cpu_id; /* negative unless registered */
	u64 rseq_cs;
	u32 flags;
	u32 node_id;
	int mm_cid;
};

/* From the thread pointer to the area; zero if there is none. */
extern __hidden ptrdiff_t rseq_area_offset;

void cpu_init(void);
bool cpu_has_mm_cid(void);

/* This thread's area, or NULL if it is not registered. */
static inline struct rseq_area *rseq_area(void)
{
	struct rseq_area *area = (void *)((char *)__builtin_thread_pointer() + rseq_area_offset);

	return rseq_area_offset && READ_ONCE(area->cpu_id) >= 0 ? area : NULL;
}

unsigned int cpu_without_rseq(void);

/* Below MAX_CPUS, and only a hint: the thread may move at any time. */
static inline unsigned int current_cpu(void)
{
	struct rseq_area *area = rseq_area();

	return (area ? (unsigned int)READ_ONCE(area->cpu_id) : cpu_without_rseq()) % MAX_CPUS;
}

/* The NUMA node and *@cpu, hints too. Costs a system call. */
unsigned int current_node(unsigned int *cpu);

#endif
