// SPDX-License-Identifier: GPL-2.0
/* Misuse aborts with one line that names the cause and the address, or does the heap no harm. */
#include "load.h"
#include "pcmalloc.h"

#define SMALL 48
#define LARGE (100 * KiB)
#define HUGE (40 * MiB)
#define CROWD 20000

/* Set up before the fork, so that the test knows the address to expect. */
static char *victim;
static size_t victim_size;

static void choose_victim(size_t size)
{
	victim_size = size;
	victim = xmalloc(size);
	xmalloc(size); /* keeps the run and the chunk in use */
}

static void expect_abort(void (*misuse)(void), const char *cause, const void *address)
{
	struct outcome outcome;
	char text[32];

	capture(misuse, &outcome);
	snprintf(text, sizeof(text), "%p", address);
	/* The guard tests go through the rest of a full report. */
	if (strstr(outcome.output, "memory bug: "))
		strchr(outcome.output, '\n')[1] = '\0';
	check(WIFSIGNALED(outcome.status) && WTERMSIG(outcome.status) == SIGABRT,
	      "%s, %zu bytes: wait status %#x", cause, victim_size, outcome.status);
	check(strstr(outcome.output, cause) && strstr(outcome.output, text) &&
		      strchr(outcome.output, '\n') == outcome.output + strlen(outcome.output) - 1,
	      "%zu bytes: not one line with \"%s\" and %s: %s", victim_size, cause, text,
	      outcome.output);
}

static void free_victim(void)
{
	free(victim);
}

static void free_twice(void)
{
	free_victim();
	free_victim();
}

/* The cache is per CPU, so "in a row" means on one CPU. */
static void check_twice_in_a_row(const char *cause_if_huge)
{
	pin(pthread_self(), sched_getcpu());
	for (size_t size = 8; size < 4 * MiB; size *= 3) {
		choose_victim(size);
		expect_abort(free_twice, "double free", victim);
	}
	choose_victim(HUGE);
	expect_abort(free_twice, cause_if_huge, victim);
}

static void free_twice_apart(void)
{
	void *between = xmalloc(victim_size);

	free_victim();
	free(between);
	free_victim();
}

static size_t frees_between;

/* The victim ends up deep in a stack, or back in its run. */
static void free_twice_far_apart(void)
{
	void *between = list_grow(NULL, frees_between * victim_size, victim_size);

	free_victim();
	list_free(between);
	free_victim();
}

static void *free_on_another_cpu(void *arg)
{
	int cpus[CPU_SETSIZE], count = allowed_cpus(cpus);

	pin(pthread_self(), cpus[(sched_getcpu() == cpus[0]) % count]);
	free_victim();
	return arg;
}

static void free_twice_in_two_threads(void)
{
	free_victim();
	run_threads(1, free_on_another_cpu);
}

static void check_interior(size_t size, size_t offset, const char *cause)
{
	choose_victim(size);
	victim += offset;
	expect_abort(free_victim, cause, victim);
}

TEST(twice_in_a_row)
{
	check_twice_in_a_row("freed before");
}

TEST(twice_in_a_row_in_fallback, .conf = "rseq:off")
{
	check_twice_in_a_row("freed before");
}

static void check_one_between(void)
{
	pin(pthread_self(), sched_getcpu());
	for (size_t size = 8; size < 4 * MiB; size *= 3) {
		choose_victim(size);
		expect_abort(free_twice_apart, "double free", victim);
	}
}

TEST(twice_with_one_between)
{
	check_one_between();
}

TEST(twice_with_one_between_in_fallback, .conf = "rseq:off")
{
	check_one_between();
}

static void check_many_between(void)
{
	for (frees_between = 3; frees_between < CROWD; frees_between *= 9) {
		for (size_t size = 16; size <= 4 * KiB; size *= 4) {
			choose_victim(size);
			expect_abort(free_twice_far_apart, "double free", victim);
		}
	}
	expect_abort(free_twice_in_two_threads, "double free", victim);
}

TEST(twice_with_many_between)
{
	check_many_between();
}

TEST(twice_with_many_between_in_fallback, .conf = "rseq:off")
{
	check_many_between();
}

