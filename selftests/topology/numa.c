// SPDX-License-Identifier: GPL-2.0
/* A thread gets memory of its own node, although the other node has plenty that is free. */
#include <linux/mempolicy.h>

#include "load.h"

#define TOTAL (24 * MiB)

static int cpu_of_node[2];

static void find_nodes(void)
{
	int cpus[CPU_SETSIZE], found = 0;

	for (int i = allowed_cpus(cpus); i--;) {
		unsigned int node;

		if (pin(pthread_self(), cpus[i]) && !getcpu(NULL, &node) && node < 2) {
			cpu_of_node[node] = cpus[i];
			found |= 1 << node;
		}
	}
	if (found != 3)
		skip("needs two NUMA nodes; scripts/vm --nodes 2 runs this in a guest");
}

/* Returns the blocks, still allocated. */
static void *allocate_on(void *node)
{
	static const size_t sizes[] = { 1000, 20 * KiB, 300 * KiB, 6 * MiB };
	void *all = NULL;

	check(pin(pthread_self(), cpu_of_node[(long)node]), "cannot set the affinity");
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t blocks = 0, local = 0;
		void *older = all;

		all = list_grow(all, TOTAL / ARRAY_SIZE(sizes), sizes[i]);
		for (void *block = all; block != older; block = *(void **)block, blocks++) {
			int home = -1;

			syscall(SYS_get_mempolicy, &home, NULL, 0, block,
				MPOL_F_NODE | MPOL_F_ADDR);
			local += home == (long)node;
		}
		/* A cache may follow its thread from the other node. */
		check(blocks && local >= blocks - blocks / 10,
		      "%zu of %zu blocks of %zu bytes are on node %ld", local, blocks, sizes[i],
		      (long)node);
	}
	return all;
}

TEST(memory_is_local, .conf = "dirty_ratio:10000,dirty_decay:3600s")
{
	find_nodes();
	/* Places pages as the default does, but NUMA balancing will not move them to their freer. */
	check(!syscall(SYS_set_mempolicy, MPOL_LOCAL, NULL, 0), "set_mempolicy: %m");
	for (long round = 0; round < 6; round++) {
		void *blocks;

		pthread_join(spawn(allocate_on, (void *)(round % 2)), &blocks);
		/* The first two stay allocated, so that each node may keep its dirty pages. */
		if (round >= 2)
			list_free(blocks);
	}
}
