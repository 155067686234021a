// SPDX-License-Identifier: GPL-2.0
/*
 * A preload for the command. It says that the machine has SWAP_BYTES of swap, and writes the size of
 * each range that is given to process_madvise on stderr.
 */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>
#include <unistd.h>

#define NR_PROCESS_MADVISE 440

int sysinfo(struct sysinfo *info)
{
	*info = (struct sysinfo){ .totalswap = atol(getenv("SWAP_BYTES") ?: "0"), .mem_unit = 1 };
	return 0;
}

long syscall(long number, ...)
{
	long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	long args[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		args[i] = va_arg(list, long);
	va_end(list);
	for (long i = 0; number == NR_PROCESS_MADVISE && i < args[2]; i++)
		fprintf(stderr, "advised %zu\n", ((const struct iovec *)args[1])[i].iov_len);
	return next(number, args[0], args[1], args[2], args[3], args[4], args[5]);
}
