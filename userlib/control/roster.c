// SPDX-License-Identifier: MIT
/* Members live outside the heap, so that hooks, profiles and leak checks do not see them. */
#include <errno.h>

#include "base/meta.h"
#include "control/roster.h"

#define MEMBERS_PER_BATCH (4 * KiB / sizeof(struct member))

u32 roster_count[NR_ROLES];

static struct member *members, *unused;

static void put_unused(struct member *member)
{
	member->role = ROLE_NONE;
	member->next_unused = unused;
	unused = member;
}

static void add_batch(void)
{
	struct member *batch = meta_alloc(MEMBERS_PER_BATCH * sizeof(*batch));

	for (size_t i = 0; batch && i < MEMBERS_PER_BATCH; i++) {
		batch[i].next = members;
		/* Another thread may fork at any moment, and its child walks this list. */
		store_release(members, &batch[i]);
		put_unused(&batch[i]);
	}
}

struct member *roster_add(enum role role)
{
	pthread_mutexattr_t robust;
	struct member *member;

	if (!unused)
		add_batch();
	member = unused;
	if (!member)
		return NULL;
	unused = member->next_unused;
	member->role = role;
	counter_add(roster_count[role], 1);

	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	/* Some emulators have no robust mutexes. */
	if (pthread_mutex_init(&member->life, &robust))
		pthread_mutex_init(&member->life, NULL);
	pthread_mutexattr_destroy(&robust);
	return member;
}

/* Trying first keeps lock checkers from ordering it against every lock that the thread takes. */
void roster_own(struct member *member)
{
	if (pthread_mutex_trylock(&member->life))
		pthread_mutex_lock(&member->life);
}

void roster_disown(struct member *member)
{
	pthread_mutex_unlock(&member->life);
}

void roster_remove(struct member *member)
{
	counter_sub(roster_count[member->role], 1);
	pthread_mutex_destroy(&member->life);
	put_unused(member);
}

void roster_remove_dead(void)
{
	for (struct member *member = members; member; member = member->next) {
		int error = member->role ? pthread_mutex_trylock(&member->life) : EBUSY;

		/* It is free if the thread has yet to start. */
		if (!error || error == EOWNERDEAD)
			pthread_mutex_unlock(&member->life);
		if (error == EOWNERDEAD)
			roster_remove(member);
	}
}

void roster_clear(void)
{
	unused = NULL;
	for (struct member *member = members; member; member = member->next)
		put_unused(member);
	for (int role = 0; role < NR_ROLES; role++)
		WRITE_ONCE(roster_count[role], 0);
}
