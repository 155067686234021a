/* SPDX-License-Identifier: MIT */
/* The program's threads whose end we will hear of. The caller serializes all but roster_own(). */
#ifndef CONTROL_ROSTER_H
#define CONTROL_ROSTER_H

#include <pthread.h>

#include "base/compiler.h"

enum role {
	ROLE_NONE,
	ROLE_FIRST, /* may be the only thread of the process, as the main one may */
	ROLE_EXTRA, /* the process has or had another beside it */
	NR_ROLES
};

/* What a new thread is to run. */
struct routine {
	void *(*run)(void *arg);
	void *arg;
};

struct member {
	/* Robust, and held by the thread, so the kernel marks it if that ends without a word. */
	pthread_mutex_t life;
	struct routine routine;
	struct member *next, *next_unused;
	enum role role;
};

/* How many members have each role. May be read, and slept on, without the lock. */
extern __hidden u32 roster_count[NR_ROLES];

/* NULL if there is no memory. */
struct member *roster_add(enum role role);
/* By the member's own thread, before it runs the program's code and after. */
void roster_own(struct member *member);
void roster_disown(struct member *member);
void roster_remove(struct member *member);
/* Removes the threads that ran no destructor: they made the exit system call, or were killed. */
void roster_remove_dead(void);
/* In a child of fork(), which has none of them. */
void roster_clear(void);

#endif
