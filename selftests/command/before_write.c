// SPDX-License-Identifier: GPL-2.0
/* A preload for the command: runs the shell command BEFORE_WRITE just before its first write. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void run_once(void)
{
	const char *command = getenv("BEFORE_WRITE");

	/* NOLINTNEXTLINE(cert-env33-c): the test's own text */
	if (command && system(command))
		abort();
	unsetenv("BEFORE_WRITE");
}

#define WRAP(name, number)                                                               \
	long wrap_##name(long a, long b, long c, long d, long e, long f) __asm__(#name); \
	long wrap_##name(long a, long b, long c, long d, long e, long f)                 \
	{                                                                                \
		run_once();                                                              \
		return syscall(number, a, b, c, d, e, f);                                \
	}

WRAP(pwrite, SYS_pwrite64)
WRAP(process_vm_writev, SYS_process_vm_writev)
