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
 * as in PCMALLOC_CONF. Either may be NULL. Sizes are in bytes and times in milliseconds. Returns
 * 0, ENOENT (no such name), EINVAL (bad setting) or EPERM (cannot change while running).
 *
 * The name "profile.dump" writes the heap profile: to a new file at the path @setting, or if that
 * is NULL to the next numbered dump. It returns 0, ENODATA (never sampled) or the file's errno.
 */
int pcmalloc_ctl(const char *name, uint64_t *value, const char *setting);

enum pcmalloc_mode {
	PCMALLOC_MODE_FALLBACK,
	PCMALLOC_MODE_RSEQ_CPU,
	PCMALLOC_MODE_RSEQ_CID,
};

/* Whether the thread that gives idle memory back is running, or why not. */
enum pcmalloc_helper {
	PCMALLOC_HELPER_NO_THREADS, /* the program has no second thread that pcmalloc knows of */
	PCMALLOC_HELPER_RUNNING,
	PCMALLOC_HELPER_OFF, /* by the option purge_thread */
	PCMALLOC_HELPER_REFUSED, /* it could not be created, as at a limit on tasks */
	PCMALLOC_HELPER_PENDING, /* turned on from outside; starts with the program's next thread */
};

/* A collision is an attempt that found the lock held. Counting may lose a few. */
struct pcmalloc_lock_stats {
	uint64_t taken, collided, slept;
};

/* The comments give the names for pcmalloc_ctl(). Fields are only ever added at the end. */
struct pcmalloc_stats {
	uint64_t mode; /* "mode": enum pcmalloc_mode */
	/* "bytes.*". The first seven, less nonresident, add up to resident. */
	uint64_t allocated; /* held by the program, rounded up to size classes */
	uint64_t cached; /* free, in per-CPU caches */
	uint64_t fragmented; /* free, in pages that also hold blocks in use */
	uint64_t dirty; /* free pages, not yet purged */
	uint64_t lazy; /* free pages, given up with MADV_FREE */
	uint64_t metadata;
	uint64_t padding; /* other free pages that are resident, as parts of huge pages are */
	uint64_t nonresident; /* of all those: never written, swapped out or reclaimed */
	uint64_t resident;
	uint64_t mapped;
	uint64_t limit; /* in force, from the option or the cgroup; 0 for none */
	uint64_t lazy_held; /* the part of lazy that the kernel has yet to reclaim */
	uint64_t lazy_reclaimed;
	uint64_t lazy_source; /* "lazy_source": 0 none, 2 module, 3 pagemap; 1 was mincore */
	uint64_t arenas; /* "arena.count" */
	uint64_t caches; /* "cache.count" */
	uint64_t refills, flushes, restarts; /* "cache.*" */
	uint64_t attached, switches, migrations; /* "threads.*" */
	uint64_t helper; /* "helper": enum pcmalloc_helper */
	uint64_t credit; /* "retention.credit": bytes earned by recurring demand */
	struct pcmalloc_lock_stats cache_lock; /* "cache_lock.*", and so on */
	struct pcmalloc_lock_stats bin_lock, page_lock, directory_lock, other_lock;
};

/* Fills @size bytes of @stats; pass sizeof(*stats). Other threads go on allocating meanwhile. */
void pcmalloc_stats_get(struct pcmalloc_stats *stats, size_t size);

enum {
	PCMALLOC_STATS_JSON = 1 << 0, /* text, unless one of these two is given */
	PCMALLOC_STATS_PROMETHEUS = 1 << 1,
	PCMALLOC_STATS_CLASSES = 1 << 2, /* add a row for each size of block in use */
	PCMALLOC_STATS_ARENAS = 1 << 3,
	PCMALLOC_STATS_CPUS = 1 << 4,
	PCMALLOC_STATS_ESTIMATE =
		1 << 5, /* do not ask the kernel what is resident, which takes clone() */
};

/* Passes the report to @write piece by piece, or to stderr if that is NULL. @write may allocate. */
void pcmalloc_stats_print(void (*write)(void *context, const char *text), void *context,
			  unsigned int flags);

/* ---- Hooks ---- */

#define PCMALLOC_HOOKS_MAX 4

/*
 * Hooks run in the allocating or freeing thread, with no allocator lock held. They may allocate
 * and free, which calls no hook. realloc reports a free and then an allocation. Either function
 * may be NULL.
 */
struct pcmalloc_hooks {
	void (*on_alloc)(void *block, size_t size, void *context);
	void (*on_free)(void *block, void *context); /* the block can still be read */
	void *context;
};

/* Keeps the pointer, not a copy. Returns 0, EINVAL (NULL) or ENOSPC (too many). */
int pcmalloc_hooks_add(const struct pcmalloc_hooks *hooks);

/* Does not wait for calls that other threads have begun. Returns 0 or ENOENT. */
int pcmalloc_hooks_remove(const struct pcmalloc_hooks *hooks);

/* ---- Explicit heaps ---- */

#define PCMALLOC_HEAPS_MAX 4096

/*
 * Any thread may use a heap. pcmalloc_free(), pcmalloc_realloc() and pcmalloc_usable_size() take
 * its blocks, as do their namesakes in libc unless the library is the prefixed one. A block that
 * is reallocated stays in its heap.
 */
struct pcmalloc_heap;

