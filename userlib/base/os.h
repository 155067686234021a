/* SPDX-License-Identifier: MIT */
/* Memory and time from the kernel. Nothing here changes errno. */
#ifndef BASE_OS_H
#define BASE_OS_H

#include <sys/mman.h>

#include "base/compiler.h"

extern __hidden size_t os_page_size;
/* The host gives huge pages to all who do not refuse them, as of start-up. */
extern __hidden bool os_huge_pages_always;

void os_init(void);

/* Private zeroed memory, or NULL. Sizes and addresses are multiples of os_page_size. */
void *os_map(size_t size);
/* Fails, and harms nothing, if the range is taken. */
bool os_map_at(void *address, size_t size);
/* Prefers an address where the mapping can later grow in place, up to a multiple of @alignment. */
void *os_map_aligned(size_t size, size_t alignment);
/* The same, with room to grow many times over. */
void *os_map_growable(size_t size, size_t alignment);
/* Like os_map_at() and os_map_aligned(), but only addresses, which commit no memory. */
bool os_reserve_at(void *address, size_t size);
void *os_reserve_aligned(size_t size, size_t alignment);
void os_unmap(void *address, size_t size);
/* In place. Returns 0, -ENOMEM if there is no room, or another negative errno. */
int os_resize(void *address, size_t size, size_t new_size);
/* Moves a mapping onto one of @new_size at @target. Failure unmaps the target. */
bool os_move(void *address, size_t size, void *target, size_t new_size);
bool os_advise(void *address, size_t size, int advice);
/* MADV_HUGEPAGE or MADV_NOHUGEPAGE. */
bool os_advise_huge(void *address, size_t size, bool huge);
/* Moves a new os_map_aligned() without huge pages onto discarded ones, or does nothing. */
void os_renew(void *address, size_t size, size_t alignment);
/* Safe on any aligned address, mapped or not. */
bool os_is_readable(const void *address);

/*
 * These take away pages that the program has had, and so go through libc: RDMA and MPI libraries
 * hook those calls to learn that a pinned buffer is gone. A hook may allocate and free, so the
 * caller holds no lock that those wait for. Inside one, they do no purging and no timed work.
 */
extern __hidden __tls u8 os_in_hook;
void os_release(void *address, size_t size); /* munmap() */
bool os_release_lazily(void *address, size_t size); /* MADV_FREE */
bool os_discard(void *address, size_t size); /* MADV_DONTNEED */
void os_announce_move(void *address, size_t size); /* before os_move() */
/* Whether all that was discarded so far reads as zero. Some emulators only pretend to discard. */
bool os_discards_are_real(void);

u64 os_now_ms(void);
/* Up to 10 ms behind that, but with no system call once os_find_clock() has run. */
u64 os_coarse_ms(void);
void os_find_clock(void);
void os_sleep_ms(u64 duration);

#endif
