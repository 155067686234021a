// SPDX-License-Identifier: GPL-2.0
/* No call takes more than 4 KiB of stack, whatever the options make it do. */
#include <sys/mount.h>

#include "load.h"
#include "process.h"

#define MOST_BYTES (4 * KiB)
#define PAINTED_WORDS (40 * KiB / sizeof(u64))
#define PAINT 0x5aa55aa5c33cc33cUL
#define QUICK "dirty_decay:1ms,lazy_decay:1ms,cache_sweep:1ms,"
#define DUMPS "profile:on,profile_rate:4K,profile_peak:on,profile_interval:5ms,"

static size_t deepest;

/* Returns how far down the paint below the caller's frame was spoiled, and paints it again. */
static __noinline size_t repaint(void)
{
	u64 area[PAINTED_WORDS], *words = opaque(area);
	size_t clean = 0;

	while (clean < PAINTED_WORDS && words[clean] == PAINT)
		clean++;
	for (size_t i = clean; i < PAINTED_WORDS; i++)
		WRITE_ONCE(words[i], PAINT);
	return (PAINTED_WORDS - clean) * sizeof(u64);
}

static __noinline void measure(void (*calls)(void))
{
	repaint();
	calls();
	deepest = max_size(deepest, repaint());
}

static void check_depth(void)
{
	note("%zu bytes", deepest);
	check(deepest, "nothing was measured");
	check(deepest <= MOST_BYTES, "a call took %zu bytes of stack", deepest);
}

/* The loader takes kibibytes to bind a function at its first call, so these are bound at once. */
static void *(*volatile const bound_malloc)(size_t) = malloc;
static void *(*volatile const bound_calloc)(size_t, size_t) = calloc;
static void *(*volatile const bound_realloc)(void *, size_t) = realloc;
static void *(*volatile const bound_memalign)(size_t, size_t) = memalign;
static void (*volatile const bound_free)(void *) = free;
static int (*volatile const bound_trim)(size_t) = malloc_trim;

static void one_round(void)
{
	static void *blocks[2048];
	static u64 random = 1;

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		size_t size = 1 + next_random(&random) % (i % 512 == 7 ? 40 * MiB : 8UL << i % 14);

		blocks[i] = i % 5 == 0 ? bound_calloc(1, size) :
			    i % 5 == 1 ? bound_memalign(256, size) :
			    i % 5 == 2 ? bound_realloc(bound_malloc(size / 2 + 1), size) :
					 bound_malloc(size);
	}
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		bound_free(blocks[i]);
	if (next_random(&random) % 4 == 0)
		bound_trim(0);
}

/* Dumps go to a directory that is removed afterwards. */
static void check_rounds(void)
{
	char directory[] = "/tmp/pcmalloc-stack.XXXXXX";
	struct dirent *entry;
	DIR *list;

	check(mkdtemp(directory) && !chdir(directory), "%s: %m", directory);
	list = opendir(".");
	for (int round = 0; round < 6; round++) {
		measure(one_round);
		usleep(11000);
	}
	while ((entry = readdir(list)))
		unlink(entry->d_name);
	rmdir(directory);
	check_depth();
}

#define DEPTH_TEST(name, options, ...)           \
	TEST(name, .conf = options, __VA_ARGS__) \
	{                                        \
		check_rounds();                  \
	}

DEPTH_TEST(while_purging, QUICK)
DEPTH_TEST(near_a_limit, QUICK "limit:16M")
DEPTH_TEST(in_the_data_segment, "dss:on,huge_pages:on", .one_mode = true)
DEPTH_TEST(while_checking, "check:on", .one_mode = true)
DEPTH_TEST(while_guarding, "guard:on,guard_rate:64K", .one_mode = true)
DEPTH_TEST(while_dumping, QUICK DUMPS "limit:16M", .one_mode = true)
DEPTH_TEST(when_a_dump_fails, DUMPS "profile_prefix:/nonexistent/p", .one_mode = true)

TEST(beside_threads, .conf = QUICK "purge_thread:off")
{
	keep_a_thread();
	check_rounds();
}

static void first_call(void)
{
	bound_free(bound_malloc(100));
}

BEFORE_CONSTRUCTORS(test)
{
	if (!strncmp(test, "the_first_call", strlen("the_first_call")))
		measure(first_call);
}

static void write_options_file(void)
{
	if (unshare(CLONE_NEWNS) || mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("none", "/etc", "tmpfs", 0, NULL))
		skip("needs /etc, and a mount namespace: %m");
	dprintf(creat("/etc/pcmalloc.conf", 0644), "junk:on\n");
}

TEST(the_first_call_with_an_options_file, .before_exec = write_options_file, .one_mode = true)
{
	check_depth();
}

TEST(the_first_call_with_bad_options, .conf = "junc:on,limit:much,huge_pages:7", .one_mode = true)
{
	check_depth();
}
