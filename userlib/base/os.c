// SPDX-License-Identifier: MIT
#include <linux/futex.h>
#include <unistd.h>

#include "base/os.h"
#include "base/syscall.h"

#define HINT_ATTEMPTS 4
/* A growable mapping is followed by this many times its size, or by its share of the window. */
#define GROWTH_ROOM 4
#define GROWABLE_SLOTS 2048
#define READ_WRITE (PROT_READ | PROT_WRITE)

size_t os_page_size;
bool os_huge_pages_always;
__tls u8 os_in_hook;

/*
 * The kernel fills gaps from the top down, so beside other mappings an aligned one would soon
 * have no room to grow. Ours are placed in windows far below those, which are not reserved.
 */
static struct window {
	uintptr_t start;
	size_t size;
	size_t cursor;
} aligned, growable, scratch;

/* How many discards there have been, and how many of them are known to have worked. */
static u64 discards, proven_discards;
static bool discards_are_fake;

static void *map_near(void *hint, size_t size, int access)
{
	long result = raw_syscall(SYS_mmap, hint, size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return syscall_failed(result) ? NULL : (void *)result;
}

static bool huge_pages_are_always_on(void)
{
	char setting[sizeof("[always]") - 1] = "";

	raw_read_file("/sys/kernel/mm/transparent_hugepage/enabled", setting, sizeof(setting));
	return !memcmp(setting, "[always]", sizeof(setting));
}

void os_init(void)
{
	/* Thread-local storage lies among the mappings, except in a static program. */
	uintptr_t top = (uintptr_t)__builtin_thread_pointer();

	if (top < 4 * GiB)
		top = (uintptr_t)&top;
	/* On arm64, an old glibc's getauxval() finds nothing if the loader was run as a command. */
	os_page_size = getpagesize();
	os_huge_pages_always = huge_pages_are_always_on();
	os_find_clock();
	aligned.size = growable.size = scratch.size = top / 16;
	aligned.start = top - top / 4;
	growable.start = aligned.start + aligned.size;
	scratch.start = aligned.start - scratch.size;
	/* Alignment drops the low bits of the kernel's random choice; carry them upwards. */
	aligned.cursor = growable.cursor = top << 13;
}

void *os_map(size_t size)
{
	return map_near(NULL, size, READ_WRITE);
}

static bool map_at(void *address, size_t size, int access)
{
	void *mapped = map_near(address, size, access);

	if (mapped && mapped != address)
		os_unmap(mapped, size);
	return mapped == address;
}

bool os_map_at(void *address, size_t size)
{
	return map_at(address, size, READ_WRITE);
}

bool os_reserve_at(void *address, size_t size)
{
	return map_at(address, size, PROT_NONE);
}

static void *map_in_window(struct window *window, size_t size, size_t room, size_t alignment,
			   int access)
{
	size_t stride = round_up(room, alignment);

	for (int i = 0; i < HINT_ATTEMPTS && stride < window->size; i++) {
		size_t offset = __atomic_fetch_add(&window->cursor, stride, __ATOMIC_RELAXED);
		void *hint = (void *)round_up(window->start + offset % window->size, alignment);

		if (map_at(hint, size, access))
			return hint;
	}
	return NULL;
}

static void *map_and_trim(size_t size, size_t alignment, int access)
{
	size_t slack = alignment - os_page_size, head;
	char *mapped = size + slack < size ? NULL : map_near(NULL, size + slack, access);

	if (!mapped)
		return NULL;
	head = -(uintptr_t)mapped & (alignment - 1);
	if (head)
		os_unmap(mapped, head);
	if (head < slack)
		os_unmap(mapped + head + size, slack - head);
	return mapped + head;
}

static void *map_aligned(size_t size, size_t alignment, int access)
{
	void *mapped = map_in_window(&aligned, size, size, alignment, access);

	return mapped ?: map_and_trim(size, alignment, access);
}

void *os_map_aligned(size_t size, size_t alignment)
{
	return map_aligned(size, alignment, READ_WRITE);
}

void *os_reserve_aligned(size_t size, size_t alignment)
{
	return map_aligned(size, alignment, PROT_NONE);
}

/* A move needs the old and the new addresses at once, which RLIMIT_AS may not allow. */
void *os_map_growable(size_t size, size_t alignment)
{
	size_t room = max_size(GROWTH_ROOM * size, growable.size / GROWABLE_SLOTS);
	void *mapped = map_in_window(&growable, size, room, alignment, READ_WRITE);

	return mapped ?: os_map_aligned(size, alignment);
}

void os_unmap(void *address, size_t size)
{
	if (raw_syscall(SYS_munmap, address, size))
		os_advise(address, size, MADV_DONTNEED);
}

int os_resize(void *address, size_t size, size_t new_size)
{
	long result = raw_syscall(SYS_mremap, address, size, new_size, 0);

	return syscall_failed(result) ? (int)result : 0;
}

/* The kernel compares, and says 0, -EAGAIN or -EFAULT. Nobody is woken or requeued. */
static long compare_word(const u32 *address, u32 value)
{
	return raw_syscall(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, address, value);
}

bool os_is_readable(const void *address)
{
	long result = compare_word(address, 0);

	return !result || result == -EAGAIN;
}

/*
 * A failed move may or may not have unmapped the target, which could then be another thread's
 * already. A mark that no other mapping would have tells which.
 */
bool os_move(void *address, size_t size, void *target, size_t new_size)
{
	u64 mark = ((uintptr_t)target ^ (uintptr_t)&mark) * 0x9e3779b97f4a7c15 | 1;
	u32 *marked = target;

	marked[0] = (u32)mark;
	marked[1] = mark >> 32;
	if (!syscall_failed(raw_syscall(SYS_mremap, address, size, new_size,
					MREMAP_MAYMOVE | MREMAP_FIXED, target)))
		return true;
	if (!compare_word(&marked[0], (u32)mark) && !compare_word(&marked[1], mark >> 32))
		os_unmap(target, new_size);
	return false;
}

bool os_advise(void *address, size_t size, int advice)
{
	return !raw_syscall(SYS_madvise, address, size, advice);
}

bool os_advise_huge(void *address, size_t size, bool huge)
{
	return os_advise(address, size, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

/*
 * An mmap() over the range could fail under strict overcommit and leave a hole; a move is paid for
 * beforehand. The new mapping merges with those at @address only if it has never had a page, nor
 * merged with a mapping that has. So it is made in a window of its own.
 */
void os_renew(void *address, size_t size, size_t alignment)
{
	void *fresh = map_in_window(&scratch, size, size, alignment, READ_WRITE);

	/* After mlockall(MCL_FUTURE) it is locked and resident, and the discard fails. */
	if (fresh &&
	    (!os_advise(fresh, size, MADV_DONTNEED) || !os_advise_huge(fresh, size, false) ||
	     syscall_failed(raw_syscall(SYS_mremap, fresh, size, size,
					MREMAP_MAYMOVE | MREMAP_FIXED, address))))
		os_unmap(fresh, size);
}

/* Evaluates a call of libc's, and keeps errno. */
#define THROUGH_HOOKS(call)                             \
	({                                              \
		int saved_ = errno;                     \
		long result_;                           \
                                                        \
		WRITE_ONCE(os_in_hook, os_in_hook + 1); \
		order_for_fork();                       \
		result_ = (long)(call);                 \
		order_for_fork();                       \
		WRITE_ONCE(os_in_hook, os_in_hook - 1); \
		errno = saved_;                         \
		result_;                                \
	})

void os_release(void *address, size_t size)
{
	/* Splitting a mapping fails at vm.max_map_count; the pages can still go. */
	if (THROUGH_HOOKS(munmap(address, size)))
		os_discard(address, size);
}

bool os_release_lazily(void *address, size_t size)
{
	return !THROUGH_HOOKS(madvise(address, size, MADV_FREE));
}

/*
 * Hooks drop whatever they know of a range that is remapped, even in place. The move itself cannot
 * go through them, since UCX's hook does not pass the target's address on.
 */
void os_announce_move(void *address, size_t size)
{
	THROUGH_HOOKS(mremap(address, size, size, 0));
}

bool os_discard(void *address, size_t size)
{
	bool accepted = !THROUGH_HOOKS(madvise(address, size, MADV_DONTNEED));

	__atomic_add_fetch(&discards, 1, __ATOMIC_RELAXED);
	return accepted;
}

/* A seccomp filter can be added but never removed: what works now has worked all along. */
bool os_discards_are_real(void)
{
	u64 so_far = READ_ONCE(discards);
	volatile char *page;
	bool real;

	if (READ_ONCE(proven_discards) == so_far)
		return true;
	page = READ_ONCE(discards_are_fake) ? NULL : os_map(os_page_size);
	if (!page)
		return false;
	*page = 1;
	os_advise((void *)page, os_page_size, MADV_DONTNEED);
	real = !*page;
	os_unmap((void *)page, os_page_size);
	if (real)
		WRITE_ONCE(proven_discards, so_far);
	else
		WRITE_ONCE(discards_are_fake, true);
	return real;
}
