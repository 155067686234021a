// SPDX-License-Identifier: GPL-2.0
/* What holds for a heap whatever its source. */
#include "heaps.h"

#define SLOTS 2000

static struct slot {
	u8 *block;
	size_t size;
	u8 fill;
} slots[SLOTS];

static size_t random_size(u64 *seed)
{
	u64 bits = next_random(seed);

	if (bits % 2048 == 0)
		return 31 * MiB;
	return 1 + (bits >> 16) % (bits % 32 ? 8UL << bits % 11 : 400 * KiB);
}

static void replace(struct pcmalloc_heap *heap, struct slot *slot, u64 *seed)
{
	size_t size = random_size(seed), alignment = 1UL << next_random(seed) % 18;
	u64 choice = next_random(seed) % 4;

	check(filled_with(slot->block, slot->fill, slot->size), "a block was overwritten");
	if (slot->block && choice) {
		free(slot->block);
		*slot = (struct slot){ 0 };
		return;
	}
	if (slot->block) {
		slot->block = realloc(slot->block, size);
		check(filled_with(slot->block, slot->fill, min_size(size, slot->size)),
		      "realloc lost the contents");
	} else if (choice == 1) {
		slot->block = pcmalloc_heap_calloc(heap, size, 1);
		check(filled_with(slot->block, 0, size), "calloc gave a used block");
	} else if (choice == 2) {
		slot->block = pcmalloc_heap_aligned_alloc(heap, alignment, size);
		check_eq((uintptr_t)slot->block % alignment, 0);
	} else {
		slot->block = pcmalloc_heap_malloc(heap, size);
	}
	check(slot->block, "no block of %zu bytes", size);
	slot->size = size;
	slot->fill = next_random(seed) | 1;
	memset(slot->block, slot->fill, size);
}

static int by_address(const void *a, const void *b)
{
	uintptr_t left = (uintptr_t)((const struct slot *)a)->block - 1;
	uintptr_t right = (uintptr_t)((const struct slot *)b)->block - 1;

	return (left > right) - (left < right);
}

static int expect_next_slot(void *block, size_t size, void *context)
{
	struct pcmalloc_heap_stats *seen = context;

	check(seen->blocks < SLOTS && block == slots[seen->blocks].block, "the walk gave %p",
	      block);
	check_eq(size, malloc_usable_size(block));
	seen->blocks++;
	seen->allocated += size;
	return 0;
}

static void compare_with_slots(struct pcmalloc_heap *heap)
{
	struct pcmalloc_heap_stats seen = { 0 }, stats;

	qsort(slots, SLOTS, sizeof(*slots), by_address);
	check_eq(pcmalloc_heap_walk(heap, expect_next_slot, &seen), 0);
	check(seen.blocks == SLOTS || !slots[seen.blocks].block, "the walk missed a block");
	stats = stats_of(heap);
	check_eq(stats.blocks, seen.blocks);
	check_eq(stats.allocated, seen.allocated);
	check(stats.mapped >= stats.allocated + stats.fragmented + stats.dirty + stats.lazy,
	      "more is in the heap than is mapped");
}

/* The second life runs on the arena and, with sbrk, on the memory of the first. */
static void follow_model(enum pcmalloc_source source)
{
	u64 seed = new_seed();

	for (int life = 0; life < 2; life++) {
		struct pcmalloc_heap *heap = new_heap(source);

		memset(slots, 0, sizeof(slots));
		for (int step = 0; step <= 6000; step++) {
			if (step % 1000 == 0)
				compare_with_slots(heap);
			if (step % 2500 == 0)
				pcmalloc_trim();
			replace(heap, &slots[next_random(&seed) % SLOTS], &seed);
		}
		pcmalloc_heap_destroy(heap);
	}
}

TEST(anonymous_model)
{
	follow_model(PCMALLOC_SOURCE_ANONYMOUS);
}

TEST(sbrk_model)
{
	follow_model(PCMALLOC_SOURCE_SBRK);
}

TEST(file_model)
{
	follow_model(PCMALLOC_SOURCE_FILE);
}

