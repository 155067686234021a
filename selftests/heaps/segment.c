// SPDX-License-Identifier: GPL-2.0
/* The data segment, for a heap and for the option dss. */
#include "heaps.h"
#include "shadow.h"

/* A mapping just above the break keeps it from rising. */
static void block_the_break(void)
{
	void *above = (void *)round_up((uintptr_t)sbrk(0) + MiB, MiB);

	check(mmap(above, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == above, "%m");
}

TEST(shares_the_segment_with_the_program)
{
	struct pcmalloc_heap *heap = new_heap(PCMALLOC_SOURCE_SBRK);
	void *own[ARRAY_SIZE(kinds)];

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		own[i] = memset(sbrk(1001), 3, 1001);
		check(in_data_segment(filled_block(heap, kinds[i], 1)), "it came from elsewhere");
	}
	check(!in_data_segment(xmalloc(100)), "malloc uses the segment unasked");
	pcmalloc_heap_destroy(heap);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		check(filled_with(own[i], 3, 1001), "the program's own memory changed");
}

static void reuse_the_segment(void)
{
	void *top = NULL;

	for (int life = 0; life < 3; life++) {
		struct pcmalloc_heap *heap = new_heap(PCMALLOC_SOURCE_SBRK);

		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
			void *block = pcmalloc_heap_calloc(heap, 1, kinds[i]);

			check(block && filled_with(block, 0, kinds[i]), "no zeroed block");
			memset(block, 1, kinds[i]);
		}
		pcmalloc_heap_destroy(heap);
		check(!top || top == sbrk(0), "the break rose again");
		top = sbrk(0);
	}
}

TEST(segment_is_reused)
{
	reuse_the_segment();
}

TEST(segment_is_reused_without_madvise)
{
	refuse_call(SYS_madvise, EPERM);
	reuse_the_segment();
}

TEST(heap_does_not_fall_back)
{
	struct pcmalloc_heap *heap = new_heap(PCMALLOC_SOURCE_SBRK);

	block_the_break();
	check(!pcmalloc_heap_malloc(heap, 100) && errno == ENOMEM, "it found memory");
}

TEST(dss_falls_back_to_mmap, .conf = "dss:on")
{
	size_t before = rss();
	void *list;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		check(in_data_segment(xmalloc(kinds[i])), "dss has no effect");
	block_the_break();
	errno = 0;
	list = list_mixed(120 * MiB);
	check(!in_data_segment(list) && !in_data_segment(xmalloc(kinds[2])), "the break rose");
	check_eq(errno, 0);
	list_free(list);
	pcmalloc_trim();
	check(rss_above(before) < 8 * MiB, "%zu bytes stayed", rss_above(before));
}

TEST(dss_model, .conf = "dss:on")
{
	shadow_run_shared(4, 5000);
}
