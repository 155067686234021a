// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "api/init.h"
#include "base/syscall.h"
#include "stats/self.h"

#define DETAIL_FLAGS (PCMALLOC_STATS_CLASSES | PCMALLOC_STATS_ARENAS | PCMALLOC_STATS_CPUS)

static long stderr_at_exit = STDERR_FILENO;

void pcmalloc_stats_get(struct pcmalloc_stats *stats, size_t size)
{
	struct snapshot snapshot = { 0 };

	ensure_initialized();
	stats_take(&snapshot, size > offsetof(struct pcmalloc_stats, padding));
	memset(stats, 0, size);
	memcpy(stats, &snapshot.totals, min_size(size, sizeof(*stats)));
}

static void write_to_descriptor(void *descriptor, const char *text)
{
	while (*text) {
		long written = raw_syscall(SYS_write, descriptor, text, strlen(text));

		if (written > 0)
			text += written;
		else if (written != -EINTR)
			return;
	}
}

void pcmalloc_stats_print(void (*write)(void *context, const char *text), void *context,
			  unsigned int flags)
{
	struct snapshot snapshot = { 0 };
	int cancel_state;

	ensure_initialized();
	/* @write is likely to be a cancellation point, and glibc's malloc_stats() is none. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (flags & DETAIL_FLAGS)
		snapshot.details = stats_alloc_details();
	stats_take(&snapshot, !(flags & PCMALLOC_STATS_ESTIMATE));
	if (write)
		snapshot_print(&snapshot, flags, write, context);
	else
		snapshot_print(&snapshot, flags, write_to_descriptor, (void *)STDERR_FILENO);
	stats_free_details(snapshot.details);
	pthread_setcancelstate(cancel_state, NULL);
}

static void keep_stderr(void *unused __maybe_unused)
{
	stderr_at_exit = raw_syscall(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (stderr_at_exit == -EMFILE)
		stderr_at_exit = STDERR_FILENO;
}

/*
 * Many programs, all of coreutils among them, close stderr in an atexit() handler. exit() runs the
 * destructors of thread-local objects before those handlers, which is the time to take a copy.
 */
void stats_prepare_for_exit(void)
{
	/* Another thread, having called dlopen(), could end long before the process does. */
	if (libc_has_thread_atexit() && raw_syscall(SYS_gettid) == raw_syscall(SYS_getpid))
		__cxa_thread_atexit_impl(keep_stderr, NULL, &stderr_at_exit);
}

void stats_print_at_exit(void)
{
	char title[96];

	snprintf(title, sizeof(title), "pcmalloc: process %ld (%.32s) at exit\n",
		 raw_syscall(SYS_getpid), program_invocation_short_name);
	write_to_descriptor((void *)stderr_at_exit, title);
	pcmalloc_stats_print(write_to_descriptor, (void *)stderr_at_exit, 0);
}
