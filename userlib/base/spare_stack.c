// SPDX-License-Identifier: MIT
#include <signal.h>

#include "base/os.h"
#include "base/spare_stack.h"
#include "base/syscall.h"

/* Several times what reading an options file needs, and a multiple of every page size. */
#define STACK_BYTES (128 * KiB)

/* The frame pointer holds the old stack pointer, so debuggers can follow the call. */
#if defined(__x86_64__)
#define SWITCH_AND_CALL                                                                \
	"pushq %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset %rbp, -16\nmovq %rsp, %rbp\n" \
	".cfi_def_cfa_register %rbp\nmovq %rdx, %rsp\ncall *%rsi\nleave\n.cfi_def_cfa %rsp, 8\n"
#elif defined(__aarch64__)
#define SWITCH_AND_CALL                                                                   \
	"stp x29, x30, [sp, #-16]!\n.cfi_def_cfa_offset 16\n.cfi_offset 29, -16\n"        \
	".cfi_offset 30, -8\nmov x29, sp\n.cfi_def_cfa_register 29\nmov sp, x2\nblr x1\n" \
	"mov sp, x29\nldp x29, x30, [sp], #16\n.cfi_def_cfa 31, 0\n"
#endif

#ifdef SWITCH_AND_CALL
__hidden void switch_and_call(void *context, void (*job)(void *context), void *top);
__asm__(".pushsection .text\n.balign 16\n.type switch_and_call, %function\nswitch_and_call:\n"
	".cfi_startproc\n" SWITCH_AND_CALL "ret\n.cfi_endproc\n"
	".size switch_and_call, . - switch_and_call\n.popsection\n");
#else
#define switch_and_call(context, job, top) job(context)
#endif

/* Garbage collectors and runtimes expect their handlers to run on the thread's own stack. */
void call_on_spare_stack(void (*job)(void *context), void *context)
{
	char *stack = os_map(STACK_BYTES);
	u64 all = ~0UL, before;

	if (stack && !raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof(all))) {
		switch_and_call(context, job, stack + STACK_BYTES);
		raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof(before));
	} else {
		job(context);
	}
	if (stack)
		os_unmap(stack, STACK_BYTES);
}