TEST(checked_model, .conf = "check:on")
{
	follow_model(PCMALLOC_SOURCE_FILE);
}

TEST(destroy_gives_everything_back)
{
	struct pcmalloc_heap *other = new_heap(PCMALLOC_SOURCE_ANONYMOUS);
	void *kept = filled_block(other, 100, 7);

	for (int source = 0; source <= PCMALLOC_SOURCE_FILE; source++) {
		struct pcmalloc_heap *heap = new_heap(source);
		size_t allocated = figure("bytes.allocated"), before = rss();

		for (int i = 0; i < 30000; i++)
			filled_block(heap, i % 300 ? 1000 : kinds[1], 1);
		filled_block(heap, kinds[2], 1);
		check(rss_above(before) > 80 * MiB, "the blocks are not resident");
		pcmalloc_heap_destroy(heap);
		check_eq(figure("bytes.allocated"), allocated);
		check(rss_above(before) < 2 * MiB, "%zu bytes stayed", rss_above(before));
	}
	check(filled_with(kept, 7, 100), "another heap's block changed");
}

static int free_and_trim(void *block, size_t size __maybe_unused, void *last)
{
	check((uintptr_t)block > *(uintptr_t *)last, "the addresses do not rise");
	*(uintptr_t *)last = (uintptr_t)block;
	free(block);
	free(xmalloc(100));
	pcmalloc_trim();
	return 0;
}

/* Chunks are retired under the walk, and there are more of them than it lists at a time. */
TEST(visitor_may_free)
{
	struct pcmalloc_heap *heap = new_heap(PCMALLOC_SOURCE_ANONYMOUS);
	uintptr_t last = 0;

	for (int i = 0; i < 600; i++)
		check(pcmalloc_heap_aligned_alloc(heap, i % 2 ? 8 : 8 * MiB << i % 3, 100),
		      "no block");
	check_eq(stats_of(heap).blocks, 600);
	check_eq(pcmalloc_heap_walk(heap, free_and_trim, &last), 0);
	check_eq(stats_of(heap).blocks, 0);
}

static int count_down(void *block __maybe_unused, size_t size __maybe_unused, void *left)
{
	return --*(int *)left ? 0 : 42;
}

TEST(visitor_may_stop)
{
	struct pcmalloc_heap *heap = new_heap(PCMALLOC_SOURCE_ANONYMOUS);

	for (size_t i = 0; i < 6; i++)
		check(pcmalloc_heap_malloc(heap, kinds[i % 3]), "no block");
	for (int visits = 1; visits <= 6; visits++) {
		int left = visits;

		check_eq(pcmalloc_heap_walk(heap, count_down, &left), 42);
		check_eq(left, 0);
	}
}

static void count_free(void *block __maybe_unused, void *count)
{
	++*(int *)count;
}

TEST(hooks_hear_of_destroyed_blocks)
{
	struct pcmalloc_heap *heap = new_heap(PCMALLOC_SOURCE_ANONYMOUS);
	static int frees;
	static const struct pcmalloc_hooks hooks = { .on_free = count_free, .context = &frees };

	for (size_t i = 0; i < 3; i++)
		check(pcmalloc_heap_malloc(heap, kinds[i]), "no block");
	check_eq(pcmalloc_hooks_add(&hooks), 0);
	pcmalloc_heap_destroy(heap);
	check_eq(frees, 3);
}

