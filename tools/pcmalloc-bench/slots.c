// SPDX-License-Identifier: MIT
/*
 * pcmalloc-bench-slots METHOD POINT SCALE
 *
 * The worker of the slots workload. It is a program of its own because pcmalloc_slot_get() is
 * inline, so its user has to be linked with pcmalloc.
 */
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "metrics.h"
#include "pcmalloc.h"

static pcmalloc_slot_key_t slot_key;
static pthread_key_t pthread_key;
static __thread void *volatile thread_variable;
static char value;

/* The barrier makes each round read the key and the value anew. Unrolling hides the loop's cost. */
#define read_repeatedly(reads, expression)                                 \
	do {                                                               \
		_Pragma("GCC unroll 8") for (long i = 0; i < (reads); i++) \
		{                                                          \
			if ((expression) != &value)                        \
				errx(1, "read the wrong value");           \
			__asm__ volatile("" : : : "memory");               \
		}                                                          \
	} while (0)

int main(int argc, char **argv)
{
	long reads, start_ns;
	double seconds;

	if (argc != 4)
		errx(2, "usage: pcmalloc-bench-slots METHOD POINT SCALE");
	if (pcmalloc_slot_key_create(&slot_key) || pthread_key_create(&pthread_key, NULL))
		errx(1, "cannot create a key");
	pcmalloc_slot_set(slot_key, &value);
	pthread_setspecific(pthread_key, &value);
	thread_variable = &value;

	reads = (long)(5e8 * strtod(argv[3], NULL));
	start_ns = now_ns();
	if (!strcmp(argv[1], "pcmalloc_slot_get"))
		read_repeatedly(reads, pcmalloc_slot_get(slot_key));
	else if (!strcmp(argv[1], "pthread_getspecific"))
		read_repeatedly(reads, pthread_getspecific(pthread_key));
	else if (!strcmp(argv[1], "__thread"))
		read_repeatedly(reads, thread_variable);
	else
		errx(2, "no method is named %s", argv[1]);
	seconds = (double)(now_ns() - start_ns) / 1e9;

	print_metric(SECONDS, seconds);
	print_metric(CALLS_PER_SECOND, (double)reads / seconds);
	return 0;
}
