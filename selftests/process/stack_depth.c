// SPDX-License-Identifier: GPL-2.0
/* No call takes more than 4 KiB of stack, or 8 KiB if it runs the unwinder on arm64. */
#include <sys/mount.h>
#include <sys/stat.h>

#include "load.h"
#include "process.h"

#define MOST_BYTES (4 * KiB)
#ifdef __aarch64__
/* libgcc's frames have room for each of its hundred registers, and alone take over 6 KiB. */
#define MOST_UNWINDING (8 * KiB)
#else
#define MOST_UNWINDING MOST_BYTES
#endif
#define PAINTED_WORDS (40 * KiB / sizeof(u64))
#define PAINT 0x5aa55aa5c33cc33cUL
/* Housekeeping is due after so long. */
#define PAUSE_US 11000
#define QUICK "dirty_decay:1ms,lazy_decay:1ms,cache_sweep:1ms,"
#define DUMPS "profile:on,profile_rate:4K,profile_peak:on,profile_interval:5ms,"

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

static __noinline size_t depth_of(void (*calls)(void))
{
	repaint();
	calls();
	return repaint();
}

static void check_depth(const char *what, size_t deepest, size_t most)
{
	note("%s: %zu bytes", what, deepest);
	check(deepest, "nothing was measured");
	check(deepest <= most, "%s took more than %zu bytes of stack", what, most);
}

/* The loader takes kibibytes to bind a function at its first call, so these are bound at once. */
static void *(*volatile const bound_malloc)(size_t) = malloc;
static void *(*volatile const bound_calloc)(size_t, size_t) = calloc;
static void *(*volatile const bound_realloc)(void *, size_t) = realloc;
static void *(*volatile const bound_memalign)(size_t, size_t) = memalign;
static void (*volatile const bound_free)(void *) = free;
static int (*volatile const bound_trim)(size_t) = malloc_trim;

static void *blocks[2048];
static u64 seed = 1;

static void allocate_all(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		size_t size = 1 + next_random(&seed) % (i % 512 == 7 ? 40 * MiB : 8UL << i % 14);

		blocks[i] = i % 5 == 0 ? bound_calloc(1, size) :
			    i % 5 == 1 ? bound_memalign(256, size) :
			    i % 5 == 2 ? bound_realloc(bound_malloc(size / 2 + 1), size) :
					 bound_malloc(size);
	}
}

static void free_all(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		bound_free(blocks[i]);
	if (next_random(&seed) % 4 == 0)
		bound_trim(0);
}

/* Dumps go to a directory that is removed afterwards. */
static void check_rounds(size_t most_allocating, size_t most_freeing)
{
	char directory[] = "/tmp/pcmalloc-stack.XXXXXX";
	size_t allocating = 0, freeing = 0;
	struct dirent *entry;
	DIR *list;

	check(mkdtemp(directory) && !chdir(directory), "%s: %m", directory);
	list = opendir(".");
	for (int round = 0; round < 6; round++) {
		allocating = max_size(allocating, depth_of(allocate_all));
		usleep(PAUSE_US);
		freeing = max_size(freeing, depth_of(free_all));
		usleep(PAUSE_US);
	}
	while ((entry = readdir(list)))
		unlink(entry->d_name);
	rmdir(directory);
	check_depth("allocating", allocating, most_allocating);
	check_depth("freeing", freeing, most_freeing);
}

#define DEPTH_TEST(name, allocating, freeing, options, ...) \
	TEST(name, .conf = options, __VA_ARGS__)            \
	{                                                   \
		check_rounds(allocating, freeing);          \
	}

DEPTH_TEST(while_purging, MOST_BYTES, MOST_BYTES, QUICK)
DEPTH_TEST(near_a_limit, MOST_BYTES, MOST_BYTES, QUICK "limit:16M")
DEPTH_TEST(in_the_data_segment, MOST_BYTES, MOST_BYTES, "dss:on,huge_pages:on", .one_mode = true)
DEPTH_TEST(while_checking, MOST_UNWINDING, MOST_UNWINDING, "check:on", .one_mode = true)
DEPTH_TEST(while_guarding, MOST_UNWINDING, MOST_UNWINDING, "guard:on,guard_rate:64K",
	   .one_mode = true)
/* A free is never sampled, but writes a dump that is due. */
DEPTH_TEST(while_dumping, MOST_UNWINDING, MOST_BYTES, QUICK DUMPS "limit:16M", .one_mode = true)
DEPTH_TEST(while_sampling_watched_blocks, MOST_UNWINDING, MOST_UNWINDING,
	   "check:on,guard:on,profile:on,profile_rate:4K,profile_depth:128", .one_mode = true)
DEPTH_TEST(when_a_dump_fails, MOST_UNWINDING, MOST_BYTES, DUMPS "profile_prefix:/nonexistent/p",
	   .one_mode = true)

TEST(beside_threads, .conf = QUICK "purge_thread:off")
{
	keep_a_thread();
	check_rounds(MOST_BYTES, MOST_BYTES);
}

static size_t first_depth;

static void first_call(void)
{
	bound_free(bound_malloc(100));
}

BEFORE_CONSTRUCTORS(test)
{
	if (!strncmp(test, "the_first_call", strlen("the_first_call")))
		first_depth = depth_of(first_call);
}

static void write_options_file(void)
{
	/* A guest has none. */
	if (getenv("PCMALLOC_GUEST"))
		mkdir("/etc", 0755);
	if (unshare(CLONE_NEWNS) || mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("none", "/etc", "tmpfs", 0, NULL))
		skip("needs /etc, and a mount namespace: %m");
	dprintf(creat("/etc/pcmalloc.conf", 0644), "junk:on\n");
}

TEST(the_first_call_with_an_options_file, .before_exec = write_options_file, .one_mode = true)
{
	check_depth("the first call", first_depth, MOST_BYTES);
}

TEST(the_first_call_with_bad_options, .conf = "junc:on,limit:much,huge_pages:7", .one_mode = true)
{
	check_depth("the first call", first_depth, MOST_BYTES);
}
