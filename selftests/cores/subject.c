// SPDX-License-Identifier: GPL-2.0
/* subject SEED: blocks of every kind, in use and free, and what lies between. See truth.h. */
#include <pcmalloc.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arena/arena.h"
#include "arena/runs.h"
#include "cache/cache.h"
#include "pages/directory.h"
#include "truth.h"

#define BLOCKS 600
/* A later block may take the same pages, and start or end beside the address. */
#define FREE "is [0-9]+ bytes? (into|before|after) a [a-z]+ block .*, which is free|is in no block"

static sem_t go, locked;
static char *small_in_backlog, *large_deferred;
static size_t backlog_class;

static void expect_in_use(char *block, const char *kind, const char *rest)
{
	size_t size = pcmalloc_usable_size(block);

	expect_block((uintptr_t)block, size, 0, kind, rest);
	expect_block((uintptr_t)block, size, random() % size, kind, rest);
	expect_block((uintptr_t)block, size, size - 1, kind, rest);
}

static void expect_freed(char *block, const char *kind, const char *rest)
{
	expect_block((uintptr_t)block, pcmalloc_usable_size(block), 1, kind, rest);
	pcmalloc_free(block);
}

/* Most are short, and many are of the one class whose bitmap is not in its run's descriptor. */
static char *random_block(void)
{
	size_t size = 1 + random() % (random() % 3 ? 8UL << random() % 17 : 8);

	return random() % 16 ? pcmalloc_malloc(size) :
			       pcmalloc_memalign(128UL << random() % 5, size);
}

static const char *kind_of(char *block)
{
	size_t size = pcmalloc_usable_size(block);

	return size <= 32 * KiB ? "small" : size <= MEDIUM_MAX ? "(medium|large)" : "large";
}

static void churn(char **blocks)
{
	for (size_t i = 0; i < 4 * BLOCKS; i++) {
		char **block = &blocks[i < BLOCKS ? i : (size_t)random() % BLOCKS];

		pcmalloc_free(*block);
		*block = random_block();
	}
}

/* Nothing that stays in use may be allocated after this. */
static void free_half(char **blocks)
{
	for (size_t i = 0; i < BLOCKS; i++) {
		if (random() % 2) {
			expect_in_use(blocks[i], kind_of(blocks[i]), "in use$");
		} else {
			expect(blocks[i] + random() % pcmalloc_usable_size(blocks[i]), FREE);
			pcmalloc_free(blocks[i]);
		}
	}
}

static void explicit_heap(enum pcmalloc_source source)
{
	struct pcmalloc_heap *heap;

	if (pcmalloc_heap_create(&heap, source, source == PCMALLOC_SOURCE_FILE ? "." : NULL))
		abort();
	expect_in_use(pcmalloc_heap_malloc(heap, 100), "small", "in use in an explicit heap");
	expect_in_use(pcmalloc_heap_malloc(heap, 100 * KiB), "large", "in use in an explicit heap");
	expect_freed(pcmalloc_heap_malloc(heap, 100), "small", "free in an explicit heap");
}

static void beside_a_coloured_block(size_t size, const char *kind)
{
	char *block;

	do
		block = pcmalloc_malloc(size);
	while (!((uintptr_t)block % PAGE_BYTES));
	expect_in_use(block, kind, "in use$");
	expect(block - 1, "is 1 byte before a %s block of %zu bytes at %p, which is in use$", kind,
	       size, block);
	expect(block + size + 2, "is 2 bytes after a %s block of %zu bytes at %p", kind, size,
	       block);
}

static void between_blocks(void)
{
	char *block;

	beside_a_coloured_block(3 * MiB, "large");
	beside_a_coloured_block(31 * MiB, "huge");
	for_each_class(class) {
		const struct size_class *shape = &size_classes[class];

		if (shape->blocks * shape->size != shape->pages * PAGE_BYTES) {
			block = pcmalloc_malloc(shape->size);
			expect(run_address(run_of(block)) + shape->blocks * shape->size,
			       "is in no block, but in the [0-9]+ unused bytes");
		}
	}
}

