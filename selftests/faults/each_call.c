// SPDX-License-Identifier: GPL-2.0
/*
 * Runs one workload again and again on the shadow heap, failing the first call of a kind, then the
 * second, and so on until a run makes no more. No live byte may change, and the heap must recover.
 */
#include "pcmalloc.h"
#include "shadow.h"

#define THREAD_CREATION (-1)

static const struct kind {
	const char *test;
	long call;
	int error;
} kinds[] = {
	{ "mmap", SYS_mmap, ENOMEM },
	{ "munmap", SYS_munmap, ENOMEM },
	{ "mremap", SYS_mremap, ENOMEM },
	{ "madvise", SYS_madvise, EAGAIN },
	{ "membarrier", SYS_membarrier, EPERM },
	{ "thread_creation", THREAD_CREATION, EAGAIN },
};

/* Shared between the process that plans the runs and each run. */
static struct plan {
	const struct kind *kind;
	long first, last; /* the calls to fail, counted from 1 */
	long calls;
	bool armed;
} * plan;

static __thread bool own_thread;

long __real_syscall(long number, ...);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *),
			  void *arg);

static bool must_fail(long call)
{
	long index;

	if (!plan || !READ_ONCE(plan->armed) || call != plan->kind->call)
		return false;
	index = __atomic_add_fetch(&plan->calls, 1, __ATOMIC_RELAXED);
	return index >= plan->first && index <= plan->last;
}

long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if (!must_fail(number))
		return __real_syscall(number, a, b, c, d, e, f);
	errno = plan->kind->error;
	return -1;
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *),
			  void *arg)
{
	if (!own_thread && must_fail(THREAD_CREATION))
		return plan->kind->error;
	return __real_pthread_create(thread, attr, run, arg);
}

/* Returns true in the new process, which goes on to the constructors and the test. */
static bool start_run(const struct kind *kind, long first, long last)
{
	int status;
	pid_t pid;

	*plan = (struct plan){ kind, first, last, 0, true };
	pid = fork();
	if (!pid)
		return true;
	check(waitpid(pid, &status, 0) == pid && !status,
	      "failing calls %ld to %ld gave wait status %#x", first, last, status);
	return false;
}

/* Planning starts before the library does, so that its start-up calls fail too. */
BEFORE_CONSTRUCTORS(test)
{
	const struct kind *kind = kinds;
	long first = 0;

	while (strncmp(test, kind->test, strlen(kind->test)))
		kind++;
	plan = mmap(NULL, sizeof(*plan), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	check(plan != MAP_FAILED, "mmap: %m");
	do {
		first++;
		/* Some runs also fail every later call. */
		if (is_power_of_2(first) && start_run(kind, first, LONG_MAX))
			return;
		if (start_run(kind, first, first))
			return;
	} while (plan->calls >= first);
	check(first > 1, "the workload makes no such call");
	test_finish(KSFT_PASS, "failed each of %ld calls", first - 1);
}

static void grow_huge_block(void)
{
	char *block = NULL;

	for (size_t size = 16 * MiB; size <= 256 * MiB; size *= 2) {
		char *grown = pcmalloc_realloc(block, size);

		check(grown || errno == ENOMEM, "realloc failed: %m");
		if (grown && !block)
			memset(grown, 0x5a, 100);
		block = grown ?: block;
		check(!block || filled_with(block, 0x5a, 100), "realloc lost data");
	}
	pcmalloc_free(block);
}

static void *work(void *arg)
{
	static struct shadow shadow;
	u64 allocated;

	shadow.may_run_out = plan->kind->call == SYS_mmap;
	for (int round = 0; round < 3; round++) {
		shadow_run(&shadow, round, 400);
		grow_huge_block();
		pcmalloc_trim();
	}

	WRITE_ONCE(plan->armed, false);
	shadow.may_run_out = false;
	shadow_run(&shadow, 3, 400);
	shadow_clear(&shadow);
	pcmalloc_trim();
	check_eq(pcmalloc_ctl("bytes.allocated", &allocated, NULL), 0);
	check_eq(allocated, 0);
	return arg;
}

/* In a second thread, whose allocations bring the helper. */
static void survive_and_recover(void)
{
	own_thread = true;
	run_threads(1, work);
}

#define FAULT_TEST(name, options)                     \
	TEST(name, .conf = (options), .timeout = 180) \
	{                                             \
		survive_and_recover();                \
	}

FAULT_TEST(mmap, "rseq:auto")
FAULT_TEST(mmap_in_fallback, "rseq:off")
FAULT_TEST(munmap, "rseq:auto")
FAULT_TEST(mremap, "rseq:auto")
FAULT_TEST(madvise, "rseq:auto")
FAULT_TEST(membarrier, "rseq:auto")
FAULT_TEST(membarrier_by_cpu, "rseq:cpu")
FAULT_TEST(thread_creation, "rseq:auto")
