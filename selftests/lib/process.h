/* SPDX-License-Identifier: GPL-2.0 */
/* Looking at the test's own process, and confining it as a service's runtime would. */
#ifndef SELFTESTS_PROCESS_H
#define SELFTESTS_PROCESS_H

#include <linux/seccomp.h>

#include "harness.h"

/* The length with which libc registers a struct rseq. */
#define ORIGINAL_RSEQ_SIZE 32

__BEGIN_DECLS

/* The number after @field in a short file of /proc. None of these readers allocates. */
long proc_number(const char *path, const char *field);
/* A field of smaps_rollup, such as "LazyFree:", in bytes. */
size_t rollup(const char *field);
size_t rss(void);
/* How far Rss is above @before; zero if it is below. */
size_t rss_above(size_t before);
size_t fault_count(void);
long thread_count(void);
long mapping_count(void);
/* The id of the allocator's helper thread, or 0 if the kernel lists none. */
pid_t helper_tid(void);
/* Like proc_number(), from the status file of one of our threads. */
long thread_status(pid_t tid, const char *field);

/* Writes to a control file of the kernel. Returns 0 or the errno. */
int write_file(const char *path, const char *text);

/* Installs a seccomp filter in all threads; @listed and @others are SECCOMP_RET_* actions. */
void filter_calls(const int *calls, size_t count, u32 listed, u32 others);
/* The same in a way that the library cannot see coming, as for one from before exec. */
void filter_calls_unseen(const int *calls, size_t count, u32 listed, u32 others);
void refuse_call(int call, int error);

/* For .before_exec. */
void turn_off_libc_rseq(void);
/* Covers both with empty directories, in a mount namespace of its own. */
void hide_proc_and_sys(void);

__END_DECLS

#endif
