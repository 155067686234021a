// SPDX-License-Identifier: GPL-2.0
/* Another preload may wrap libc's system calls and allocate there, so the allocator calls none. */
#include <dlfcn.h>

#include "load.h"

static bool watching;

/* Before glibc 2.34, its calls for a thread's stack come here too. */
static bool in_libpthread(void *address)
{
	Dl_info info;

	return dladdr(address, &info) && strstr(info.dli_fname, "libpthread");
}

/* Defines the symbol @name, under a C name that does not clash with libc's prototype. */
#define WRAP(name, number)                                                               \
	long wrap_##name(long a, long b, long c, long d, long e, long f) __asm__(#name); \
	long wrap_##name(long a, long b, long c, long d, long e, long f)                 \
	{                                                                                \
		check(!watching || in_libpthread(__builtin_return_address(0)),           \
		      "the allocator called " #name);                                    \
		return syscall(number, a, b, c, d, e, f);                                \
	}

WRAP(mmap, SYS_mmap)
WRAP(mmap64, SYS_mmap)
WRAP(mprotect, SYS_mprotect)
WRAP(openat, SYS_openat)
WRAP(read, SYS_read)
WRAP(close, SYS_close)

int wrap_open(const char *path, int flags, int mode) __asm__("open");
int wrap_open(const char *path, int flags, int mode)
{
	return wrap_openat(AT_FDCWD, (long)path, flags, mode, 0, 0);
}

BEFORE_CONSTRUCTORS(test)
{
	watching = !strcmp(test, "none_is_called");
}

TEST(none_is_called)
{
	busy_spell();
	free(realloc(xmalloc(16 * MiB), 256 * MiB));
	malloc_trim(0);
}
