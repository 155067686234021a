// SPDX-License-Identifier: GPL-2.0
/* A program with settings of its own. Prints the values of the options that it is asked for. */
#include <pcmalloc.h>
#include <stdio.h>
#include <sys/auxv.h>

const char *pcmalloc_conf = "arenas:1,dirty_ratio:1,profile_depth:1";

/* The options are read at the first call, which here comes before libc has set "environ". */
static void start_early(void)
{
	pcmalloc_free(pcmalloc_malloc(1));
}

__attribute__((section(".preinit_array"), used)) static void (*const early)(void) = start_early;

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		uint64_t value;

		if (pcmalloc_ctl(argv[i], &value, NULL))
			return 1;
		printf("%lu ", value);
	}
	puts(getauxval(AT_SECURE) ? "secure" : "plain");
	return 0;
}
