/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The harness supplies main() and prints TAP. Each test runs in a freshly executed process, so
 * that it starts on a new heap and a crash or a hang costs one "not ok".
 *
 *	PROGRAM			run every test
 *	PROGRAM NAME...		run these
 *	PROGRAM --direct NAME	run one in this process, without its set-up, as for a debugger
 */
#ifndef SELFTESTS_HARNESS_H
#define SELFTESTS_HARNESS_H

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/compiler.h"
#include "old_libc.h"

__BEGIN_DECLS

enum {
	KSFT_PASS = 0,
	KSFT_FAIL = 1,
	KSFT_SKIP = 4
};

struct test {
	const char *name;
	void (*run)(void);
	const char *conf; /* added to PCMALLOC_CONF */
	void (*before_exec)(void);
	unsigned int timeout; /* in seconds; 60 if not given */
	bool one_mode; /* run once, although the folder sets ALL_MODES */
	struct test *next;
};

void test_register(struct test *test);

/* TEST(name) { ... } or TEST(name, .conf = "check:on", .timeout = 120) { ... } */
#define TEST(id, ...)                                                                     \
	static void test_##id(void);                                                      \
	__attribute__((constructor)) static void register_##id(void)                      \
	{                                                                                 \
		static struct test test = { .name = #id, .run = test_##id, __VA_ARGS__ }; \
		test_register(&test);                                                     \
	}                                                                                 \
	static void test_##id(void)

/*
 * BEFORE_CONSTRUCTORS(name) { ... } runs first of all in each test's process, given its name. musl
 * has no .preinit_array, so there it comes only before the test.
 */
#define BEFORE_CONSTRUCTORS(name)                                           \
	static void before_constructors(const char *);                      \
	static void preinit(int argc, char **argv)                          \
	{                                                                   \
		if (argc == 3 && !strcmp(argv[1], "--direct"))              \
			before_constructors(argv[2]);                       \
	}                                                                   \
	PREINIT_SECTION void (*const test_preinit)(int, char **) = preinit; \
	static void before_constructors(const char *(name))

#if LIBC_IS_MUSL
#define PREINIT_SECTION
#else
#define PREINIT_SECTION __attribute__((section(".preinit_array")))
#endif
extern void (*const test_preinit)(int argc, char **argv) __attribute__((weak));

/* These work in any thread or forked child, and do not allocate. */
__printf(2, 3) __noreturn void test_finish(int verdict, const char *format, ...);
__printf(1, 2) void note(const char *format, ...);

#define fail(...) test_finish(KSFT_FAIL, __VA_ARGS__)
#define skip(...) test_finish(KSFT_SKIP, __VA_ARGS__)
#define check(ok, ...) ((ok) ? (void)0 : fail(__VA_ARGS__))
#define check_eq(got, expected) \
	check_equal((long long)(got), (long long)(expected), #got, __FILE__, __LINE__)

static inline void check_equal(long long got, long long expected, const char *what,
			       const char *file, int line)
{
	check(got == expected, "%s:%d: %s is %lld, not %lld", file, line, what, got, expected);
}

/* Waits for a forked child, and takes over its verdict unless it passed. */
void reap(pid_t pid);

struct outcome {
	int status; /* as from waitpid() */
	char output[16384]; /* stdout and stderr */
};

/* Runs @action in a forked child, which then calls exit(0). */
void capture(void (*action)(void), struct outcome *outcome);

/* @action must die of SIGABRT, having printed @message. */
void check_aborts(void (*action)(void), const char *message);

/* Monotonic seconds. */
double now(void);

/* KSELFTEST_SLOWDOWN, or 1: the factor by which time limits are stretched on a slow machine. */
unsigned int slowdown(void);

/* Polls until @condition holds, and fails if that takes too long. */
#define await(condition)                                                             \
	for (double deadline_ = now() + 10 * slowdown(); !(condition); usleep(1000)) \
	check(now() < deadline_, "%s:%d: waited in vain for %s", __FILE__, __LINE__, #condition)

/* Hides a pointer, and the memory behind it, from the optimiser. */
static inline void *opaque(void *pointer)
{
	__asm__ volatile("" : "+r"(pointer) : : "memory");
	return pointer;
}

__END_DECLS

#endif
