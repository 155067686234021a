// SPDX-License-Identifier: MIT
/*
 * A child of vfork() runs with its parent's rseq area but is never restarted, and some programs
 * allocate there. This takes the thread off the caches, then goes on to libc's vfork(). It must
 * leave no frame on the stack, which the child would overwrite.
 */
#include <errno.h>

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

#if LIBC_IS_MUSL

/* musl has no second name for its vfork(), so the system call is made here. */
long after_vfork(long result);

__attribute__((used)) long after_vfork(long result)
{
	if (result >= 0)
		return result;
	errno = (int)-result;
	return -1;
}

/* The return address waits in a register, as the child will overwrite the stack. */
#define X86_64_VFORK \
	"popq %rdx\nmovl $58, %eax\nsyscall\npushq %rdx\nmovq %rax, %rdi\njmp after_vfork\n"
/* clone(CLONE_VM | CLONE_VFORK | SIGCHLD, 0) */
#define ARM64_VFORK "mov x8, #220\nmov x0, #0x4111\nmov x1, #0\nsvc #0\nb after_vfork\n"

#else

#define X86_64_VFORK "jmp *__vfork@GOTPCREL(%rip)\n"
#define ARM64_VFORK "b __vfork\n"

#endif

#if defined(__x86_64__)
DEFINE_VFORK("endbr64\n"
	     "pushq %rax\n"
	     "call before_vfork\n"
	     "popq %rax\n" X86_64_VFORK);
#elif defined(__aarch64__)
DEFINE_VFORK("hint #34\n" /* bti c */
	     "stp x29, x30, [sp, #-16]!\n"
	     "bl before_vfork\n"
	     "ldp x29, x30, [sp], #16\n" ARM64_VFORK);
#endif
