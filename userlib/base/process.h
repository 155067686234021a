/* SPDX-License-Identifier: MIT */
/* Which process this is, after any number of forks, and whether it has threads. */
#ifndef BASE_PROCESS_H
#define BASE_PROCESS_H

#include <sys/types.h>

#include "base/compiler.h"

/* Points to the generation, or to zero if that must be worked out. */
extern __hidden u32 *process_generation_word;

u32 process_find_generation(void);

/*
 * Never zero, and different in a child of fork() from all its ancestors. It needs no fork handler,
 * so it is right inside other libraries' handlers too.
 */
static inline u32 process_generation(void)
{
	return READ_ONCE(*load_acquire(process_generation_word)) ?: process_find_generation();
}

/* The same for a process without threads. It makes no system call once the generation was known. */
u32 process_recall_generation(void);

static inline u32 process_generation_alone(void)
{
	return READ_ONCE(*load_acquire(process_generation_word)) ?: process_recall_generation();
}

/* True until the first pthread_create(), in this process or an ancestor, if libc tells of that. */
static inline bool process_never_threaded(void)
{
	return libc_tells_of_threads() && __libc_single_threaded;
}

/*
 * Whether this very process has had a second thread. libc cannot tell in the child of a threaded
 * process, and some never can. There only threads that called process_note_thread() count.
 */
bool process_threaded(void);
void process_note_thread(void);

/* True until the kernel has released thread @tid. The main thread is released last of all. */
bool process_has_thread(pid_t tid);
bool process_main_thread_ended(void);
/* By the kernel's count, or 0 if /proc does not say. It takes no descriptor. */
long process_count_threads(void);

/* Whether the calling thread has a seccomp filter, which may kill for any call, or will not say. */
bool process_has_seccomp(void);

/* Call once the three fork handlers below are registered. They make up for MADV_WIPEONFORK. */
void process_rely_on_fork_handlers(void);
void process_before_fork(void);
void process_after_fork_in_parent(void);
void process_after_fork_in_child(void);

void process_before_vfork(void);
/* A child of vfork() runs on the memory and the thread-local variables of a suspended thread. */
bool process_is_vfork_child(void);
/* True in a child of vfork() and in its forks, whose rseq area looks registered but is not. */
bool process_thread_lost_rseq(void);

#endif
