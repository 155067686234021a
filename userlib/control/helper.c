// SPDX-License-Identifier: MIT
/*
 * The helper blocks all signals, and is detached. Once the program has added a seccomp filter, it
 * makes no system call that malloc does not, so the filter's author need not know of it. It can be
 * stuck for good, in a grace period or behind a userfaultfd, so every wait for it has a bound.
 */
#include <link.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>

#include "arena/purge.h"
#include "base/cpu.h"
#include "base/futex.h"
#include "base/os.h"
#include "base/rcu.h"
#include "control/helper.h"
#include "control/housekeeping.h"

/* The helper's stack, not counting the program's TLS, which libc takes out of every stack. */
#define STACK_BYTES (256 * KiB)
#define MAX_STACK_BYTES GiB
/* The pcmalloc command cannot wake a thread, so even an idle helper looks at the mailbox. */
#define MAX_SLEEP_MS 2000
/* A thread waits at most this long for the helper, which is enough to discard gibibytes. */
#define MAX_WAIT_MS 1000
/* The kernel releases an ended thread within microseconds but signals nothing, so waiters poll. */
#define RELEASE_YIELDS 16
#define POLL_US 200

/* Only helper_start() leaves ABSENT, and only the helper enters it, so there is at most one. */
enum helper_state {
	ABSENT,
	STARTED,
	STOPPED, /* told to end; helper_start() can still take that back */
	REVOKED, /* told to end for good: it has credentials that the program gave up */
};

u32 helper_generation;
bool helper_idle;

static thread_create_fn *create_thread;
static void (*reap_threads)(void);
static size_t stack_bytes = STACK_BYTES;
static cpu_set_t initial_cpus[MAX_CPUS / CPU_SETSIZE] __sparse;

static u32 state, state_generation;
static pid_t tid; /* zero until the helper has begun */
/* The helper sleeps on the first of these futexes, and those who wait for it on the second. */
static u32 wakeups, progress;
/* A wait that times out stores progress + 1 here. Nobody waits again until progress has changed. */
static u32 stuck_at;

/* The request of helper_repeat_call(). The thread that moves it to CALL_TAKEN fills it in. */
static struct {
	enum {
		CALL_NONE,
		CALL_TAKEN,
		CALL_POSTED
	} state;
	long number, a, b, c;
} call;

static u32 get_state(void)
{
	return load_acquire(state_generation) == process_generation() ? load_acquire(state) :
									ABSENT;
}

static bool move_state(u32 from, u32 to)
{
	return get_state() == from && replace_if(state, from, to);
}

bool helper_started(void)
{
	return get_state() == STARTED;
}

void helper_wake(void)
{
	WRITE_ONCE(helper_idle, false);
	post_event(&wakeups);
}

/* capset() fails if setuid() has left the helper less than the caller keeps. It then drops all. */
static bool repeat_call(void)
{
	struct __user_cap_header_struct own = { .version = call.a };
	const struct __user_cap_data_struct none[2] = { 0 };

	/* Landlock asks this of a thread without privileges. */
	if (call.number == SYS_landlock_restrict_self)
		raw_syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1);
	if (call.number != SYS_capset)
		return !raw_syscall(call.number, call.a, call.b, call.c);
	return !raw_syscall(SYS_capset, &own, call.b) || !raw_syscall(SYS_capset, &own, none);
}

/* A slow path may read helper_idle just before it is set. Its work then waits for MAX_SLEEP_MS. */
static void work_until_stopped(void)
{
	u32 seen = load_acquire(wakeups);
	bool woken = true;

	for (reap_threads(); helper_started(); reap_threads()) {
		u32 before = seen;
		u64 wait_ms;

		if (load_acquire(call.state) == CALL_POSTED) {
			if (!repeat_call())
				store_release(state, REVOKED);
			store_release(call.state, CALL_NONE);
			post_event(&progress);
		}
		wait_ms = housekeeping_attend(woken);
		rcu_reclaim();
		WRITE_ONCE(helper_idle, wait_ms == HOUSEKEEPING_IDLE);
		if (helper_started())
			wait_on(&wakeups, seen, min_size(wait_ms, MAX_SLEEP_MS) * US_PER_MS);
		seen = load_acquire(wakeups);
		woken = seen != before;
	}
	WRITE_ONCE(helper_idle, false);
}

