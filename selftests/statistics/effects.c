// SPDX-License-Identifier: GPL-2.0
/* Each option does what the table says. */
#include <pcmalloc.h>

#include "cache/double_free.h"
#include "pages/poison.h"
#include "load.h"
#include "process.h"

static const size_t sizes[] = { 1, 100, 4096, 100000, 3 * MiB };

static struct pcmalloc_stats snapshot(void)
{
	struct pcmalloc_stats stats;

	pcmalloc_stats_get(&stats, sizeof(stats));
	return stats;
}

/* Also when they reuse, or grow into, memory that the program has written. */
static void check_new_blocks_hold(int byte)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t size = sizes[i];
		char *block;

		free(memset(xmalloc(3 * size), 0x11, 3 * size));
		free(memset(xmalloc(size), 0x11, size));
		block = xmalloc(size);
		check(filled_with(block, byte, size), "a block of %zu is not filled", size);
		block = realloc(block, 3 * size);
		check(filled_with(block, byte, 3 * size), "a block grown from %zu is not filled",
		      size);
		free(block);
	}
}

TEST(junk, .conf = "junk:on")
{
	char *block = xmalloc(100), *stale = opaque(block), *zeroed = calloc(1, 200);

	check(filled_with(zeroed, 0, 200), "calloc gave junk");
	free(block);
	check(filled_with(stale + sizeof(free_key_t), POISON_FREE, 100 - sizeof(free_key_t)),
	      "a freed block is not filled after its key");
	free(zeroed);
	check_new_blocks_hold(POISON_NEW);
}

TEST(zero, .conf = "zero:on")
{
	check_new_blocks_hold(0);
}

TEST(sysv, .conf = "sysv:on")
{
	size_t nothing = (size_t)opaque(NULL);

	free(xmalloc(1));
	check(!opaque(malloc(nothing)), "malloc gave a block");
	check(!opaque(calloc(nothing, 8)), "calloc gave a block");
	check(!opaque(realloc(NULL, nothing)), "realloc gave a block");
}

static void ask_too_much(void)
{
	free(opaque(malloc(1UL << 60)));
}

TEST(xmalloc_while_running)
{
	ask_too_much();
	check_eq(pcmalloc_ctl("xmalloc", NULL, "on"), 0);
	check_aborts(ask_too_much, "out of memory");
}

TEST(cache_off, .conf = "cache:off")
{
	churn(5000);
	check_eq(snapshot().cached, 0);
}

TEST(cache_max_size, .conf = "cache_max_size:1K")
{
	u64 before = snapshot().cached;

	free(xmalloc(1025));
	check_eq(snapshot().cached, before);
	free(xmalloc(1024));
	check(snapshot().cached > before, "a block at the limit was not cached");
}

TEST(purge_thread_off, .conf = "purge_thread:off", .one_mode = true)
{
	keep_a_thread();
	check_eq(thread_count(), 2);
}

static void await_lazy(bool wanted)
{
	for (double end = now() + 20 * slowdown(); (snapshot().lazy > MiB) != wanted; usleep(10000))
		check(now() < end, "%lu bytes are lazy", snapshot().lazy);
}

TEST(decay_times, .conf = "dirty_decay:1h,lazy_decay:1h,dirty_ratio:1000", .one_mode = true)
{
	keep_a_thread();
	xmalloc(4 * MiB);
	list_free(list_grow(NULL, 4 * MiB, 4 * MiB));
	check_eq(snapshot().lazy, 0);
	check_eq(pcmalloc_ctl("dirty_decay", NULL, "20ms"), 0);
	await_lazy(true);
	check(snapshot().lazy_held, "no lazy page is counted as held");
	check_eq(pcmalloc_ctl("lazy_decay", NULL, "20ms"), 0);
	await_lazy(false);
}
