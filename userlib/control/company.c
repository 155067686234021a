// SPDX-License-Identifier: MIT
/*
 * Each thread that the program creates is on the roster until its destructors have run. Whoever
 * creates the first starts the helper: that caller may clone, and holds no lock that creating a
 * thread needs. The last to end stops the helper and waits until it is gone. So a program that has
 * joined its threads is alone again, and the helper is never the thread that runs exit().
 */
#include <errno.h>

#include "arena/chunk.h"
#include "base/own_rseq.h"
#include "control/company.h"
#include "control/wait.h"
#include "options/options.h"
#include "stats/anchor.h"

/* A few times what starting and stopping a helper costs; see outlives_patience(). */
#define PATIENCE_US 250
/* Threads that keep outliving it are waited for once in so many, which costs a microsecond each. */
#define MAX_IMPATIENCE 255
/* Of mapped chunks. A smaller heap is no reason to start a thread from an allocation. */
#define WORTH_ADOPTING_BYTES (4 * MiB)

bool company_unannounced;

static thread_create_fn *create_thread;
static pthread_key_t end_key;
static bool have_end_key;

static struct company {
	pthread_mutex_t lock; /* over all of this, the roster, and starting and stopping */
	u32 generation;
	bool ever_started, refused;
	bool watched; /* a creator sleeps on the count of extra threads */
	pthread_t newest; /* the thread that began last */
	bool in_a_row; /* it has the id of the one before */
	unsigned int impatience, waits_to_skip;
} company = { .lock = PTHREAD_MUTEX_INITIALIZER };

static __tls struct {
	struct member *member; /* NULL once it has left */
	u32 generation; /* in which it was enrolled */
	bool inside; /* holds the lock, under which a hook or a wrapper may create threads */
	int cancel_state, saved_errno;
} self;

/* Not left to the fork handler alone: those of other libraries may run first, and make threads. */
static void renew_after_fork(void)
{
	if (company.generation == process_generation())
		return;
	company = (struct company){ .lock = PTHREAD_MUTEX_INITIALIZER,
				    .generation = process_generation() };
	roster_clear();
	helper_forget();
}

static void company_lock(void)
{
	self.saved_errno = errno;
	self.inside = true;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &self.cancel_state);
	renew_after_fork();
	pthread_mutex_lock(&company.lock);
}

static void company_unlock(void)
{
	company_show();
	pthread_mutex_unlock(&company.lock);
	self.inside = false;
	errno = self.saved_errno;
	pthread_setcancelstate(self.cancel_state, NULL);
}

static bool wanted(void)
{
	if (option(purge_thread) == PURGE_THREAD_ALWAYS && READ_ONCE(roster_count[ROLE_FIRST]))
		return true;
	return option(purge_thread) && READ_ONCE(roster_count[ROLE_EXTRA]);
}

static enum pcmalloc_helper helper_state(void)
{
	if (!option(purge_thread))
		return PCMALLOC_HELPER_OFF;
	if (helper_started())
		return PCMALLOC_HELPER_RUNNING;
	if (!wanted() && option(purge_thread) != PURGE_THREAD_ALWAYS)
		return PCMALLOC_HELPER_NO_THREADS;
	return READ_ONCE(company.refused) ? PCMALLOC_HELPER_REFUSED : PCMALLOC_HELPER_PENDING;
}

void company_show(void)
{
	anchor_show_helper(helper_state());
}

static void start_if_wanted(void)
{
	if (!wanted() || helper_started())
		return;
	company.ever_started = true;
	WRITE_ONCE(company.refused, !helper_start());
}

static void stop_if_unwanted(void)
{
	if (!wanted())
		helper_stop();
}

/* In the helper, which must not wait for the lock: its holder may be waiting for the helper. */
static void review(void)
{
	if (pthread_mutex_trylock(&company.lock))
		return;
	roster_remove_dead();
	if (!wanted())
		helper_dismiss();
	company_show();
	pthread_mutex_unlock(&company.lock);
}

static bool enrolled(void)
{
	return self.generation == process_generation();
}

static void leave(void)
{
	bool wake;

	company_lock();
	roster_disown(self.member);
	roster_remove(self.member);
	self.member = NULL;
	stop_if_unwanted();
	wake = company.watched && !roster_count[ROLE_EXTRA];
	company_unlock();
	if (wake)
		wake_all(&roster_count[ROLE_EXTRA]);
}

/* Waits for the second round of destructors, as the program's own may free much in the first. */
static void thread_ends(void *round)
{
	if (!enrolled() || !self.member)
		return;
	if (round != &self || pthread_setspecific(end_key, &end_key))
		leave();
}

