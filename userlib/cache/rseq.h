/* SPDX-License-Identifier: MIT */
/*
 * The four restartable sequences. Each checks that cache_guess is open for the thread's key, works on
 * one stack, and commits with a single store to its top. If the thread is preempted, migrated or
 * signalled before that store, the kernel sends it to the abort handler. Slots above the top mean
 * nothing, so writing them before the commit is harmless.
 *
 * The handler reports a miss and does not loop, since a debugger that steps interrupts every try.
 * The slow path tries again, and after that goes to the arena, which needs no sequence.
 *
 * rseq_pop(class, &block)		false if the stack is empty
 * rseq_push(class, block)		false if it is full
 * rseq_pop_batch(class, blocks, n)	pops up to n into blocks[0...]; returns how many
 * rseq_push_batch(class, blocks, n)	pushes up to n, from blocks[n - 1] down; returns how many
 *
 * They may run only in an rseq mode. In a batch, n is not zero.
 */
#ifndef CACHE_RSEQ_H
#define CACHE_RSEQ_H

#include "cache/cache.h"
#include "cache/rseq_usable.h"

/* Wraps each instruction of a critical section. selftests/restarts has a STEP() that can stop. */
#ifndef STEP
#define STEP(instruction) instruction "\n"
#define RSEQ_CLOBBERS "cc", "memory"
#endif

/* The kernel's struct rseq_cs. */
#define RSEQ_DESCRIPTOR                                           \
	".pushsection __rseq_cs, \"aw\"\n"                        \
	".balign 32\n"                                            \
	".Ldescriptor%=:\n"                                       \
	".long 0, 0\n"                                            \
	".quad .Lstart%=, .Lcommitted%= - .Lstart%=, .Labort%=\n" \
	".popsection\n"

#if defined(__x86_64__)
#include "cache/rseq_x86_64.h"
#elif defined(__aarch64__)
#include "cache/rseq_arm64.h"
#else
#include "cache/rseq_none.h"
#endif

#endif
