/* SPDX-License-Identifier: MIT */
/* For glibc before 2.25. */
#ifndef OLD_LIBC_SYS_RANDOM_H
#define OLD_LIBC_SYS_RANDOM_H

#include <sys/syscall.h>
#include <unistd.h>

static inline int getentropy(void *buffer, size_t size)
{
	return syscall(SYS_getrandom, buffer, size, 0) == (long)size ? 0 : -1;
}

#endif
