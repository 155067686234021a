/* SPDX-License-Identifier: MIT */
/*
 * What the tools use, and glibc from 2.17 or musl lacks. The Makefile includes this in each of their
 * sources. The other headers here are found only where the system has none of that name.
 */
#ifndef OLD_LIBC_NAMES_H
#define OLD_LIBC_NAMES_H

#include <features.h>

#ifndef __GLIBC__

#define ACCESSPERMS 0777
#define W_EXITCODE(status, signal) ((status) << 8 | (signal))

#elif !__GLIBC_PREREQ(2, 26)

#include <elf.h>
#include <errno.h>
#include <stdlib.h>

#ifndef NT_FILE
#define NT_FILE 0x46494c45
#define NT_SIGINFO 0x53494749
#endif

static inline void *reallocarray(void *block, size_t count, size_t size)
{
	if (!__builtin_mul_overflow(count, size, &size))
		return realloc(block, size);
	errno = ENOMEM;
	return NULL;
}

#endif

#endif