/* If the key cannot be set, the thread's end is found by review(). */
static void enrol(struct member *member)
{
	self.member = member;
	self.generation = process_generation();
	roster_own(member);
	pthread_setspecific(end_key, &self);
}

/* The key is made late, so that a program without threads has all of them to itself. */
static struct member *add_member(enum role role)
{
	if (!have_end_key)
		have_end_key = !pthread_key_create(&end_key, thread_ends);
	return have_end_key ? roster_add(role) : NULL;
}

static void enrol_caller(enum role role)
{
	struct member *member = enrolled() ? NULL : add_member(role);

	if (member)
		enrol(member);
}

/* The routine is a tail call, so backtraces show nothing of this. */
static void *thread_begins(void *argument)
{
	struct member *member = argument;
	struct routine routine = member->routine;

	WRITE_ONCE(company.in_a_row, pthread_equal(pthread_self(), READ_ONCE(company.newest)));
	WRITE_ONCE(company.newest, pthread_self());
	own_rseq_thread_begins();
	enrol(member);
	return routine.run(routine.arg);
}

/*
 * A helper for each of many short threads in a row would double their cost. But once the creator
 * has returned, there may be no other chance to start one. So if each thread is joined before the
 * next is made, which shows in libc giving out the same id again, the creator waits a moment for
 * this one to end: it would most likely have spent that time in pthread_join().
 */
static bool outlives_patience(void)
{
	bool outlives;

	if (!READ_ONCE(company.in_a_row) || roster_count[ROLE_EXTRA] != 1 || company.watched)
		return true;
	if (company.waits_to_skip) {
		company.waits_to_skip--;
		return true;
	}
	company.watched = true;
	company_unlock();
	wait_on(&roster_count[ROLE_EXTRA], 1, PATIENCE_US);
	company_lock();
	company.watched = false;
	outlives = roster_count[ROLE_EXTRA];
	company.waits_to_skip = outlives ? company.impatience : 0;
	company.impatience = outlives ? min_size(2 * company.impatience + 1, MAX_IMPATIENCE) : 0;
	return outlives;
}

/* A helper that has been started then stays at least as long as the new member. */
static struct member *announce(struct routine routine, bool *has_helper)
{
	struct member *member;

	company_lock();
	enrol_caller(ROLE_FIRST);
	member = add_member(ROLE_EXTRA);
	if (member)
		member->routine = routine;
	*has_helper = helper_started();
	company_unlock();
	return member;
}

int company_create(pthread_t *thread, const pthread_attr_t *attributes, struct routine routine)
{
	bool has_helper = false;
	struct member *member = self.inside ? NULL : announce(routine, &has_helper);
	int error;

	if (!member)
		return create_thread(thread, attributes, routine.run, routine.arg);
	error = create_thread(thread, attributes, thread_begins, member);
	if (!error && has_helper)
		return 0;

	company_lock();
	/* At a limit on tasks or addresses, the helper may hold just what this thread needs. */
	if (error == EAGAIN && company.ever_started) {
		helper_stop();
		error = create_thread(thread, attributes, thread_begins, member);
	}
	if (error) {
		roster_remove(member);
		stop_if_unwanted();
	}
	if (wanted() && (error || outlives_patience()))
		start_if_wanted();
	company_unlock();
	return error;
}

void company_follow_option(void)
{
	if (!load_acquire(create_thread) || self.inside || process_is_vfork_child())
		return;
	company_lock();
	if (option(purge_thread) == PURGE_THREAD_ALWAYS)
		enrol_caller(ROLE_FIRST);
	stop_if_unwanted();
	start_if_wanted();
	company_unlock();
}

void company_adopt(void)
{
	if (enrolled() || self.inside || !option(purge_thread) ||
	    READ_ONCE(chunk_mapped_bytes) <= WORTH_ADOPTING_BYTES || process_is_vfork_child())
		return;
	company_lock();
	enrol_caller(raw_syscall(SYS_gettid) == raw_syscall(SYS_getpid) ? ROLE_FIRST : ROLE_EXTRA);
	start_if_wanted();
	company_unlock();
}

void company_after_fork_in_child(void)
{
	renew_after_fork();
	if (option(purge_thread) == PURGE_THREAD_ALWAYS)
		company_follow_option();
	company_show();
}

void company_init(thread_create_fn *create, bool unannounced)
{
	company.generation = process_generation();
	helper_init(create, review);
	store_release(create_thread, create);
	store_release(company_unannounced, unannounced);
	company_show();
}
