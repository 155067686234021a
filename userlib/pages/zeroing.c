// SPDX-License-Identifier: MIT
/* Reading a page that was never written maps the kernel's zero page, which takes no memory. */
#include "base/os.h"
#include "pages/zeroing.h"

/* So many blank pages in a row suggest a table that was barely used... */
#define BLANK_STREAK 8
/* ...and from this size on, discarding the rest of it is quicker than reading it. */
#define DISCARD_MIN (256 * KiB)

/* Of @size bytes from @start, those in its page. */
static size_t in_page(const char *start, size_t size)
{
	return min_size(size, PAGE_BYTES - (uintptr_t)start % PAGE_BYTES);
}

/* Returns how many bytes from @start on are zero now. */
static size_t discard_whole_pages(struct source *source, char *start, size_t size)
{
	size = round_down(size, os_page_size);
	return source->discard(source, start, size) && os_discards_are_real() ? size : 0;
}

void zero_sparsely(char *start, size_t size, struct source *source)
{
	char *end = start + size, *written = start;
	size_t streak = 0;

	for (char *at = start; at < end; at += size) {
		size = in_page(at, end - at);
		if (!is_blank(at, size)) {
			streak = 0;
			continue;
		}
		/* Written pages go in one call, which is quicker. */
		memset(written, 0, at - written);
		if (source && ++streak >= BLANK_STREAK && !((uintptr_t)at % os_page_size) &&
		    (size_t)(end - at) >= DISCARD_MIN) {
			size = max_size(size, discard_whole_pages(source, at, end - at));
			source = NULL;
		}
		written = at + size;
	}
	memset(written, 0, end - written);
}

void copy_sparsely(char *to, const char *from, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		part = in_page(to + done, size - done);
		if (!is_blank(from + done, part) || !is_blank(to + done, part))
			memcpy(to + done, from + done, part);
	}
}
