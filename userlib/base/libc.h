/* SPDX-License-Identifier: MIT */
/*
 * libc's differences. The rest of the code is written for today's glibc and kernel headers, and this
 * supplies what glibc from 2.17, and musl, lack of them. If "make portable" misses a name, add it here.
 */
#ifndef BASE_LIBC_H
#define BASE_LIBC_H

#include <malloc.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "base/linux.h"

/* The version built against. The one at run time may be later. */
#ifdef __GLIBC__
#define GLIBC_FROM(minor) __GLIBC_PREREQ(2, minor)
#define LIBC_IS_MUSL 0
#else
#define GLIBC_FROM(minor) 0
#define LIBC_IS_MUSL 1
#endif

/* Its address is NULL if the libc that the program runs with does not have it. */
#define __if_present __attribute__((weak, visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* Where glibc registers rseq: from 2.35, and in RHEL 9's 2.34. */
extern const ptrdiff_t __rseq_offset __if_present;
extern const unsigned int __rseq_size __if_present;

/* exit() calls such a destructor before the handlers of atexit(). */
#if GLIBC_FROM(18)
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *in_library);
#define libc_has_thread_atexit() true
#else
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object,
			     void *in_library) __if_present;
#define libc_has_thread_atexit() (__cxa_thread_atexit_impl != NULL)
#endif

/*
 * Only libc knows of the threads that it starts itself, for timers and AIO. So where it does not
 * tell, any process may have threads.
 */
#if GLIBC_FROM(32)
#include <sys/single_threaded.h>
#define libc_tells_of_threads() true
#else
extern char __libc_single_threaded __if_present;
#define libc_tells_of_threads() (&__libc_single_threaded != NULL)
#endif

#if __has_include(<threads.h>)
#include <threads.h>
#else
/* As glibc has them from 2.28. */
typedef unsigned long thrd_t;
typedef int (*thrd_start_t)(void *arg);
enum {
	thrd_success,
	thrd_error = 2,
	thrd_nomem
};

int thrd_create(thrd_t *thread, thrd_start_t run, void *arg);
#endif

#if !GLIBC_FROM(32)
/* glibc's strerror() translates, which takes a lock and may allocate. */
static inline const char *strerrordesc_np(int error)
{
#if LIBC_IS_MUSL
	return strerror(error);
#else
	return error >= 0 && error < _sys_nerr ? _sys_errlist[error] : NULL;
#endif
}
#endif

#if !GLIBC_FROM(33)
struct mallinfo2 {
	size_t arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks,
		keepcost;
};

#ifndef __cplusplus
struct mallinfo2 mallinfo2(void);
#endif
#endif

/* The name of pthread_create() inside a static libc, and a function that gets it linked. */
#if LIBC_IS_MUSL
#define LIBC_PTHREAD_CREATE __pthread_create
#define LIBC_BESIDE_PTHREAD_CREATE pthread_exit
#elif GLIBC_FROM(34)
#define LIBC_PTHREAD_CREATE __pthread_create
#define LIBC_BESIDE_PTHREAD_CREATE timer_create
#else
#define LIBC_PTHREAD_CREATE __pthread_create_2_1
#define LIBC_BESIDE_PTHREAD_CREATE pthread_join
#endif

/* The futex of a pthread_mutex_t. In a robust one, the kernel lays down what it holds. */
#if LIBC_IS_MUSL
#define libc_mutex_word(mutex) ((mutex).__u.__i[1])
#else
#define libc_mutex_word(mutex) ((mutex).__data.__lock)
#endif

#if LIBC_IS_MUSL
/* The kernel's headers have a weaker one. */
#undef __always_inline
#define __always_inline inline __attribute__((always_inline))
#define __clone clone
#define __sbrk sbrk

/* The initial stack is needed only until environ is set, which musl does first of all. */
static void *const libc_empty_stack[3] = { NULL, NULL, NULL };
static void *__libc_stack_end __attribute__((unused)) = (void *)libc_empty_stack;

#define M_TRIM_THRESHOLD (-1)
#define M_TOP_PAD (-2)
#define M_MMAP_MAX (-4)
#define M_PERTURB (-6)
#define M_ARENA_MAX (-8)

struct mallinfo {
	int arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost;
};

struct mallinfo mallinfo(void);
int malloc_info(int flags, FILE *stream);
void malloc_stats(void);
int malloc_trim(size_t pad);
int mallopt(int parameter, int value);
void *pvalloc(size_t size);
#endif

#ifdef __cplusplus
}
#endif

#endif
