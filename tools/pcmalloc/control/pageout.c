// SPDX-License-Identifier: MIT
/*
 * MADV_PAGEOUT is the only advice that frees another process's memory. It drops a page that has not
 * been written since MADV_FREE, as memory pressure would, and never changes what any other holds.
 *
 * But it sends those others to swap. The process may wake and reuse a page after its state was read
 * here, and only stopping it could rule that out. So nothing is done on a machine that has swap.
 */
#include <errno.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../commands.h"
#include "../target/remote_heap.h"
#include "pageout.h"

/* Older headers lack them. They are the same on every architecture that we build for. */
#define NR_PIDFD_OPEN 434
#define NR_PROCESS_MADVISE 440
#define ADVICE_PAGEOUT 21

static const char *explain(int error)
{
	if (error == EPERM || error == EACCES)
		return "process_madvise takes CAP_SYS_NICE, so use sudo or --cap-add SYS_NICE";
	if (error == ENOSYS)
		return "process_madvise takes Linux 5.10, and no filter against it";
	return "the kernel refused, as it does for locked memory";
}

/* A range that is refused, or no longer mapped, does not stop the others. */
static int advise_lazy(long pidfd, const struct heap_ranges *ranges)
{
	int error = 0;

	for (size_t i = 0; i < ranges->count; i++) {
		struct iovec pages = { (void *)ranges->list[i].start, ranges->list[i].size };

		if (ranges->list[i].lazy &&
		    syscall(NR_PROCESS_MADVISE, pidfd, &pages, 1L, ADVICE_PAGEOUT, 0) < 0 &&
		    errno != ENOMEM)
			error = errno;
	}
	return error;
}

const char *page_out_lazy(struct target *target)
{
	struct heap_ranges ranges = { 0 };
	struct snapshot snapshot = { 0 };
	struct sysinfo machine;
	int error = 0;
	long pidfd;

	if (sysinfo(&machine) || machine.totalswap)
		return "this machine has swap, where a page that the process reused meanwhile would go";
	/* Opened first, so that it cannot be a later process with the same PID. */
	pidfd = syscall(NR_PIDFD_OPEN, target->pid, 0);
	if (pidfd < 0)
		return explain(errno);
	if (remote_survey(target, &snapshot, &ranges))
		error = advise_lazy(pidfd, &ranges);
	free(ranges.list);
	close((int)pidfd);
	return error ? explain(error) : NULL;
}