enum pcmalloc_source {
	PCMALLOC_SOURCE_ANONYMOUS,
	PCMALLOC_SOURCE_SBRK, /* no other thread may move the break meanwhile */
	/*
	 * Nameless files in a directory. A child of fork() does not get such a heap: there its
	 * blocks fault when touched, and can only be freed, and allocation fails.
	 */
	PCMALLOC_SOURCE_FILE,
};

/*
 * @directory is for PCMALLOC_SOURCE_FILE, and NULL otherwise. Returns 0, EINVAL, ENOMEM, EAGAIN
 * (too many heaps), or the errno of a failure to make a file in @directory.
 */
int pcmalloc_heap_create(struct pcmalloc_heap **heap, enum pcmalloc_source source,
			 const char *directory);
/* Frees the heap and all its blocks, which no other thread may be using. Accepts NULL. */
void pcmalloc_heap_destroy(struct pcmalloc_heap *heap);

/* NULL comes with ENOMEM, also for a full disk, or EINVAL if @alignment is no power of two. */
void *pcmalloc_heap_malloc(struct pcmalloc_heap *heap, size_t size);
void *pcmalloc_heap_calloc(struct pcmalloc_heap *heap, size_t count, size_t size);
void *pcmalloc_heap_aligned_alloc(struct pcmalloc_heap *heap, size_t alignment, size_t size);

/*
 * Calls @visit with each live block and its usable size, by rising address. Stops at the first
 * result other than 0, and returns it. @visit may free the block that it is given and use other
 * heaps; nothing else may allocate or free in this heap meanwhile.
 */
int pcmalloc_heap_walk(struct pcmalloc_heap *heap,
		       int (*visit)(void *block, size_t size, void *context), void *context);

/* Bytes as in struct pcmalloc_stats. Fields are only ever added at the end. */
struct pcmalloc_heap_stats {
	uint64_t blocks;
	uint64_t allocated;
	uint64_t fragmented;
	uint64_t dirty;
	uint64_t lazy;
	uint64_t mapped;
};

/* Fills @size bytes of @stats; pass sizeof(*stats). Other threads may use the heap meanwhile. */
void pcmalloc_heap_stats_get(struct pcmalloc_heap *heap, struct pcmalloc_heap_stats *stats,
			     size_t size);

/* ---- Per-thread slots ---- */

#define PCMALLOC_SLOT_KEYS 32

/* Never 0, and never given out twice. */
typedef uint32_t pcmalloc_slot_key_t;

/* Only for the two inline functions below. */
extern __thread struct pcmalloc_slot_values {
	void *value[PCMALLOC_SLOT_KEYS];
	pcmalloc_slot_key_t key[PCMALLOC_SLOT_KEYS]; /* under which each value was set */
} pcmalloc_slot_values __attribute__((tls_model("initial-exec")));

/*
 * Like pthread keys, without destructors. All four calls are lock-free, and safe in signal
 * handlers and inside malloc. A key reads as NULL in each thread until that thread sets it.
 */

/* Returns 0, or EAGAIN if PCMALLOC_SLOT_KEYS keys exist. */
int pcmalloc_slot_key_create(pcmalloc_slot_key_t *key);
/* Returns 0, or EINVAL if there is no such key. */
int pcmalloc_slot_key_delete(pcmalloc_slot_key_t key);

static inline void *pcmalloc_slot_get(pcmalloc_slot_key_t key)
{
	uint32_t index = key % PCMALLOC_SLOT_KEYS;

	if (__atomic_load_n(&pcmalloc_slot_values.key[index], __ATOMIC_RELAXED) != key)
		return NULL;
	__atomic_signal_fence(__ATOMIC_ACQUIRE);
	return __atomic_load_n(&pcmalloc_slot_values.value[index], __ATOMIC_RELAXED);
}

static inline void pcmalloc_slot_set(pcmalloc_slot_key_t key, void *value)
{
	uint32_t index = key % PCMALLOC_SLOT_KEYS;

	__atomic_store_n(&pcmalloc_slot_values.value[index], value, __ATOMIC_RELAXED);
	/* A signal handler must not find the new key over a deleted key's value. */
	__atomic_signal_fence(__ATOMIC_RELEASE);
	__atomic_store_n(&pcmalloc_slot_values.key[index], key, __ATOMIC_RELAXED);
}

#define PCMALLOC_SLOT_HAS_CPU 1U /* last_cpu */
#define PCMALLOC_SLOT_HAS_COUNTS 2U /* switches and migrations: the module keeps this record */

/* An attached thread. No two threads of a process ever share both slot and generation. */
struct pcmalloc_slot_info {
	uint32_t has; /* which of the last three fields are available; the others are 0 */
	uint32_t slot;
	uint64_t generation;
	int32_t tid;
	uint32_t last_cpu;
	uint64_t switches; /* since attaching */
	uint64_t migrations;
};

/*
 * Gives the calling thread's record, attaching the thread first if need be. Returns 0, ENOSPC,
 * or the errno of a failed mmap or madvise. Only the call that attaches is unsafe in a signal
 * handler. After fork, the child has its keys and values but no attached thread.
 */
int pcmalloc_slot_self(struct pcmalloc_slot_info *info);

/* Stores up to @capacity records of live attached threads, and returns how many there are. */
size_t pcmalloc_slot_list(struct pcmalloc_slot_info *infos, size_t capacity);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
