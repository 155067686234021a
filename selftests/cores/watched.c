// SPDX-License-Identifier: GPL-2.0
/* watched sampled|guarded: blocks that have stacks, under the preloaded library. See truth.h. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"
#include "truth.h"

#define ALLOCATED " allocated by[^:]*: #0 make_block at [^ ]*watched.c:[0-9]+ .* main "
#define FREED ".* freed by thread [0-9]+: #0 drop_block at [^ ]*watched.c:[0-9]+ "

/* The block is used afterwards, so that the call is not a jump. */
static __noinline char *make_block(size_t size)
{
	char *block = malloc(size);

	*(volatile char *)block = 1;
	return block;
}

static int sampled_blocks(void)
{
	static const size_t sizes[] = { 100, 100 * KiB, 3 * MiB, 31 * MiB };
	static const char *const kinds[] = { "sampled", "medium", "large", "huge" };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		char *block = make_block(sizes[i]);

		expect_block((uintptr_t)block, malloc_usable_size(block), 99, kinds[i],
			     "in use" ALLOCATED);
	}
	return die_at(0);
}

static __noinline void drop_block(char **block)
{
	free(*block);
	*block = NULL;
}

static int guarded_blocks(void)
{
	uintptr_t live = (uintptr_t)make_block(5001), freed;
	char *block = make_block(48);

	freed = (uintptr_t)block;
	expect_block(live, 5001, 5000, "guarded", "in use" ALLOCATED);
	expect(live + 5001 + 100, "is 100 bytes after a guarded block of 5001 bytes at %#lx", live);
	expect(live - 100, "is 100 bytes before a guarded block of 5001 bytes at %#lx", live);
	expect(live + 8 * MiB, "is in the pool of guarded blocks");
	expect_block(freed, 48, 8, "guarded", "free" ALLOCATED FREED);
	drop_block(&block);
	return die_at(freed + 8);
}

int main(int argc, char **argv)
{
	return argc > 1 && !strcmp(argv[1], "guarded") ? guarded_blocks() : sampled_blocks();
}
