// SPDX-License-Identifier: GPL-2.0
/* MADV_FREE statistics. */
#include "device.h"

#define HUGE (2 * MiB)

static int device;

static char *map_aligned(size_t size, int advice)
{
	char *memory = (char *)round_up((uintptr_t)map_anonymous(size + HUGE), HUGE);

	if (madvise(memory, size, advice))
		skip("no transparent huge pages: %m");
	return memory;
}

/* Pages wait in per-CPU batches to be marked. Locking memory empties this CPU's. */
static void drain_batches(void)
{
	static char byte;

	mlock(&byte, 1);
	munlock(&byte, 1);
}

static void advise(char *start, size_t size, int advice)
{
	drain_batches();
	check(!madvise(start, size, advice), "madvise: %m");
	drain_batches();
}

static void set_up(void)
{
	device = open_device();
	pin(pthread_self(), sched_getcpu());
}

/* The sizes are in MiB. */
static void check_scan(char *start, size_t lazy, size_t redirtied, size_t resident, size_t absent)
{
	struct pcmalloc_range range =
		scan(device, start, (lazy + redirtied + resident + absent) * MiB);

	check_eq(range.lazy * PAGE, lazy * MiB);
	check_eq(range.redirtied * PAGE, redirtied * MiB);
	check_eq(range.resident * PAGE, resident * MiB);
	check_eq(range.absent * PAGE, absent * MiB);
	check_eq(rollup("LazyFree:"), lazy * MiB);
}

TEST(small_pages)
{
	char *memory = map_aligned(16 * MiB, MADV_NOHUGEPAGE);

	set_up();
	check_scan(memory, 0, 0, 0, 16);
	check(filled_with(memory + 15 * MiB, 0, MiB), "not zero");
	memset(memory, 1, 12 * MiB);
	check_scan(memory, 0, 0, 12, 4);
	advise(memory + MiB, 9 * MiB, MADV_FREE);
	check_scan(memory, 9, 0, 3, 4);
	memset(memory + MiB, 2, 2 * MiB);
	check_scan(memory, 7, 2, 3, 4);
	advise(memory + 5 * MiB, 4 * MiB, MADV_PAGEOUT);
	check_scan(memory, 3, 2, 3, 8);
	/* Scanning changed nothing. */
	check(filled_with(memory + 3 * MiB, 1, 2 * MiB), "a lazy page changed");
	check_scan(memory, 3, 2, 3, 8);
}

TEST(huge_pages)
{
	char *memory = map_aligned(16 * MiB, MADV_HUGEPAGE);
	size_t before = rollup("AnonHugePages:");

	set_up();
	check(filled_with(memory + 14 * MiB, 0, HUGE), "not zero");
	memset(memory, 1, 12 * MiB);
	if (rollup("AnonHugePages:") - before < 12 * MiB)
		skip("the kernel gave no huge pages");
	check_scan(memory, 0, 0, 12, 4);
	advise(memory, 8 * MiB, MADV_FREE);
	check_scan(memory, 8, 0, 4, 4);
	check_eq(scan(device, memory + PAGE, 3 * PAGE).lazy, 3);
	memory[0] = 2;
	check_scan(memory, 6, 2, 4, 4);
	advise(memory + HUGE, HUGE, MADV_PAGEOUT);
	check_scan(memory, 4, 2, 4, 6);
	/* Splits a huge page. */
	advise(memory + 8 * MiB, MiB, MADV_FREE);
	check_scan(memory, 5, 2, 3, 6);
}

