// SPDX-License-Identifier: GPL-2.0
/* The order in which "pcmalloc-bench cpus" takes the CPUs, on machines described by a made-up sysfs. */
#include <ftw.h>
#include <sys/stat.h>

#include "../../tools/common/text.h"
#include "../../tools/measure/cpus.h"
#include "harness.h"

#define NR_CPUS 8

static void describe_cpu(const char *sysfs, int cpu, int node, const char *siblings)
{
	FILE *list;

	check_eq(mkdir(format("%s/cpu%d", sysfs, cpu), 0700), 0);
	check_eq(mkdir(format("%s/cpu%d/node%d", sysfs, cpu, node), 0700), 0);
	check_eq(mkdir(format("%s/cpu%d/topology", sysfs, cpu), 0700), 0);
	list = fopen(format("%s/cpu%d/topology/thread_siblings_list", sysfs, cpu), "w");
	check(list, "cannot describe CPU %d", cpu);
	fprintf(list, "%s\n", siblings);
	fclose(list);
}

static int remove_entry(const char *path, const struct stat *file __maybe_unused,
			int type __maybe_unused, struct FTW *place __maybe_unused)
{
	return remove(path);
}

/* @nodes has a digit for each CPU that sysfs describes. @allowed and @expected have CPUs as digits. */
static void check_order(const char *nodes, const char *const *siblings, const char *allowed,
			const char *expected)
{
	char sysfs[] = "/tmp/cpu_order.XXXXXX", order[NR_CPUS + 1] = "";
	struct cpu_mask mask = { 0 };
	struct cpu_place *places;

	check(mkdtemp(sysfs), "mkdtemp failed");
	for (int cpu = 0; nodes[cpu]; cpu++)
		describe_cpu(sysfs, cpu, nodes[cpu] - '0', siblings[cpu]);
	for (const char *cpu = allowed; *cpu; cpu++)
		cpus_add(&mask, *cpu - '0');
	places = cpus_in_sweep_order(&mask, sysfs);
	for (int i = 0; allowed[i]; i++)
		order[i] = (char)('0' + places[i].cpu);
	free(places);
	nftw(sysfs, remove_entry, NR_CPUS, FTW_DEPTH);
	check(!strcmp(order, expected), "the order is %s, not %s", order, expected);
}

static const char *const adjacent[] = { "0-1", "0-1", "2-3", "2-3", "4-5", "4-5", "6-7", "6-7" };
static const char *const apart[] = { "0,4", "1,5", "2,6", "3,7", "0,4", "1,5", "2,6", "3,7" };

TEST(cores_come_before_their_siblings)
{
	check_order("00000000", adjacent, "01234567", "02461357");
	check_order("00000000", apart, "01234567", "01234567");
}

TEST(one_node_comes_before_the_next)
{
	check_order("00001111", adjacent, "01234567", "02134657");
	check_order("01010101", apart, "01234567", "02461357");
}

TEST(a_sibling_that_is_allowed_alone_stands_for_its_core)
{
	check_order("00000000", adjacent, "0135", "0351");
}

TEST(cpus_without_a_topology_go_by_number)
{
	check_order("", NULL, "136", "136");
}
