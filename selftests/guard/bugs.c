// SPDX-License-Identifier: GPL-2.0
/* Each bug gets its report. */
#include "reports.h"

static void read_victim(void)
{
	(void)((volatile char *)victim)[victim_offset];
}

static void free_victim(void)
{
	free(victim + victim_offset);
}

static void write_then_free(void)
{
	write_victim();
	free(victim);
}

static void write_then_realloc(void)
{
	write_victim();
	opaque(realloc(victim, victim_size + 1));
}

TEST(overflow, .conf = ALL)
{
	for (size_t size = 48; size < MiB; size *= 25) {
		choose_victim(size, false);
		expect_report(write_victim, size, SIGSEGV, "overflow: " WRITE);
		expect_in_output("accessed by thread");
		expect_report(read_victim, size + 100, SIGSEGV, "overflow: " READ);
		free(victim);
	}
}

TEST(empty_block_has_one_byte, .conf = ALL)
{
	for (int i = 0; i < 100; i++)
		free(xmalloc(8));
	choose_victim(0, false);
	check_eq(victim_size = malloc_usable_size(victim), 1);
	expect_report(write_then_free, 1, SIGABRT, "overflow: an earlier write");
}

TEST(underflow, .conf = ALL)
{
	choose_victim(48, true);
	expect_report(read_victim, -1, SIGSEGV, "underflow: " READ);
}

TEST(slack, .conf = ALL)
{
	choose_victim(13, false);
	expect_report(write_then_free, 13, SIGABRT, "overflow: an earlier write");
	expect_report(write_then_realloc, 15, SIGABRT, "overflow: an earlier write");
	expect_report(write_then_free, -9, SIGABRT, "underflow: an earlier write");
	choose_victim(13, true);
	expect_report(write_then_free, 2000, SIGABRT, "overflow: an earlier write");
}

TEST(after_free, .conf = ALL ",profile:on,profile_rate:1")
{
	choose_victim(100, false);
	expect_report(free_victim, 16, SIGABRT, "invalid free: free");
	free(victim);
	for (int i = 0; i < 500; i++)
		free(xmalloc(100));
	expect_report(read_victim, 7, SIGSEGV, "use after free: " READ);
	expect_in_output("freed by thread");
	expect_report(free_victim, 0, SIGABRT, "double free: free");
}

TEST(checked_overflow, .conf = "check:on")
{
	static const size_t sizes[] = { 1, 16, 4096, 32 * KiB, MiB, 40 * MiB };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		victim = xmalloc(victim_size = sizes[i]);
		expect_report(write_then_free, sizes[i], SIGABRT, "overflow: an earlier write");
		expect_report(write_then_realloc, sizes[i] + 15, SIGABRT,
			      "overflow: an earlier write");
		free(victim);
	}
	victim = xmalloc(victim_size = 100);
	free(victim);
	expect_report(free_victim, 0, SIGABRT, "double free: free");
	expect_in_output("freed by thread");
}

static void write_then_reuse(void)
{
	write_victim();
	for (int i = 0; i < 10000; i++)
		xmalloc(victim_size);
}

TEST(checked_write_after_free, .conf = "check:on")
{
	victim = xmalloc(victim_size = 100);
	free(victim);
	expect_report(write_then_reuse, 50, SIGABRT, "use after free: an earlier write");
	expect_in_output("freed by thread");
}

static pid_t freeing_thread;

static void *free_in_thread(void *block)
{
	freeing_thread = syscall(SYS_gettid);
	free(block);
	return NULL;
}

TEST(names_the_thread_that_freed, .conf = ALL)
{
	char text[40];

	choose_victim(100, false);
	pthread_join(spawn(free_in_thread, victim), NULL);
	expect_report(write_victim, 0, SIGSEGV, "use after free: " WRITE);
	snprintf(text, sizeof(text), "freed by thread %d:", freeing_thread);
	expect_in_output(text);
}

static void write_without_proc(void)
{
	refuse_call(SYS_openat, EACCES);
	write_victim();
}

TEST(report_without_proc, .conf = ALL)
{
	choose_victim(48, false);
	expect_report(write_without_proc, 48, SIGSEGV, "overflow: " WRITE);
}
