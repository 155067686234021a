/* SPDX-License-Identifier: MIT */
/*
 * Raw system calls. libc's wrappers write errno, and another preload may replace them with ones
 * that allocate. Failure is a negative errno.
 */
#ifndef BASE_SYSCALL_H
#define BASE_SYSCALL_H

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/compiler.h"

/* Tests define PCMALLOC_LIBC_SYSCALLS to intercept these calls. */
#if (defined(__x86_64__) || defined(__aarch64__)) && !defined(PCMALLOC_LIBC_SYSCALLS)
#define RAW_SYSCALL_IS_INLINE 1
#else
#define RAW_SYSCALL_IS_INLINE 0
#endif

static inline long raw_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
#if RAW_SYSCALL_IS_INLINE && defined(__x86_64__)
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
#elif RAW_SYSCALL_IS_INLINE
	register long x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
	register long x8 __asm__("x8") = number;

	__asm__ volatile("svc #0"
			 : "+r"(x0)
			 : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
			 : "memory");
	return x0;
#else
	int saved = errno;
	long result = syscall(number, a, b, c, d, e, f);

	if (result == -1)
		result = -errno;
	errno = saved;
	return result;
#endif
}

/* In filter.c, which the tools go without. -EPERM if a filter of the program's might kill for it. */
__hidden __attribute__((weak)) long filtered_syscall(long number, long a, long b, long c);

/* The calls that the library makes unasked after start-up, and that no other malloc needs. */
static __always_inline long checked_syscall(long number, long a, long b, long c, long d, long e,
					    long f)
{
	if ((number == SYS_membarrier || number == SYS_getcpu || number == SYS_prctl ||
	     number == SYS_sched_getscheduler) &&
	    filtered_syscall)
		return filtered_syscall(number, a, b, c);
	return raw_syscall6(number, a, b, c, d, e, f);
}

#define RAW_SYSCALL(number, a, b, c, d, e, f, ...) \
	checked_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
/* raw_syscall(number, up to six arguments) */
#define raw_syscall(...) RAW_SYSCALL(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline bool syscall_failed(long result)
{
	return (unsigned long)result > -4096UL;
}

/* Reads up to @size bytes from the start of a file. Returns their count, or a negative errno. */
static inline long raw_read_file(const char *path, char *buffer, size_t size)
{
	long fd = raw_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	long length = 0, got;

	if (fd < 0)
		return fd;
	while ((got = raw_syscall(SYS_read, fd, buffer + length, size - length)) > 0)
		length += got;
	raw_syscall(SYS_close, fd);
	return got < 0 ? got : length;
}

#endif
