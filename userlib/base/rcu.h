/* SPDX-License-Identifier: MIT */
/*
 * The one door to liburcu (its "mb" flavour). Tables and chunks are published with
 * store_release(), read inside a read section with load_acquire(), and unmapped by rcu_retire().
 *
 * malloc and free may only retire and poll, which never enter liburcu: that library can
 * allocate, and the program may be inside a read section of its own.
 */
#ifndef BASE_RCU_H
#define BASE_RCU_H

#include "base/compiler.h"

struct rcu_section {
	bool in_liburcu;
	bool registered_here;
};

/* Lives inside the retired object, where readers do not look. */
struct rcu_retiree {
	struct rcu_retiree *next;
	void (*release)(struct rcu_retiree *retiree);
};

/*
 * Retirees usually go when the last reader leaves, or in the helper thread's next round. Once this
 * many readers in a row have had to leave them behind, the one that leaves waits for a grace period.
 */
#define RCU_OVERLAPS_MAX 16

/* In between, do not allocate, print or call the program. Hold no ranked lock at the end. */
void rcu_read_begin(struct rcu_section *section);
void rcu_read_end(struct rcu_section *section);

/*
 * Calls @release once no reader can see the object, which the caller has unpublished: at once if
 * there is no reader, else from a later call into this file. Never waits. Any caller may end
 * up releasing any object, so @release takes no ranked lock.
 */
void rcu_retire(struct rcu_retiree *retiree, void (*release)(struct rcu_retiree *retiree));

/* The same in two steps, for a caller whose locks a hook on munmap() may need: see base/os.h. */
void rcu_defer(struct rcu_retiree *retiree, void (*release)(struct rcu_retiree *retiree));
void rcu_poll(void);

/*
 * Waits for a grace period, if anything needs one and no other thread is waiting already, and
 * releases what was retired before it.
 */
void rcu_reclaim(void);

void rcu_before_fork(void);
void rcu_after_fork_in_parent(void);
void rcu_after_fork_in_child(void);

#endif