static void *helper_main(void *unused)
{
	sigset_t all;

	/* This unblocks libc's own signals, without which setuid() would wait for ever. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	raw_syscall(SYS_prctl, PR_SET_NAME, "pcmalloc");
	process_note_thread();
	do {
		WRITE_ONCE(helper_generation, process_generation());
		demand_set_attended(true);
		store_release(tid, raw_syscall(SYS_gettid));
		post_event(&progress);
		work_until_stopped();
		WRITE_ONCE(helper_generation, 0);
		housekeeping_leave();
	} while (!move_state(STOPPED, ABSENT) && !move_state(REVOKED, ABSENT));
	post_event(&progress);
	return unused;
}

static int add_tls_size(struct dl_phdr_info *object, size_t size __maybe_unused, void *sum)
{
	for (int i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_TLS)
			*(size_t *)sum +=
				object->dlpi_phdr[i].p_memsz + 2 * object->dlpi_phdr[i].p_align;
	return 0;
}

void helper_init(thread_create_fn *create, void (*reap)(void))
{
	create_thread = create;
	reap_threads = reap;
	dl_iterate_phdr(add_tls_size, &stack_bytes);
	raw_syscall(SYS_sched_getaffinity, 0, sizeof(initial_cpus), initial_cpus);
}

bool thread_is_real_time(void)
{
	long policy = raw_syscall(SYS_sched_getscheduler, 0) & ~SCHED_RESET_ON_FORK;

	return policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE;
}

/*
 * A helper that inherits a busy-polling thread's CPU and priority never runs, so its creator resets
 * them. An affinity of several CPUs is taken to be meant for the whole process, and is kept.
 */
static void reset_scheduling(pthread_t thread)
{
	cpu_set_t cpus[ARRAY_SIZE(initial_cpus)];
	long size = raw_syscall(SYS_sched_getaffinity, 0, sizeof(cpus), cpus);

	if (thread_is_real_time())
		pthread_setschedparam(thread, SCHED_OTHER, &(struct sched_param){ 0 });
	if (size > 0 && CPU_COUNT_S(size, cpus) == 1 && CPU_COUNT_S(size, initial_cpus) > 1)
		pthread_setaffinity_np(thread, size, initial_cpus);
}

static int create_helper(pthread_t *thread)
{
	pthread_attr_t attributes;
	sigset_t all;
	u64 saved = 0;
	int error = EINVAL;

	pthread_attr_init(&attributes);
	sigfillset(&all);
	/* libc's calls would unblock its own signals, which its timer thread must keep blocked. */
	raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &saved, sizeof(saved));
	/* A tunable of libc's can reserve any amount of further thread-local space. */
	for (size_t size = stack_bytes; error == EINVAL && size <= MAX_STACK_BYTES; size *= 4) {
		pthread_attr_setstacksize(&attributes, size);
		error = create_thread(thread, &attributes, helper_main, NULL);
	}
	raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &saved, NULL, sizeof(saved));
	pthread_attr_destroy(&attributes);
	return error;
}

bool helper_start(void)
{
	pthread_t thread;

	if (move_state(STOPPED, STARTED) || get_state() != ABSENT)
		return true;
	WRITE_ONCE(tid, 0);
	WRITE_ONCE(stuck_at, 0);
	WRITE_ONCE(call.state, CALL_NONE);
	store_release(state, STARTED);
	store_release(state_generation, process_generation());
	if (create_helper(&thread)) {
		store_release(state, ABSENT);
		return false;
	}
	/* Filters such as systemd's ~@resources kill for the calls that set scheduling. */
	if (!process_has_seccomp())
		reset_scheduling(thread);
	pthread_detach(thread);
	return true;
}

void helper_stop(void)
{
	if (move_state(STARTED, STOPPED))
		helper_wake();
}

static bool wait_until(bool (*done)(void))
{
	u64 deadline;

	if (done())
		return true;
	if (READ_ONCE(stuck_at) == load_acquire(progress) + 1 || thread_is_real_time())
		return false;
	deadline = os_now_ms() + MAX_WAIT_MS;
	for (int yields = 0; os_now_ms() < deadline;) {
		u32 seen = load_acquire(progress);

		if (done())
			return true;
		if (get_state() == ABSENT && yields++ < RELEASE_YIELDS)
			raw_syscall(SYS_sched_yield);
		else
			wait_on(&progress, seen, POLL_US);
	}
	WRITE_ONCE(stuck_at, load_acquire(progress) + 1);
	return false;
}

/* Until the kernel has released the helper, unshare() and setns() would still fail. */
static bool has_begun_or_gone(void)
{
	pid_t id = load_acquire(state_generation) == process_generation() ? load_acquire(tid) : 0;

	return id ? helper_started() || !process_has_thread(id) : get_state() == ABSENT;
}

void helper_wait(void)
{
	wait_until(has_begun_or_gone);
}

static bool call_is_done(void)
{
	return load_acquire(call.state) == CALL_NONE || !helper_started();
}

void helper_repeat_call(long number, long a, long b, long c)
{
	if (helper_started() && !thread_is_real_time() &&
	    replace_if(call.state, CALL_NONE, CALL_TAKEN)) {
		call.number = number;
		call.a = a;
		call.b = b;
		call.c = c;
		store_release(call.state, CALL_POSTED);
		helper_wake();
		if (wait_until(call_is_done) && load_acquire(call.state) == CALL_NONE)
			return;
	}
	while (get_state() != ABSENT && get_state() != REVOKED)
		if (move_state(STARTED, REVOKED) || move_state(STOPPED, REVOKED))
			helper_wake();
}
