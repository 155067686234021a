/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_STATISTICS_CONFINE_H
#define SELFTESTS_STATISTICS_CONFINE_H

#include "process.h"

/*
 * Kills for any call but those that docs/module.md lists for statistics, and those of a test that
 * allocates and prints. All are in systemd's @system-service, outside @resources and @privileged.
 */
static inline void confine_to_statistics_calls(void)
{
	static const int calls[] = {
		/* The caller. */
		SYS_readlinkat, SYS_mmap, SYS_munmap, SYS_rt_sigprocmask, SYS_clone, SYS_wait4,
		/* Its child. */
		SYS_faccessat, SYS_openat, SYS_ioctl, SYS_pread64, SYS_exit,
		/* The test. */
		SYS_madvise, SYS_clock_gettime, SYS_getpid, SYS_gettid, SYS_write, SYS_exit_group
	};

	filter_calls(calls, ARRAY_SIZE(calls), SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
}

#endif
