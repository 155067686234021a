// SPDX-License-Identifier: GPL-2.0
/*
 * damage FILE SEED: changes some of the file's words, in place. A core is mostly zeros and data, so
 * those that are changed are pointers and their neighbours.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/compiler.h"

static bool is_pointer(u64 word)
{
	return word >> 32 && !(word >> 48);
}

int main(int argc, char **argv)
{
	int fd = argc == 3 ? open(argv[1], O_RDWR) : -1;
	size_t count = lseek(fd, 0, SEEK_END) / sizeof(u64);
	u64 *words = mmap(NULL, count * sizeof(u64), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	u64 earlier = 0;
	long rarity;

	if (words == MAP_FAILED)
		return EXIT_FAILURE;
	srandom(strtoul(argv[2], NULL, 10));
	rarity = 16L << random() % 6;
	for (size_t i = 0; i + 4 < count; i++) {
		if (!is_pointer(words[i]))
			continue;
		/* The first makes cycles. */
		if (random() % rarity == 0)
			words[i] = earlier;
		else if (random() % rarity == 0)
			words[i + random() % 4] ^= 1UL << random() % 64;
		earlier = words[i];
	}
	return EXIT_SUCCESS;
}