/* A program may copy the bytes of a freed block, as it does any that it has not initialised. */
TEST(a_live_block_that_holds_the_key_is_freed)
{
	char *stale = xmalloc(SMALL), *live = xmalloc(SMALL);

	free(opaque(stale));
	memcpy(live, opaque(stale), SMALL);
	check(!filled_with(live, 0, 4), "a freed block has no key");
	free(opaque(live));
	churn(10000);
}

TEST(bad_large_blocks)
{
	choose_victim(LARGE);
	expect_abort(free_twice_apart, "double free", victim);
	check_interior(LARGE, 16, "interior");
	check_interior(LARGE, 8 * KiB, "interior");
	check_interior(LARGE, LARGE - 4 * KiB, "interior");
}

TEST(writing_to_freed_blocks_redirects_nothing)
{
	static char decoy[4096], *blocks[CROWD];

	for (size_t size = 8; size <= LARGE; size *= 5) {
		size_t count = min_size(CROWD, 8 * MiB / size);

		for (size_t i = 0; i < count; i++)
			blocks[i] = xmalloc(size);
		for (size_t i = 1; i < count; i += 2) {
			free(blocks[i]);
			for (size_t word = 0; word < size / sizeof(void *); word++)
				((void **)opaque(blocks[i]))[word] = decoy;
		}
		for (size_t i = 1; i < count; i += 2)
			blocks[i] = memset(xmalloc(size), 1, size);
		check(filled_with(decoy, 0, sizeof(decoy)), "malloc(%zu) followed a freed block",
		      size);
		for (size_t i = 0; i < count; i++)
			free(blocks[i]);
	}
}

TEST(checked_double_free, .conf = "check:on")
{
	check_twice_in_a_row("double free");
	choose_victim(SMALL);
	expect_abort(free_twice_apart, "double free", victim);
}

static void realloc_after_free(void)
{
	free_victim();
	opaque(realloc(victim, victim_size));
}

TEST(checked_realloc_after_free, .conf = "check:on")
{
	for (size_t size = SMALL; size <= LARGE; size *= 40) {
		choose_victim(size);
		expect_abort(realloc_after_free, "double free", victim);
	}
}

TEST(checked_interior, .conf = "check:on")
{
	check_interior(SMALL, 1, "invalid free");
	check_interior(SMALL, 16, "invalid free");
	check_interior(LARGE, 8 * KiB, "invalid free");
	check_interior(HUGE, 4 * KiB, "invalid free");
}

TEST(checked_foreign, .conf = "check:on")
{
	static char global[64];
	char local[64];
	char *foreign[] = { global, local, (char *)16, (char *)(1UL << 40),
			    mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) };

	for (size_t i = 0; i < ARRAY_SIZE(foreign); i++) {
		victim = foreign[i];
		expect_abort(free_victim, "not from this allocator", victim);
	}
	victim = NULL;
}

static void free_as_half(void)
{
	pcmalloc_free_sized(victim, victim_size / 2);
}

static void free_as_double(void)
{
	pcmalloc_free_sized(victim, victim_size * 2);
}

TEST(checked_wrong_size, .conf = "check:on")
{
	for (size_t size = SMALL; size <= 2 * HUGE; size *= 1000) {
		choose_victim(size);
		expect_abort(free_as_half, "wrong size", victim);
		expect_abort(free_as_double, "wrong size", victim);
	}
}

static void write_after_free(void)
{
	free_victim();
	victim[victim_size / 2] = 1;
}

static void write_then_reuse(void)
{
	write_after_free();
	for (int i = 0; i < 200; i++)
		xmalloc(victim_size);
}

static void write_then_trim(void)
{
	write_after_free();
	malloc_trim(0);
}

TEST(checked_write_after_free, .conf = "check:on")
{
	for (size_t size = SMALL; size <= LARGE; size *= 40) {
		choose_victim(size);
		expect_abort(write_then_reuse, "use after free", victim + size / 2);
	}
	choose_victim(LARGE);
	expect_abort(write_then_trim, "use after free", victim + LARGE / 2);
}
