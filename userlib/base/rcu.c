// SPDX-License-Identifier: MIT
/*
 * A census counts the threads that are inside liburcu. A count of zero proves that there is no
 * reader, so most retirements need no grace period. fork() waits for a count of zero so
 * that the child inherits none of liburcu's mutexes. The wait is bounded, as another fork handler
 * may depend on a user; a child born with users inside keeps away from liburcu for good, and
 * releases memory only when the count is zero.
 */
#include <urcu/urcu-mb.h>
#include <urcu/static/urcu-common.h>

#include "base/os.h"
#include "base/process.h"
#include "base/rcu.h"

#define FORK_PATIENCE_MS 100

extern __thread struct urcu_reader urcu_mb_reader;

/* The count of users, a flag, and in the high half the generation that the count belongs to. */
static u64 census;
#define CENSUS_USERS 0x7fffffffUL
#define CENSUS_NO_LIBURCU 0x80000000UL

static unsigned int forks_under_way;
static struct rcu_retiree *retired;

/* A full barrier. Returns the new state. */
static u64 census_add(int users)
{
	u64 generation = process_never_threaded() ? 0 : process_generation();
	u64 old = READ_ONCE(census), new;

	do {
		new = old;
		/* Without threads there is no generation, and the only user is the caller. */
		if (old >> 32 != generation)
			new = generation << 32 | ((u32)old ? CENSUS_NO_LIBURCU : 0);
		new += users;
	} while (!__atomic_compare_exchange_n(&census, &old, new, false, __ATOMIC_SEQ_CST,
					      __ATOMIC_RELAXED));
	return new;
}

static bool nobody_inside(void)
{
	return !(census_add(0) & CENSUS_USERS);
}

/* Returns whether the caller may use liburcu. */
static bool census_enter(void)
{
	for (int waited = 0; READ_ONCE(forks_under_way) && waited < FORK_PATIENCE_MS; waited++)
		os_sleep_ms(1);
	return !(census_add(1) & CENSUS_NO_LIBURCU);
}

static void defer(struct rcu_retiree *retiree)
{
	retiree->next = READ_ONCE(retired);
	while (!__atomic_compare_exchange_n(&retired, &retiree->next, retiree, false,
					    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
		;
}

static struct rcu_retiree *take_retired(void)
{
	return __atomic_exchange_n(&retired, NULL, __ATOMIC_SEQ_CST);
}

/*
 * The barrier in nobody_inside() pairs with the one in census_enter(): either we see the reader, or
 * the reader sees that the objects are unpublished.
 */
static void release_or_defer(struct rcu_retiree *list, bool grace_period_passed)
{
	bool unseen = grace_period_passed || nobody_inside();

	while (list) {
		struct rcu_retiree *retiree = list;

		list = list->next;
		if (unseen)
			retiree->release(retiree);
		else
			defer(retiree);
	}
}

void rcu_read_begin(struct rcu_section *section)
{
	/* Before being counted, as the first access to liburcu's thread-local data may allocate. */
	section->registered_here = !urcu_mb_reader.registered;
	section->in_liburcu = census_enter();
	if (!section->in_liburcu)
		return;
	if (section->registered_here)
		urcu_mb_register_thread();
	urcu_mb_read_lock();
}

void rcu_read_end(struct rcu_section *section)
{
	if (section->in_liburcu) {
		urcu_mb_read_unlock();
		if (section->registered_here)
			urcu_mb_unregister_thread();
	}
	if (!(census_add(-1) & CENSUS_USERS) && READ_ONCE(retired))
		release_or_defer(take_retired(), false);
}

void rcu_retire(struct rcu_retiree *retiree, void (*release)(struct rcu_retiree *retiree))
{
	retiree->release = release;
	defer(retiree);
	if (nobody_inside())
		release_or_defer(take_retired(), false);
}

void rcu_reclaim(void)
{
	struct rcu_retiree *list;
	bool waited;

	/* Inside the program's own read section, a grace period would never end. */
	if (!READ_ONCE(retired) || urcu_mb_read_ongoing())
		return;
	list = take_retired();
	waited = census_enter();
	if (waited)
		urcu_mb_synchronize_rcu();
	census_add(-1);
	release_or_defer(list, waited);
}

void rcu_before_fork(void)
{
	__atomic_add_fetch(&forks_under_way, 1, __ATOMIC_SEQ_CST);
	for (int waited = 0; !nobody_inside() && waited < FORK_PATIENCE_MS; waited++)
		os_sleep_ms(1);
}

void rcu_after_fork_in_parent(void)
{
	__atomic_sub_fetch(&forks_under_way, 1, __ATOMIC_RELAXED);
}

void rcu_after_fork_in_child(void)
{
	WRITE_ONCE(forks_under_way, 0);
}
