// SPDX-License-Identifier: MIT
/*
 * A child of vfork() runs with its parent's rseq area but is never restarted, and some programs
 * allocate there. This takes the thread off the caches, then goes on to libc's vfork(). It must
 * leave no frame on the stack, which the child would overwrite.
 */
#include "cache/cache.h"

void before_vfork(void);

__attribute__((used)) void before_vfork(void)
{
	process_before_vfork();
	cache_detach_thread();
}

#define DEFINE_VFORK(body)                                                                            \
	__asm__(".pushsection .text\n.balign 16\n.globl vfork\n.type vfork, %function\nvfork:\n" body \
		".size vfork, . - vfork\n.popsection\n")

#if defined(__x86_64__)
DEFINE_VFORK("endbr64\n"
	     "pushq %rax\n"
	     "call before_vfork\n"
	     "popq %rax\n"
	     "jmp *__vfork@GOTPCREL(%rip)\n");
#elif defined(__aarch64__)
DEFINE_VFORK("hint #34\n" /* bti c */
	     "stp x29, x30, [sp, #-16]!\n"
	     "bl before_vfork\n"
	     "ldp x29, x30, [sp], #16\n"
	     "b __vfork\n");
#endif
