// SPDX-License-Identifier: GPL-2.0
/*
 * A program to profile. It obeys a word a line, and answers each with "done WORD":
 *
 *	leak	leaks 64 MiB in small blocks, amid four times as much that it frees
 *	other	leaks 16 MiB through calloc
 *	grow	grows one block to 48 MiB by realloc
 *	spike	holds 32 MiB for a moment
 *	churn	allocates and frees 4 million blocks of 16 bytes, and 4,096 of 64 KiB
 *	map	writes 48 MiB of a mapping of its own
 *	heap	writes 48 MiB in an explicit heap
 *	deep	writes 6 MiB of its stack
 *	fill	writes 48 MiB in blocks from malloc
 *	nap	sleeps for 200 ms
 *	thread	starts a thread that sleeps
 */
#include <pcmalloc.h>
#include <search.h>

#include "harness.h"

static void *volatile last;

static __noinline void innocent(void)
{
	last = malloc(800);
	free(last);
}

static __noinline void planted_leak(void)
{
	last = malloc(200);
}

/* Puts libc, which is stripped and has no frame pointers, in the middle of the stack. */
static int serve_requests(const void *a __maybe_unused, const void *b __maybe_unused)
{
	for (size_t leaked = 0; leaked < 64 * MiB; leaked += 200) {
		innocent();
		planted_leak();
	}
	return 0;
}

static __always_inline void inlined_leak(void)
{
	last = calloc(1, 4 * KiB);
}

static __noinline void other_leak(void)
{
	for (size_t leaked = 0; leaked < 16 * MiB; leaked += 4 * KiB)
		inlined_leak();
}

static __noinline void grow(void)
{
	last = NULL;
	for (size_t size = 4 * KiB; size <= 48 * MiB; size += 4 * KiB)
		last = realloc(last, size);
}

static __noinline void spike(void)
{
	void *blocks[32];

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		blocks[i] = malloc(MiB);
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		free(blocks[i]);
}

static __noinline void many_short(void)
{
	for (size_t i = 0; i < 4000000; i++)
		free(last = malloc(16));
}

static __noinline void few_long(void)
{
	for (size_t i = 0; i < 4096; i++)
		free(last = malloc(64 * KiB));
}

static __noinline void churn(void)
{
	many_short();
	few_long();
}

static void map(void)
{
	last = mmap(NULL, 48 * MiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memset(last, 1, 48 * MiB);
	fprintf(stderr, "%p\n", last);
}

static void fill_heap(void)
{
	struct pcmalloc_heap *heap;

	if (pcmalloc_heap_create(&heap, PCMALLOC_SOURCE_ANONYMOUS, NULL))
		abort();
	for (size_t i = 0; i < 48 * MiB / KiB; i++)
		last = memset(pcmalloc_heap_malloc(heap, KiB), 1, KiB);
}

static __noinline void go_deep(void)
{
	char frame[6 * MiB];

	memset(opaque(frame), 1, sizeof(frame));
}

static __noinline void fill(void)
{
	for (size_t i = 0; i < 48 * MiB / KiB; i++)
		last = memset(malloc(KiB), 1, KiB);
}

static void *sleep_forever(void *unused)
{
	pause();
	return unused;
}

int main(void)
{
	pthread_t thread;
	size_t one = 1;
	char word[16];

	while (scanf("%15s", word) == 1) {
		if (!strcmp(word, "leak"))
			last = lfind(word, word, &one, 1, serve_requests);
		else if (!strcmp(word, "other"))
			other_leak();
		else if (!strcmp(word, "grow"))
			grow();
		else if (!strcmp(word, "spike"))
			spike();
		else if (!strcmp(word, "churn"))
			churn();
		else if (!strcmp(word, "map"))
			map();
		else if (!strcmp(word, "heap"))
			fill_heap();
		else if (!strcmp(word, "deep"))
			go_deep();
		else if (!strcmp(word, "fill"))
			fill();
		else if (!strcmp(word, "nap"))
			usleep(200000);
		else if (!strcmp(word, "exec"))
			execlp("cat", "cat", NULL);
		else if (!strcmp(word, "thread"))
			pthread_create(&thread, NULL, sleep_forever, NULL);
		printf("done %s\n", word);
		fflush(stdout);
	}
	return 0;
}
