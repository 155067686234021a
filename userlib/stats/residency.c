// SPDX-License-Identifier: MIT
#include <fcntl.h>

#include "base/os.h"
#include "stats/pagemap.h"
#include "stats/residency.h"
#include "threads/device.h"

void residency_open(struct residency *residency)
{
	residency->device = device_open();
	residency->pagemap = raw_syscall(SYS_openat, AT_FDCWD, "/proc/self/pagemap", O_RDONLY);
	if (residency->device >= 0)
		residency->source = RESIDENCY_MODULE;
	else
		residency->source = residency->pagemap >= 0 ? RESIDENCY_PAGEMAP : RESIDENCY_NONE;
}

/* Returns -1 if the module will not say, as for a heap in a file or a range just unmapped. */
static long ask_module(long device, const void *start, size_t size)
{
	struct pcmalloc_range range = { .start = (uintptr_t)start, .length = size };
	struct pcmalloc_scan scan = { .count = 1, .ranges = (uintptr_t)&range };

	if (device < 0 || raw_syscall(SYS_ioctl, device, PCMALLOC_IOC_SCAN, &scan))
		return -1;
	return (long)((range.resident + range.lazy + range.redirtied) * os_page_size);
}

size_t residency_count(struct residency *residency, const void *start, size_t size)
{
	long bytes;

	if (residency->source == RESIDENCY_NONE)
		return 0;
	bytes = ask_module(residency->device, start, size);
	if (bytes >= 0)
		return bytes;
	bytes = pagemap_resident_bytes(residency->pagemap, start, size, os_page_size);
	residency->source = bytes < 0 ? RESIDENCY_NONE : RESIDENCY_PAGEMAP;
	return bytes < 0 ? 0 : bytes;
}
