/* SPDX-License-Identifier: MIT */
/* pcmalloc's own interface. The standard malloc family needs no header but libc's. */
#ifndef PCMALLOC_H
#define PCMALLOC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* ---- The malloc family under its own names; each behaves as its namesake in glibc ---- */

void *pcmalloc_malloc(size_t size);
void *pcmalloc_calloc(size_t count, size_t size);
void *pcmalloc_realloc(void *block, size_t size);
void *pcmalloc_reallocarray(void *block, size_t count, size_t size);
int pcmalloc_posix_memalign(void **block, size_t alignment, size_t size);
void *pcmalloc_aligned_alloc(size_t alignment, size_t size);
void *pcmalloc_memalign(size_t alignment, size_t size);
void *pcmalloc_valloc(size_t size);
void *pcmalloc_pvalloc(size_t size);
void pcmalloc_free(void *block);
void pcmalloc_free_sized(void *block, size_t size);
void pcmalloc_free_aligned_sized(void *block, size_t alignment, size_t size);
size_t pcmalloc_usable_size(void *block);

/* Empties the caches and gives all free pages back. Returns 1 if any were given, else 0. */
int pcmalloc_trim(void);

/* ---- Control and statistics ---- */

/*
 * A program may define this as its own settings, written as in PCMALLOC_CONF. If it is not linked
 * with pcmalloc, it must export the name: -Wl,--export-dynamic-symbol=pcmalloc_conf.
 */
extern const char *pcmalloc_conf;

/*
 * Reads the option or statistic @name into @value, then sets it from @setting, which is written
 * as in PCMALLOC_CONF. Either may be NULL. Returns 0, ENOENT (no such name), EINVAL (bad
 * setting) or EPERM (cannot change while running).
 */
int pcmalloc_ctl(const char *name, uint64_t *value, const char *setting);

/* ---- Hooks ---- */

/* ---- Explicit heaps ---- */

/* ---- Per-thread slots ---- */

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