static void not_blocks(char *block)
{
	static char data[] = "data";
	char *mapped = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*mapped = 1;
	expect(chunk_of(block), "is in pcmalloc's metadata: a chunk's header");
	expect(run_of(block), "is in pcmalloc's metadata: a chunk's header");
	expect(&first_arena.bins[3], "is in pcmalloc's metadata: an arena");
	expect(arena_table->arenas, "is in pcmalloc's metadata: the table of arenas");
	expect(directory->extents, "is in pcmalloc's metadata: the directory");
	expect(cache_list->slots, "is in pcmalloc's metadata: a per-CPU cache");
	expect(malloc(1), "is not in the heap, but in (.heap.|anonymous memory)");
	expect(data, "is not in the heap, but in /.*/subject, at 0x");
	expect(mapped, "is not in the heap, but in anonymous memory");
	expect(&mapped, "is not in the heap, but in (.stack.|anonymous memory)");
	expect(16, "is not in the heap, (and not mapped|nor in any mapping)");
}

/*
 * A class gets room in a cache by missing it, and takes that room from others. So all get theirs
 * together, on one CPU, and the last frees are no misses.
 */
static void cached_blocks(void)
{
	static const size_t sizes[] = { 48, 33000, 64 * KiB };
	cpu_set_t here = { 0 };

	CPU_SET(sched_getcpu(), &here);
	if (sched_setaffinity(0, sizeof(here), &here))
		abort();
	for (size_t i = 0; i < 100000; i++)
		pcmalloc_free(pcmalloc_malloc(sizes[i % ARRAY_SIZE(sizes)]));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		expect_freed(pcmalloc_malloc(sizes[i]), i ? "medium" : "small",
			     "free, in cache [0-9]+$");
}

/* As a thread that was preempted with two locks. */
static void *stall(void *arg)
{
	sem_wait(&go);
	lock(&arena_of(small_in_backlog)->bins[backlog_class].lock, RANK_BIN);
	lock(&arena_of(large_deferred)->pages.lock, RANK_PAGES);
	sem_post(&locked);
	for (;;)
		pause();
	return arg;
}

static void free_past_stalled_locks(void)
{
	struct run *run = run_of(large_deferred);

	expect_block((uintptr_t)small_in_backlog, pcmalloc_usable_size(small_in_backlog), 0,
		     "small", "free, on its way");
	expect_block((uintptr_t)large_deferred, pcmalloc_usable_size(large_deferred), 0, "large",
		     "free, on its way");
	sem_post(&go);
	sem_wait(&locked);
	bin_free(backlog_class, (void *[]){ small_in_backlog }, 1);
	if (!large_mark_freed(run) || !page_heap_defer(chunk_of(run)->heap, &run, 1))
		abort();
}

static void every_kind(void)
{
	static char *blocks[BLOCKS];
	char *huge = pcmalloc_malloc(32 * MiB), *pages = pcmalloc_malloc(3 * MiB);
	pthread_t thread;

	pthread_create(&thread, NULL, stall, NULL);
	churn(blocks);
	explicit_heap(PCMALLOC_SOURCE_ANONYMOUS);
	explicit_heap(PCMALLOC_SOURCE_FILE);
	expect_in_use(pcmalloc_malloc(33000), "medium", "in use$");
	between_blocks();
	expect_in_use(pcmalloc_malloc(40 * KiB), "medium", "in use$");
	small_in_backlog = pcmalloc_malloc(200);
	backlog_class = size_to_class(200);
	large_deferred = pcmalloc_malloc(3 * MiB);

	free_half(blocks);
	expect(pages + 5000, "is in no block, but in [0-9]+ bytes of free pages");
	pcmalloc_free(pages);
	expect(huge + 5000, "is not in the heap|that are kept from a freed huge block");
	pcmalloc_free(huge);
	cached_blocks();
	not_blocks(small_in_backlog);
	free_past_stalled_locks();
}

int main(int argc, char **argv)
{
	srandom(argc > 1 ? strtoul(argv[1], NULL, 10) : 0);
	every_kind();
	return die_at(0x5678);
}
