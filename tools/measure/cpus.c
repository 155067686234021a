// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <stdlib.h>

#include "../common/array.h"
#include "../common/text.h"
#include "cpus.h"

const char *cpus_list(const struct cpu_mask *mask)
{
	const char *list = "";

	for (int first = 0, last; first < MAX_CPUS; first = last + 1) {
		last = first;
		if (!cpus_has(mask, first))
			continue;
		while (cpus_has(mask, last + 1))
			last++;
		list = format("%s%s%d%s", list, *list ? "," : "", first,
			      last > first ? format("-%d", last) : "");
	}
	return list;
}

static int node_of(const char *directory)
{
	DIR *entries = opendir(directory);
	int node = 0;

	if (!entries)
		return 0;
	for (struct dirent *entry; (entry = readdir(entries));)
		sscanf(entry->d_name, "node%d", &node);
	closedir(entries);
	return node;
}

static int core_of(const char *directory, int cpu)
{
	FILE *siblings = fopen(format("%s/topology/thread_siblings_list", directory), "re");
	int first;

	if (!siblings)
		return cpu;
	if (fscanf(siblings, "%d", &first) != 1)
		first = cpu;
	fclose(siblings);
	return first;
}

static int by_sweep_order(const void *left, const void *right)
{
	const struct cpu_place *a = left, *b = right;

	return a->node - b->node ?: a->sibling - b->sibling ?: a->cpu - b->cpu;
}

struct cpu_place *cpus_in_sweep_order(const struct cpu_mask *mask, const char *sysfs)
{
	struct cpu_place *places = resize_array(NULL, cpus_count(mask), sizeof(*places));
	size_t count = 0;

	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		struct cpu_place place = { .cpu = cpu };
		const char *directory;

		if (!cpus_has(mask, cpu))
			continue;
		directory = format("%s/cpu%d", sysfs, cpu);
		place.node = node_of(directory);
		place.core = core_of(directory, cpu);
		for (size_t i = 0; i < count; i++)
			place.sibling += places[i].core == place.core;
		places[count++] = place;
	}
	qsort(places, count, sizeof(*places), by_sweep_order);
	return places;
}
