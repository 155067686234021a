// SPDX-License-Identifier: MIT
/*
 * Each thread that the program creates has a record until its destructors have run. Whoever creates
 * the first starts the helper: that caller may clone, and holds no lock that creating a thread
 * needs. The last to end stops the helper and waits for it. So a program that has joined its
 * threads is alone again, and the helper is not the thread that runs exit().
 */
#include "base/filter.h"
#include "base/futex.h"
#include "base/list.h"
#include "base/meta.h"
#include "base/os.h"
#include "base/own_rseq.h"
#include "control/cgroup_watch.h"
#include "control/limit.h"
#include "control/thread_tracker.h"
#include "options/options.h"
#include "pages/chunk.h"
#include "stats/anchor.h"

/* A creator waits this long for a short thread. Starting and stopping a helper takes a part of it. */
#define SHORT_THREAD_US 250
/* While threads outlive that wait, only one in so many is waited for, which costs 1 us a thread. */
#define MAX_BACKOFF 255
/* A thread that has been joined is released in microseconds, unless it is preempted meanwhile. */
#define ALONE_POLL_US 20
#define ALONE_TRIES 400
/* So many first threads with no such pause between them are a loop, and not a program's start-up. */
#define LONG_ROW 200
#define ROW_PAUSE_MS 10
/* tracker_poll() starts no helper until the mapped chunks exceed this. */
#define MIN_HEAP_BYTES (4 * MiB)
#define RECORDS_PER_BATCH (4 * KiB / sizeof(struct thread_record))

/* Records lie outside the heap, so that hooks, profiles and leak checks miss them. */
struct thread_record {
	struct list_node link;
	void *(*run)(void *arg);
	void *arg;
	pid_t tid; /* zero until the thread runs */
};

bool tracker_bypassed;

static thread_create_fn *create_thread;
static pthread_key_t end_key;
static bool have_end_key, started_with_seccomp;

static struct tracker {
	pthread_mutex_t lock; /* guards this structure, and starting and stopping the helper */
	u32 generation;
	pid_t pid; /* zero until there has been a helper */
	struct list used, unused; /* records */
	u32 nr_used; /* a futex */
	bool main_ended, helper_refused;
	bool waited_in_vain; /* the last wait of is_alone() timed out */
	u64 row_ms, row_length; /* when the last first thread came, and how many without a pause */
	pthread_t newest; /* the thread that began last */
	bool in_a_row; /* the newest reuses the pthread_t of the one before */
	bool awaited; /* a creator is in await_short_thread() */
	unsigned int backoff, waits_to_skip;
} tracker = { .lock = PTHREAD_MUTEX_INITIALIZER };

static __tls struct {
	u32 generation; /* of the process in which record and is_main were set */
	struct thread_record *record;
	bool is_main;
	/* Set in the helper and in the lock's holder, whose hooks may allocate or create threads. */
	bool inside;
	int saved_errno;
} self;

/* Every locker checks, since other libraries' fork handlers may run first and create threads. */
static void reset_after_fork(void)
{
	if (tracker.generation != process_generation())
		tracker = (struct tracker){ .lock = PTHREAD_MUTEX_INITIALIZER,
					    .generation = process_generation() };
}

static void tracker_lock(void)
{
	self.saved_errno = errno;
	self.inside = true;
	reset_after_fork();
	pthread_mutex_lock(&tracker.lock);
}

static void tracker_unlock(void)
{
	tracker_show_helper();
	pthread_mutex_unlock(&tracker.lock);
	self.inside = false;
	errno = self.saved_errno;
}

static bool helper_wanted(void)
{
	if (option(purge_thread) == PURGE_THREAD_ALWAYS && !READ_ONCE(tracker.main_ended))
		return true;
	return option(purge_thread) && READ_ONCE(tracker.nr_used);
}

void tracker_show_helper(void)
{
	anchor_show_helper(!option(purge_thread)	     ? PCMALLOC_HELPER_OFF :
			   helper_started()		     ? PCMALLOC_HELPER_RUNNING :
			   !helper_wanted()		     ? PCMALLOC_HELPER_NO_THREADS :
			   READ_ONCE(tracker.helper_refused) ? PCMALLOC_HELPER_REFUSED :
							       PCMALLOC_HELPER_PENDING);
}

/* Returns whether it started or stopped the helper; the caller then calls helper_wait(), unlocked. */
static bool update_helper(void)
{
	if (helper_wanted() == helper_started())
		return false;
	WRITE_ONCE(tracker.pid, raw_syscall(SYS_getpid));
	if (helper_wanted())
		WRITE_ONCE(tracker.helper_refused, !helper_start());
	else
		helper_stop();
	return true;
}

/*
 * Whether the caller is the program's only thread. One that has just been joined is still counted
 * for a moment. After a wait in vain the next is left out, since a timer's thread stays for good.
 */
