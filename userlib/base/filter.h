/* SPDX-License-Identifier: MIT */
/*
 * Seccomp filters that the program adds while it runs. Their authors knew only the calls that any
 * malloc makes, so each other call of ours is made only if the filters plainly do not kill for it.
 */
#ifndef BASE_FILTER_H
#define BASE_FILTER_H

#include "base/compiler.h"

struct sock_fprog;

/* Whether the program has added a filter. One from before exec does not count. */
bool filter_added(void);
/* Whether all added filters let the caller live, whatever the arguments of this call. */
bool filter_spares(long number);

/*
 * A filter can arrive from another thread at any moment, but waits for those who are between these
 * two. filter_delay_begin() is false, and needs no end, while one is arriving.
 */
bool filter_delay_begin(void);
void filter_delay_end(void);

/* Around the call that adds a filter. The second makes no system call. */
void filter_arrives(void);
/* The kernel has checked an @installed program. NULL stands for strict mode. */
void filter_arrived(bool installed, const struct sock_fprog *program);

void filter_after_fork_in_child(void);

#endif
