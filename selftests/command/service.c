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
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "stats/anchor.h"

#define PATTERN 0x5a

static void **held;
/* The pages of the library's variables; after the order "exec", of the earlier image's. */
static u64 data_start, data_end;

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
		data_start = round_down(start, getpagesize());
		data_end = round_up(start + segment->p_memsz, getpagesize());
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

/* The new image runs without the library, and has data of its own at those addresses. */
static void exec_self(void)
{
	char range[64];

	own_anchor();
	snprintf(range, sizeof(range), "%lx %lx", data_start, data_end);
	unsetenv("LD_PRELOAD");
	execl("/proc/self/exe", "service", range, NULL);
	abort();
}

static void occupy(char *range)
{
	data_start = strtoul(range, &range, 16);
	data_end = strtoul(range, NULL, 16);
	if (mmap((void *)data_start, data_end - data_start, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != (void *)data_start)
		abort();
	memset((void *)data_start, PATTERN, data_end - data_start);
}

static void verify(void)
{
	for (u64 at = data_start; at < data_end; at++)
		if (*(char *)at != PATTERN)
			_exit(1);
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
	} else if (!strcmp(order, "exec")) {
		exec_self();
	} else if (!strcmp(order, "verify")) {
		verify();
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

int main(int argc, char **argv)
{
	if (argc > 1)
		occupy(argv[1]);
	/* Where Yama restricts ptrace, the command is not an ancestor. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	serve(NULL);
}