static bool is_alone(void)
{
	long threads;

	if (!process_threaded())
		return true;
	for (int tries = 0; (threads = process_count_threads()) > 1 + helper_started(); tries++) {
		if (tracker.waited_in_vain || tries == ALONE_TRIES || thread_is_real_time()) {
			tracker.waited_in_vain = true;
			return false;
		}
		wait_on(&(u32){ 0 }, 0, ALONE_POLL_US);
	}
	tracker.waited_in_vain = false;
	return threads;
}

/* Opening the cgroup's files costs several times as much as a thread that does next to nothing. */
static bool in_long_row(bool is_short)
{
	u64 now = os_coarse_ms();

	if (now - tracker.row_ms >= ROW_PAUSE_MS)
		tracker.row_length = 0;
	tracker.row_ms = now;
	return ++tracker.row_length > LONG_ROW && is_short;
}

/* A filter from before exec allows openat(), as the loader needs it. A later one may kill for it. */
static void follow_cgroup(bool is_short)
{
	cgroup_watch_verify();
	if (cgroup_watch_is_on())
		return;
	if (in_long_row(is_short))
		cgroup_watch_stop(CGROUP_SHORT_THREADS);
	else if (filter_added() || process_has_seccomp() != started_with_seccomp)
		cgroup_watch_stop(CGROUP_FILTERED);
	else if (!is_alone())
		cgroup_watch_stop(CGROUP_BESIDE_THREADS);
	else
		limit_read_cgroup(CGROUP_FOLLOWED);
}

static void leave_cgroup_if_unwanted(void)
{
	if (!tracker.nr_used && !helper_wanted() && cgroup_watch_is_on())
		cgroup_watch_stop(CGROUP_NO_THREADS);
}

/* The files outlast the helper, so that a thread which is created meanwhile still has them. */
static void update_helper_and_unlock(void)
{
	if (update_helper()) {
		tracker_unlock();
		helper_wait();
		if (!cgroup_watch_is_on())
			return;
		tracker_lock();
	}
	leave_cgroup_if_unwanted();
	tracker_unlock();
}

static void remove_record(struct thread_record *record)
{
	list_del(&tracker.used, &record->link);
	list_add(&tracker.unused, &record->link);
	counter_sub(tracker.nr_used, 1);
}

/* Waits for the second round of destructors, as the program's own may free much in the first. */
static void thread_ends(void *round)
{
	if (self.generation != process_generation() || !(self.record || self.is_main) ||
	    (round == &self && !pthread_setspecific(end_key, &end_key)))
		return;
	tracker_lock();
	if (self.record)
		remove_record(self.record);
	else
		WRITE_ONCE(tracker.main_ended, true);
	self.record = NULL;
	if (tracker.awaited && !tracker.nr_used)
		wake_all(&tracker.nr_used);
	if (helper_wanted())
		tracker_unlock();
	else
		update_helper_and_unlock();
}

/* The key is made late, so that a program without threads has all of them to itself. */
static bool make_end_key(void)
{
	have_end_key = have_end_key || !pthread_key_create(&end_key, thread_ends);
	return have_end_key;
}

static struct thread_record *add_record(void)
{
	struct thread_record *record = NULL;

	if (!tracker.unused.first)
		record = meta_alloc(RECORDS_PER_BATCH * sizeof(*record));
	for (size_t i = 0; record && i < RECORDS_PER_BATCH; i++)
		list_add(&tracker.unused, &record[i].link);
	if (!tracker.unused.first || !make_end_key())
		return NULL;
	record = container_of(tracker.unused.first, struct thread_record, link);
	list_del(&tracker.unused, &record->link);
	list_add_tail(&tracker.used, &record->link);
	record->tid = 0;
	counter_add(tracker.nr_used, 1);
	return record;
}

/* If the key cannot be set, the thread's end is found by reap_threads(). */
static void own_record(struct thread_record *record)
{
	self.generation = process_generation();
	self.record = record;
	WRITE_ONCE(record->tid, raw_syscall(SYS_gettid));
	pthread_setspecific(end_key, &self);
}

/* Sets up a thread that did not begin in thread_begins(), such as the main one. */
static void note_caller(void)
{
	if (self.generation == process_generation())
		return;
	self.generation = process_generation();
	self.record = NULL;
	self.is_main = raw_syscall(SYS_gettid) == raw_syscall(SYS_getpid);
	if (self.is_main && make_end_key())
		pthread_setspecific(end_key, &self);
}

/*
 * In the helper: drops the records of threads that ran no destructor, after a raw exit or a kill.
 * One live thread keeps the helper running, so the scan stops there and resumes after it next time.
 */
static void reap_threads(void)
{
	self.inside = true;
	if (pthread_mutex_trylock(&tracker.lock))
		return;
	while (tracker.used.first) {
		struct thread_record *record =
			container_of(tracker.used.first, struct thread_record, link);
		pid_t tid = READ_ONCE(record->tid);

		if (!tid || process_has_thread(tid)) {
			list_del(&tracker.used, &record->link);
			list_add_tail(&tracker.used, &record->link);
			break;
		}
		remove_record(record);
	}
	if (!tracker.nr_used && helper_wanted() && process_main_thread_ended())
		WRITE_ONCE(tracker.main_ended, true);
	if (!helper_wanted())
		helper_stop();
	leave_cgroup_if_unwanted();
	tracker_show_helper();
	pthread_mutex_unlock(&tracker.lock);
}

