// SPDX-License-Identifier: GPL-2.0
/* Allocates what the program behind the samples did, and prints statistics with the given flags. */
#include <pcmalloc.h>

#include "harness.h"

int main(int argc, char **argv)
{
	for (int i = 0; i < 100; i++)
		opaque(malloc(1000));
	for (int i = 0; i < 10; i++) {
		void *block = opaque(malloc(5000));

		if (i % 2)
			free(block);
	}
	if (argc > 1)
		pcmalloc_stats_print(NULL, NULL, strtoul(argv[1], NULL, 10));
	return 0;
}
