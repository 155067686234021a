/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Builds the library's sequences with a stopping point before each instruction. Every point that a
 * thread passes counts down its stop.steps_left. The one that reaches zero spins, inside the
 * critical section, until that word changes. A point leaves the flags and the stack alone, since
 * the kernel may abort in the middle of it.
 */
#ifndef SELFTESTS_STEPS_H
#define SELFTESTS_STEPS_H

#include "base/compiler.h"

/* One instruction, with the point before it. */
struct step {
	uintptr_t start, end;
	long hits;
};

struct stop {
	long steps_left;
	struct step *step; /* the last one reached */
};

__attribute__((used)) static __thread struct stop stop;

/* clang-format off */

#if defined(__x86_64__)
/* An emulator that runs its CPUs in turn moves on to the next one at this. */
#define SPIN_HINT "pause\n"
#define POINT_CLOBBERS "rcx"
#define STOPPING_POINT					\
	"leaq 70b(%%rip), %%rcx\n"			\
	"movq %%rcx, %%fs:stop@tpoff + 8\n"		\
	"movq %%fs:stop@tpoff, %%rcx\n"			\
	"leaq -1(%%rcx), %%rcx\n"			\
	"movq %%rcx, %%fs:stop@tpoff\n"			\
	"jmp 74f\n"					\
	"73:" SPIN_HINT					\
	"movq %%fs:stop@tpoff, %%rcx\n"			\
	"74: jrcxz 73b\n"
#elif defined(__aarch64__)
#define SPIN_HINT "yield\n"
#define POINT_CLOBBERS "x16", "x17"
#define STOPPING_POINT					\
	"mrs x16, tpidr_el0\n"				\
	"add x16, x16, #:tprel_hi12:stop, lsl #12\n"	\
	"add x16, x16, #:tprel_lo12_nc:stop\n"		\
	"adrp x17, 70b\n"				\
	"add x17, x17, :lo12:70b\n"			\
	"str x17, [x16, #8]\n"				\
	"ldr x17, [x16]\n"				\
	"sub x17, x17, #1\n"				\
	"stlr x17, [x16]\n"				\
	"b 74f\n"					\
	"73:" SPIN_HINT					\
	"ldar x17, [x16]\n"				\
	"74: cbz x17, 73b\n"
#else
#define SPIN_HINT ""
#endif

#define STEP(instruction)				\
	".pushsection rseq_steps, \"aw\"\n"		\
	".balign 8\n"					\
	"70: .quad 71f, 72f, 0\n"			\
	".popsection\n"					\
	"71:" STOPPING_POINT instruction "\n"		\
	"72:\n"

/* clang-format on */

#define RSEQ_CLOBBERS "cc", "memory", POINT_CLOBBERS

#include "cache/rseq.h"

extern struct step __start_rseq_steps[] __attribute__((weak));
extern struct step __stop_rseq_steps[] __attribute__((weak));

#endif
