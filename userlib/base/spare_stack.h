/* SPDX-License-Identifier: MIT */
/* A caller of malloc may have only 4 KiB of stack left, and libc's snprintf() alone takes half. */
#ifndef BASE_SPARE_STACK_H
#define BASE_SPARE_STACK_H

/*
 * For rare work that is deep: calls @job on a stack that is mapped for it, with signals blocked.
 * If there is no such stack to be had, it calls @job in place.
 */
void call_on_spare_stack(void (*job)(void *context), void *context);

#endif
