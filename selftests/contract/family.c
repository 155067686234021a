// SPDX-License-Identifier: GPL-2.0
/* One library serves the whole malloc family, and its edge cases are glibc's. */
#include <dlfcn.h>

#include "load.h"
#include "pcmalloc.h"
#include "process.h"

#define check_refused(call, error)                                         \
	do {                                                               \
		errno = 0;                                                 \
		check(!opaque(call), "%s succeeded", #call);               \
		check(errno == (error), "%s left errno %d", #call, errno); \
	} while (0)

/* Keeps a size from the compiler, which rejects those it can see are impossible. */
static size_t hidden(size_t size)
{
	return (size_t)opaque((void *)size);
}

static void *function(const char *name)
{
	void *address = dlsym(RTLD_DEFAULT, name);
	Dl_info info;

	check(address && dladdr(address, &info), "%s is not defined", name);
	check(strstr(info.dli_fname, "libpcmalloc"), "%s comes from %s", name, info.dli_fname);
	return address;
}

TEST(one_library, .one_mode = true)
{
	char names[] = "malloc free calloc realloc reallocarray posix_memalign aligned_alloc "
		       "memalign valloc pvalloc malloc_usable_size free_sized free_aligned_sized "
		       "malloc_trim mallopt mallinfo mallinfo2 malloc_info malloc_stats "
		       "__libc_malloc __libc_free __libc_calloc __libc_realloc __libc_memalign "
		       "__libc_valloc __libc_pvalloc";

	for (char *name = strtok(names, " "); name; name = strtok(NULL, " "))
		function(name);
	check(!dlsym(RTLD_DEFAULT, "mallctl"), "jemalloc's names are exported");
	check(!dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD), "libstdc++ is linked");
}

static void round_trip(const char *name, void *block, size_t size, size_t alignment)
{
	check(block, "%s returned NULL", name);
	check((uintptr_t)opaque(block) % alignment == 0, "%s is not aligned", name);
	check(malloc_usable_size(block) >= size, "%s: usable size below %zu", name, size);
	block = realloc(memset(block, 0x3c, size), 40 * size);
	check(block && filled_with(block, 0x3c, size), "realloc lost a block from %s", name);
	free(block);
}

TEST(blocks_are_interchangeable)
{
	void *(*libc_malloc)(size_t size) = function("__libc_malloc");
	size_t page = getpagesize();

	round_trip("calloc", calloc(10, 10), 100, 16);
	round_trip("realloc", realloc(NULL, 100), 100, 16);
	round_trip("reallocarray", reallocarray(NULL, 10, 10), 100, 16);
	round_trip("aligned_alloc", aligned_alloc(64, 128), 128, 64);
	round_trip("memalign", memalign(256, 100), 100, 256);
	round_trip("valloc", valloc(100), 100, page);
	round_trip("pvalloc", pvalloc(100), page, page);
	round_trip("strdup", strdup("1234567"), 8, 8);
	round_trip("__libc_malloc", libc_malloc(100), 100, 16);
	round_trip("pcmalloc_malloc", pcmalloc_malloc(100), 100, 16);
}

TEST(impossible_sizes)
{
	static const size_t sizes[] = {
		SIZE_MAX,  SIZE_MAX - 15, SIZE_MAX - 4096, SIZE_MAX - 4 * MiB,
		1UL << 63, PTRDIFF_MAX,	  1UL << 60,
	};

	for (size_t old_size = 100; old_size < 64 * MiB; old_size *= 600) {
		void *old = memset(xmalloc(old_size), 0x3c, old_size);

		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
			size_t size = hidden(sizes[i]);
			void *out = NULL;

			check_refused(malloc(size), ENOMEM);
			check_refused(calloc(size, 16), ENOMEM);
			check_refused(realloc(opaque(old), size), ENOMEM);
			check_refused(reallocarray(opaque(old), size, 16), ENOMEM);
			check_refused(memalign(4096, size), ENOMEM);
			check_refused(aligned_alloc(64 * MiB, size), ENOMEM);
			check_refused(valloc(size), ENOMEM);
			check_refused(pvalloc(size), ENOMEM);
			check_eq(posix_memalign(&out, 4096, size), ENOMEM);
			check(!out, "a failed posix_memalign stored a pointer");
			churn(200);
			check(filled_with(old, 0x3c, old_size), "a failed realloc did damage");
		}
		free(old);
	}
	/* The product wraps to zero. */
	check_refused(calloc(hidden(1UL << 32), 1UL << 32), ENOMEM);
}

TEST(size_zero)
{
	size_t zero = hidden(0), before = rss();
	void *blocks[] = {
		malloc(zero),	 malloc(zero),	      calloc(zero, 8),
		calloc(8, zero), realloc(NULL, zero), memalign(64, zero),
		valloc(zero),	 pvalloc(zero),	      aligned_alloc(8 * MiB, zero),
	};

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		check(blocks[i], "call %zu gave NULL", i);
		for (size_t j = 0; j < i; j++)
			check(blocks[i] != blocks[j], "calls %zu and %zu gave one block", j, i);
	}
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		free(blocks[i]);

	errno = 0;
	for (int i = 0; i < 20000; i++)
		check(!realloc(memset(xmalloc(4000), 1, 4000), zero), "realloc(p, 0) is not NULL");
	check_eq(errno, 0);
	check(rss_above(before) < 32 * MiB, "realloc(p, 0) does not free");
}

TEST(null_is_no_block)
{
	void (*sized)(void *block, size_t size) = function("free_sized");
	void (*aligned)(void *block, size_t alignment, size_t size) =
		function("free_aligned_sized");

	free(opaque(NULL));
	sized(NULL, 64);
	aligned(NULL, 64, 64);
	check_eq(malloc_usable_size(NULL), 0);
	churn(1000);
}

TEST(usable_bytes_are_the_callers)
{
	for (size_t size = 1; size < 5 * MiB; size += 1 + size / 16) {
		void *blocks[4];

		for (int i = 0; i < 4; i++) {
			blocks[i] = xmalloc(size);
			check((uintptr_t)blocks[i] % (size < 16 ? 8 : 16) == 0,
			      "malloc(%zu) is misaligned", size);
			check(malloc_usable_size(blocks[i]) >= size, "usable size below %zu", size);
			memset(blocks[i], i, malloc_usable_size(blocks[i]));
		}
		for (int i = 0; i < 4; i++) {
			check(filled_with(blocks[i], i, malloc_usable_size(blocks[i])),
			      "blocks of %zu bytes overlap", size);
			free(blocks[i]);
		}
	}
}

TEST(rounding_wastes_at_most_a_quarter, .one_mode = true)
{
	for (size_t size = 65; size < 64 * MiB; size += 1 + size / 1024) {
		void *block = xmalloc(size);
		size_t usable = malloc_usable_size(block);

		check(usable - size <= usable / 4, "%zu bytes are rounded to %zu", size, usable);
		free(block);
	}
}
