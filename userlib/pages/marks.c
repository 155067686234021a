// SPDX-License-Identifier: MIT
#include "pages/marks.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define for_each_word(at, page, end) \
	for (size_t at = (page); at < (end); at = round_down(at, 64) + 64)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The bits from @page up to @end, or to the end of the word. */
static u64 bits_from(size_t page, size_t end)
{
	return ~0UL >> (64 - min_size(end - page, 64)) << page % 64;
}

static void assign(u64 *word, u64 bits, bool set)
{
	WRITE_ONCE(*word, set ? *word | bits : *word & ~bits);
	order_for_fork();
}

/* In the child of a fork, a page that is caught between the two stores must not look clean. */
void marks_set(struct chunk *chunk, size_t page, size_t pages, enum page_state state)
{
	for_each_word(at, page, page + pages) {
		struct marks *marks = &chunk->marks[at / 64];
		u64 bits = bits_from(at, page + pages);

		if (state & PAGE_LAZY)
			assign(&marks->lazy, bits, true);
		assign(&marks->clean, bits, state & PAGE_CLEAN);
		if (!(state & PAGE_LAZY))
			assign(&marks->lazy, bits, false);
	}
}

/* Most words are all of one state, and the CPU is not assumed to count bits. */
static size_t count_bits(u64 bits)
{
	return bits == ~0UL ? 64 : bits ? __builtin_popcountl(bits) : 0;
}

size_t marks_count(const struct chunk *chunk, size_t page, size_t pages, enum page_state state)
{
	size_t count = 0;

	for_each_word(at, page, page + pages)
		count += count_bits(marks_word(chunk, at, state) & bits_from(at, page + pages));
	return count;
}

size_t marks_skip_back(const struct chunk *chunk, size_t first, size_t end, enum page_state state,
		       bool until_is)
{
	while (end > first) {
		size_t start = max_size(first, round_down(end - 1, 64));
		u64 word = marks_word(chunk, start, state);
		u64 stops = (until_is ? word : ~word) & bits_from(start, end);

		if (stops)
			return round_down(start, 64) + ilog2(stops) + 1;
		end = start;
	}
	return end;
}
