// SPDX-License-Identifier: GPL-2.0
/*
 * A process to inspect. It obeys one line of stdin at a time, answers "ok", and allocates only
 * when told to.
 */
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "stats/anchor.h"

static void **held;

/* 32 MiB in each of three sizes, none of which is rounded. */
static void hold(void)
{
	for (size_t size = 64; size <= 4 * MiB; size *= 256) {
		for (size_t total = 0; total < 32 * MiB; total += size) {
			void **block = malloc(size);

			if (!block)
				abort();
			memset(block, 1, size);
			*block = held;
			held = block;
		}
	}
}

static void release(size_t blocks)
{
	for (; held && blocks; blocks--) {
		void **next = *held;

		free(held);
		held = next;
	}
}

static void *churn(void *arg)
{
	for (size_t i = 0;; i++) {
		free(malloc(1 + i % 100000));
		if (i % 1000 == 0)
			usleep(1000);
	}
	return arg;
}

static void *churn_huge(void *arg)
{
	for (;;)
		free(malloc(64 * MiB));
	return arg;
}

static int search_library(struct dl_phdr_info *library, size_t size __maybe_unused, void *found)
{
	for (int i = 0; strstr(library->dlpi_name, "libpcmalloc") && i < library->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
		u64 start = library->dlpi_addr + segment->p_vaddr;

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;
		for (u64 at = round_up(start, ANCHOR_ALIGN); at < start + segment->p_filesz;
		     at += ANCHOR_ALIGN)
			if (*(u64 *)at == ANCHOR_MAGIC)
				*(u64 *)found = at;
	}
	return 0;
}

static struct anchor *own_anchor(void)
{
	struct anchor *block = NULL;

	dl_iterate_phdr(search_library, &block);
	if (!block)
		abort();
	return block;
}

static void *serve(void *arg);

static void obey(const char *order)
{
	pthread_t thread;

	if (!strcmp(order, "hold")) {
		hold();
	} else if (!strcmp(order, "release")) {
		release(SIZE_MAX);
	} else if (!strcmp(order, "allocate")) {
		free(malloc(64));
	} else if (!strcmp(order, "churn")) {
		pthread_create(&thread, NULL, churn, NULL);
	} else if (!strcmp(order, "churn_huge")) {
		pthread_create(&thread, NULL, churn_huge, NULL);
	} else if (!strcmp(order, "lose_main_thread")) {
		pthread_create(&thread, NULL, serve, NULL);
		pthread_exit(NULL);
	} else if (!strcmp(order, "forbid")) {
		prctl(PR_SET_DUMPABLE, 0);
	} else if (!strcmp(order, "other_version")) {
		own_anchor()->header.version++;
	} else if (!strcmp(order, "spoil_header")) {
		own_anchor()->header.magic++;
	} else if (!strcmp(order, "spoil_body")) {
		memset(&own_anchor()->header + 1, 0x5a,
		       sizeof(struct anchor) - sizeof(struct anchor_header));
	} else {
		abort();
	}
}

static void *serve(void *arg __maybe_unused)
{
	char order[32];
	ssize_t length;

	while (write(STDOUT_FILENO, "ok\n", 3) == 3 &&
	       (length = read(STDIN_FILENO, order, sizeof(order))) > 0) {
		order[length - 1] = '\0';
		obey(order);
	}
	_exit(0);
}

int main(void)
{
	/* Where Yama restricts ptrace, the command is not an ancestor. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	serve(NULL);
}