/* The program's routine is a tail call, so this function is in no backtrace. */
static void *thread_begins(void *argument)
{
	struct thread_record *record = argument;

	WRITE_ONCE(tracker.in_a_row, pthread_equal(pthread_self(), READ_ONCE(tracker.newest)));
	WRITE_ONCE(tracker.newest, pthread_self());
	own_rseq_thread_begins();
	own_record(record);
	return record->run(record->arg);
}

/*
 * A helper for each of many short threads in a row would double their cost. But once the creator
 * has returned, there may be no other chance to start one. So if each thread is joined before the
 * next is made, which shows in libc giving out the same id again, the creator waits a moment for
 * this one to end: it would most likely have spent that time in pthread_join().
 */
static bool expect_short_thread(void)
{
	if (!READ_ONCE(tracker.in_a_row) || tracker.nr_used != 1 || tracker.awaited ||
	    helper_started() || !helper_wanted())
		return false;
	if (!tracker.waits_to_skip)
		return tracker.awaited = !thread_is_real_time();
	tracker.waits_to_skip--;
	return false;
}

static void await_short_thread(void)
{
	wait_on(&tracker.nr_used, 1, SHORT_THREAD_US);
	tracker_lock();
	tracker.awaited = false;
	tracker.waits_to_skip = tracker.nr_used ? tracker.backoff : 0;
	tracker.backoff = tracker.nr_used ? min_size(2 * tracker.backoff + 1, MAX_BACKOFF) : 0;
	update_helper_and_unlock();
}

/* At a limit on tasks or addresses, the helper may hold just what the program's thread needs. */
static int create_without_helper(pthread_t *thread, const pthread_attr_t *attributes,
				 struct thread_record *record)
{
	tracker_lock();
	helper_stop();
	tracker_unlock();
	helper_wait();
	return create_thread(thread, attributes, thread_begins, record);
}

/* The helper begins first, since the program's thread may at once put a filter on the process. */
int tracker_create_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
			  void *arg)
{
	bool is_short;
	struct thread_record *record;
	int error;

	if (self.inside)
		return create_thread(thread, attributes, run, arg);
	tracker_lock();
	note_caller();
	record = add_record();
	is_short = record && expect_short_thread();
	if (record && tracker.nr_used == 1)
		follow_cgroup(is_short);
	if (is_short)
		tracker_unlock();
	else
		update_helper_and_unlock();
	if (!record)
		return create_thread(thread, attributes, run, arg);

	record->run = run;
	record->arg = arg;
	error = create_thread(thread, attributes, thread_begins, record);
	if (error) {
		if (error == EAGAIN)
			error = create_without_helper(thread, attributes, record);
		tracker_lock();
		if (error)
			remove_record(record);
		update_helper_and_unlock();
	}
	if (is_short)
		await_short_thread();
	return error;
}

void tracker_apply_option(void)
{
	if (!load_acquire(create_thread) || self.inside || process_is_vfork_child())
		return;
	tracker_lock();
	if (option(purge_thread) == PURGE_THREAD_ALWAYS) {
		/* Where pthread_create() bypasses us, another thread has yet to get its record. */
		if (raw_syscall(SYS_gettid) == raw_syscall(SYS_getpid))
			note_caller();
		if (!tracker.nr_used && !tracker_bypassed)
			follow_cgroup(false);
	}
	update_helper_and_unlock();
}

void tracker_add_caller(void)
{
	struct thread_record *record;

	if (self.generation == process_generation() || self.inside || !option(purge_thread) ||
	    READ_ONCE(chunk_mapped_bytes) <= MIN_HEAP_BYTES || process_is_vfork_child())
		return;
	tracker_lock();
	note_caller();
	record = self.is_main ? NULL : add_record();
	if (record)
		own_record(record);
	update_helper_and_unlock();
}

bool tracker_caller_is_leader(void)
{
	pid_t pid = READ_ONCE(tracker.pid);

	return pid && raw_syscall(READ_ONCE(tracker.main_ended) ? SYS_getpid : SYS_gettid) == pid;
}

void tracker_after_fork_in_child(void)
{
	reset_after_fork();
	if (cgroup_watch_is_on())
		cgroup_watch_stop(CGROUP_NO_THREADS);
	if (option(purge_thread) == PURGE_THREAD_ALWAYS)
		tracker_apply_option();
	tracker_show_helper();
}

void tracker_init(thread_create_fn *create, bool bypassed)
{
	tracker.generation = process_generation();
	started_with_seccomp = process_has_seccomp();
	/* No pthread_create() will offer a better moment, and the loader has just opened files too. */
	if (bypassed)
		limit_read_cgroup(CGROUP_BYPASSED);
	helper_init(create, reap_threads);
	store_release(create_thread, create);
	store_release(tracker_bypassed, bypassed);
	tracker_show_helper();
}
