// SPDX-License-Identifier: GPL-2.0
/*
 * fork() returns while other threads are inside the allocator, also when they entered it holding
 * a stdio lock. The child can free what it inherited, allocate, trim and start threads.
 */
#include "load.h"
#include "pcmalloc.h"

static void *allocate_once(void *arg)
{
	churn(500);
	list_free(list_grow(NULL, 256 * KiB, 64));
	free(xmalloc(3 * MiB));
	free(xmalloc(40 * MiB));
	return arg;
}

static void *allocate(void *arg)
{
	while (running())
		allocate_once(NULL);
	return arg;
}

/* These take every lock, and enter liburcu. */
static void *inspect_and_trim(void *arg)
{
	while (running()) {
		mallinfo2();
		malloc_trim(0);
	}
	return arg;
}

/* getline() allocates with the stream locked. */
static void *read_lines(void *arg)
{
	static char text[300 * KiB];
	FILE *stream = fmemopen(memset(text, 'x', sizeof(text)), sizeof(text), "r");

	check(stream, "fmemopen: %m");
	while (running()) {
		char *line = NULL;
		size_t size = 0;

		rewind(stream);
		check_eq(getline(&line, &size, stream), sizeof(text));
		free(line);
	}
	return arg;
}

/* fflush(NULL) waits for each stream with the list locked, and fork() locks that list. */
static void *flush_streams(void *arg)
{
	while (running())
		fflush(NULL);
	return arg;
}

static void fork_among(const pthread_t *threads, int count)
{
	double end = now() + 1;

	while (now() < end) {
		void *inherited = list_mixed(256 * KiB);
		pid_t pid = fork();

		list_free(inherited);
		if (!pid) {
			allocate_once(NULL);
			mallinfo2();
			malloc_trim(0);
			run_threads(1, allocate_once);
			_exit(0);
		}
		reap(pid);
	}
	stop_threads(threads, count);
}

TEST(among_allocating_threads)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		threads[i] = spawn(allocate, NULL);
	fork_among(threads, 4);
}

TEST(among_trimming_threads)
{
	pthread_t threads[] = { spawn(allocate, NULL), spawn(inspect_and_trim, NULL) };

	fork_among(threads, 2);
}

TEST(among_threads_in_stdio)
{
	pthread_t threads[] = { spawn(read_lines, NULL), spawn(flush_streams, NULL) };

	fork_among(threads, 2);
}

/* A vfork child has no rseq, yet shares the caches with threads that do. */
static void *vfork_and_allocate(void *arg)
{
	while (running()) {
		pid_t pid = vfork();

		if (!pid) {
			churn(3000); /* NOLINT(clang-analyzer-unix.Vfork): as real programs do */
			_exit(0);
		}
		reap(pid);
		churn(100);
	}
	return arg;
}

static void *allocate_small(void *arg)
{
	while (running())
		churn(3000);
	return arg;
}

TEST(vfork_children_allocate)
{
	pthread_t threads[6];

	for (int i = 0; i < 6; i++)
		threads[i] = spawn(i % 2 ? allocate_small : vfork_and_allocate, NULL);
	harass(threads, 6, 1);
	stop_threads(threads, 6);
}

static uint64_t statistic(const char *name)
{
	uint64_t value;

	check_eq(pcmalloc_ctl(name, &value, NULL), 0);
	return value;
}

static void check_off_the_caches(void)
{
	uint64_t refills = statistic("cache.refills");

	churn(5000);
	if (statistic("mode") != PCMALLOC_MODE_FALLBACK)
		check_eq(statistic("cache.refills"), refills);
	_exit(KSFT_PASS);
}

/* Its rseq area looks registered, but the kernel would never restart it. */
TEST(fork_from_a_vfork_child_stays_off_the_caches)
{
	pid_t pid;

	churn(10);
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	pid = vfork();
	if (!pid) {
		pid_t grandchild = fork();

		if (!grandchild)
			check_off_the_caches();
		reap(grandchild);
		_exit(KSFT_PASS);
	}
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	reap(pid);
}
