// SPDX-License-Identifier: GPL-2.0
/* Heaps on files: a full disk, descriptors and fork. */
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "heaps.h"

/* Covers /tmp, for this process alone. */
static void mount_small_disk(void)
{
	if (unshare(CLONE_NEWNS) || mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("none", "/tmp", "tmpfs", 0, "size=80m"))
		skip("needs a mount namespace: %m");
}

static size_t disk_used(void)
{
	struct statvfs disk;

	check_eq(statvfs("/tmp", &disk), 0);
	return (disk.f_blocks - disk.f_bfree) * disk.f_frsize;
}

static void fill_disk(void)
{
	static char zeroes[64 * KiB];
	int fd = open("/tmp/filler", O_WRONLY | O_CREAT | O_APPEND, 0600);

	while (write(fd, zeroes, sizeof(zeroes)) > 0)
		;
	check_eq(errno, ENOSPC);
	close(fd);
}

static size_t fill_heap(struct pcmalloc_heap *heap, void **blocks)
{
	size_t count = 0;

	while (count < 80 && (blocks[count] = pcmalloc_heap_malloc(heap, MiB)))
		count++;
	check_eq(errno, ENOMEM);
	return count;
}

/* The blocks are first written when others have taken all that was left of the disk. */
TEST(full_disk_gives_enomem)
{
	struct pcmalloc_heap *heap;
	void *blocks[80];
	size_t count;

	mount_small_disk();
	heap = new_heap(PCMALLOC_SOURCE_FILE);
	count = fill_heap(heap, blocks);
	/* Two files of 30 MiB, and each block has a page for its colour. */
	check(count >= 58 && count < 80, "%zu MiB fitted in 80", count);
	check(!realloc(blocks[0], kinds[2]) && errno == ENOMEM, "a huge block fitted");
	for (int round = 0; round < 2; round++) {
		fill_disk();
		for (size_t i = 0; i < count; i++)
			memset(opaque(blocks[i]), 1, MiB);
		for (size_t i = 0; i < count; i += 2)
			free(blocks[i]);
		pcmalloc_trim();
		for (size_t i = 0; i < count; i += 2) {
			blocks[i] = pcmalloc_heap_calloc(heap, 1, MiB);
			check(blocks[i] && filled_with(blocks[i], 0, MiB), "no zeroed block");
		}
	}
	unlink("/tmp/filler");
	pcmalloc_heap_destroy(heap);
	check_eq(disk_used(), 0);
}

TEST(file_size_limit_gives_enomem)
{
	struct pcmalloc_heap *heap = new_heap(PCMALLOC_SOURCE_FILE);

	check_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 40 * MiB, 40 * MiB }), 0);
	check(!pcmalloc_heap_malloc(heap, 41 * MiB) && errno == ENOMEM, "it fitted");
	filled_block(heap, 100, 1);
}

/* RLIMIT_DATA counts what overcommit does: memory that only RAM or swap can hold. */
TEST(needs_no_anonymous_memory)
{
	struct pcmalloc_heap *heap = new_heap(PCMALLOC_SOURCE_FILE);

	check_eq(setrlimit(RLIMIT_DATA, &(struct rlimit){ 32 * MiB, 32 * MiB }), 0);
	check(!opaque(malloc(kinds[2])), "the limit has no effect");
	filled_block(heap, kinds[2], 1);
	for (int i = 0; i < 40; i++)
		filled_block(heap, MiB, 1);
}

TEST(holds_no_descriptor_and_leaves_no_name)
{
	char directory[] = "/tmp/pcmalloc-heap-XXXXXX";
	struct pcmalloc_heap *heap;
	int lowest = dup(1);
	void *block;

	close(lowest);
	check(mkdtemp(directory) && !chdir(directory), "%m");
	heap = new_heap_in(PCMALLOC_SOURCE_FILE, ".");
	check_eq(chdir("/proc"), 0);
	block = filled_block(heap, kinds[1], 5);
	check_eq(dup(1), lowest);
	check_eq(rmdir(directory), 0);
	check(!pcmalloc_heap_malloc(heap, kinds[2]) && errno == ENOMEM,
	      "it grew with no directory");
	check(filled_with(block, 5, kinds[1]), "the block changed");
}

static struct pcmalloc_heap *inherited;
static void *blocks_of_parent[ARRAY_SIZE(kinds)], *touched;

static void touch(void)
{
	*(volatile char *)touched = 0;
}

static int not_called(void *block, size_t size __maybe_unused, void *context __maybe_unused)
{
	fail("the walk gave %p", block);
}

static void try_the_heap(void)
{
	check(!pcmalloc_heap_malloc(inherited, kinds[0]) && errno == ENOMEM, "it allocates");
	pcmalloc_heap_walk(inherited, not_called, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		free(blocks_of_parent[i]);
	pcmalloc_trim();
	pcmalloc_heap_destroy(inherited);
	filled_block(new_heap(PCMALLOC_SOURCE_FILE), kinds[1], 2);
}

static void check_fenced_off(void *block)
{
	void *page = (void *)round_down((uintptr_t)block, getpagesize());

	check(mmap(page, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != page,
	      "the address of a block is free for reuse");
}

static void fork_with_file_heap(void)
{
	struct outcome outcome;
	pid_t child;

	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	inherited = new_heap(PCMALLOC_SOURCE_FILE);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		touched = blocks_of_parent[i] = filled_block(inherited, kinds[i], 1);
		capture(touch, &outcome);
		check(WIFSIGNALED(outcome.status) && WTERMSIG(outcome.status) == SIGSEGV,
		      "a child can write to its parent's block");
	}
	free(filled_block(inherited, kinds[1], 1));

	/* _Fork() runs no handler. */
	for (int handlers = 0; handlers < 2; handlers++) {
		child = handlers ? fork() : _Fork();
		if (!child) {
			for (size_t i = 0; handlers && i < ARRAY_SIZE(kinds); i++)
				check_fenced_off(blocks_of_parent[i]);
			try_the_heap();
			_exit(0);
		}
		reap(child);
	}
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		check(filled_with(blocks_of_parent[i], 1, kinds[i]), "a child changed a block");
	filled_block(inherited, kinds[1], 1);
}

TEST(child_cannot_reach_the_blocks)
{
	fork_with_file_heap();
}

TEST(child_cannot_reach_checked_blocks, .conf = "check:on,junk:on")
{
	fork_with_file_heap();
}

TEST(child_gets_a_copy_of_other_heaps)
{
	for (int source = 0; source < PCMALLOC_SOURCE_FILE; source++) {
		struct pcmalloc_heap *heap = new_heap(source);
		void *block = filled_block(heap, 100, 1);
		pid_t child = fork();

		if (!child) {
			check(filled_with(block, 1, 100), "the child has no copy");
			free(block);
			filled_block(heap, 100, 2);
			pcmalloc_heap_destroy(heap);
			_exit(0);
		}
		reap(child);
		check(filled_with(block, 1, 100), "the child changed a block");
	}
}
