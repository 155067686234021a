// SPDX-License-Identifier: GPL-2.0
/* A preload that says how much swap the machine has: SWAP_BYTES. */
#include <stdlib.h>
#include <sys/sysinfo.h>

int sysinfo(struct sysinfo *info)
{
	*info = (struct sysinfo){ .totalswap = atol(getenv("SWAP_BYTES") ?: "0"), .mem_unit = 1 };
	return 0;
}
