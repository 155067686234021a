// SPDX-License-Identifier: MIT
#include "base/syscall.h"
#include "stats/residency.h"
#include "threads/device.h"

static void count(struct residency *residency, u64 length, u64 held)
{
	residency->held += held;
	residency->reclaimed += length - held;
}

static void ask_mincore(struct residency *residency, u64 start, u64 length)
{
	size_t page = getpagesize();
	u8 present[512] = { 0 };

	while (length) {
		size_t part = min_size(length, sizeof(present) * page), held = 0;
		long error = raw_syscall(SYS_mincore, start, part, present);

		if (!error) {
			for (size_t i = 0; i < part / page; i++)
				held += present[i] & 1 ? page : 0;
		} else if (error != -ENOMEM) {
			residency->source = RESIDENCY_NONE;
			held = part;
		}
		count(residency, part, held);
		start += part;
		length -= part;
	}
}

static bool ask_module(struct residency *residency)
{
	struct pcmalloc_scan scan = { .count = residency->queued,
				      .ranges = (uintptr_t)residency->queue };

	if (residency->device < 0 ||
	    raw_syscall(SYS_ioctl, residency->device, PCMALLOC_IOC_SCAN, &scan))
		return false;
	for (u32 i = 0; i < scan.count; i++) {
		const struct pcmalloc_range *range = &residency->queue[i];

		count(residency, range->length, range->length - range->absent * getpagesize());
	}
	return true;
}

static void flush(struct residency *residency)
{
	if (!residency->started) {
		residency->started = true;
		residency->device = device_open();
		residency->source = residency->device < 0 ? RESIDENCY_MINCORE : RESIDENCY_MODULE;
	}
	if (!ask_module(residency)) {
		if (residency->source == RESIDENCY_MODULE)
			residency->source = RESIDENCY_MINCORE;
		for (u32 i = 0; i < residency->queued; i++)
			ask_mincore(residency, residency->queue[i].start,
				    residency->queue[i].length);
	}
	residency->queued = 0;
}

void residency_add(struct residency *residency, const void *start, size_t length)
{
	if (residency->queued == ARRAY_SIZE(residency->queue))
		flush(residency);
	residency->queue[residency->queued++] =
		(struct pcmalloc_range){ .start = (uintptr_t)start, .length = length };
}

void residency_finish(struct residency *residency)
{
	flush(residency);
	if (residency->device >= 0)
		raw_syscall(SYS_close, residency->device);
}
