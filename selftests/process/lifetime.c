// SPDX-License-Identifier: GPL-2.0
/* The first call may come before the library's constructor, and the last after every destructor. */
#include <dlfcn.h>

#include "load.h"
#include "process.h"

/* Past what libc has room for without allocating, which it then does holding its own lock. */
#define REGISTRATIONS 100

static void *early_blocks;
static pthread_key_t key;

static void nothing(void)
{
}

static void *allocate(void *arg)
{
	churn(2000);
	list_free(list_mixed(MiB));
	return arg;
}

static void register_with(const char *test)
{
	if (!strcmp(test, "first_in_atexit"))
		atexit(nothing);
	if (!strcmp(test, "first_in_pthread_atfork"))
		pthread_atfork(nothing, nothing, nothing);
	if (!strcmp(test, "first_in_dlsym"))
		check(!dlsym(RTLD_NEXT, "no_such_symbol"), "dlsym found a ghost");
	if (!strcmp(test, "first_in_pthread_setspecific") && !pthread_key_create(&key, NULL))
		pthread_setspecific(key, &key);
}

BEFORE_CONSTRUCTORS(test)
{
	for (int i = 0; i < REGISTRATIONS; i++)
		register_with(test);
	if (!strcmp(test, "threads_before_constructor"))
		busy_spell();
	if (!strncmp(test, "first_", strlen("first_")) || strstr(test, "before_constructor"))
		early_blocks = list_grow(list_mixed(MiB), 8 * MiB, 8 * MiB);
}

static void use_early_blocks(void)
{
	pid_t pid;

	check(early_blocks, "nothing was allocated early");
	list_free(early_blocks);
	run_threads(2, allocate);
	pid = fork();
	allocate(NULL);
	if (!pid)
		_exit(0);
	reap(pid);
}

TEST(first_in_atexit)
{
	use_early_blocks();
}

TEST(first_in_pthread_atfork)
{
	use_early_blocks();
}

TEST(first_in_dlsym)
{
	use_early_blocks();
}

TEST(first_in_pthread_setspecific)
{
	use_early_blocks();
}

TEST(threads_before_constructor)
{
	use_early_blocks();
}

static ssize_t write_after_destructors(void *blocks, const char *data __maybe_unused,
				       size_t size __maybe_unused)
{
	list_free(blocks);
	busy_thread(NULL);
	_exit(KSFT_PASS);
}

/* exit() flushes streams after it has run the destructors. */
TEST(after_destructors)
{
	const cookie_io_functions_t functions = { .write = write_after_destructors };

	busy_spell();
	fputc('x', fopencookie(list_mixed(MiB), "w", functions));
	exit(KSFT_FAIL);
}

static void destroy_and_set_again(void *block)
{
	static __thread int round;

	free(block);
	churn(100);
	if (++round < PTHREAD_DESTRUCTOR_ITERATIONS)
		pthread_setspecific(key, xmalloc(1000));
}

static void *leave_work_for_exit(void *arg)
{
	pthread_setspecific(key, xmalloc(1000));
	/* libc frees the text of an unknown error after the last destructor. */
	check(strerror(12345), "strerror gave NULL");
	return arg;
}

TEST(in_last_tls_destructors)
{
	size_t before;

	pthread_key_create(&key, destroy_and_set_again);
	run_threads(4, leave_work_for_exit);
	before = mallinfo2().uordblks;
	for (int i = 0; i < 250; i++)
		run_threads(4, leave_work_for_exit);
	check(mallinfo2().uordblks < before + 8 * KiB, "1000 dead threads hold %zu bytes",
	      mallinfo2().uordblks - before);
}
