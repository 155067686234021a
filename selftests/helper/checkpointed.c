// SPDX-License-Identifier: GPL-2.0
/* For restored.sh: makes the file "ready", waits for the file "go", and gives its verdict. */
#include "helper.h"

#define NR_FILES 12

static void *allocate(void *arg)
{
	while (running()) {
		churn(200);
		usleep(1000);
	}
	return arg;
}

/* The child must know that it is one: it has no helper until it has a thread. */
static void check_fork(void)
{
	pid_t pid = fork();

	if (!pid) {
		keep_a_thread();
		check_helper(PCMALLOC_HELPER_RUNNING);
		check_idle_return();
		_exit(KSFT_PASS);
	}
	reap(pid);
}

static void check_limit(const char *expected)
{
	u64 limit;

	if (expected && strcmp(expected, "any") != 0)
		await(!pcmalloc_ctl("bytes.limit", &limit, NULL) &&
		      limit == strtoul(expected, NULL, 10));
}

TEST(survives)
{
	pthread_t threads[] = { spawn(allocate, NULL), spawn(allocate, NULL) };
	int last = 0;

	for (int i = 0; i < NR_FILES; i++)
		last = open("/dev/null", O_RDONLY);
	await(helper_tid());
	usleep(600000);
	close(creat("ready", 0600));
	while (access("go", F_OK))
		usleep(10000);

	check_helper(PCMALLOC_HELPER_RUNNING);
	check_limit(getenv("LIMIT_AFTERWARDS"));
	check_fork();
	stop_threads(threads, ARRAY_SIZE(threads));
	check_helper(PCMALLOC_HELPER_NO_THREADS);
	for (int fd = 0; fd <= last; fd++)
		check(fcntl(fd, F_GETFD) >= 0, "descriptor %d was closed", fd);
	keep_a_thread();
	check_idle_return();
	close(creat("passed", 0600));
}
