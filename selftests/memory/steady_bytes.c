// SPDX-License-Identifier: GPL-2.0
/*
 * No page is still under MADV_FREE when the program gets it. Only a write by the CPU cancels that
 * advice, so reclaim would zero what a device or io_uring has put there.
 */
#include <linux/io_uring.h>
#include <pcmalloc.h>
#include <sys/uio.h>

#include "load.h"

#define STAY_LAZY "dirty_ratio:10000,dirty_decay:20ms,lazy_decay:1h,cache_sweep:20ms"
#define FREED_BYTES (3 * MiB)
#define OLD_BYTE 'x'

static void *map(size_t size, int flags, int fd, off_t offset)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, offset);

	check(pages != MAP_FAILED, "mmap: %m");
	return pages;
}

static void reclaim(void *block, size_t size)
{
	uintptr_t start = round_down((uintptr_t)block, getpagesize());

	if (madvise((void *)start, (uintptr_t)block + size - start, MADV_PAGEOUT))
		skip("MADV_PAGEOUT: %m");
}

/* The block in use makes room for that much free memory. */
static void start_helper(void)
{
	keep_a_thread();
	memset(xmalloc(8 * MiB), 1, 8 * MiB);
}

static void leave_lazy_pages(void)
{
	u64 lazy;

	start_helper();
	free(opaque(memset(xmalloc(FREED_BYTES), OLD_BYTE, FREED_BYTES)));
	await(!pcmalloc_ctl("bytes.lazy", &lazy, NULL) && lazy >= FREED_BYTES / 2);
}

/* The test reads what it was given, and never writes it. */
static void check_steady(void *block, size_t size)
{
	void *copy = map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(block, "no block of %zu bytes", size);
	memcpy(copy, opaque(block), size);
	reclaim(block, size);
	check(!memcmp(copy, opaque(block), size), "reclaim changed a block of %zu bytes", size);
	munmap(copy, size);
}

static void take_lazy_pages_in(size_t size)
{
	leave_lazy_pages();
	for (size_t total = 0; total < FREED_BYTES; total += size)
		check_steady(malloc(size), size);
}

TEST(small_blocks, .conf = STAY_LAZY)
{
	take_lazy_pages_in(2 * KiB);
}

TEST(medium_blocks, .conf = STAY_LAZY)
{
	take_lazy_pages_in(100 * KiB);
}

TEST(large_blocks, .conf = STAY_LAZY, .one_mode = true)
{
	take_lazy_pages_in(MiB);
}

TEST(aligned_blocks, .conf = STAY_LAZY, .one_mode = true)
{
	leave_lazy_pages();
	check_steady(memalign(64 * KiB, MiB), MiB);
}

TEST(a_block_that_grows_into_them, .conf = STAY_LAZY, .one_mode = true)
{
	void *block;
	u64 lazy;

	start_helper();
	block = realloc(opaque(memset(xmalloc(1900 * KiB), OLD_BYTE, 1900 * KiB)), 300 * KiB);
	await(!pcmalloc_ctl("bytes.lazy", &lazy, NULL) && lazy >= MiB);
	check_steady(realloc(block, 1900 * KiB), 1900 * KiB);
}

/* It may be unmapped at once, so there is no state to wait for. */
TEST(huge_blocks, .conf = STAY_LAZY, .one_mode = true)
{
	start_helper();
	free(opaque(memset(xmalloc(40 * MiB), OLD_BYTE, 40 * MiB)));
	usleep(300000 * slowdown());
	check_steady(malloc(40 * MiB), 40 * MiB);
}

/* The kernel writes to the pinned pages by its own addresses, as a device would. */
static void read_through_ring(int file, struct iovec *block)
{
	struct io_uring_params layout = { 0 };
	int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
	struct io_uring_sqe *request;
	char *queues;

	if (ring < 0 || syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, block, 1))
		skip("io_uring: %m");
	queues = map(getpagesize(), MAP_SHARED, ring, IORING_OFF_SQ_RING);
	request = map(getpagesize(), MAP_SHARED, ring, IORING_OFF_SQES);
	*request = (struct io_uring_sqe){ .opcode = IORING_OP_READ_FIXED,
					  .fd = file,
					  .addr = (uintptr_t)block->iov_base,
					  .len = block->iov_len };
	store_release(*(u32 *)(queues + layout.sq_off.tail), 1);
	check_eq(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0), 1);
	check_eq(syscall(SYS_io_uring_register, ring, IORING_UNREGISTER_BUFFERS, NULL, 0), 0);
}

TEST(what_io_uring_has_read, .conf = STAY_LAZY, .one_mode = true)
{
	int file = memfd_create("data", 0);
	struct iovec block = { .iov_len = MiB };

	check(!ftruncate(file, MiB), "ftruncate: %m");
	memset(map(MiB, MAP_SHARED, file, 0), 'n', MiB);
	leave_lazy_pages();
	block.iov_base = xmalloc(MiB);
	read_through_ring(file, &block);
	check(filled_with(block.iov_base, 'n', MiB), "the data did not arrive");
	reclaim(block.iov_base, MiB);
	check(filled_with(block.iov_base, 'n', MiB), "reclaim lost the data");
}
