// SPDX-License-Identifier: MIT
/*
 * Memory from the data segment, in aligned units of a chunk. The break only ever rises, since
 * others may have taken what lies above ours: a unit that is given back loses its pages and is
 * used again.
 */
#include <errno.h>
#include <string.h>

#include "base/lock.h"
#include "base/os.h"
#include "heaps/source_segment.h"
#include "pages/page.h"

#define MAX_UNITS (1024 * GiB / CHUNK_BYTES)

/* libc remembers the break, so a raw brk() would mislead its other users. */
void *__sbrk(intptr_t increment);

/* Held to take units. Giving them back only sets bits, and so needs no lock. */
static struct lock segment_lock;
static uintptr_t segment_start, segment_end;
static u64 free_units[MAX_UNITS / 64];

static size_t unit_of(uintptr_t address)
{
	return (address - READ_ONCE(segment_start)) / CHUNK_BYTES;
}

static bool is_free(uintptr_t address)
{
	return load_acquire(free_units[unit_of(address) / 64]) >> unit_of(address) % 64 & 1;
}

static void flip_units(uintptr_t start, size_t size)
{
	for (size_t unit = unit_of(start); unit < unit_of(start + size); unit++)
		__atomic_fetch_xor(&free_units[unit / 64], 1UL << unit % 64, __ATOMIC_RELEASE);
}

static uintptr_t reuse(size_t size, size_t alignment)
{
	uintptr_t start = round_up(segment_start, alignment);

	for (uintptr_t at = start; at < segment_end; at += CHUNK_BYTES) {
		if (!is_free(at)) {
			start = round_up(at + CHUNK_BYTES, alignment);
		} else if (at + CHUNK_BYTES == start + size) {
			flip_units(start, size);
			return start;
		}
	}
	return 0;
}

static uintptr_t raise_break(size_t size, size_t alignment)
{
	uintptr_t old = (uintptr_t)__sbrk(0), start = round_up(old, alignment);
	uintptr_t base = segment_start ?: start;

	if (old == UINTPTR_MAX || start + size - base > MAX_UNITS * CHUNK_BYTES ||
	    (uintptr_t)__sbrk((intptr_t)(start + size - old)) != old)
		return 0;
	WRITE_ONCE(segment_start, base);
	store_release(segment_end, start + size);
	return start;
}

static void *segment_map(struct source *source __maybe_unused, size_t size, size_t alignment,
			 size_t header __maybe_unused)
{
	int saved = errno;
	uintptr_t start;

	size = round_up(size, CHUNK_BYTES);
	lock(&segment_lock, RANK_SEGMENT);
	start = reuse(size, alignment) ?: raise_break(size, alignment);
	unlock(&segment_lock, RANK_SEGMENT);
	errno = saved;
	return (void *)start;
}

static bool in_segment(const char *address)
{
	return (uintptr_t)address < load_acquire(segment_end) &&
	       (uintptr_t)address >= READ_ONCE(segment_start);
}

static void *dss_map(struct source *source, size_t size, size_t alignment, size_t header)
{
	void *start = segment_map(source, size, alignment, header);

	return start ?: anonymous_source.map(source, size, alignment, header);
}

static bool dss_extend(void *end, size_t size)
{
	return in_segment((char *)end - 1) || os_map_at(end, size);
}

static void segment_unmap(struct source *source __maybe_unused, void *start, size_t size)
{
	if (!in_segment(start)) {
		os_release(start, size);
		return;
	}
	if (!os_discard(start, size) || !os_discards_are_real())
		memset(start, 0, size);
	flip_units((uintptr_t)start, round_up(size, CHUNK_BYTES));
}

#define SEGMENT_OPERATIONS                                                                         \
	.unmap = segment_unmap, .discard = anonymous_discard, .release_lazily = os_release_lazily, \
	.has_huge_pages = true

struct source segment_source = { SEGMENT_OPERATIONS, .map = segment_map };
struct source dss_source = { SEGMENT_OPERATIONS, .map = dss_map, .extend = dss_extend };
