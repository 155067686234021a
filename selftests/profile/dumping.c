// SPDX-License-Identifier: GPL-2.0
/* Dumps that the program asks for, and what one costs the thread that writes it. */
#include <glob.h>
#include <pcmalloc.h>

#include "harness.h"

#define STACK_BYTES (256 * KiB)
#define STACK_PAINT 0x5a
#define CALL_STACK_MAX (4 * KiB)

static char folder[] = "/tmp/dumping.XXXXXX";

static size_t count_files(const char *pattern, bool remove)
{
	glob_t found = { 0 };
	size_t count;

	glob(pattern, 0, NULL, &found);
	for (count = 0; count < found.gl_pathc; count++)
		if (remove)
			unlink(found.gl_pathv[count]);
	globfree(&found);
	return count;
}

static void remove_folder(void)
{
	count_files("*", true);
	rmdir(folder);
}

static void enter_folder(void)
{
	check(mkdtemp(folder) && !chdir(folder), "no folder: %m");
}

TEST(a_program_asks_for_dumps)
{
	uint64_t value;

	enter_folder();
	check_eq(pcmalloc_ctl("profile.dump", NULL, NULL), ENODATA);
	check_eq(pcmalloc_ctl("profile", NULL, "on"), 0);
	check_eq(pcmalloc_ctl("profile_prefix", NULL, "mine"), 0);
	check_eq(pcmalloc_ctl("profile.dump", &value, NULL), EINVAL);
	check_eq(pcmalloc_ctl(" Profile.Dump", NULL, NULL), 0);
	check_eq(pcmalloc_ctl("profile.dump", NULL, NULL), 0);
	check_eq(pcmalloc_ctl("profile.dump", NULL, "named.heap"), 0);
	check_eq(pcmalloc_ctl("profile.dump", NULL, "named.heap"), EEXIST);
	check_eq(pcmalloc_ctl("profile.dump", NULL, "named.heap/in"), ENOTDIR);
	check_eq(count_files("mine.*.000[12].heap", false), 2);
	check_eq(count_files("*", false), 3);
	remove_folder();
}

static void *dump_often(void *prefix)
{
	for (int i = 0; i < 100; i++) {
		check_eq(pcmalloc_ctl("profile_prefix", NULL, prefix), 0);
		check_eq(pcmalloc_ctl("profile.dump", NULL, NULL), 0);
	}
	return NULL;
}

TEST(threads_dump_while_the_prefix_changes, .conf = "profile:on")
{
	pthread_t other;

	enter_folder();
	check_eq(pthread_create(&other, NULL, dump_often, "a"), 0);
	dump_often("bbbbbbbb");
	pthread_join(other, NULL);
	check_eq(count_files("a.*.0[0-2][0-9][0-9].heap", false) +
			 count_files("bbbbbbbb.*.0[0-2][0-9][0-9].heap", false),
		 200);
	check_eq(count_files("*", false), 200);
	remove_folder();
}

static __noinline void *allocate_to_new_peaks(void *stack)
{
	char *top = __builtin_frame_address(0), *deepest = stack;

	/* The loader's first lookup of a function is not the allocator's doing. */
	free(opaque(malloc(1)));
	check_eq(pcmalloc_ctl("profile_peak", NULL, "on"), 0);
	memset(stack, STACK_PAINT, top - deepest - 512);
	for (size_t i = 0; i < 64; i++)
		opaque(malloc(i % 2 ? MiB : 20000));
	while (*deepest == STACK_PAINT)
		deepest++;
	return (void *)(top - deepest);
}

static void check_stack_of_dumps(void)
{
	void *stack =
		mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_attr_t attributes;
	pthread_t thread;
	void *used;

	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack, STACK_BYTES);
	check_eq(pthread_create(&thread, &attributes, allocate_to_new_peaks, stack), 0);
	pthread_join(thread, &used);
	note("malloc took %zu bytes of stack", (size_t)used);
	check((size_t)used <= CALL_STACK_MAX, "that is too much");
}

TEST(a_dump_from_malloc_takes_little_stack, .conf = "profile_rate:1,purge_thread:off")
{
	enter_folder();
	check_stack_of_dumps();
	check_eq(count_files("pcmalloc.*.peak.heap", false), 1);
	remove_folder();
}

TEST(so_does_one_that_fails, .conf = "profile_rate:1,purge_thread:off,profile_prefix:/absent/p")
{
	check_stack_of_dumps();
}

static void come_near_the_limit(void)
{
	for (size_t i = 0; i < 64; i++) {
		memset(opaque(malloc(MiB)), 1, MiB);
		/* The limit is looked at by the clock. */
		usleep(i > 24 ? 3000 : 0);
	}
}

TEST(near_the_limit_there_is_a_dump_but_not_often, .conf = "profile:on,limit:32M")
{
	double began = now();

	enter_folder();
	come_near_the_limit();
	check_eq(count_files("pcmalloc.*.limit.heap", true), 1);
	come_near_the_limit();
	check(!count_files("*", false) || now() - began > 4, "a second dump followed at once");
	remove_folder();
}

TEST(without_profiling_there_is_none, .conf = "limit:32M")
{
	enter_folder();
	come_near_the_limit();
	check_eq(count_files("*", false), 0);
	remove_folder();
}