TEST(reclaim_by_the_cgroup)
{
	const char *reclaim = join_new_cgroup("memory.reclaim");
	char *memory = map_aligned(32 * MiB, MADV_NOHUGEPAGE);
	struct pcmalloc_range range;

	set_up();
	memset(memory, 1, 32 * MiB);
	advise(memory, 32 * MiB, MADV_FREE);
	check_scan(memory, 32, 0, 0, 0);
	check_eq(write_file(reclaim, "8M"), 0);
	range = scan(device, memory, 32 * MiB);
	check(range.absent * PAGE >= 8 * MiB, "only %llu pages are gone", range.absent);
	check_eq(range.lazy * PAGE, rollup("LazyFree:"));
	check_eq((range.lazy + range.absent) * PAGE, 32 * MiB);
}

TEST(many_ranges_across_mappings)
{
	static struct pcmalloc_range ranges[PCMALLOC_MAX_RANGES];
	const size_t pages = 2048;
	char *memory = map_aligned(pages * PAGE, MADV_NOHUGEPAGE);
	size_t written[pages + 1];
	u64 seed = new_seed();

	set_up();
	written[0] = 0;
	for (size_t page = 0; page < pages; page++) {
		bool write = next_random(&seed) % 2;

		if (write)
			memory[page * PAGE] = 1;
		if (page % 100 == 0)
			mprotect(memory + page * PAGE, PAGE, PROT_NONE);
		written[page + 1] = written[page] + write;
	}
	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
		ranges[i] = range_of(memory + next_random(&seed) % (pages / 2) * PAGE,
				     next_random(&seed) % (pages / 2) * PAGE);
	check_eq(scan_ranges(device, ranges, ARRAY_SIZE(ranges)), 0);
	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		const size_t *first = &written[(ranges[i].start - (uintptr_t)memory) / PAGE];

		check_adds_up(&ranges[i]);
		check_eq(ranges[i].resident + ranges[i].swapped,
			 first[ranges[i].length / PAGE] - *first);
	}
}

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

static long remaps;

static void *keep_remapping(void *memory)
{
	while (running()) {
		char *part = (char *)memory + remaps % 2 * HUGE;

		munmap(part, HUGE);
		sched_yield();
		check(mmap(part, HUGE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == part,
		      "mmap: %m");
		madvise(part, HUGE, remaps % 3 ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
		memset(part, 1, 16 * PAGE);
		madvise(part, 8 * PAGE, MADV_FREE);
		madvise(part, HUGE, MADV_COLLAPSE);
		madvise(part, HUGE, remaps % 5 ? MADV_FREE : MADV_DONTNEED);
		counter_add(remaps, 1);
	}
	return NULL;
}

TEST(races_with_munmap)
{
	char *memory = map_aligned(2 * HUGE, MADV_NORMAL);
	long whole = 0, holed = 0;
	pthread_t thread;

	device = open_device();
	thread = spawn(keep_remapping, memory);
	while (READ_ONCE(remaps) < 100 || whole < 1000 || holed < 20) {
		struct pcmalloc_range range = range_of(memory, 2 * HUGE);
		int error = scan_ranges(device, &range, 1);

		check(!error || error == ENOMEM, "errno %d", error);
		if (!error)
			check_adds_up(&range);
		whole += !error;
		holed += !!error;
	}
	stop_threads(&thread, 1);
}

static void *map_and_kill(void *unused)
{
	usleep(200000);
	map_anonymous(PAGE);
	kill(getpid(), SIGKILL);
	return unused;
}

/* Over 2^32 steps, sharing its CPU with a thread that needs mmap_lock. */
static void scan_for_ever(void)
{
	static struct pcmalloc_range ranges[PCMALLOC_MAX_RANGES];
	const size_t size = 8192 * GiB;
	void *memory = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	set_up();
	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
		ranges[i] = range_of(memory, size);
	spawn(map_and_kill, NULL);
	fail("the scan returned %d", scan_ranges(device, ranges, ARRAY_SIZE(ranges)));
}

TEST(yields_and_can_be_killed, .timeout = 10)
{
	struct outcome outcome;

	close(open_device());
	capture(scan_for_ever, &outcome);
	check(outcome.status == SIGKILL, "wait status %#x: %s", outcome.status, outcome.output);
}
