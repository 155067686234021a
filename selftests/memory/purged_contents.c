// SPDX-License-Identifier: GPL-2.0
/*
 * Giving memory back never shows in the data. calloc() is zero over pages that were freed lazily
 * or could not be dropped because they are locked, and live neighbours survive reclaim.
 */
#include "load.h"
#include "process.h"

#define BLOCKS 1000

static char *blocks[BLOCKS];

static size_t size_of(int i)
{
	static const size_t sizes[] = { 200, 3000, 9000, 70 * KiB, 300 * KiB };

	return sizes[i % ARRAY_SIZE(sizes)];
}

static bool survives(int i)
{
	return i % 23 == 0;
}

/* Does what memory pressure would: drops these pages if they are marked free. */
static void reclaim(char *block, size_t size)
{
	uintptr_t start = round_down((uintptr_t)block, getpagesize());

	madvise((void *)start, (uintptr_t)block + size - start, MADV_PAGEOUT);
}

static void free_purge_calloc(bool lock_pages)
{
	run_threads(2, busy_thread);
	for (int i = 0; i < BLOCKS; i++) {
		blocks[i] = memset(xmalloc(size_of(i)), 0xa5, size_of(i));
		if (lock_pages && i % 7 == 0 && mlock(blocks[i] + size_of(i) / 2, 1))
			skip("mlock: %m");
	}
	for (int i = 0; i < BLOCKS; i++)
		if (!survives(i))
			free(blocks[i]);
	usleep(500000);

	for (int i = 0; i < BLOCKS; i++) {
		if (!survives(i))
			blocks[i] = opaque(calloc(1, size_of(i)));
		check(blocks[i], "calloc returned NULL");
		check(filled_with(blocks[i], survives(i) ? 0xa5 : 0, size_of(i)),
		      "block %d of %zu bytes has the wrong contents", i, size_of(i));
		if (!survives(i))
			memset(blocks[i], 0xa5, size_of(i));
	}
	for (int i = 0; i < BLOCKS; i++) {
		reclaim(blocks[i], size_of(i));
		check(filled_with(blocks[i], 0xa5, size_of(i)),
		      "a live block of %zu bytes lost its contents", size_of(i));
	}
}

TEST(lazily_freed, .conf = "dirty_decay:100ms,lazy_decay:60s")
{
	free_purge_calloc(false);
}

TEST(dropped, .conf = "dirty_decay:100ms,lazy_decay:100ms")
{
	free_purge_calloc(false);
}

TEST(locked, .conf = "dirty_decay:100ms,lazy_decay:100ms")
{
	free_purge_calloc(true);
}
