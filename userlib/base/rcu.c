// SPDX-License-Identifier: MIT
/*
 * One word counts the threads that are inside liburcu. A count of no readers proves that nobody can
 * see what was retired, so malloc and free can release it without liburcu. While readers overlap,
 * that moment never comes, and only a grace period can tell the old readers from the new.
 *
 * fork() waits for a count of none so that the child inherits none of liburcu's mutexes. The wait is
 * bounded, as another fork handler may depend on a user; a child born with users inside keeps away
 * from liburcu for good, and releases memory only when there is no reader.
 */
#include <pthread.h>
#include <urcu/urcu-mb.h>
#include <urcu/static/urcu-common.h>

#include "base/os.h"
#include "base/process.h"
#include "base/rcu.h"

#define FORK_PATIENCE_MS 100

extern __thread struct urcu_reader urcu_mb_reader;

/* The count of readers, two flags, and in the high half the generation that they belong to. */
static u64 liburcu_users;
#define USERS_READERS 0x3fffffffUL
#define USERS_WAITER 0x40000000UL /* a thread waits for a grace period */
#define USERS_ANY (USERS_READERS | USERS_WAITER)
#define USERS_NO_LIBURCU 0x80000000UL

static unsigned int forks_under_way;
static struct rcu_retiree *retired;
/* Readers that have left since the last release, and found others in the way of the next. */
static unsigned int overlaps;

/* A full barrier. Adds @change unless a flag in @unless is set, and returns the state before. */
static u64 users_add_unless(long change, u64 unless)
{
	u64 generation = process_never_threaded() ? 0 : process_generation();
	u64 old = READ_ONCE(liburcu_users), before;

	do {
		before = old;
		/* Without threads there is no generation, and the only user is the caller. */
		if (old >> 32 != generation)
			before = generation << 32 | ((u32)old ? USERS_NO_LIBURCU : 0);
	} while (!try_cmpxchg(liburcu_users, &old, before & unless ? before : before + change));
	return before;
}

static u64 users_add(long change)
{
	return users_add_unless(change, 0);
}

static bool users_include(u64 users)
{
	return users_add(0) & users;
}

static void give_way_to_forks(void)
{
	for (int waited = 0; READ_ONCE(forks_under_way) && waited < FORK_PATIENCE_MS; waited++)
		os_sleep_ms(1);
}

static void defer(struct rcu_retiree *retiree)
{
	retiree->next = READ_ONCE(retired);
	while (!try_cmpxchg(retired, &retiree->next, retiree))
		;
}

static struct rcu_retiree *take_retired(void)
{
	return __atomic_exchange_n(&retired, NULL, __ATOMIC_SEQ_CST);
}

static void release_or_defer(struct rcu_retiree *list, bool unseen)
{
	if (unseen)
		WRITE_ONCE(overlaps, 0);
	while (list) {
		struct rcu_retiree *retiree = list;

		list = list->next;
		if (unseen)
			retiree->release(retiree);
		else
			defer(retiree);
	}
}

/*
 * Returns false if retirees are left waiting for a reader, who will come here in its turn. The
 * barriers of that word pair up: either we see a reader, or it sees that the list is unpublished.
 */
static bool release_if_unread(void)
{
	while (__atomic_load_n(&retired, __ATOMIC_SEQ_CST)) {
		struct rcu_retiree *list;

		if (users_include(USERS_READERS))
			return false;
		list = take_retired();
		release_or_defer(list, !users_include(USERS_READERS));
	}
	return true;
}

/* One waiter is enough, so a reader that stays inside holds up one thread at most. */
static void release_after_grace_period(void)
{
	const u64 obstacles = USERS_WAITER | USERS_NO_LIBURCU;
	struct rcu_retiree *list;
	int cancel_state;

	/* Inside the program's own read section, a grace period would never end. */
	if (urcu_mb_read_ongoing())
		return;
	give_way_to_forks();
	if (users_add_unless(USERS_WAITER, obstacles) & obstacles)
		return;
	list = take_retired();
	/* liburcu may sleep in poll(). */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	urcu_mb_synchronize_rcu();
	users_add(-(long)USERS_WAITER);
	release_or_defer(list, true);
	pthread_setcancelstate(cancel_state, NULL);
}

void rcu_read_begin(struct rcu_section *section)
{
	/* Before being counted, as the first access to liburcu's thread-local data may allocate. */
	section->registered_here = !urcu_mb_reader.registered;
	give_way_to_forks();
	section->in_liburcu = !(users_add(1) & USERS_NO_LIBURCU);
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
	users_add(-1);
	if (!release_if_unread() &&
	    __atomic_add_fetch(&overlaps, 1, __ATOMIC_RELAXED) >= RCU_OVERLAPS_MAX)
		release_after_grace_period();
}

void rcu_defer(struct rcu_retiree *retiree, void (*release)(struct rcu_retiree *retiree))
{
	retiree->release = release;
	defer(retiree);
}

void rcu_poll(void)
{
	release_if_unread();
}

void rcu_retire(struct rcu_retiree *retiree, void (*release)(struct rcu_retiree *retiree))
{
	rcu_defer(retiree, release);
	rcu_poll();
}

void rcu_reclaim(void)
{
	if (!release_if_unread())
		release_after_grace_period();
}

void rcu_before_fork(void)
{
	__atomic_add_fetch(&forks_under_way, 1, __ATOMIC_SEQ_CST);
	for (int waited = 0; users_include(USERS_ANY) && waited < FORK_PATIENCE_MS; waited++)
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
