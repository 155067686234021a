// SPDX-License-Identifier: GPL-2.0
/*
 * A forking service: master WORKERS SHARED_KIB OWN_KIB [NAME]. The workers inherit the shared blocks
 * and add their own. Each line of stdin is an order for all the processes, and is answered once all
 * have obeyed. They allocate only when told to, and exit when stdin is closed.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/compiler.h"

#define WORKERS_MAX 256
#define PATTERN 0x5a
#define NOBODY 65534

struct block {
	struct block *next;
	size_t size;
	char bytes[];
};

static struct block *held;
static int lines[WORKERS_MAX], workers;
static size_t own_bytes;

static struct block *hold(struct block *list, size_t total, size_t size)
{
	for (; total >= size; total -= size) {
		struct block *block = malloc(size);

		if (!block)
			err(1, "malloc");
		memset(block, PATTERN, size);
		*block = (struct block){ list, size };
		list = block;
	}
	return list;
}

static void release(struct block *list)
{
	for (struct block *next; list; list = next) {
		next = list->next;
		free(list);
	}
}

static void verify(void)
{
	for (const struct block *block = held; block; block = block->next)
		for (size_t i = 0; i < block->size - sizeof(*block); i++)
			if (block->bytes[i] != PATTERN)
				errx(1, "a block in use has changed");
}

/* Free pages on both sides of each of the new blocks in use. */
static void leave_holes(void)
{
	struct block *holes = NULL;

	for (size_t total = 0; total < own_bytes; total += 512 * KiB) {
		holes = hold(holes, 512 * KiB, 512 * KiB);
		held = hold(held, 512 * KiB, 512 * KiB);
	}
	release(holes);
}

static void map_outside_heap(int sharing)
{
	if (mmap(NULL, 16 * MiB, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_POPULATE, -1,
		 0) == MAP_FAILED)
		err(1, "mmap");
}

static void obey(const char *order, int worker)
{
	if (!strcmp(order, "leak") && worker == 1)
		held = hold(held, 8 * MiB, KiB);
	else if (!strcmp(order, "exit") && worker == 1)
		_exit(0);
	else if (!strcmp(order, "holes") && worker)
		leave_holes();
	else if (!strcmp(order, "allocate") || (!strcmp(order, "others_allocate") && worker != 1))
		free(malloc(64));
	else if (!strcmp(order, "verify"))
		verify();
	else if (!strcmp(order, "map_private"))
		map_outside_heap(MAP_PRIVATE);
	else if (!strcmp(order, "map_shared"))
		map_outside_heap(MAP_SHARED);
	else if (!strcmp(order, "drop_root") && (setgid(NOBODY) || setuid(NOBODY)))
		err(1, "setuid");
}

/* The master is worker 0. It counts a worker that has gone as failed, unless it was told to. */
static __noreturn void serve(int in, int out, int worker)
{
	char order[32] = "start", answer[3];
	ssize_t length;

	/* Where Yama restricts ptrace, the command is not an ancestor. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (;;) {
		for (int i = 0; !worker && i < workers; i++)
			if (read(lines[i], answer, sizeof(answer)) <= 0 &&
			    strcmp(order, "exit") != 0)
				errx(1, "a worker has gone");
		if (write(out, "ok\n", 3) != 3 || (length = read(in, order, sizeof(order))) <= 0)
			_exit(0);
		for (int i = 0; !worker && i < workers; i++)
			send(lines[i], order, length, MSG_NOSIGNAL);
		order[length - 1] = '\0';
		obey(order, worker);
	}
}

static void start_worker(void)
{
	int pair[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) || (pid = fork()) < 0)
		err(1, "cannot start a worker");
	lines[workers++] = pair[0];
	if (pid) {
		close(pair[1]);
		return;
	}
	for (int i = 0; i < workers; i++)
		close(lines[i]);
	close(STDOUT_FILENO);
	held = hold(held, own_bytes, KiB);
	serve(pair[1], pair[1], workers);
}

int main(int argc, char **argv)
{
	size_t shared;

	if (argc < 4 || atoi(argv[1]) > WORKERS_MAX)
		errx(2, "usage: master WORKERS SHARED_KIB OWN_KIB [NAME]");
	if (argv[4])
		prctl(PR_SET_NAME, argv[4]);
	shared = atoi(argv[2]) * KiB;
	own_bytes = atoi(argv[3]) * KiB;
	/* Small blocks, and one that has a mapping of its own if it is large enough. */
	if (shared)
		held = hold(hold(NULL, shared / 4, KiB), shared / 4 * 3, shared / 4 * 3);
	while (workers < atoi(argv[1]))
		start_worker();
	serve(STDIN_FILENO, STDOUT_FILENO, 0);
}
