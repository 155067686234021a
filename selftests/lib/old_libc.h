/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests use beyond base/libc.h, and old glibc or musl lacks. */
#ifndef SELFTESTS_OLD_LIBC_H
#define SELFTESTS_OLD_LIBC_H

#include <dirent.h>
#include <unistd.h>

#include "base/libc.h"

#if GLIBC_FROM(35)
#include <sys/rseq.h>
#elif defined(__aarch64__)
#define RSEQ_SIG 0xd428bc00
#else
#define RSEQ_SIG 0x53053053
#endif

#if !GLIBC_FROM(35)
#define RSEQ_FLAG_UNREGISTER 1
#endif

#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SECCOMP_RET_KILL_PROCESS
#define SECCOMP_RET_KILL_PROCESS 0x80000000U
#endif

#if !GLIBC_FROM(34)
static inline void closefrom(int first)
{
	for (int fd = first; fd < 4096; fd++)
		close(fd);
}
#endif

#if !GLIBC_FROM(32)
#define sigabbrev_np(signal) \
	((signal) == SIGSEGV ? "SEGV" : (signal) == SIGABRT ? "ABRT" : strsignal(signal))
#endif

#if !GLIBC_FROM(30)
#undef getdents64
#define getdents64(fd, buffer, size) syscall(SYS_getdents64, fd, buffer, size)
#define gettid() ((pid_t)syscall(SYS_gettid))
#endif

#if !GLIBC_FROM(27)
#define memfd_create(name, flags) ((int)syscall(SYS_memfd_create, name, flags))
#endif

#if !GLIBC_FROM(26) && !LIBC_IS_MUSL
__BEGIN_DECLS
void *reallocarray(void *block, size_t count, size_t size);
__END_DECLS
#endif

#if LIBC_IS_MUSL
#define __BEGIN_DECLS
#define __END_DECLS
#endif

#endif
