/* SPDX-License-Identifier: MIT */
/* The kernel's small vocabulary, for user space. */
#ifndef BASE_COMPILER_H
#define BASE_COMPILER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/libc.h"

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;

#define KiB 1024UL
#define MiB (1024 * KiB)
#define GiB (1024 * MiB)
#define CACHE_LINE 64

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define __noinline __attribute__((noinline))
#define __cold __attribute__((cold))
#define __noreturn __attribute__((noreturn))
#define __maybe_unused __attribute__((unused))
#define __printf(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define __cacheline_aligned __attribute__((aligned(CACHE_LINE)))
/* For a long table that is mostly untouched: linked last, so that the rest share few pages. */
#define __sparse __attribute__((section(".bss.sparse")))
#define __export __attribute__((visibility("default")))
/* On the declaration of a variable, spares its readers a load through the GOT. */
#define __hidden __attribute__((visibility("hidden")))
/* Dynamic TLS would call malloc. */
#define __tls __thread __attribute__((tls_model("initial-exec")))

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define READ_ONCE(x) __atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value) __atomic_store_n(&(x), (value), __ATOMIC_RELAXED)
#define load_acquire(x) __atomic_load_n(&(x), __ATOMIC_ACQUIRE)
#define store_release(x, value) __atomic_store_n(&(x), (value), __ATOMIC_RELEASE)
/* Stores @value if @x equals *@seen, and otherwise updates *@seen. Sequentially consistent. */
#define try_cmpxchg(x, seen, value)                                                 \
	__atomic_compare_exchange_n(&(x), (seen), (value), false, __ATOMIC_SEQ_CST, \
				    __ATOMIC_SEQ_CST)
/* The same, for a caller that has no use for what it found. */
#define replace_if(x, old, value) try_cmpxchg(x, &(__typeof__(x)){ (old) }, value)
/* Earlier stores come before later ones in what a child of fork() inherits. */
#define order_for_fork() __atomic_signal_fence(__ATOMIC_SEQ_CST)
/* For a counter that is written under a lock and read without it. */
#define counter_add(x, amount) WRITE_ONCE(x, (x) + (amount))
#define counter_sub(x, amount) WRITE_ONCE(x, (x) - (amount))
/* For a statistic that may lose counts, and is not worth an atomic. */
#define counter_add_racy(x, amount) WRITE_ONCE(x, READ_ONCE(x) + (amount))

static inline size_t min_size(size_t a, size_t b)
{
	return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
	return a > b ? a : b;
}

static inline size_t sub_or_zero(size_t a, size_t b)
{
	return a > b ? a - b : 0;
}

static inline bool is_power_of_2(size_t n)
{
	return n && !(n & (n - 1));
}

/* @unit is a power of two. */
static inline size_t round_down(size_t n, size_t unit)
{
	return n & -unit;
}

static inline size_t round_up(size_t n, size_t unit)
{
	return round_down(n + unit - 1, unit);
}

/* @n is not zero. */
static inline unsigned int ilog2(size_t n)
{
	return 63 - __builtin_clzl(n);
}

#endif
