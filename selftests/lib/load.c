// SPDX-License-Identifier: GPL-2.0
#include "load.h"
#include "process.h"

#define CHURN_SLOTS 64

struct tagged_block {
	u64 *words, tag;
	size_t count;
};

static bool stopping;

u64 new_seed(void)
{
	const char *series = getenv("KSELFTEST_SEED");
	static u64 calls;
	u64 call = __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED);

	return (call + (series ? strtoull(series, NULL, 0) << 32 : 0)) * 0x9e3779b97f4a7c15ULL;
}

bool filled_with(const void *block, int byte, size_t size)
{
	const u8 *bytes = block;

	return !size || (bytes[0] == byte && !memcmp(bytes, bytes + 1, size - 1));
}

static void release(const struct tagged_block *block)
{
	if (!block->words)
		return;
	check(block->words[0] == block->tag && block->words[block->count - 1] == block->tag,
	      "a live block of %zu bytes was overwritten", block->count * sizeof(u64));
	free(block->words);
}

void churn(long operations)
{
	struct tagged_block blocks[CHURN_SLOTS] = {};
	u64 state = new_seed();

	while (operations--) {
		u64 random = next_random(&state);
		size_t most = random % 256 == 0 ? MiB : random % 16 == 0 ? 32 * KiB : 512;
		struct tagged_block *block = &blocks[(random >> 8) % CHURN_SLOTS];

		release(block);
		block->count = 1 + (random >> 16) % (most / sizeof(u64));
		block->words = xmalloc(block->count * sizeof(u64));
		block->words[0] = block->words[block->count - 1] = block->tag = random;
	}
	for (int i = 0; i < CHURN_SLOTS; i++)
		release(&blocks[i]);
}

void *list_grow(void *head, size_t total, size_t size)
{
	for (size_t done = 0; done < total; done += size) {
		void **block = memset(xmalloc(size), 0xa5, size);

		*block = head;
		head = block;
	}
	return head;
}

void *list_mixed(size_t total)
{
	static const size_t sizes[] = { 96, 1000, 20 * KiB, 300 * KiB };
	void *head = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		head = list_grow(head, total / ARRAY_SIZE(sizes), sizes[i]);
	return head;
}

void list_free(void *head)
{
	while (head) {
		void *next = *(void **)head;

		free(head);
		head = next;
	}
}

void *busy_thread(void *arg)
{
	churn(20000);
	list_free(list_mixed(16 * MiB));
	return arg;
}

void busy_spell(void)
{
	run_threads(4, busy_thread);
	busy_thread(NULL);
	usleep(100000);
}

static void *sleep_for_ever(void *started)
{
	store_release(*(bool *)started, true);
	for (;;)
		sleep(3600);
	return NULL;
}

pthread_t keep_a_thread(void)
{
	bool started = false;
	sigset_t all, saved;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	thread = spawn(sleep_for_ever, &started);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	/* A filter may follow, and must not meet the calls with which libc starts a thread. */
	await(load_acquire(started));
	return thread;
}

pthread_t spawn_on(size_t stack_size, void *(*run)(void *), void *arg)
{
	pthread_attr_t attr;
	pthread_t thread;
	int error;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, stack_size);
	error = pthread_create(&thread, &attr, run, arg);
	check(!error, "pthread_create with a %zu KiB stack: %s", stack_size / KiB, strerror(error));
	pthread_attr_destroy(&attr);
	return thread;
}

pthread_t spawn(void *(*run)(void *), void *arg)
{
	return spawn_on(256 * KiB, run, arg);
}

void run_threads(int count, void *(*run)(void *))
{
	pthread_t threads[count];

	for (long i = 0; i < count; i++)
		threads[i] = spawn(run, (void *)i);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

bool running(void)
{
	return !READ_ONCE(stopping);
}

void stop_threads(const pthread_t *threads, int count)
{
	WRITE_ONCE(stopping, true);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	WRITE_ONCE(stopping, false);
}

int allowed_cpus(int cpus[CPU_SETSIZE])
{
	cpu_set_t set;
	int count = 0;

	check(!sched_getaffinity(0, sizeof(set), &set), "sched_getaffinity: %m");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &set))
			cpus[count++] = cpu;
	check(count, "no CPU is allowed");
	return count;
}

bool pin(pthread_t thread, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return !pthread_setaffinity_np(thread, sizeof(set), &set);
}

static void ignore_signal(int signal __maybe_unused)
{
}

void harass(const pthread_t *threads, int count, double seconds)
{
	const struct sigaction action = { .sa_handler = ignore_signal, .sa_flags = SA_RESTART };
	int cpus[CPU_SETSIZE], cpu_count = allowed_cpus(cpus);
	double end = now() + seconds;
	u64 state = new_seed();

	sigaction(SIGUSR1, &action, NULL);
	while (now() < end) {
		pin(threads[next_random(&state) % count], cpus[next_random(&state) % cpu_count]);
		for (int i = 0; i < 8; i++)
			pthread_kill(threads[next_random(&state) % count], SIGUSR1);
		usleep(50);
	}
}