TEST(bad_arguments)
{
	struct pcmalloc_heap *heap = NULL;

	check_eq(pcmalloc_heap_create(&heap, 99, NULL), EINVAL);
	check_eq(pcmalloc_heap_create(&heap, PCMALLOC_SOURCE_SBRK, "/tmp"), EINVAL);
	check_eq(pcmalloc_heap_create(&heap, PCMALLOC_SOURCE_FILE, NULL), EINVAL);
	check_eq(pcmalloc_heap_create(&heap, PCMALLOC_SOURCE_FILE, "/no/such/place"), ENOENT);
	check_eq(pcmalloc_heap_create(&heap, PCMALLOC_SOURCE_FILE, "/dev/null"), ENOTDIR);
	check(!heap, "a failure gave a heap");
	pcmalloc_heap_destroy(NULL);

	for (int source = 0; source <= PCMALLOC_SOURCE_FILE; source++) {
		heap = new_heap(source);
		check(!pcmalloc_heap_aligned_alloc(heap, 24, 1) && errno == EINVAL, "alignment 24");
		check(!pcmalloc_heap_calloc(heap, SIZE_MAX / 2, 3) && errno == ENOMEM, "overflow");
		for (int shift = 48; shift < 64; shift++) {
			check(!pcmalloc_heap_malloc(heap, 1UL << shift), "size 2^%d", shift);
			check(!pcmalloc_heap_aligned_alloc(heap, 1UL << shift, 1), "alignment");
			check_eq(errno, ENOMEM);
		}
		check(pcmalloc_heap_malloc(heap, 0), "the heap is not usable");
	}
}

TEST(number_of_heaps_is_limited)
{
	struct pcmalloc_heap *heap = NULL;

	for (int i = 0; i < PCMALLOC_HEAPS_MAX; i++)
		heap = new_heap(PCMALLOC_SOURCE_ANONYMOUS);
	check_eq(pcmalloc_heap_create(&heap, PCMALLOC_SOURCE_ANONYMOUS, NULL), EAGAIN);
	pcmalloc_heap_destroy(heap);
	filled_block(new_heap(PCMALLOC_SOURCE_ANONYMOUS), 100, 1);
}

static struct pcmalloc_heap *shared_heap;
static void *handed_over;

static void *live_and_die(void *index)
{
	while (running()) {
		struct pcmalloc_heap *heap = new_heap((uintptr_t)index % 2);

		for (int i = 0; i < 100; i++) {
			void *block = filled_block(heap, 20 * KiB + i * KiB, i);
			void *other = __atomic_exchange_n(
				&handed_over, filled_block(shared_heap, 64, 9), __ATOMIC_ACQ_REL);

			check(!other || filled_with(other, 9, 64), "a shared block changed");
			free(other);
			check(filled_with(block, i, 20 * KiB), "a block changed");
			if (i % 2)
				free(block);
		}
		check_eq(stats_of(heap).blocks, 50);
		pcmalloc_heap_destroy(heap);
	}
	return NULL;
}

static void *trim_and_read(void *arg __maybe_unused)
{
	while (running()) {
		pcmalloc_trim();
		figure("bytes.resident");
	}
	return NULL;
}

TEST(destroy_races_purging_and_readers)
{
	pthread_t threads[5];

	shared_heap = new_heap(PCMALLOC_SOURCE_ANONYMOUS);
	for (uintptr_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = spawn(i < 3 ? live_and_die : trim_and_read, (void *)i);
	sleep(2);
	stop_threads(threads, ARRAY_SIZE(threads));
	free(handed_over);
	check_eq(stats_of(shared_heap).blocks, 0);
}

static void *trim_once(void *arg __maybe_unused)
{
	pcmalloc_trim();
	return NULL;
}

/* Once dirty pages start to go, the purger spends most of its time in the kernel, on one run. */
TEST(destroy_waits_for_a_purge_under_way, .conf = "dirty_ratio:10000,dirty_decay:1h")
{
	static void *blocks[1000];

	for (int round = 0; round < 20; round++) {
		struct pcmalloc_heap *heap = new_heap(PCMALLOC_SOURCE_ANONYMOUS);
		pthread_t purger;
		size_t dirty;

		for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
			blocks[i] = memset(pcmalloc_heap_malloc(heap, 200 * KiB), 1, 1);
		for (size_t i = 0; i < ARRAY_SIZE(blocks); i += 2)
			free(blocks[i]);
		dirty = stats_of(heap).dirty;
		check(dirty, "there is nothing to purge");
		purger = spawn(trim_once, NULL);
		while (stats_of(heap).dirty == dirty)
			sched_yield();
		pcmalloc_heap_destroy(heap);
		pthread_join(purger, NULL);
		heap = new_heap(PCMALLOC_SOURCE_ANONYMOUS);
		check_eq(stats_of(heap).dirty, 0);
		pcmalloc_heap_destroy(heap);
	}
}
