// SPDX-License-Identifier: GPL-2.0
/* Every power-of-two alignment is honoured, for sizes below, at and above the alignment. */
#include "load.h"

static char *get_aligned(int call, size_t alignment, size_t size)
{
	void *block = NULL;

	if (call == 0)
		block = memalign(alignment, size);
	else if (call == 1)
		block = aligned_alloc(alignment, size);
	else
		check_eq(posix_memalign(&block, max_size(alignment, sizeof(block)), size), 0);

	check(block && (uintptr_t)opaque(block) % alignment == 0,
	      "call %d gave %p for %zu bytes aligned to %zu", call, block, size, alignment);
	check(malloc_usable_size(block) >= size, "%zu bytes aligned to %zu fall short", size,
	      alignment);
	return block;
}

static void hold_several(size_t alignment, size_t size)
{
	int count = alignment <= MiB ? 24 : 3;
	char *blocks[24];

	for (int i = 0; i < count; i++) {
		blocks[i] = get_aligned(i % 3, alignment, size);
		blocks[i][0] = blocks[i][size - 1] = i;
	}
	for (int i = 0; i < count; i++) {
		check(blocks[i][0] == i && blocks[i][size - 1] == i,
		      "blocks aligned to %zu overlap", alignment);
		free(blocks[i]);
	}
}

TEST(common)
{
	for (size_t alignment = 1; alignment <= 64 * MiB; alignment *= 2) {
		hold_several(alignment, 1);
		hold_several(alignment, alignment / 2 + 1);
		hold_several(alignment, alignment);
		hold_several(alignment, alignment + 1);
	}
}

TEST(huge)
{
	for (size_t alignment = 128 * MiB; alignment <= GiB; alignment *= 2)
		free(memset(get_aligned(2, alignment, 4096), 1, 4096));
}

TEST(posix_memalign_rejects_others)
{
	static const size_t alignments[] = { 0, 1, 3, 4, 24, 4097, SIZE_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(alignments); i++) {
		void *block = NULL;

		check(posix_memalign(&block, alignments[i], 64) == EINVAL && !block,
		      "alignment %zu was accepted", alignments[i]);
	}
}

TEST(memalign_rounds_others_up)
{
	static const volatile size_t asked[] = {
		0, 3, 24, 100, 4097, 3 * MiB, SIZE_MAX, 1UL << 63
	};
	static const size_t given[] = { 1, 4, 32, 128, 8192, 4 * MiB };

	for (size_t i = 0; i < 8 * ARRAY_SIZE(given); i++) {
		void *block = opaque(memalign(asked[i / 8], 40));

		check(block && (uintptr_t)block % given[i / 8] == 0, "memalign(%zu, 40) gave %p",
		      asked[i / 8], block);
	}
	check(!memalign(asked[6], 1) && errno == EINVAL, "an alignment past 2^63 left %m");
	check(!memalign(asked[7], 1) && errno == ENOMEM, "an alignment of 2^63 left %m");
}
